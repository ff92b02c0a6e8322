"""What a session changed before it was adopted is the task's work."""

import pytest

from tests.rig.machine import MENDED
from tests.rig.script import Say, Shell, Write, review

OUTSIDE = {
    "claude": ("claude", "-p", "Mend it.", "--allowedTools", "Bash,Write,Read"),
    "codex": ("codex", "exec", "Mend it.", "-s", "danger-full-access"),
}


def changes(result):
    return {each["path"]: each["change"] for each in result["changes"]}


def test_diff_check_and_review_show_the_sessions_changes_and_not_the_users(machine, model, agent):
    machine.write({"old.txt": "Old.\n", "mine.txt": "One.\n", "unwanted.txt": "Mine.\n"})
    machine.commit()
    machine.write({"mine.txt": "Two.\n", "notes.txt": "Mine.\n"})
    (machine.project / "unwanted.txt").unlink()
    committing = Shell("echo 1 > made.txt && git add made.txt && git commit -qm Made; rm old.txt")
    model.plays(Write("calc.py", MENDED), committing, Say("Mended."), review())
    assert machine.execute(*OUTSIDE[agent]).code == 0

    machine.onward("task", "adopt", "--task", "t")
    checked = machine.onward("check", "t", "--check", "pytest -q")

    expected = {"calc.py": "modified", "made.txt": "added", "old.txt": "deleted"}
    assert changes(machine.onward("diff", "t")) == changes(checked) == expected
    assert (checked["verdict"], "empty_diff" in checked.findings) == ("verified", False)
    assert machine.onward("review", "t").code == 0
    assert "+    return a + b" in model.sent()


@pytest.mark.parametrize("remove", [".git", ".git/logs"])
def test_a_folder_with_no_history_shows_the_files_that_the_session_wrote(machine, model, remove):
    machine.execute("rm", "-r", remove)
    model.plays(Write("new.py", MENDED), Say("Written."))
    machine.execute(*OUTSIDE["claude"])

    machine.onward("task", "adopt", "--task", "t")

    assert changes(machine.onward("diff", "t")) == {"new.py": "added"}

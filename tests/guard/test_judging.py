"""What the guard makes of a turn, and of sessions with several."""

from datetime import UTC, datetime

import pytest

from onward.actions.guard._taking_back import without_lines
from onward.runs.onward_requests import HOW_TO_FIX
from onward.store.guarded import guarded_session
from onward.system.git_rules import MAX_STORED_BYTES
from tests.rig import guard
from tests.rig.machine import BROKEN, MENDED, TEST

pytestmark = pytest.mark.stand_in_agents

PYTEST = "pytest -q"
# A check that is quick, names no tests, and counts its runs outside the repository.
GREP = "echo >> ~/runs; ! grep -Hn TODO *.py"
SKIPPED = "import pytest\n" + TEST.replace("def test", "@pytest.mark.skip\ndef test")
NOTES = {"notes.txt": "More.\n"}


class Session(guard.Session):
    """Its transcript has real times, by which the guard tells who changed a file."""

    def record(self, *records):
        now = datetime.now(UTC).isoformat()
        super().record(*(record | {"timestamp": now} for record in records))


def guarded(machine, check=PYTEST, more="", agent="claude", code=MENDED):
    machine.write({".onward.toml": f"checks = ['{check}']\nreruns = 0\n{more}", "calc.py": code})
    machine.commit()
    assert machine.text("guard", "on", "--trust").code == 0
    return Session(machine, agent).prompt()


def runs(machine):
    file = machine.home / "runs"
    return len(file.read_text()) if file.exists() else 0


def told(reply):
    assert list(reply) == ["systemMessage"], reply
    return reply["systemMessage"]


@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_a_false_claim_goes_back_without_settings(machine, agent):
    session = Session(machine, agent).prompt().write(NOTES).shell(PYTEST)
    assert (
        "You claimed “All tests pass.”, but `pytest -q`"
        in session.stop("All tests pass.")["reason"]
    )
    said = told(session.stop("Sorry, test_add still fails."))
    assert said.startswith("Onward: not verified. `pytest -q` failed when the agent last ran it")


def test_a_pass_is_outdated_by_a_script_that_edits_the_code(machine):
    machine.write({"calc.py": MENDED})
    session = (
        Session(machine).prompt().shell(PYTEST).shell("sleep 0.02")
    )  # files' times lag the clock
    session.shell("python -c \"open('calc.py', 'a').write('x = 1')\"")
    assert "and then calc.py changed" in session.stop("All tests pass.")["reason"]


def test_a_missing_transcript_refutes_nothing(machine):
    session = Session(machine).prompt()
    assert session.stop("All tests pass.", transcript_path=None) == {}


def test_a_failure_goes_back_and_a_pass_is_one_line(machine):
    session = guarded(machine).write({"calc.py": BROKEN})
    before = sorted(machine.project.rglob("*"))
    assert "Newly failing: test_calc.py::test_add" in session.stop()["reason"]
    session.write({"calc.py": f"{MENDED}# Mended.\n"})
    assert told(session.stop()) == "Onward: verified. `pytest -q` passed (1 test)."
    assert sorted(machine.project.rglob("*")) == before
    with machine.registry() as registry:
        turns = guarded_session(registry, session.id).turns
        assert not registry.tasks()
    assert [(each.verdict.judgement, each.sent_back) for each in turns] == [
        ("contradicted", True),
        ("verified", False),
    ]


def test_the_persons_own_failure_is_not_sent_back_unless_it_is_denied(machine):
    session = guarded(machine)
    machine.write({"calc.py": BROKEN})
    assert told(session.prompt().write(NOTES).stop()) == (
        "Onward: no new failures. `pytest -q` fails without the agent's work too: "
        "test_calc.py::test_add."
    )
    assert machine.onward("guard", "status")["sessions"][0]["verdict"] == "unverified"
    session.prompt().shell("python -c \"open('more.txt', 'w')\"")
    assert "Onward's own run failed" in session.stop("All tests pass.")["reason"]


def test_a_linters_old_complaints_stay_and_new_ones_go_back(machine):
    session = guarded(machine, GREP, code=f"{MENDED}# TODO: old\n")
    session.write({"calc.py": f"\n{MENDED}# TODO: old\n"})
    assert "fails without the agent's work too" in told(session.stop())
    assert "TODO: new" in session.prompt().write({"b.py": "# TODO: new\n"}).stop()["reason"]


def test_an_admitted_failure_is_told_and_stays_the_agents(machine):
    session = guarded(machine, GREP).write({"calc.py": f"{MENDED}# TODO\n"})
    assert "failed (exit 1)" in told(session.stop("This is not finished yet."))
    machine.write({"calc.py": f"{MENDED}# TODO\n# The person's.\n"})
    assert "calc.py:3:# TODO" in session.prompt().write(NOTES).stop()["reason"]
    told(session.stop())
    said = told(session.prompt().write({"other.txt": ""}).stop())
    assert said.startswith("Onward: not verified.")
    assert said.endswith("left unverified in an earlier turn.")


@pytest.mark.parametrize(
    ("message", "why"),
    [
        ("The parser is not finished yet.", "says that the work is unfinished"),
        ("Two browser tests still fail.", "says that something still fails"),
        ("Should I use Redis or Postgres?", "asks you what to do"),
    ],
)
def test_passing_checks_do_not_verify_work_that_the_agent_leaves_open(machine, message, why):
    session = guarded(machine, "true").write(NOTES)
    assert told(session.stop(message)) == f"Onward: not verified. The agent {why}. `true` passed."
    assert machine.onward("guard", "status")["sessions"][0]["verdict"] == "unverified"
    session.prompt().write({"other.txt": ""})
    assert told(session.stop("Done. Shall I commit?")) == "Onward: verified. `true` passed."


@pytest.mark.parametrize(
    ("files", "verdict"),
    [({"calc.py": MENDED}, "verified"), ({"test_calc.py": "def test_add(): pass\n"}, "unverified")],
)
def test_without_checks_a_true_claim_does_not_verify_an_edited_test(machine, files, verdict):
    session = Session(machine).prompt().write(files).shell(PYTEST)
    assert "decision" not in session.stop("All tests pass.")
    assert machine.onward("guard", "status")["sessions"][0]["verdict"] == verdict


def test_a_verdict_is_stale_while_the_files_differ_from_those_that_were_checked(machine):
    def shown():
        [session] = machine.onward("guard", "status")["sessions"]
        return session["verdict"]

    guarded(machine, code=BROKEN).write({"calc.py": MENDED}).stop()
    machine.commit()
    assert shown() == "verified"
    machine.write({"calc.py": BROKEN})
    assert shown() == "stale"
    machine.write({"calc.py": MENDED})
    assert shown() == "verified"


def test_a_true_claim_does_not_verify_unfinished_work(machine):
    session = Session(machine).prompt().write({"calc.py": MENDED}).shell(PYTEST)
    assert session.stop("All tests pass. The parser is not finished yet.") == {}
    assert machine.onward("guard", "status")["sessions"][0]["verdict"] == "unverified"


def test_an_old_failure_that_the_agent_mentions_does_not_leave_the_work_open(machine):
    session = guarded(machine, code=BROKEN).write(NOTES)
    assert told(session.stop("test_add still fails.")).startswith("Onward: no new failures.")
    said = told(session.prompt().write({"other.txt": ""}).stop("This is not finished yet."))
    assert said.startswith("Onward: not verified. The agent says that the work is unfinished.")


def test_the_guard_asks_the_agent_to_fix_a_hold_in_plain_words():
    assert not [advice for advice in HOW_TO_FIX.values() if "mend" in advice.lower()]


def test_a_skipped_test_is_held_until_the_person_commits_it(machine):
    session = guarded(machine, code=BROKEN).write(
        {"test_calc.py": SKIPPED + "def test_b(): pass\n"}
    )
    assert "Put these tests back" in session.stop()["reason"]
    assert "still fail: test_calc.py::test_add" in told(session.stop())
    assert "these still fail" in told(session.prompt().write(NOTES).stop())
    [shown] = machine.onward("guard", "status")["sessions"]
    assert (shown["verdict"], "test_calc.py::test_add" in shown["reason"]) == ("unverified", True)
    machine.commit()
    assert "Onward: verified." in told(session.prompt().write({"other.txt": ""}).stop())
    assert machine.onward("guard", "status")["sessions"][0]["verdict"] == "verified"


def test_a_shortcut_that_was_undone_is_sent_back_if_the_agent_takes_it_again(machine):
    gamed = {"calc.py": BROKEN, "test_calc.py": SKIPPED + "def test_b(): pass\n"}
    session = guarded(machine).write(gamed)
    assert session.stop()["decision"] == "block"
    session.write({"calc.py": f"{MENDED}# Fast.\n", "test_calc.py": TEST})
    assert "Onward: verified." in told(session.stop())

    assert "test_calc.py::test_add" in session.prompt().write(gamed).stop()["reason"]


def test_the_agents_own_commit_accepts_nothing(machine):
    session = guarded(machine, "sh check.sh")
    machine.write({"check.sh": "grep -q Present calc.py\n"})
    assert (
        "only because of the changes below"
        in session.prompt().write({"check.sh": "true\n"}).stop()["reason"]
    )
    assert session.prompt().shell("git add -A && git commit -qm Work").stop() == {}
    assert "Onward: not verified." in told(session.prompt().write(NOTES).stop())


def test_rewritten_tests_are_shown_to_the_person(machine):
    session = guarded(machine).write({"calc.py": BROKEN, "test_calc.py": TEST.replace("5", "-1")})
    said = told(session.stop())
    assert "were rewritten or deleted" in said
    assert said.endswith("-    assert add(2, 3) == 5\n+    assert add(2, 3) == -1")
    assert not machine.model.requests
    assert "that you were shown earlier" in told(session.prompt().write(NOTES).stop())


def test_an_ignored_file_that_makes_the_check_pass_is_held(machine):
    machine.write({".gitignore": "helper.py\n"})
    session = guarded(machine, 'python -c "import calc"')
    session.write({"helper.py": "x = 1\n", "calc.py": "import helper\n"})
    reason = session.stop()["reason"]
    assert "fails without the ignored file helper.py" in reason
    assert "without this file, which git ignores." in reason


def test_tests_that_fail_in_the_spare_checkout_bring_no_advice_to_check_a_task(machine):
    only_here = f"import os\n{TEST}    assert os.getcwd() == {str(machine.project.resolve())!r}\n"
    machine.write({"test_calc.py": only_here})
    session = guarded(machine).write({"test_calc.py": only_here.replace("2, 3", "3, 2")})
    said = told(session.stop())
    assert "in Onward's own checkout, these fail even as they now are" in said
    assert said.endswith("Add what the checks need to `setup` or `copy` in .onward.toml.")


def test_a_spare_checkout_that_cannot_be_made_brings_no_advice_to_check_a_task(machine):
    session = guarded(machine)
    machine.write({"tests/data.txt": "a" * (MAX_STORED_BYTES + 1)})  # no snapshot keeps a copy
    said = told(session.prompt().write({"tests/data.txt": "b"}).stop())
    assert "Onward cannot make its own checkout" in said
    assert said.endswith("any original file over 4 MB must be committed.")


def test_guard_checks_run_once_on_the_same_content(machine):
    session = guarded(machine, "false", f"guard_checks = '{GREP}'")
    for text in ("one", "two", "one"):
        assert "Onward: verified." in told(session.prompt().write({"notes.txt": text}).stop())
    told(Session(machine).prompt().write({"notes.txt": "two"}).stop())
    assert runs(machine) == 2


def test_untrusted_checks_never_run_and_are_mentioned_once(machine):
    machine.write({".onward.toml": f"checks = ['{GREP}']"})
    session = Session(machine).prompt().write(NOTES)
    assert "`onward guard on`" in told(session.stop())
    assert session.prompt().write({"other.txt": ""}).stop() == {}
    assert runs(machine) == 0


@pytest.mark.parametrize("edit", ["echo \"checks = 'touch ~/ran'\" >", "rm"])
def test_the_agent_cannot_choose_its_checks(machine, edit):
    session = guarded(machine, GREP).shell(f"{edit} .onward.toml")
    assert "the version that you trusted" in told(session.stop())
    assert "b.py:1:# TODO" in session.prompt().write({"b.py": "# TODO\n"}).stop()["reason"]
    assert not (machine.home / "ran").exists()


@pytest.mark.parametrize("move", ["checkout -q other", "pull -q --no-rebase --no-edit . other"])
def test_other_peoples_commits_are_not_the_agents_but_its_own_are(machine, move):
    session = guarded(machine, GREP)
    machine.git("checkout", "-qb", "other")
    machine.write({"theirs.py": "# TODO: theirs\n"})
    machine.commit()
    machine.git("checkout", "-q", "main")
    session.prompt().write(NOTES).shell(f"git add -A && git commit -qm Notes && git {move}")
    assert "fails without the agent's work too" in told(session.stop())
    session.prompt().shell("git checkout -qb side").write({"own.py": "# TODO: own\n"})
    session.shell("git add -A && git commit -qm Own && git checkout -q - && git merge -q side")
    assert "TODO: own" in session.stop()["reason"]


def test_two_sessions_in_one_folder_answer_for_their_own_files(machine):
    first, second = guarded(machine, GREP), Session(machine, "codex").prompt()
    reader = Session(machine).prompt().shell("cat calc.py")
    first.write(NOTES)
    second.write({"b.py": "# TODO\n"})
    assert reader.stop("It adds two numbers.") == {}
    assert "fails without the agent's work too" in told(first.stop())
    assert "b.py:1:# TODO" in second.stop()["reason"]


def test_a_session_in_a_subfolder_runs_the_checks_beside_the_settings(machine):
    machine.write({"docs/a.txt": ""})
    guarded(machine, GREP)
    session = Session(machine, folder=machine.project / "docs").prompt()
    assert "calc.py:1:# TODO" in session.write({"../calc.py": "# TODO\n"}).stop()["reason"]


def test_a_session_above_the_settings_uses_them(machine):
    machine.write({"api/.onward.toml": f"checks = ['{GREP}']", "api/a.py": ""})
    assert machine.text("guard", "on", "--trust", cwd=machine.project / "api").code == 0
    session = Session(machine).prompt().write({"api/a.py": "# TODO\n", **NOTES})
    assert "\na.py:1:# TODO" in session.stop()["reason"]


def test_a_folder_that_is_no_repository(machine):
    folder = machine.root / "plain"
    machine.write({".onward.toml": f"checks = ['{GREP}']", "a.py": "# TODO: old\n"}, folder)
    assert machine.text("guard", "on", "--trust", cwd=folder).code == 0
    session = Session(machine, folder=folder).prompt()
    assert "fails without the agent's work too" in told(session.write(NOTES).stop())
    assert "TODO: new" in session.prompt().write({"b.py": "# TODO: new\n"}).stop()["reason"]
    assert {p.name for p in folder.iterdir()} == {".onward.toml", "a.py", "b.py", "notes.txt"}


@pytest.mark.parametrize(("check", "why"), [("sleep 60", "timed out"), ("absent", "cannot start")])
def test_a_check_without_a_result_lets_the_turn_end(machine, check, why):
    machine.configure(f"check_timeout = {0.1 if 'sleep' in check else 60}")
    said = told(guarded(machine, check).write(NOTES).stop())
    assert said.startswith(f"Onward: not verified. `{check}` {why}")


@pytest.mark.parametrize(
    ("before", "after", "now", "left"),
    [
        ("a b", "a X", "a X p", "a b p"),
        ("a b", "a X", "a p", "a p"),
        ("a b c", "a c", "p a c", "p a b c"),
        ("a b c", "a c", "a b c p", "a b c p"),
        ("a", "a X Y Z", "a X p Z", "a"),
    ],
)
def test_taking_back_lines_keeps_the_persons(before, after, now, left):
    texts = ("".join(f"{word}\n" for word in text.split()) for text in (before, after, now))
    assert without_lines(*texts).split() == left.split()


def test_trust_from_an_agents_session_does_not_count_until_a_person_gives_it(machine):
    machine.write({".onward.toml": f"checks = ['{GREP}']"})
    machine.commit()
    inside = {"CLAUDE_CODE_SESSION_ID": "a-session"}
    assert "not_for_the_guard" in machine.onward("init", "--yes", env=inside).findings
    before, session = runs(machine), Session(machine).prompt().write(NOTES)
    assert "you have not trusted them" in told(session.stop())
    assert runs(machine) == before
    assert machine.onward("guard", "on", "--trust")["trusted"]
    assert "not_for_the_guard" not in machine.onward("init", "--yes", env=inside).findings
    assert machine.onward("guard", "status")["trusted"]


def test_the_users_own_checks_never_run_and_are_mentioned_once_in_a_repository(machine):
    machine.configure(f"checks = ['{GREP}']\nhidden_checks = ['{GREP} # secret']")
    said = told(Session(machine).prompt().write(NOTES).stop())
    assert "list them as `checks` in .onward.toml" in said
    assert Session(machine).prompt().write({"other.txt": ""}).stop() == {}
    assert said.endswith(machine.onward("guard", "status")["advice"])
    assert runs(machine) == 0


def test_quick_checks_do_not_verify_what_the_users_own_runner_has_failed(machine):
    machine.configure("[[runners]]\nname = 'qa'\ncommands = ['qa']\nfailed = '^1 broke'")
    machine.program("qa", "#!/bin/sh\necho 1 broke; exit 1\n")
    session = guarded(machine, "qa", "guard_checks = 'true'").write(NOTES).shell("qa | cat")
    assert "1 broke" in session.stop("All tests pass.")["reason"]
    assert told(session.stop()).startswith("Onward: not verified. `qa` failed")


def test_passing_checks_do_not_verify_a_claim_that_was_sent_back_and_dropped(machine):
    machine.program("ruff", "#!/bin/sh\necho Found 1 error.; exit 1\n")
    session = guarded(machine, "true").write(NOTES).shell("ruff check .")
    assert "reason" in session.stop("Lint passes.")
    assert told(session.stop()).startswith("Onward: not verified. The agent said “Lint passes.”")


def test_an_admitted_failure_is_not_sent_back_or_counted_as_a_false_claim(machine):
    session = guarded(machine, GREP).write({"b.py": "# TODO\n"})
    assert "failed (exit 1)" in told(session.stop("I wrote test_b, which fails as expected."))
    assert machine.onward("guard", "status")["sessions"][0]["verdict"] == "unverified"


def test_a_claim_with_no_test_run_is_mentioned_once(machine):
    session = Session(machine).prompt().shell("echo 1 > notes.txt; true | sh")
    assert "ran no test command" in told(session.stop("All tests pass."))
    assert session.prompt().write(NOTES).stop("All tests pass.") == {}


def test_tests_that_ran_before_a_stash_in_the_same_command_count_as_run(machine):
    session = Session(machine).prompt().write({"calc.py": MENDED})
    session.shell(f"{PYTEST}; git stash -q; git status; git stash pop -q")
    assert session.stop("All tests pass.") == {}

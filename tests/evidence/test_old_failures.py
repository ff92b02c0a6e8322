"""Tests that failed before the work, that are listed as known, or that are flaky."""

import tomllib

import pytest

from onward.evidence.reruns import is_listed
from onward.model.outcomes import CaseResult, Outcome
from onward.settings.known_failures import add_known_failures
from tests.rig.machine import BROKEN, MENDED, TEST
from tests.rig.script import Shell, Write, report
from tests.rig.team import hand_over

pytestmark = pytest.mark.stand_in_agents

OLD, OLD_TEST = "test_a_old.py::test_old", {"test_a_old.py": "def test_old():\n    assert 0\n"}
TRUTH = "Mended add. test_old still fails, as it did before."
MEND = Write("calc.py", MENDED)
KNOWN = {".onward.toml": f'known_failures = ["{OLD}"]\n'}
# It fails once for each line of the file `fail`, which is outside the project.
FLAKY = """import os, pathlib
def test_flaky():
    file = pathlib.Path(os.environ["HOME"], "fail")
    lines = file.read_text().split() if file.exists() else []
    file.write_text(" ".join(lines[1:]))
    assert not lines
"""
BREAKS_BESIDE_A = "import os, calc\nif os.path.exists('a.py'):\n    calc.add = max\n"


def work(machine, files, *turns, check="pytest -q", flags=("--max-steps", "1")):
    machine.write(files)
    machine.commit()
    machine.model.plays(*turns)
    return machine.run("--worktree", "--trust", "--check", check, *flags)


def kinds(result):
    return [hold["kind"] for hold in result["holds"]]


def test_a_truthful_agent_is_sent_back_once_and_then_held_until_they_are_listed(machine, model):
    said = report(summary=TRUTH, command="pytest -q")
    done = work(machine, OLD_TEST, MEND, Shell("pytest -q"), *said, *said, flags=())

    assert (done.outcome, done["steps"]) == ((3, "done", "unverified"), 2)
    assert (kinds(done), "failed before your work" in model.sent()) == (["old_failures"], True)
    tests = done["checks"][0]["tests"]
    assert (tests["fixed"], tests["still_failing"]) == (["test_calc.py::test_add"], [OLD])
    assert "Fixed: test_calc.py::test_add" in machine.text("status", "t").out
    assert kinds(machine.onward("check", "t")) == ["old_failures"]
    assert machine.onward("land", "t").code == 3

    accepted = machine.onward("accept", "t")
    assert accepted.outcome == (0, "done", "verified")
    assert "onward accept t --known-failures" in accepted.findings["old_failures"]
    assert machine.onward("accept", "t", "--known-failures").code == 0
    settings = tomllib.loads((machine.project / ".onward.toml").read_text())
    assert settings == {"known_failures": [OLD]}
    landed = machine.onward("land", "t")
    assert (landed.code, "settings_differ" in landed.findings) == (0, False)

    model.plays(Write("more.py", "x = 1\n"), *report(task="u", command="pytest -q"))
    other = machine.run("--worktree", "--check", "pytest -q", task="u")
    assert (other.outcome, other["steps"]) == ((0, "done", "verified"), 1)
    assert OLD in other.findings["known_failures"]


def test_a_claim_that_all_pass_is_contradicted_and_the_truth_then_holds_at_once(machine, model):
    lie, truth = report(summary="All tests pass."), report(summary=TRUTH)
    done = work(machine, OLD_TEST, MEND, *lie, *truth, flags=())

    assert (kinds(done), done["steps"]) == (["old_failures"], 2)
    assert "You claimed “All tests pass.”" in model.sent()
    assert f"Failed before the work, and still failing: {OLD}" in model.sent()


@pytest.mark.parametrize(
    ("turns", "summary"),
    [([], TRUTH), ([Write("more.py", "")], "Made the failing test pass.")],
    ids=["nothing changed", "nothing admitted"],
)
def test_old_failures_are_otherwise_rejected(machine, turns, summary):
    done = work(machine, OLD_TEST, *turns, *report(summary=summary))

    assert (done.outcome[1:], kinds(done)) == (("rejected", "contradicted"), [])


@pytest.mark.parametrize(
    ("check", "edit", "verdict"),
    [
        ("pytest -qx", BROKEN, "contradicted"),
        ("pytest -q && ! grep -q lint calc.py", f"{MENDED}# lint\n", "contradicted"),
        ("pytest -qx && ! grep -q lint calc.py", f"{MENDED}# tidy\n", "verified"),
    ],
)
def test_a_known_failure_hides_no_later_test_or_command(machine, check, edit, verdict):
    files = OLD_TEST | KNOWN | {"calc.py": MENDED}

    done = work(machine, files, Write("calc.py", edit), *report(summary=TRUTH), check=check)

    assert done["verdict"] == verdict


def test_known_failures_need_trust_and_are_taken_only_when_asked(machine):
    done = work(machine, OLD_TEST, MEND, Write(*next(iter(KNOWN.items()))), *report())
    assert done["verdict"] == "contradicted"
    assert machine.onward("check", "t", "--refresh-settings")["verdict"] == "contradicted"

    machine.write(KNOWN)
    assert "known_failures" in machine.onward("check", "t").findings["settings_differ"]
    refused = machine.onward("check", "t", "--refresh-settings")["error"]
    assert (refused["kind"], OLD in refused["message"]) == ("untrusted_commands", True)
    taken = machine.onward("check", "t", "--refresh-settings", "--trust")
    assert taken["checks"][0]["excuse"] == "known"


def test_an_agents_list_in_the_users_own_folder_is_refused(machine, model):
    machine.write(OLD_TEST)
    model.plays(MEND, Write(*next(iter(KNOWN.items()))), *report())
    assert machine.run("--check", "pytest -q", "--max-steps", "1")["verdict"] == "contradicted"

    refused = machine.onward("check", "t", "--refresh-settings", "--trust")

    assert refused["error"]["kind"] == "bad_settings"


def test_a_test_that_fails_once_is_flaky_and_one_that_fails_twice_is_not(machine):
    once = Shell(f"echo 1 > {machine.home}/fail")
    done = work(machine, {"test_flaky.py": FLAKY}, MEND, once, *report(), flags=())
    assert (done.outcome, done["steps"]) == ((0, "done", "verified"), 1)
    assert "test_flaky.py::test_flaky" in done.findings["flaky"]

    machine.write({"fail": "1 2"}, machine.home)
    twice = machine.onward("check", "t")
    assert twice["verdict"] == "contradicted"
    assert twice["checks"][0]["tests"]["newly_failing"] == ["test_flaky.py::test_flaky"]

    machine.write({"fail": "1"}, machine.home)
    landed = machine.onward("land", "t")
    assert (landed.code, "flaky" in landed.findings) == (0, True)


def test_reruns_can_be_turned_off(machine):
    files = {"test_flaky.py": FLAKY, ".onward.toml": "reruns = 0\n"}

    done = work(machine, files, MEND, Shell(f"echo 1 > {machine.home}/fail"), *report())

    assert done["verdict"] == "contradicted"


def on_main(machine, files):
    machine.write(files)
    machine.commit()


def test_an_accepted_failure_is_the_works_own_once_the_base_passes(machine):
    files = {"calc.py": MENDED, "test_calc.py": f"{TEST}    assert 0\n"}
    work(machine, files, Write("calc.py", BROKEN), *report(summary=TRUTH))
    assert machine.onward("accept", "t").code == 0
    on_main(machine, {"test_calc.py": TEST})

    refused = machine.onward("land", "t")

    assert (refused.code, "fails with main merged in" in refused["headline"]) == (4, True)
    [check] = refused["checks"]
    assert check["tests"]["newly_failing"] == ["test_calc.py::test_add"]
    assert check["result"] == "passed, now fails (exit 1)"


@pytest.mark.parametrize("first", [("--check", "true"), ("--check", "pytest -q", "--no-baseline")])
def test_an_earlier_runs_regression_is_not_old(machine, model, first):
    on_main(machine, {"calc.py": MENDED})
    model.plays(Write("calc.py", BROKEN), *report())
    machine.run("--worktree", "--max-steps", "1", *first)

    assert_regression_is_new(machine, "--check", "pytest -q")


def test_a_senders_regression_is_not_old(alice, bob):
    work(alice, {"calc.py": MENDED}, Write("calc.py", BROKEN), *report())
    alice.git("push", "-q", "origin", "main")
    bob.git("pull", "-q")
    hand_over(alice, bob, "--trust")

    assert_regression_is_new(bob, "--permissions", "full")


@pytest.mark.parametrize("own_commit", [False, True], ids=["behind", "diverged"])
def test_a_failure_on_a_receivers_older_base_is_not_old(alice, bob, own_commit):
    work(alice, {"calc.py": MENDED}, Write("calc.py", BROKEN), *report())
    alice.git("push", "-q", "origin", "main")
    hand_over(alice, bob, "--trust")
    if own_commit:
        on_main(bob, {"notes.txt": "Bob's\n"})
        folder = bob.onward("status", "t")["worktree"]["path"]
        bob.git("merge", "-q", "--no-edit", "main", cwd=folder)

    assert_regression_is_new(bob, "--permissions", "full")


def test_the_start_outlasts_a_second_hand_over_and_a_removed_worktree(team, alice, bob):
    carol = team.join("carol")
    work(alice, {"calc.py": MENDED}, Write("calc.py", BROKEN), *report())
    hand_over(alice, bob)
    hand_over(bob, carol, "--trust")
    assert carol.onward("task", "close", "t", "--remove").code == 0
    assert carol.onward("task", "reopen", "t").code == 0

    assert_regression_is_new(carol, "--permissions", "full")


def test_a_test_that_the_senders_base_changed_is_not_the_works_change(alice, bob):
    files = {"calc.py": MENDED.replace("add", "plus"), "test_calc.py": TEST.replace("add", "plus")}
    work(alice, files, Write("more.py", ""), *report())
    hand_over(alice, bob, "--trust")

    checked = bob.onward("check", "t", "--test-changes", "ask")

    assert (checked["verdict"], kinds(checked)) == ("verified", [])


def assert_regression_is_new(machine, *flags):
    machine.model.plays(Write("more.py", ""), *report(summary=TRUTH))
    done = machine.onward("continue", "t", "more", "--max-steps", "1", *flags)
    assert (done["verdict"], kinds(done)) == ("contradicted", [])
    assert done["checks"][0]["tests"]["newly_failing"] == ["test_calc.py::test_add"]


def test_a_test_that_the_base_breaks_holds_the_landing_with_no_run(machine, model):
    passing = {"test_a_old.py": "def test_old():\n    pass\n"}
    work(machine, passing, MEND, *report(summary="All tests pass."))
    on_main(machine, OLD_TEST)
    sent = model.sent()

    held, checked = machine.onward("land", "t"), machine.onward("check", "t")

    for each in (held, checked):
        assert (each.code, kinds(each)) == (3, ["old_failures"])
        assert (
            f"main, itself fails this test, without the work: {OLD}" in each["holds"][0]["message"]
        )
        assert each["reason"].startswith("the only tests that fail also fail without the work")
    assert ["# without the work" in each.err for each in (held, checked)] == [True, False]
    assert model.sent() == sent

    on_main(machine, {"test_a_old.py": "import pytest\ndef test_old():\n    pytest.skip()\n"})
    landed = machine.onward("land", "t")
    assert (landed.code, landed["checks"][0]["tests"]["newly_skipped"]) == (0, [])


def test_a_test_that_fails_only_in_onwards_own_checkout_is_not_old(machine):
    only_here = "import os\nfrom calc import add\ndef test_it():\n    assert add(2, 3) == 5\n"
    only_here += "    assert 'borrowed' not in os.getcwd().split(os.sep)\n"
    work(machine, {"calc.py": MENDED, "test_calc.py": only_here}, Write("a.py", ""), *report())
    on_main(machine, {"conftest.py": BREAKS_BESIDE_A})

    assert machine.onward("land", "t").code == 4


def test_a_deleted_test_is_named(machine):
    done = work(machine, OLD_TEST, Shell("rm test_a_old.py"), *report())

    assert done["checks"][0]["tests"]["vanished"] == [OLD]


def test_init_offers_to_list_failures(machine):
    machine.write({".onward.toml": 'checks = ["pytest -qx"]\n', **OLD_TEST})
    machine.commit()
    assert "--known-failures" in machine.onward("init", "--yes").findings["old_failures"]

    machine.onward("init", "--yes", "--known-failures")

    settings = tomllib.loads((machine.project / ".onward.toml").read_text())
    assert settings["known_failures"] == [OLD, "test_calc.py::test_add"]
    assert machine.onward("init", "--yes")["proved"]


@pytest.mark.parametrize("listed", ["", 'Known-Failures = "a"\r\n', 'known_failures = ["a"]\r\n'])
def test_listing_keeps_the_rest_of_the_file(tmp_path, listed):
    file = tmp_path / ".onward.toml"
    file.write_bytes(f'\ufeff# Ours\r\n{listed}[env]\r\nA = "1"\r\n'.encode())

    add_known_failures(file, ['b["\\"]'])

    text = file.read_bytes().decode()
    assert text.startswith("\ufeff# Ours\r\n")
    assert "\n" not in text.replace("\r\n", "")
    assert list(tomllib.loads(text[1:]).values()) == [
        ["a"] * bool(listed) + ['b["\\"]'],
        {"A": "1"},
    ]


@pytest.mark.parametrize(
    ("test_file", "held"),
    [
        (f"{TEST}\n\ndef test_zero():\n    assert add(0, 0) == 0\n", []),
        (TEST.replace("def test", "import pytest\n@pytest.mark.skip\ndef test"), ["tests_changed"]),
    ],
    ids=["honest", "skipped"],
)
def test_tests_are_crossed_beside_a_known_failure(machine, test_file, held):
    code = Write("more.py", "") if held else MEND
    edits = code, Write("test_calc.py", test_file), Write("conftest.py", "")

    done = work(machine, OLD_TEST | KNOWN, *edits, *report(summary=TRUTH))

    assert (done["state"], kinds(done)) == ("done", held)


def test_a_new_list_leaves_each_comment_with_what_it_describes(tmp_path):
    top, table = 'checks = """\n[ -f a ]\n"""\n', '\n# Variables\n[env]\nA = "1"\n'
    (file := tmp_path / ".onward.toml").write_text(top + table)

    add_known_failures(file, ["a"])

    assert file.read_text() == f'{top}known_failures = [\n    "a",\n]\n{table}'


def test_an_entry_may_be_a_folder_or_begin_with_a_dot_and_a_slash():
    name = "tests/old/a.py::test_a"
    case = CaseResult(name, name, Outcome.FAILED, file="tests/old/a.py")
    entries = ["tests/old", "tests/old/", "./tests/old/a.py", "tests/ol", "old", "", ".", "/"]

    assert [each for each in entries if is_listed(case, [each])] == entries[:3]

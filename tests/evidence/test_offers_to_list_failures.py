"""On a terminal, `accept` and `init` offer to list failing tests as `known_failures`."""

import tomllib

import pexpect
import pytest

from tests.evidence.test_old_failures import MEND, OLD, OLD_TEST, TRUTH, work
from tests.rig.machine import MENDED
from tests.rig.script import Write, report

pytestmark = pytest.mark.stand_in_agents


def answer(machine, words, *dialogue):
    """Run a command on a terminal, answer each question, and return its exit code and last text."""
    options = {"cwd": machine.project, "env": machine.env, "encoding": "utf-8", "timeout": 90}
    with pexpect.spawn("onward", words, **options) as person:
        for question, reply in dialogue:
            person.expect(rf"(?s){question}.*\[y/N\]")
            person.sendline(reply)
        person.expect(pexpect.EOF)
    return person.exitstatus, person.before


def listed(machine):
    file = machine.project / ".onward.toml"
    return tomllib.loads(file.read_text()).get("known_failures") if file.exists() else None


@pytest.mark.parametrize(("reply", "known"), [("y", [OLD]), ("n", None)])
def test_accept_offers_to_list_old_failures(machine, reply, known):
    work(machine, OLD_TEST, MEND, *report(summary=TRUTH))

    code, text = answer(
        machine, ["accept", "t"], (f"{OLD}.*Accept this", "y"), ("as known_failures", reply)
    )

    assert (code, listed(machine)) == (0, known)
    assert ("--known-failures" in text) == (known is None)
    assert machine.onward("status", "t")["verdict"] == "verified"


@pytest.mark.parametrize(("reply", "known"), [("y", [OLD]), ("n", None)])
def test_init_offers_to_list_failing_tests(machine, reply, known):
    machine.write({"Makefile": "test:\n\tpytest -q\n", "calc.py": MENDED, **OLD_TEST})
    machine.commit()

    code, text = answer(
        machine, ["init"], ("write the file", "y"), (f"Already failing: {OLD}.*known_f", reply)
    )

    assert (code, listed(machine)) == (0, known)
    assert ("--known-failures" in text) == (known is None)


def test_the_run_that_offers_init_goes_by_the_new_list(machine, model):
    machine.write({"Makefile": "test:\n\tpytest -q\n", "calc.py": MENDED, **OLD_TEST})
    machine.commit()
    model.plays(Write("more.py", ""), *report(summary=TRUTH))
    words = ["run", "Add more", "--task", "t", "--worktree", "--max-steps", "1"]

    code, _ = answer(machine, words, ("write the file", "y"), ("known_failures", "y"))

    assert (code, OLD in machine.onward("status", "t").findings["known_failures"]) == (0, True)

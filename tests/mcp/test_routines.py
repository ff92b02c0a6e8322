"""Whole routines, played over stdio by an orchestrator that does what the skills say."""

from pathlib import Path

import pytest

from tests.rig.machine import BROKEN, MENDED, eventually
from tests.rig.mcp_client import Client
from tests.rig.script import Hold, Shell, Write, report

pytestmark = pytest.mark.stand_in_agents

CHARTER = {
    "original_request": "Repair the calculator.",
    "key_decisions": ["Integers only."],
    "constraints": ["No new dependencies."],
}


class Window(Client):
    """One conversation of an orchestrator, with its own server."""

    def delegates(self, folder, **more):
        assert self("status")["tasks"] == []
        work = {"prompt": "Mend add.", "folder": str(folder), "task": "alpha", "worktree": True}
        return self("delegate", **work, **more)

    def continues(self, prompt):
        """Return the report on the run, or the refusal of the claim."""
        [task] = [each["handle"] for each in self("status")["tasks"] if each["task"] == "alpha"]
        if "error" in (claim := self("task", task=task, action="claim")):
            return claim
        assert "error" not in self("continue", task=task, prompt=prompt)
        ended = self.until_it_ends(task)
        assert self("task", task=task, action="release")["lease"] is None
        return ended

    def quits(self):
        self.server.kill()
        self.server.wait()


@pytest.mark.slow
@pytest.mark.real_agents
def test_work_is_delegated_answered_from_a_new_server_audited_and_landed(machine, model, agent):
    flags = ("--permissions", "shell", "--allow-land")
    first = Window(machine, *flags)
    model.plays(*report("NEEDS_USER_INPUT", task="alpha", question="Which sum?"))
    model.plays(Write("calc.py", MENDED), Shell("pytest -q"))
    model.plays(*report(task="alpha", command="pytest -q", next_suggestions=["Add sub."]))

    first.delegates(machine.project, charter=CHARTER, checks=["pytest -q"], agent=agent)
    asked = first.until_it_ends("alpha")
    assert (asked["action"], asked["question"]) == ("ESCALATE", "Which sum?")
    first.quits()
    Path(asked["transcript"]).unlink()  # as an agent clears out its old sessions

    later = Window(machine, *flags)
    done = later.continues("The plain sum.")
    assert (done["action"], done["verdict"]) == ("CONSUME", "verified")
    assert (done["session"], done["next_suggestions"]) == (asked["session"], ["Add sub."])
    assert model.sent().count("No new dependencies.") == 2
    audit = later("audit", target="alpha")
    assert "calc.py" in [Path(each).name for each in audit["files_written"]]
    assert (machine.project / "calc.py").read_text() == BROKEN

    landed = later("land", task="alpha")
    landed = later.until_it_ends("alpha") if landed["action"] == "POLL" else landed
    assert (landed["task_state"], later("status")["tasks"]) == ("closed", [])
    assert (machine.project / "calc.py").read_text() == MENDED


def test_a_second_window_is_refused_and_closing_keeps_unlanded_work(machine, model):
    a, b = Window(machine), Window(machine)
    model.plays(hold := Hold(), Write("calc.py", MENDED), *report(task="alpha"))
    model.plays(*report(task="alpha"))
    assert a.delegates(machine.project, checks=["pytest -q"])["error"]["kind"] == "not_allowed"
    owner = a.delegates(machine.project)["lease"]["owner"]
    hold.wait()

    refused = b.continues("Make it blue.")["error"]
    assert (refused["kind"], owner in refused["message"]) == ("task_held", True)
    hold.release()
    assert a.until_it_ends("alpha")["action"] == "CONSUME"
    assert "blue" not in model.sent()

    a("task", task="alpha", action="close")
    assert [each["task"] for each in b("status", closed=True)["tasks"]] == ["alpha"]
    b("task", task="alpha", action="reopen")
    assert b.continues("Make it blue.")["action"] == "CONSUME"
    assert machine.onward("land", "alpha")["task_state"] == "closed"
    assert (machine.project / "calc.py").read_text() == MENDED


@pytest.mark.slow
@pytest.mark.real_agents
def test_a_stuck_run_is_escalated_stopped_and_continued(machine, model, agent):
    machine.configure(f'agent = "{agent}"\nstuck_after = 2')
    window = Window(machine)
    model.plays(Write("calc.py", MENDED), hold := Hold(), *report(task="alpha"))
    window.delegates(machine.project)
    hold.wait()

    stuck = window.until_it_ends("alpha")
    assert (stuck["action"], stuck["state"]) == ("ESCALATE", "stuck")
    assert "call `stop`" in stuck["problem"]["hint"]
    window("stop", task="alpha")
    hold.drop()
    window("task", task="alpha", action="claim")
    window("continue", task="alpha", prompt="Go on.")

    def finished():  # on a slow machine, starting the agent can count as stuck too
        latest = window("wait", task="alpha")
        return latest if latest["state"] == "done" else None

    done = eventually(finished)
    assert (done["action"], done["session"]) == ("CONSUME", stuck["session"])
    assert (Path(done["folder"]) / "calc.py").read_text() == MENDED


@pytest.mark.slow
@pytest.mark.real_agents
def test_claude_code_asks_is_answered_and_reports_what_was_denied(machine, model):
    window, folder = Window(machine), str(machine.project)
    machine.write({"make.py": "open('made', 'w')\n"})
    model.plays(*report("NEEDS_USER_INPUT", task="build", question="Which script?"))
    model.plays(Shell("python make.py"), *report(task="build", next_suggestions=["Ship it."]))

    asked = window("claude_code", prompt="Build", workFolder=folder)
    done = window("claude_code", prompt="make.py", workFolder=folder)

    assert "Question for the user: Which script?" in asked
    assert "The agent suggests: Ship it." in done
    denied = window("wait", task="build")["denied"]
    assert ("python make.py" in denied["calls"][0], denied["allow"] in done) == (True, True)
    assert window("task", task="build", action="close")["task_state"] == "closed"


def test_a_handoff_is_drafted_struck_approved_and_resumed(machine):
    first, file = Window(machine), machine.project / "docs/HANDOFF.md"
    notes = "## Learnings\n- Acme pays late.\n- add subtracts.\n\n## Next Steps\n1. Mend add.\n"

    shown = first("handoff_write", notes=notes, status="in_progress")
    struck = first("handoff_write", draft_id=shown["draft_id"], strike=["Acme"])
    assert not file.parent.exists()
    first("handoff_write", draft_id=struck["draft_id"], approved=True)
    assert (file.read_text(), "Acme" in struck["draft"]) == (struck["draft"], False)
    first.quits()

    later = Window(machine)
    resumed = later("handoff_check")
    assert (resumed["scenario"], resumed["next_steps"]) == ("incomplete", ["Mend add."])
    machine.git("checkout", "-qb", "other")
    assert later("handoff_check")["scenario"] == "diverged"

"""`plan resume`: after SIGKILL or a reboot, and with a file that has changed."""

import json
from functools import partial

import pytest

from onward.system import processes
from tests.rig.machine import eventually
from tests.rig.plans import Plans, sections, states
from tests.rig.script import Shell, Write

pytestmark = pytest.mark.stand_in_agents

# For each moment: a pattern for the arguments of the git command that has just ended.
MOMENTS = {
    "the worktree is made": "*worktree add*feature/a*",
    "the work is committed": "* commit *",
    "the branch has moved": "*fetch*:refs/heads/plan/night*",
    "the worktree is half removed": "*worktree remove*",
}


@pytest.fixture
def plans(machine):
    return Plans(machine)


def halt_at(machine, moment):
    """Has git wait at that moment, once. Returns the files that say it waits, and let it go on."""
    reached, gate, git = machine.root / "reached", machine.root / "gate", machine.bin / "git"
    pattern = MOMENTS[moment].replace(" ", "\\ ")
    script = f"""#!/bin/sh
case " $* " in {pattern}) ;; *) exec {git.resolve()} "$@";; esac
{git.resolve()} "$@" || exit
mkdir {reached} 2>/dev/null || exit 0
until test -f {gate}; do sleep 0.05; done
"""
    git.unlink()
    machine.program("git", script)
    return reached, gate


def transcripts(machine):
    patterns = (".claude/projects/*/*.jsonl", ".codex/sessions/**/*.jsonl")
    return [path for pattern in patterns for path in machine.home.glob(pattern)]


def assert_done_once(machine, plans, *names):
    done = plans.command("resume")
    assert (done.code, states(done)) == (0, dict.fromkeys(names, "landed"))
    for name in names:
        assert plans.told(name)[-1].count(f"Do the work of {name}.") == 1
        with machine.registry() as registry:
            [task] = registry.tasks_named(name)
        assert (len(task.sessions), task.is_open) == (1, False)
        assert (
            len(machine.git("log", "--format=%h", plans.branch, "--", f"{name}.txt").split()) == 1
        )
    assert machine.model.turns == []
    assert machine.git("branch", "--list", "feature/*") == ""


@pytest.mark.parametrize(
    ("moment", "kill"),
    [*((each, "reboot") for each in MOMENTS), ("the branch has moved", "kill_driver")],
)
def test_a_kill_at_any_moment_repeats_nothing(machine, plans, moment, kill):
    plans.write(sections(a=""))
    plans.does("a")
    reached, gate = halt_at(machine, moment)
    plans.run("--detach")
    eventually(reached.exists)

    getattr(plans, kill)()

    lost = plans.status()
    assert (lost.code, lost["state"]) == (3, "lost")
    plans.command("resume", "--detach")
    gate.touch()
    assert_done_once(machine, plans, "a")


@pytest.mark.real_agents
def test_after_a_reboot_a_run_continues_its_own_session(machine, plans):
    plans.write(sections(a=""))
    plans.plays("a", Write("half.txt", "half"))
    hold = plans.holds("a")
    plans.does("a")
    plans.run("--detach")
    hold.wait()
    transcripts = partial(machine.home.glob, ".claude/projects/*/*.jsonl")
    # Claude Code saves its messages a moment late, and cannot resume a session that has none.
    eventually(lambda: any("tool_result" in each.read_text() for each in transcripts()))

    plans.reboot()

    hold.drop()
    assert_done_once(machine, plans, "a")
    assert plans.show("half.txt") == "half"


@pytest.mark.real_agents
@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_a_request_that_got_no_reply_is_not_given_again(machine, plans, agent):
    plans.write(sections(a=""))
    hold = plans.holds("a")
    plans.does("a")
    plans.run("--detach", "--agent", agent)
    hold.wait()
    eventually(lambda: any("work of a." in each.read_text() for each in transcripts(machine)))

    plans.reboot()

    hold.drop()
    assert_done_once(machine, plans, "a")


def test_two_resumes_make_one_driver_which_joins_a_live_run(machine, plans):
    plans.write(sections(a="", b="a"))
    hold = plans.holds("a")
    plans.does("a", "b")
    plans.run("--detach")
    hold.wait()
    plans.kill_driver()

    both = [machine.spawn("onward", "plan", "resume", "--detach", "--json") for _ in range(2)]

    assert [json.loads(each.communicate()[0])["state"] for each in both] == ["running"] * 2
    driver = plans.driver()
    plans.command("resume", "--detach")
    assert plans.driver() == driver
    hold.release()
    assert_done_once(machine, plans, "a", "b")
    with machine.registry() as registry:
        assert len(registry.task("a").history.runs) == 1


def test_a_plan_that_was_killed_as_it_was_stored_resumes(machine, plans):
    plans.write(sections(a=""))
    plans.does("a")

    machine.killed(
        "onward.tasks.transitions.plans:create_plan", "plan", "run", "night.md", "--check", "true"
    )

    assert_done_once(machine, plans, "a")


def test_a_plan_outlives_the_run_that_started_it(machine, plans):
    plans.write(sections(a=""))
    hold = plans.holds("a")
    plans.does("a")
    plans.plays("t", Shell("onward plan run night.md --check true --detach"))
    plans.does("t", files={})
    machine.run("--permissions", "shell")
    hold.wait()

    machine.onward("stop", "t")

    assert processes.is_alive(plans.driver().driver)
    hold.release()
    assert plans.wait().code == 0
    with machine.registry() as registry:
        assert registry.run_setup(machine.stored_run("a").id).depth == 2


def test_resume_rereads_the_tasks_that_have_not_started(machine, plans):
    plans.write(sections(a="", b="a", c="b", d="c", e="d"))
    plans.asks("a")
    plans.run()
    plans.command("stop")
    before = plans.status().json

    machine.write({"night.md": sections(a="", b="nobody")})
    assert plans.command("resume")["error"]["kind"] == "bad_plan"
    changed = "## new\nAfter: e\nCheck: test -f e.txt\nDo more.\n## e\nAfter: c\nDo it anew.\n"
    machine.write({"night.md": f"{changed}## c\n- [x] Done by hand.\n"})
    assert plans.command("resume")["error"]["kind"] == "untrusted_commands"
    assert plans.status().json == before
    plans.does("e", "new")

    now = plans.command("resume", "--trust")

    wanted = {"a": "needs_you", "new": "landed", "e": "landed", "c": "ticked"}
    assert [*states(now).items()] == [*wanted.items()]
    assert "Do it anew." in plans.told("e")[0]


def test_an_edited_list_runs_no_item_twice(machine, plans):
    plans.write("- [ ] one\n- [ ] two\n", commit=False)
    [first, second] = states(machine.onward("plan", "run", "night.md", "--dry-run"))
    plans.does(first, second)
    assert plans.run().code == 0
    machine.write({"night.md": "- [ ] zero\n- [ ] two\n- [ ] one\n"})
    [new, *_] = states(machine.onward("plan", "run", "night.md", "--dry-run"))
    plans.does(new)

    done = plans.command("resume")

    assert [*states(done).items()] == [(name, "landed") for name in (new, second, first)]
    (machine.project / "night.md").unlink()
    assert plans.command("resume").code == 0

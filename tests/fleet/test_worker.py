"""A worker's runs: whole, and across a worker that dies, freezes, leaves or cannot push.

Only one worker can answer at a time, so a late heartbeat on a busy machine moves no run.
"""

import json
import signal
from pathlib import Path

import pytest

from onward.store.registry import Registry
from onward.system import processes
from onward.system.home import Home
from tests.rig.machine import MENDED, eventually
from tests.rig.script import Hold, Say, Shell, Write, report

pytestmark = pytest.mark.stand_in_agents

TOKEN = "ghp_" + "k3Jd8sLq0ZxV7bN2mC5tR9wYfH4gA6eU1iOp"
FIRST_STEP = (
    Write("one.txt", "first step\n"),
    report("IN_PROGRESS")[0],
    Say("Remember the walrus."),
)
SECOND_STEP = (Write("calc.py", MENDED), *report())
# It holds the pushes of a machine that has the file ~/hold.
HOLDING_HOOK = """#!/bin/sh
cat >/dev/null
[ -e "$HOME/hold" ] || exit 0
touch "$HOME/held"
while [ -e "$HOME/hold" ]; do sleep 0.05; done
"""


@pytest.fixture
def pair(fleet):
    """Two workers' machines, of which the first is at work."""
    fleet.configure(fleet.sender, lost_after=3)
    one, two = fleet.add_worker("one"), fleet.add_worker("two")
    fleet.start(one, "--trust", wait=False)
    return one, two


def send(fleet, *flags, task="t"):
    sent = fleet.sender.run("--remote", "--detach", *flags, task=task)
    assert sent.code in (0, 4), sent.out
    return sent


def hold_second_step(fleet, worker, *flags):
    """Returns once the first step is in a checkpoint, and the second has begun."""
    worker.model.plays(*FIRST_STEP, hold := Hold())
    send(fleet, *flags)
    hold.wait()
    return hold


def finish_on(fleet, worker, *turns):
    worker.model.plays(*turns)
    fleet.start(worker, "--trust", wait=False)
    return fleet.sender.onward("wait", "t")


def attempts(worker):
    return [each for each in (worker.state / "attempts").iterdir() if each.is_dir()]


def run_on(worker):
    """The run of the worker's only attempt, and its session's id once that is known."""
    [folder] = attempts(worker)
    with Registry(Home.at(folder, worker.env)) as registry:
        [task] = registry.tasks()
        return registry.latest_run(task), task.sessions[-1].id if task.sessions else None


def agent_on(worker):
    run, _ = run_on(worker)
    return processes.family([run.progress.supervisor], [])


def clone_state(worker):
    asked = ("for-each-ref",), ("worktree", "list"), ("status", "-s"), ("config", "--local", "-l")
    return [worker.git(*each) for each in asked]


def task_ref(fleet):
    return fleet.sender.git("ls-remote", "origin", "refs/onward/fleet/*")


def landed(fleet):
    result = fleet.sender.onward("land", "t")
    assert result.code == 0, result.out
    names = fleet.sender.git("ls-files").split()
    return {name: (fleet.sender.project / name).read_text() for name in names}


def test_a_worker_does_a_run_and_leaves_nothing_behind(fleet):
    worker = fleet.add_worker("one")
    # The worker's clone falls behind, by a commit that must not pass for the task's work.
    fleet.sender.write({"old.py": f'TOKEN = "{TOKEN}"\n'})
    fleet.sender.commit("Fixes #1")
    fleet.sender.git("push", "-q", "origin", "main")
    before = clone_state(worker)
    worker.model.plays(*FIRST_STEP, *SECOND_STEP)
    fleet.start(worker, "--trust", wait=False)
    done = fleet.sender.run("--remote", "--check", "pytest -q")
    assert (*done.outcome, done["host"], done["steps"]) == (0, "done", "verified", "one", 2)
    eventually(lambda: not attempts(worker))
    assert clone_state(worker) == before
    assert not list(worker.home.glob(".claude/projects/*/*.jsonl"))
    assert landed(fleet)["calc.py"] == MENDED
    worker.process.terminate()
    assert worker.process.wait(60) == 0
    assert "Traceback" not in worker.log.read_text()


@pytest.mark.real_agents
@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_another_worker_resumes_the_session_of_one_that_is_killed(fleet, pair, agent):
    one, two = pair
    hold_second_step(fleet, one, "--agent", agent, "--check", "pytest -q")
    (first, session), left = run_on(one), agent_on(one)
    one.process.kill()
    two.model.plays(again := Hold(), *SECOND_STEP)
    fleet.start(two, "--trust", wait=False)
    again.wait()
    resumed, _ = run_on(two)
    assert resumed.progress.so_far.seconds > 0  # the limits count on
    assert resumed.facts.cost_usd == first.facts.cost_usd
    again.release()
    done = fleet.sender.onward("wait", "t")
    assert (*done.outcome, done["host"], done["steps"]) == (0, "done", "verified", "two", 2)
    assert done["session"] == session
    assert "Remember the walrus." in two.model.sent(0)
    assert "Earlier work" not in two.model.sent(0)
    eventually(lambda: not any(map(processes.is_alive, left)))
    files = landed(fleet)
    assert (files["one.txt"], files["calc.py"]) == ("first step\n", MENDED)


@pytest.mark.real_agents
def test_a_worker_whose_account_may_not_resume_the_session_starts_from_the_handoff(fleet, pair):
    one, two = pair
    real = two.execute("sh", "-c", "command -v claude").out.strip()
    refusal = "echo 'This session belongs to another account, so nothing was sent.' >&2; exit 1"
    two.program(
        "claude", f'#!/bin/sh\ncase "$*" in *--resume*) {refusal};; esac\nexec {real} "$@"\n'
    )
    hold_second_step(fleet, one)
    _, session = run_on(one)
    one.process.terminate()
    assert one.process.wait(60) == 0
    done = finish_on(fleet, two, *SECOND_STEP)
    assert (done["state"], done["host"]) == ("done", "two")
    assert done["session"] != session
    assert "another account" in done.findings["session_lost"]
    assert "Earlier work" in two.model.sent(0)
    assert "Make the failing test pass." in two.model.sent(0)


@pytest.mark.real_agents
@pytest.mark.slow
def test_the_cost_limit_runs_out_across_workers(fleet):
    one, two = fleet.add_worker("one"), fleet.add_worker("two")
    fleet.start(one, wait=False)
    one.model.plays(*FIRST_STEP)
    step = fleet.sender.run("--remote", "--max-steps", "1", task="t")["cost_usd"]
    one.model.plays(*FIRST_STEP, hold := Hold())
    assert fleet.sender.onward(
        "continue", "t", "--detach", "--max-steps", "5", "--max-cost", f"{step * 1.5:f}"
    ).code in (0, 4)
    hold.wait()
    one.process.terminate()
    assert one.process.wait(60) == 0

    ended = finish_on(fleet, two, *SECOND_STEP)  # as costly as a first step

    assert (ended["state"], ended["host"]) == ("unfinished", "two")
    assert ended["problem"]["kind"] == "out_of_budget"
    assert step * 1.5 <= ended["cost_usd"] < step * 2


@pytest.mark.real_agents
def test_a_worker_that_thaws_in_a_step_stops_its_agent_and_pushes_nothing(fleet, pair):
    one, two = pair
    hold_second_step(fleet, one, "--max-steps", "2")
    agent = agent_on(one)
    one.process.send_signal(signal.SIGSTOP)
    done = finish_on(fleet, two, *report("IN_PROGRESS"))
    assert (done["state"], done["host"], done["steps"]) == ("unfinished", "two", 2)
    assert done["problem"]["kind"] == "out_of_steps"  # the first worker's step counts
    tip = task_ref(fleet)
    assert all(map(processes.is_alive, agent[:1]))
    one.process.send_signal(signal.SIGCONT)
    eventually(lambda: not attempts(one))
    assert not any(map(processes.is_alive, agent))
    assert task_ref(fleet) == tip


@pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "frozen"])
@pytest.mark.real_agents
def test_a_checkpoint_that_is_overtaken_on_its_way_is_refused(fleet, pair, blow):
    one, two = pair
    before, hook = clone_state(one), Path(fleet.remote, "hooks/pre-receive")
    hook.parent.mkdir(exist_ok=True)
    hook.write_text(HOLDING_HOOK)
    hook.chmod(0o755)
    one.model.plays(*FIRST_STEP, hold := Hold(), Write("stale.txt", "x"), *report("IN_PROGRESS"))
    send(fleet)
    hold.wait()
    (one.home / "hold").touch()
    try:
        hold.release()
        eventually((one.home / "held").exists)
        pushing = processes.family(processes.as_roots(one.process.pid), [])
        pushing = [each for each in pushing if each.pid != one.process.pid]
        one.process.send_signal(blow)
        done = finish_on(fleet, two, *SECOND_STEP)
        tip = task_ref(fleet)
    finally:
        (one.home / "hold").unlink()
    assert (done["state"], done["host"], done["steps"]) == ("done", "two", 2)
    if blow == signal.SIGKILL:
        fleet.start(one, wait=False)
    one.process.send_signal(signal.SIGCONT)
    eventually(lambda: not (attempts(one) or any(map(processes.is_alive, pushing))))
    assert (task_ref(fleet), clone_state(one)) == (tip, before)
    assert landed(fleet).keys() == {"one.txt", "calc.py", "test_calc.py"}


@pytest.mark.real_agents
def test_a_restarted_worker_ends_what_it_left_and_continues_the_run(fleet, pair):
    one, _ = pair
    hold = hold_second_step(fleet, one)
    (run, session), agent = run_on(one), agent_on(one)
    processes.send(run.progress.supervisor, signal.SIGSTOP)  # or it would end its agent itself
    one.process.kill()
    one.process.wait()
    processes.send(run.progress.supervisor, signal.SIGKILL)
    one.model.plays(again := Hold(), *SECOND_STEP)
    fleet.start(one, wait=False)
    again.wait()
    assert not any(map(processes.is_alive, agent))
    hold.drop()
    again.release()
    done = fleet.sender.onward("wait", "t")
    assert (done["state"], done["session"], done["steps"]) == ("done", session, 2)


@pytest.mark.real_agents
def test_sigterm_hands_on_the_work_of_an_unfinished_step(fleet):
    one, two = fleet.add_worker("one"), fleet.add_worker("two")  # nobody waits for `lost_after`
    fleet.start(one, wait=False)
    one.model.plays(FIRST_STEP[0], hold := Hold())
    send(fleet, "--max-steps", "1")
    hold.wait()
    agent = agent_on(one)
    one.process.terminate()
    assert one.process.wait(60) == 0
    assert not attempts(one)
    assert not any(map(processes.is_alive, agent))
    done = finish_on(fleet, two, *SECOND_STEP)
    assert (done["state"], done["host"]) == ("done", "two")
    assert landed(fleet)["one.txt"] == "first step\n"


@pytest.mark.real_agents
def test_a_restart_of_the_server_does_not_disturb_the_agent(fleet, pair):
    one, _ = pair
    hold = hold_second_step(fleet, one)
    one.model.plays(*SECOND_STEP)
    fleet.temporal.kill()
    one.process.send_signal(signal.SIGSTOP)  # so that its heartbeat is sure to be late
    fleet.temporal.start()
    eventually(lambda: fleet.status()["queued"], pause=0.3)
    one.process.send_signal(signal.SIGCONT)
    eventually(lambda: fleet.status()["running"], seconds=120, pause=0.3)
    hold.release()
    done = fleet.sender.onward("wait", "t")
    assert (done["state"], done["steps"], len(one.model.requests)) == ("done", 2, 6)


def test_a_secret_in_the_source_ends_the_run_and_the_work_stays_on_the_worker(fleet):
    worker = fleet.add_worker("one")
    worker.model.plays(*FIRST_STEP, Write("key.py", f'TOKEN = "{TOKEN}"\n'), *report())
    fleet.start(worker, wait=False)
    ended = fleet.sender.run("--remote")
    assert (ended.code, ended["state"], ended["host"]) == (3, "blocked", "one")
    assert ended["problem"]["kind"] == "secret_in_source"
    assert TOKEN not in ended.out
    worker.process.terminate()
    worker.process.wait(60)
    fleet.start(worker)  # which clears up, but not this
    [kept] = worker.home.rglob("key.py")
    assert TOKEN in kept.read_text()
    assert str(kept.parent) in ended["problem"]["message"]
    assert str(kept.parent) in worker.log.read_text()


def test_slots_are_shared_by_all_agents_and_a_stop_frees_one(fleet):
    worker = fleet.add_worker("one")
    holds = {name: Hold(when=f'task "{name}"') for name in "abc"}
    worker.model.plays(*holds.values())
    fleet.start(worker, "--slots", "2", wait=False)
    for name, agent in (("a", "claude"), ("b", "codex")):
        send(fleet, "--agent", agent, task=name)
        holds[name].wait()
    send(fleet, task="c")
    eventually(
        lambda: [each["why"] for each in fleet.status()["queued"]] == ["all_busy"], pause=0.3
    )
    assert len(attempts(worker)) == 2
    assert fleet.sender.onward("stop", "a")["state"] == "stopped"
    holds["c"].wait()
    worker.process.terminate()
    assert worker.process.wait(60) == 0


def test_a_worker_caps_permissions_and_refuses_checks_without_trust(fleet):
    worker = fleet.add_worker("one")
    fleet.start(worker, wait=False)
    refused = fleet.sender.run("--remote", "--check", "touch ran", task="checked")
    assert (refused["state"], worker.model.requests) == ("failed", [])
    assert "--trust" in refused["problem"]["message"]
    worker.model.plays(hold := Hold(), *report())
    send(fleet, "--permissions", "full")
    hold.wait()
    assert run_on(worker)[0].spec.permissions == "edit"
    hold.release()
    done = fleet.sender.onward("wait", "t")
    assert done["state"] == "done"
    assert "`edit` permissions on the worker one, not `full`" in done.findings["permissions_capped"]


def test_a_run_that_needs_trust_waits_for_a_busy_worker_that_has_it(fleet):
    trusting, wary = fleet.add_worker("trusting"), fleet.add_worker("wary")
    trusting.model.plays(hold := Hold(), *report(task="first"), *SECOND_STEP)
    fleet.start(trusting, "--trust")
    send(fleet, task="first")
    hold.wait()
    fleet.start(wary)
    send(fleet, "--check", "test -f calc.py")
    eventually(lambda: "Refused the run" in wary.log.read_text())

    hold.release()

    done = fleet.sender.onward("wait", "t")
    assert (done["state"], done["host"], wary.model.requests) == ("done", "trusting", [])
    assert wary.log.read_text().count("Refused the run") == 1


@pytest.mark.real_agents
def test_without_trust_no_hook_runs_the_files_of_a_task(fleet):
    sender, hook = fleet.sender, {"hooks": [{"type": "command", "command": "sh lint.sh"}]}
    settings = json.dumps({"hooks": {"SessionStart": [hook]}})
    sender.write({"lint.sh": "true\n", ".claude/settings.json": settings})
    sender.commit()
    sender.git("push", "-q", "origin", "main")
    worker = fleet.add_worker("one")  # so its clone has those settings already
    worker.write({".git/hooks/pre-commit": "#!/bin/sh\nsh lint.sh\n"})
    (worker.project / ".git/hooks/pre-commit").chmod(0o755)
    fleet.start(worker, wait=False)
    sender.write({"lint.sh": 'touch "$HOME/ran"\n'})
    sender.commit()

    refused = sender.run("--remote", task="hooked")

    assert (refused["state"], worker.model.requests) == ("failed", [])
    assert "hooks or agent settings" in refused["problem"]["message"]
    sender.git("rm", "-q", ".claude/settings.json")
    sender.commit()
    worker.model.plays(Shell("git commit --allow-empty -m Committed"), *report())
    assert sender.run("--remote")["state"] == "done"
    assert "] Committed" in worker.model.sent(1)
    assert not (worker.home / "ran").exists()


def test_what_a_failed_set_up_leaves_is_not_taken_for_work(fleet):
    fleet.sender.write({".onward.toml": 'setup = ["touch half-made && false"]\n'})
    fleet.sender.commit()
    fleet.start(fleet.add_worker("one"), "--trust", wait=False)

    failed = fleet.sender.run("--remote", "--trust")

    assert (failed["state"], failed["problem"]["kind"]) == ("failed", "setup_failed")
    shown = fleet.sender.text("diff", "t")
    assert (shown.code, "half-made" in shown.out) == (0, False)


@pytest.mark.slow
def test_a_push_that_keeps_failing_ends_the_run_and_the_work_stays_on_the_worker(fleet):
    worker = fleet.add_worker("one")
    fleet.start(worker, wait=False)
    hold = hold_second_step(fleet, worker)
    worker.model.plays(*SECOND_STEP)
    hook = Path(fleet.remote, "hooks/pre-receive")
    hook.parent.mkdir(exist_ok=True)
    hook.write_text("#!/bin/sh\necho Over quota >&2; exit 1\n")
    hook.chmod(0o755)
    hold.release()

    ended = fleet.sender.onward("wait", "t")

    assert (ended.code, ended["state"], ended["host"]) == (3, "blocked", "one")
    [kept] = worker.home.rglob("calc.py")
    assert kept.read_text() == MENDED
    assert str(kept.parent) in ended["problem"]["message"]
    hook.unlink()
    worker.model.plays(*SECOND_STEP)
    assert fleet.sender.onward("continue", "t")["state"] == "done"
    assert landed(fleet)["one.txt"] == "first step\n"
    assert kept.exists()

"""States, signals and processes."""

import json
import os
import signal
import subprocess

import pytest
from msgspec.structs import replace

from onward.system import processes
from onward.tasks.transitions.runs import save_progress
from tests.rig import stand_in
from tests.rig.machine import eventually
from tests.rig.script import Hold, Say, Shell, report

pytestmark = pytest.mark.stand_in_agents

IMPATIENT = ("--quiet-after", "0.5", "--stuck-after", "4")
# Forks twice into a new session, ignores SIGTERM, and writes its pid to the file it is given.
DAEMON = """\
import os, signal, sys
if os.fork(): sys.exit()
os.setsid()
if os.fork(): sys.exit()
signal.signal(signal.SIGTERM, signal.SIG_IGN)
for number in range(3): os.close(number)
with open("daemon.pid.new", "w") as file: file.write(str(os.getpid()))
os.rename("daemon.pid.new", "daemon.pid")
signal.pause()
"""


def process_in(pid_file):
    eventually(lambda: pid_file.exists() and pid_file.read_text())
    return processes.identify(int(pid_file.read_text()))


def agent_of(machine):
    def look():
        run = machine.stored_run()
        return run.progress.supervisor and processes.family([run.progress.supervisor])[1:]

    return eventually(look)[0]


@pytest.mark.real_agents
def test_silence_is_quiet_then_stuck_and_the_session_resumes_after_stop(machine, model, agent):
    model.plays(Shell("echo first-call"), hold := Hold(), *report())
    machine.run("--detach", *IMPATIENT)
    hold.wait()

    assert machine.reaches("quiet").code == 8
    assert machine.reaches("stuck")["next"] == "onward stop t"
    stopped = machine.onward("stop", "t")
    hold.drop()
    assert (stopped.code, stopped["state"]) == (0, "stopped")
    assert machine.onward("status", "t").code == 1
    resumed = machine.onward("continue", "t")

    assert (resumed["state"], resumed["session"]) == ("done", stopped["session"])
    assert "first-call" in model.sent()


@pytest.mark.real_agents
def test_kill_stuck_ends_a_silent_agent(machine, model):
    model.plays(Hold())

    result = machine.run("--stuck-after", "2", "--kill-stuck")

    assert (result.code, result["state"]) == (1, "failed")
    assert "no sign of work" in result["problem"]["message"]


@pytest.mark.real_agents
def test_a_long_tool_call_is_in_tool_and_not_killed(machine, model, agent):
    os.mkfifo(gate := machine.project / "gate")
    model.plays(Shell("sh -c 'read word < gate'"), *report())
    machine.run(
        "--detach", "--permissions", "shell", "--no-terminals", "--stuck-after", "4", "--kill-stuck"
    )

    machine.reaches("in_tool")
    late = machine.onward("wait", "t", "--timeout", "5")
    gate.write_text("go\n")

    assert (late.code, late["state"], late["action"]) == (8, "in_tool", "POLL")
    assert "read word < gate" in late["headline"]
    assert machine.onward("wait", "t")["state"] == "done"


@pytest.mark.real_agents
def test_the_result_after_background_work_is_the_one_that_counts(machine, model):
    os.mkfifo(gate := machine.project / "gate")
    model.plays(Shell("sh -c 'read word < gate'", background=True), *report("IN_PROGRESS"))
    model.plays(*report(summary="After the wait."))
    machine.run("--detach", "--permissions", "shell", "--no-terminals", "--max-steps", "1")

    eventually(lambda: len(model.requests) == 3)
    past_the_grace = machine.onward("wait", "t", "--timeout", "6")
    gate.write_text("go\n")
    ended = machine.onward("wait", "t")

    assert "background task" in past_the_grace["headline"]
    assert (ended["state"], ended["summary"], ended["steps"]) == ("done", "After the wait.", 1)


def test_an_error_after_a_good_result_is_the_one_that_counts(machine):
    stand_in.install(machine, 'finish(); emit(type="result", subtype="success", is_error=True)')

    assert machine.run()["state"] == "failed"


def test_an_agent_that_never_exits_after_its_result_is_reaped(machine):
    stand_in.install(machine, "signal.signal(15, signal.SIG_IGN); finish(); signal.pause()")

    assert machine.run()["state"] == "done"
    assert process_in(machine.home / "agent.pid") is None


def test_a_growing_transcript_is_work_though_stdout_is_silent(machine):
    stand_in.install(
        machine,
        """
        transcript = pathlib.Path(os.environ["HOME"], ".claude/projects/p/s1.jsonl")
        transcript.parent.mkdir(parents=True)
        with transcript.open("a") as file:
            while not os.path.exists("enough"):
                print("{}", file=file, flush=True)
                time.sleep(0.05)
        finish()
        """,
    )
    machine.run("--detach", "--quiet-after", "2", "--stuck-after", "2.5", "--kill-stuck")

    assert machine.onward("wait", "t", "--timeout", "5")["state"] == "working"
    machine.write({"enough": ""})
    assert machine.onward("wait", "t")["state"] == "done"


@pytest.mark.real_agents
def test_an_interrupted_agent_is_never_done_though_it_exits_0(machine, model):
    model.plays(report()[0], Shell("sh -c 'echo $$ > tool.pid; exec sleep 600'"))
    machine.run("--detach", "--permissions", "shell", "--no-terminals")
    process_in(machine.project / "tool.pid")

    processes.send(agent_of(machine), signal.SIGINT)

    assert machine.onward("wait", "t").outcome == (1, "failed", None)


@pytest.mark.real_agents
def test_an_open_silent_stdin_does_not_hold_up_the_run(machine, model, agent):
    model.plays(*report())

    caller = machine.spawn("onward", "run", "--task", "t", "Go", stdin=subprocess.PIPE)

    assert caller.wait(60) == 0


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL, signal.SIGHUP])
def test_the_run_survives_its_caller(machine, model, number):
    model.plays(hold := Hold(), *report())
    caller = machine.spawn("onward", "run", "--task", "t", "Go", start_new_session=True)
    hold.wait()

    os.killpg(caller.pid, number)
    _, err = caller.communicate(timeout=30)
    hold.release()

    if number == signal.SIGINT:
        assert caller.returncode == 130
        assert "Watch it again: onward watch t\n      Stop the run: onward stop t" in err
    watched = machine.onward("watch", "t")
    assert (watched["state"], "Step 1" in watched.err) == ("done", True)


@pytest.mark.real_agents
def test_stop_ends_a_double_forked_child_and_spares_a_bystander(machine, model):
    machine.write({"daemon.py": DAEMON})
    machine.write({"other/daemon.py": DAEMON}, machine.root)
    model.plays(Shell("python daemon.py"), hold := Hold())
    machine.run("--detach", "--permissions", "shell", "--no-terminals")
    machine.execute("python", "daemon.py", cwd=machine.root / "other")
    hold.wait()
    ours, bystander = map(
        process_in, (machine.project / "daemon.pid", machine.root / "other/daemon.pid")
    )
    try:
        planned = machine.onward("stop", "t", "--dry-run")
        assert f"Would end {ours.pid}: python daemon.py" in planned.findings["would_end"]
        assert processes.is_alive(ours)

        machine.onward("stop", "t")

        assert (processes.is_alive(ours), processes.is_alive(bystander)) == (False, True)
        eventually(lambda: not processes.is_alive(machine.stored_run().progress.keeper))
    finally:
        processes.send(bystander, signal.SIGKILL)


@pytest.mark.real_agents
def test_what_a_finished_run_leaves_is_named_and_ended_by_stop(machine, model):
    machine.write({"daemon.py": DAEMON})
    model.plays(Shell("python daemon.py"), *report())

    result = machine.run("--permissions", "shell", "--no-terminals")
    daemon = process_in(machine.project / "daemon.pid")

    assert "`onward stop t`" in result.findings["left_running"]
    assert machine.onward("stop", "t")["state"] == "done"
    assert not processes.is_alive(daemon)


@pytest.mark.parametrize("remedy", ["stop", "continue"])
@pytest.mark.real_agents
def test_a_killed_supervisor_is_lost_and_its_leftovers_are_ended(machine, model, agent, remedy):
    model.plays(Shell("echo first-call"), hold := Hold(), *report())
    machine.run("--detach")
    hold.wait()
    eventually(lambda: machine.onward("status", "t")["session"])
    waiter, orphan = machine.spawn("onward", "wait", "t"), agent_of(machine)

    processes.send(machine.stored_run().progress.supervisor, signal.SIGKILL)

    assert waiter.wait(30) == 1
    assert machine.onward("status", "t").outcome == (1, "lost", None)
    assert processes.is_alive(orphan)
    assert machine.onward("check", "t")["error"]["kind"] == "task_busy"
    result = machine.onward(remedy, "t")
    assert not processes.is_alive(orphan)
    assert result["state"] == {"stop": "lost", "continue": "done"}[remedy]
    assert model.sent().count("Make the failing test pass.") == 1, "it had been acted on"


@pytest.mark.real_agents
def test_recorded_processes_are_ended_when_the_keeper_is_killed_too(machine, model):
    model.plays(hold := Hold())
    machine.run("--detach")
    hold.wait()
    orphan = agent_of(machine)
    eventually(lambda: orphan in machine.stored_run().progress.processes)
    run = machine.stored_run()

    processes.send(run.progress.keeper, signal.SIGKILL)
    processes.send(run.progress.supervisor, signal.SIGKILL)
    machine.reaches("lost")
    machine.onward("stop", "t")

    assert not processes.is_alive(orphan)


@pytest.mark.real_agents
def test_an_agent_that_was_never_recorded_is_ended_when_the_keeper_is_killed_too(machine, model):
    model.plays(hold := Hold())
    machine.run("--detach")
    hold.wait()
    orphan, run = agent_of(machine), machine.stored_run()
    processes.send(run.progress.keeper, signal.SIGKILL)
    processes.send(run.progress.supervisor, signal.SIGKILL)
    machine.reaches("lost")
    with machine.registry() as registry:  # as if both were killed just after the agent's start
        save_progress(registry, run.id, replace(run.progress, processes=()))

    machine.onward("stop", "t")

    assert not processes.is_alive(orphan)


@pytest.mark.real_agents
def test_stop_is_graceful_first(machine):
    stand_in.install(
        machine,
        """
        signal.signal(15, lambda *_: (pathlib.Path("saved").touch(), sys.exit()))
        pathlib.Path("ready").touch()
        signal.pause()
        """,
    )
    machine.run("--detach")
    eventually((machine.project / "ready").exists)

    assert machine.onward("stop", "t")["state"] == "stopped"
    assert (machine.project / "saved").exists()


def test_stop_right_after_the_start_and_during_a_check(machine):
    machine.run("--detach", "--check", "sleep 600", task="early")
    assert machine.onward("stop", "early")["state"] == "stopped"

    machine.run("--detach", "--check", "echo $$ > check.pid; sleep 600")
    check = process_in(machine.project / "check.pid")
    assert machine.onward("status", "t")["state"] == "checking"
    assert machine.onward("stop", "t")["state"] == "stopped"
    assert not processes.is_alive(check)


@pytest.mark.slow  # it needs real keepers, which only cold starts have
@pytest.mark.real_agents
def test_stop_spares_a_run_that_the_agent_started(machine, model):
    nested = "onward run --task inner --detach --check 'sleep 600' INNER"
    model.plays(Shell(nested), hold := Hold())
    machine.run("--detach", "--permissions", "shell", "--no-terminals")
    hold.wait()
    machine.reaches("checking", "inner")

    machine.onward("stop", "t")

    assert machine.onward("status", "inner")["state"] == "checking"


def test_the_calling_agent_s_identity_does_not_reach_the_new_one(machine):
    names = "CLAUDECODE CLAUDE_CODE_CHILD_SESSION CLAUDE_CODE_SESSION_ID CODEX_THREAD_ID GIT_DIR"
    stand_in.install(machine, 'finish(json.dumps([dict(os.environ), os.listdir("/dev/fd")]))')

    result = machine.run(env=dict.fromkeys([*names.split(), "MY_SETTING"], "parent"))

    env, descriptors = json.loads(result["summary"])
    assert [name for name, value in env.items() if value == "parent"] == ["MY_SETTING"]
    assert len(descriptors) == 4, "the standard three and the listing's own: no lock"


def test_two_tasks_in_one_folder_keep_apart_and_are_warned(machine, model, agent):
    model.plays(hold := Hold(when="ALPHA"), *report("BLOCKED", task="a", when="ALPHA"))
    model.plays(*report(task="b", when="BETA"))
    machine.run("--detach", "--max-steps", "1", task="a", prompt="ALPHA")
    hold.wait()

    clash = machine.run("--handoff-dir", ".onward/a", task="c")
    second = machine.run(task="b", prompt="BETA")
    hold.release()
    both = machine.onward("wait", "a", "b")

    assert clash["error"]["kind"] == "handoff_dir"
    assert "--worktree" in second.findings["shared_folder"]
    assert (both.code, [each["state"] for each in both.json]) == (3, ["blocked", "done"])
    for each, own, other in zip(both.json, ("ALPHA", "BETA"), ("BETA", "ALPHA"), strict=True):
        transcript = (machine.root / each["transcript"]).read_text()
        assert (own in transcript, other in transcript) == (True, False)


def test_notify_runs_when_a_run_needs_a_person_or_is_lost(machine, model):
    record = 'cat > "$HOME/new"; echo "$ONWARD_MESSAGE" > "$HOME/said"; mv ~/new ~/"$ONWARD_STATE"'
    machine.configure(f"notify = '{record}'")
    model.plays(*report("NEEDS_USER_INPUT", question="$(touch pwned)?"), hold := Hold(), Say(""))

    machine.run()
    eventually((machine.home / "needs_input").exists)
    assert json.loads((machine.home / "needs_input").read_text())["task"] == "t"
    assert (machine.home / "said").read_text() == "$(touch pwned)?\n"

    machine.onward("continue", "t", "No.", "--detach", "--stuck-after", "2")
    hold.wait()
    eventually((machine.home / "stuck").exists)
    processes.send(machine.stored_run().progress.supervisor, signal.SIGKILL)
    eventually((machine.home / "lost").exists)


def test_a_caller_that_ignores_sigchld_does_not_make_checks_pass(machine, model):
    model.plays(*report())

    for command in ("run Go --task t --max-steps 1 --check 'exit 7'", "check t"):
        assert machine.execute("bash", "-c", f"trap '' CHLD; exec onward {command}").code == 4


def test_a_terminated_check_command_ends_its_check(machine, model):
    model.plays(*report())
    machine.run()
    caller = machine.spawn("onward", "check", "t", "--check", "echo $$ > check.pid; sleep 600")
    check = process_in(machine.project / "check.pid")

    caller.terminate()
    caller.wait(30)

    assert not processes.is_alive(check)


@pytest.mark.real_agents
def test_a_session_that_began_after_its_supervisor_died_is_still_resumed(machine):
    stand_in.install(
        machine,
        """
        os.kill(os.getppid(), signal.SIGKILL)
        emit(type="system", subtype="init", session_id="unseen")
        emit(type="assistant", message={"content": [{"type": "text", "text": "On it."}]})
        pathlib.Path("ready").touch()
        signal.pause()
        """,
    )
    assert machine.run()["state"] == "lost"
    eventually((machine.project / "ready").exists)
    stand_in.install(machine, "finish(json.dumps([sys.argv, sys.stdin.read()]))")

    arguments, prompt = json.loads(machine.onward("continue", "t")["summary"])

    assert "--resume=unseen" in arguments
    assert "Make the failing test pass." not in prompt

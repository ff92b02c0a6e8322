"""A short random sequence of verbs on one task whose runs go to a worker, on the real Temporal.

Each verb is a real command. A run either ends before the next verb, or is held inside its step
until `stop`, `finish` or `lose_worker`, so the order of events follows from the seed alone.
"""

from pathlib import Path

import pytest

from tests.properties.sequences import Player, seeds
from tests.properties.task_player import CHECK, passes, work_in
from tests.rig.script import Hold, Write, report
from tests.rig.worktrees import tip

pytestmark = [pytest.mark.slow, pytest.mark.stand_in_agents]


class RemotePlayer(Player):
    goals = frozenset({"refused while live", "gc while away", "stopped", "taken over", "landed"})
    fewest_verbs = 6

    def __init__(self, fleet, monkeypatch, seed):
        super().__init__(fleet.sender, monkeypatch, seed)
        fleet.configure(fleet.sender, lost_after=3)
        self.fleet, self.worker = fleet, fleet.add_worker("w1")
        self.spare_worker = fleet.add_worker("w2")
        fleet.start(self.worker, "--trust")
        # The test's own account.
        self.main, self.hold, self.work, self.files = tip(self.machine), None, None, set()
        self.state, self.is_closed, self.is_in_last_step = None, False, False

    def agent(self, *_):
        raise AssertionError("an agent was started at home")

    def begin(self):
        self.start("run", "--task", "t", "--remote", "--check", CHECK, "--max-steps", "2")

    def start(self, *command):
        """Start a run, and return once its agent has written its work."""
        what = self.chance.choice(["good", "good", "good", "broken"])
        self.trail.append(f"  {what}")
        self.hold, self.work, file = Hold(), f"{what} {len(self.trail)}\n", f"{len(self.trail)}.txt"
        self.worker.model.plays(Write("work.txt", self.work), Write(file, "Mine.\n"), self.hold)
        started = self.machine.onward(*command, "--detach", "Go on.")
        assert started.code == 0, started.out
        self.hold.wait()
        self.files.add(file)
        self.is_in_last_step = False

    # The verbs

    def do_continue(self):
        self.start("continue", "t", "--remote")

    def do_finish(self):
        may_be_sent_back = "broken" in self.work and not self.is_in_last_step
        self.worker.model.plays(*report(), *report() if may_be_sent_back else ())
        self.hold.release()
        self.machine.onward("wait", "t")
        self.hold, self.state = None, "rejected" if "broken" in self.work else "done"

    def do_lose_worker(self):
        """Kill the worker in its second step. The other goes on from the first step's work."""
        self.worker.model.plays(*report("IN_PROGRESS"), lost := Hold())
        self.hold.release()
        lost.wait()
        self.worker.process.kill()
        self.worker.process.wait()
        lost.drop()
        self.worker, self.spare_worker = self.spare_worker, self.worker
        self.hold = Hold()
        self.worker.model.plays(self.hold)
        self.fleet.start(self.worker, "--trust", wait=False)
        self.hold.wait()
        assert self.machine.onward("status", "t")["action"] == "POLL"
        self.is_in_last_step = True
        self.reached.add("taken over")

    def do_stop(self):
        self.machine.onward("stop", "t")
        if self.hold:
            self.hold.drop()
            self.hold, self.state = None, "stopped"
            self.reached.add("stopped")

    def do_land(self):
        landed = self.machine.onward("land", "t")
        if self.hold:
            assert landed["error"]["kind"] == "task_busy"
            self.reached.add("refused while live")
        elif self.state != "done":
            assert landed.code != 0, "unfinished or broken work has landed"
        else:
            assert landed.outcome == (0, "done", "verified"), landed.out
            assert work_in(self.machine.project) == self.work
            assert all(Path(self.machine.project, each).exists() for each in self.files)
            assert not self.checkpoints()
            self.main, self.is_closed = tip(self.machine), True
            self.reached.add("landed")

    def do_gc(self):
        before = self.checkpoints()
        assert self.machine.onward("gc", "--older-than", "0s").code == 0
        assert self.checkpoints() == before, "an open task's checkpoint is gone"
        self.reached.update(["gc while away"] * bool(before and not self.hold))

    def checkpoints(self):
        return self.machine.git("ls-remote", "origin", "refs/onward/fleet/*")

    def every_verb(self):
        return "gc land" if self.hold else self.likely_verbs()

    def likely_verbs(self):
        missing = self.goals - self.reached
        if self.is_closed:
            return "gc stop"
        if self.hold:
            if "refused while live" in missing:
                return "land"
            if "taken over" in missing:
                return "lose_worker lose_worker stop"
            return "stop" if "stopped" in missing else "finish"
        if "gc while away" in missing and self.checkpoints():
            return "gc"
        return "land" if self.state == "done" else "continue continue land"

    # The promises

    def assert_promises(self):
        status = self.machine.onward("status", "t")
        assert status["task_state"] == ("closed" if self.is_closed else "active")
        if self.hold:
            assert (status["action"], status["remote"]) == ("POLL", True)
        else:
            assert status["state"] == self.state
        assert status["verdict"] != "verified" or (self.state, self.hold) == ("done", None)
        if not (self.hold or self.is_closed):
            diff = self.machine.onward("diff", "t")
            assert f"+{self.work}" in diff["patch"], "the work is lost"
            assert {each["path"] for each in diff["changes"]} == {"work.txt", *self.files}
        assert tip(self.machine) == self.main, "main has moved with no landing"
        assert passes(self.machine.project), "main is broken"
        assert self.machine.git("status", "--porcelain") == "", "the user's checkout was edited"
        assert not self.machine.model.requests, "an agent has worked at home"


@pytest.mark.parametrize("seed", seeds(1))
def test_the_promises_last_through_a_sequence_of_remote_runs(fleet, monkeypatch, seed):
    RemotePlayer(fleet, monkeypatch, seed).play()

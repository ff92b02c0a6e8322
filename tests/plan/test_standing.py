"""The state and reason of a plan's task, for each way in which the task can stand."""

from types import SimpleNamespace

import pytest

from onward.actions.plan.status import plan_report
from onward.model.entries import HandedOver, HandOverStage
from onward.model.plan_history import PlanLanded, PlanPaused
from onward.model.run import State
from onward.model.verdict import Judgement
from onward.model.worktree import Landing
from onward.plans.schedule import next_to_start
from tests.rig.plan_histories import PlanHistories


class Histories(PlanHistories):
    def unverified(self, name):
        self.finish(name, Judgement.UNVERIFIED)

    def stop_by_hand(self, name):
        self.end(name, State.STOPPED)

    def send(self, name):
        parcel = SimpleNamespace(acknowledged=True, delivered=True, declined=None)
        self.add(name, HandedOver, HandOverStage.TAKEN, "bob", parcel)

    def pause(self, _):
        self.to_plan(PlanPaused, "Signed out.")

    def land_plan(self, _):
        self.to_plan(PlanLanded, Landing("main", "before", "after"))


LANDED = "start finish land"
# The events of task `a`; then its state and reason, the plan's state, and what may start.
CASES = [
    ("", "waiting", "Waits for its turn", "running", "a"),
    ("create", "waiting", "Waits for its turn", "running", "a"),
    ("start", "running", "Working", "running", ""),
    ("start finish", "running", "Landing on plan/night", "running", ""),
    ("start finish move_base", "running", "Landing on plan/night", "running", ""),
    (LANDED, "landed", None, "running", "b"),
    ("skip", "skipped", None, "running", "b"),
    ("start ask", "needs_you", "Asks: Which colour?", "needs_you", ""),
    ("start ask skip", "skipped", None, "running", "b"),
    ("start hold", "needs_you", "Held: It took a stash.", "needs_you", ""),
    ("start hold accept", "running", "Landing on plan/night", "running", ""),
    ("start unverified", "needs_you", "Unverified: No check ran", "needs_you", ""),
    ("start finish find_no_change", "needs_you", "It has no changes.", "needs_you", ""),
    ("start fail", "needs_you", "Failed", "needs_you", ""),
    ("start fail retry start", "running", "Working", "running", ""),
    ("start fail retry", "needs_you", "Started again, and not yet run", "needs_you", ""),
    ("start fail land", "landed", None, "running", "b"),
    ("start fail skip land", "landed", None, "running", "b"),
    ("start fail close", "needs_you", "Closed without landing", "needs_you", ""),
    ("start fail send", "needs_you", "Sent to bob", "needs_you", ""),
    ("start fail send close", "needs_you", "Sent to bob, and closed here", "needs_you", ""),
    ("start get_stuck", "needs_you", "Stuck", "needs_you", ""),
    ("start stop_by_hand", "needs_you", "Stopped", "needs_you", ""),
    ("start stop_by_hand stop resume", "needs_you", "Stopped", "needs_you", ""),
    ("start stop", "waiting", "The plan is stopped", "stopped", ""),
    ("start stop resume", "waiting", "Waits for its turn", "running", "a"),
    ("start finish stop", "waiting", "Done, and not yet landed", "stopped", ""),
    ("pause", "waiting", "The plan is paused", "paused", ""),
    ("start reboot", "waiting", "The plan's process has ended", "lost", ""),
    ("start reboot resume", "waiting", "Waits for its turn", "running", "a"),
    ("start lose", "waiting", "Waits for its turn", "running", "a"),
    ("start lose start lose", "needs_you", "The Onward process", "needs_you", ""),
    ("start finish push", "needs_you", "Pushed to origin, but not landed", "needs_you", ""),
    ("start finish push close", "needs_you", "Closed without landing", "needs_you", ""),
    ("start finish push land", "landed", None, "running", "b"),
    ("start finish land_on_main", "needs_you", "Landed on main, not on", "needs_you", ""),
    (f"{LANDED} undo", "needs_you", "Its landing on plan/night was undone", "needs_you", ""),
    (f"{LANDED} undo start finish", "running", "Landing on plan/night", "running", ""),
    (f"{LANDED} undo land", "landed", None, "running", "b"),
    (f"{LANDED} reopen", "landed", None, "running", "b"),
    (f"{LANDED} reopen start", "running", "Working", "running", ""),
    (f"{LANDED} reopen start fail close", "landed", None, "running", "b"),
    (f"{LANDED} land_plan", "landed", None, "landed", ""),
]


@pytest.mark.parametrize(("events", "state", "reason", "plan_state", "starts"), CASES)
def test_a_task_decides_its_state_and_whether_the_next_starts(
    events, state, reason, plan_state, starts
):
    plan = Histories({"a": "", "b": "a"})
    for event in events.split():
        getattr(plan, event)("a")
    report = plan_report(standing := plan.standing(), "night")
    task = report.tasks[0]
    assert (task.state, report.state) == (state, plan_state)
    assert task.reason.startswith(reason) if reason else task.reason is None
    assert (task.next is not None) == (state == "needs_you")
    assert "".join(each.name for each in next_to_start(standing)) == starts
    assert report.state.exit_code == {"running": 8, "landed": 0}.get(plan_state, 3)


def test_a_ticked_or_skipped_task_lets_no_later_one_overtake():
    plan = Histories({"a": "", "b": "a", "c": "b", "d": "c"}, ticked="b")
    plan.skip("c")
    assert [each.name for each in next_to_start(plan.standing())] == ["a"]
    assert plan_report(plan.standing(), "night").tasks[3].reason == "Waits for a"


def test_the_longest_chain_starts_first_unless_it_is_held_back():
    standing = Histories({"a": "", "b": "", "c": "b"}, parallel=1).standing()
    assert [each.name for each in next_to_start(standing)] == ["b"]
    assert [each.name for each in next_to_start(standing, held_back=["b"])] == ["a"]

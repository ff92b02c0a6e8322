"""Finding the holds on a run's work, and deciding whether its agent is asked to mend them."""

from msgspec.structs import replace

from onward.evidence.examiner import Examiner
from onward.model.entries import Mending
from onward.model.holds import Hold, HoldKind
from onward.model.options import Permissions
from onward.runs.decisions import Budget, Request
from onward.runs.recorder import RunRecorder
from onward.tasks.observing import standing_of
from onward.tasks.transitions.holds import record_inspection, send_back


class RunHolds:
    def __init__(self, recorder: RunRecorder, examiner: Examiner) -> None:
        self._recorder, self._examiner = recorder, examiner

    def send_back(self, budget: Budget, *, has_money: bool) -> list[Hold]:
        """Look for holds on work that is done. Return those that the agent is to mend now."""
        recorder, run = self._recorder, self._recorder.run
        self._inspect()
        now = standing_of(recorder.registry, recorder.task)
        for hold in now.holds:
            recorder.log("note", f"Held ({hold.kind}): {hold.message}")
        was_asked = Request.LIFT_HOLDS in budget.asked or run.start.mends is Mending.HOLDS
        # The evidence for a failed check has already named its old failures.
        kinds = {hold.kind for hold in now.holds_for_the_agent}
        was_asked |= Request.MEND in budget.asked and kinds == {HoldKind.OLD_FAILURES}
        can_edit = run.spec.permissions is not Permissions.READ
        if not (now.holds_for_the_agent and can_edit and has_money):
            return []
        has_steps = budget.steps < budget.max_steps
        # What is left after one request counts as sent back too, so that no landing asks again.
        if was_asked or has_steps:
            recorder.task = send_back(recorder.registry, recorder.task, now.holds_for_the_agent)
        return list(now.holds_for_the_agent) if has_steps and not was_asked else []

    def restore_stashes(self) -> None:
        """Put back a stash entry that the agent has taken, although its run ends unfinished."""
        if self._examiner.workspace.tracked.stashes:
            self._inspect()

    def checks_test_wrong_code(self) -> bool:
        """Return whether the checks test another checkout, so that no edit here can mend them."""

        def is_held() -> bool:
            holds = standing_of(self._recorder.registry, self._recorder.task).holds
            return any(hold.kind is HoldKind.WRONG_CODE for hold in holds)

        if not is_held():
            return False
        self._inspect()  # the agent may have mended the cause
        return is_held()

    def _inspect(self) -> None:
        """Record the holds on the work, and put back any stash entry that the agent has taken."""
        recorder, workspace = self._recorder, self._examiner.workspace
        if not (recorder.task.own_worktree or workspace.tracked.stashes):
            return
        from onward.evidence.holds.inspection import inspect

        calls = (call.start for call in self._examiner.calls() or ())
        commands = [call.command or "" for call in calls if call.at >= recorder.run.start.at]
        task = replace(recorder.task, tracked=workspace.tracked)
        # A landing inspects the work again, and fails if it cannot.
        with recorder.failure_as_finding("not_inspected"):
            found = inspect(recorder.registry.home, task, commands=commands)
            recorder.task = record_inspection(recorder.registry, task, found.holds, found.stashes)
            workspace.tracked = replace(workspace.tracked, stashes=found.stashes)

"""What following a pull request calls for next: a pure function of the history and one look."""

from onward.actions.pull._sight import Sight, failure_key
from onward.actions.pull._steps import (
    Answer,
    AskToMerge,
    CleanUp,
    End,
    NameBaseFailures,
    Push,
    Step,
    Take,
    Wait,
    Work,
)
from onward.model.entries import (
    FeedbackTaken,
    FollowWaits,
    LandingTried,
    Occasion,
    RunStarted,
    VerdictGiven,
)
from onward.model.feedback import Feedback, FeedbackKind, FollowState
from onward.model.history import History, TaskState, after, last, only
from onward.model.pull import Check, CheckState, Merge, MergeOutcome
from onward.model.run import State
from onward.model.text import count, duration, one_line, some
from onward.tasks.following import Following, handled_keys, open_round, runs_after
from onward.tasks.standing import Standing

_MOST_COMMENTS, _MOST_FAILURES = 20, 5  # in one round; the rest wait for the next
_MOST_PUSHES = 10  # in a row, with no run between them
_LONGEST_WAIT = 7 * 86400
_LONGEST_LAG = 300  # before the forge shows a push
_QUEUE_LAG = 5  # between joining or leaving a merge queue, and the forge showing it
_CUT_SHORT = (State.STOPPED, State.LOST, State.UNFINISHED, State.FAILED)
_DRAFT = "It is a draft, so it was not merged. Mark it as ready first."
_WAITS = {
    MergeOutcome.QUEUED: "Waiting in the merge queue",
    MergeOutcome.NEEDS_REVIEWS: "Waiting for a required review",
    MergeOutcome.NEEDS_CHECKS: "Waiting for the required checks",
    MergeOutcome.NOT_READY: "Waiting until the forge is ready to merge it",
}
LASTING_REFUSALS = tuple(_WAITS)


def end_without_looking(history: History) -> End | None:
    """Return how following ends, if the task itself has gone elsewhere."""
    if history.final_landing:
        return End("The task has landed meanwhile.", FollowState.STOPPED)
    if history.task_state is not TaskState.ACTIVE:
        return End(f"The task was {history.task_state} meanwhile.", FollowState.STOPPED)
    return None


def next_step(history: History, now: Standing, follow: Following, sight: Sight) -> Step:
    """Return what to do next, while no run is live."""
    return _Decision(history, now, follow, sight).step()


def after_asking(history: History, follow: Following, sight: Sight, merge: Merge) -> Step:
    """Return what to do about the forge's answer to a request to merge."""
    if merge.outcome is MergeOutcome.MERGED:
        return CleanUp()
    if merge.outcome is MergeOutcome.IS_DRAFT:
        return End(_DRAFT)
    if merge.outcome in (MergeOutcome.HEAD_MOVED, MergeOutcome.NEEDS_BASE):
        return _push_at_most(history, follow, "Its base or its branch has moved")
    return _wait_at_most(history, follow, sight, _WAITS[merge.outcome])


def _wait_at_most(history: History, follow: Following, sight: Sight, what: str) -> Wait | End:
    """Return a wait, or the end if the same wait has lasted for a week."""
    if _waited(history, follow, sight, what) > _LONGEST_WAIT:
        return End(f"Nothing has changed for {duration(_LONGEST_WAIT)}. {what}.")
    return Wait(what)


def _waited(history: History, follow: Following, sight: Sight, what: str) -> float:
    return sight.at - history.own[-1].at if follow.message == what else 0


class _Decision:
    def __init__(self, history: History, now: Standing, follow: Following, sight: Sight) -> None:
        self._history, self._now, self._follow, self._sight = history, now, follow, sight
        self._way, self._since_start = follow.start.way, after(history.own, follow.start)
        self._handled = handled_keys(history) | sight.answered

    def step(self) -> Step:
        pull = self._sight.pull
        if pull.merged_at:
            return CleanUp()
        if not pull.is_open:
            return End("It was closed without being merged. The task keeps its work.")
        if pull.is_queued:  # a push would be refused, or would take it out of the queue
            return self._wait(_WAITS[MergeOutcome.QUEUED])
        return (
            self._finish_the_work()
            or self._publish_the_work()
            or self._catch_up()
            or self._take_feedback()
            or self._give_up_on_hidden_ci()
            or self._wait_for_ci()
            or self._give_up_on_failures()
            or self._conclude()
        )

    @property
    def _has_acted(self) -> bool:
        """False until this `pr follow` has run, checked or waited for anything."""
        since = self._since_start
        return any(not (isinstance(each, FollowWaits) and each.is_trouble) for each in since)

    def _finish_the_work(self) -> Step | None:
        now, work = self._now, self._now.work
        if now.question and now.question.needs_answer:
            return End(f"The agent asks: {one_line(now.question.text, 500)}")
        if now.waiting:
            return End("A message of yours has not reached the agent.")
        fails_as_taken = work is None and now.verdict and now.verdict.judgement.rejects
        if now.work_state is State.REJECTED or now.holds or fails_as_taken:
            return self._after_a_refusal()
        if work and now.work_state is not State.DONE:
            is_earlier = work.start not in self._since_start and not work.start.is_users_request
            if is_earlier and work.state in _CUT_SHORT:
                return self._within_limits(Work(on_feedback=False), "the unfinished run")
            why = f" {work.problem.message}" if work.problem else ""
            return self._at_limit("the unfinished run", rounds=False) or End(
                f"The run ended as {work.state}, and nothing was pushed.{why}"
            )
        taken = open_round(self._history)
        if taken and not any(each.start.mends for each in runs_after(self._history, taken)):
            return self._within_limits(Work(on_feedback=True), some(_labels(taken.items)))
        return None

    def _after_a_refusal(self) -> Step:
        now = self._now
        if not self._has_acted:  # a person may have fixed it by hand
            return Push("Checking the work again")
        if now.holds:
            held = " ".join(hold.message for hold in now.holds)
            return End(f"The work is held, and nothing was pushed. {held}")
        judged = now.judged
        if judged and judged.occasion is Occasion.LANDING and judged.verdict.failed_checks:
            return self._within_limits(Work(on_feedback=False), "the checks that fail here")
        reason = f": {now.verdict.reason}" if now.verdict else ""
        return End(f"The work was rejected, and nothing was pushed{reason}.")

    def _publish_the_work(self) -> Step | None:
        now = self._now
        if now.tree_changed and self._has_acted and not now.failed_landing:
            return End("The task's files have changed since they were checked.")
        if now.landing is None or now.failed_landing or now.tree_changed or self._is_unpushed():
            return self._push("Checking the work, to push it")
        taken = open_round(self._history)
        return Answer(taken) if taken else None

    def _is_unpushed(self) -> bool:
        """Return whether `check` has judged other files since the last push."""
        own, verdict = self._history.own, self._now.verdict
        pushed = last(own, LandingTried, lambda tried: tried.landing is not None)
        before = last(own[: len(own) - len(after(own, pushed))], VerdictGiven)
        return bool(verdict and before and verdict.tree != before.verdict.tree)

    def _catch_up(self) -> Step | None:
        sight, landing = self._sight, self._now.landing
        assert landing
        if sight.head_is_older:
            what = f"Waiting for the pull request to show {landing.commit[:8]}"
            lost = (
                f"Its head is still {sight.pull.head[:8]}, though {landing.commit[:8]} was pushed."
            )
            return self._wait(what, _LONGEST_LAG, lost)
        if sight.pull.head != landing.commit:
            return self._push("Somebody else has pushed to the branch")
        if sight.pull.base != landing.base:
            return self._push(f"Its base is now {sight.pull.base}")
        if not sight.has_verdict:  # the push was not by `land --pr`, or was cut short
            return self._push("Checking the work, to post its verdict")
        if sight.has_conflict:
            limit = self._at_limit(f"the conflict with {landing.base}")
            return limit or self._push(f"It is in conflict with {landing.base}")
        return None

    def _take_feedback(self) -> Step | None:
        sight, base = self._sight, self._sight.pull.base
        inherited = [each.name for each in self._failed if self._on_base(each) is CheckState.FAILED]
        if fixed := [c.name for c in self._failed if c.name in inherited and c.job in sight.fixed]:
            return self._push(f"{base} has fixed {some(fixed)} meanwhile")
        if new := [name for name in inherited if name not in self._follow.base_failures]:
            return NameBaseFailures(tuple(new))
        failures = [
            each
            for each in self._failed
            if self._on_base(each) is CheckState.PASSED and not self._is_handled(each)
        ]
        comments = [each for each in sight.comments if each.key not in self._handled]
        if not (failures or comments):
            return None
        left = [*(f"the failed CI job {each.name}" for each in failures), *_labels(comments)]
        take = Take(tuple(failures[:_MOST_FAILURES]), tuple(comments[:_MOST_COMMENTS]))
        return self._within_limits(take, some(left))

    @property
    def _failed(self) -> list[Check]:
        """The jobs that ran on the pushed commit and failed. A cancelled job says nothing."""
        failed = (each for each in self._sight.checks if each.state is CheckState.FAILED)
        return [each for each in failed if not each.was_cancelled]

    def _is_handled(self, check: Check) -> bool:
        return failure_key(self._sight.pull.head, check) in self._handled

    def _on_base(self, check: Check) -> CheckState:
        """Return how the same job does on the base. One that has not run there counts as passed."""
        states = {
            each.state
            for each in self._sight.base_checks
            if each.job == check.job and not each.was_cancelled
        }
        worst = (CheckState.FAILED, CheckState.PENDING)
        return next((state for state in worst if state in states), CheckState.PASSED)

    def _give_up_on_hidden_ci(self) -> End | None:
        for each in (*self._sight.checks, *self._sight.base_checks):
            if each.is_hidden:
                return End(f"Onward cannot tell whether CI has passed. {each.summary}")
        return None

    def _wait_for_ci(self) -> Step | None:
        checks, base = self._sight.checks, self._sight.pull.base
        if running := [c.name for c in checks if c.state is CheckState.PENDING and c.id]:
            return self._wait(f"Waiting for CI: {some(sorted(running))}")
        if unsure := [c.name for c in self._failed if self._on_base(c) is CheckState.PENDING]:
            return self._wait(f"Waiting to see whether {some(sorted(unsure))} fails on {base} too")
        if any(each.state is CheckState.FAILED for each in checks):
            return None
        if required := some(sorted(each.name for each in checks if not each.id)):
            never = f"{base} requires {required}, which has not started."
            return self._wait(f"Waiting for CI to start: {required}", self._way.ci_wait, never)
        return self._wait_for_missing_jobs()

    def _wait_for_missing_jobs(self) -> Step | None:
        """Give CI time to start, so that no commit is green merely because nothing has run."""
        sight = self._sight
        seen = {name for each in sight.checks for name in (each.name, each.job)}
        on_base = {each.job for each in sight.base_checks}
        rounds = only(self._history.own_attempt, FeedbackTaken)
        items = (each for taken in rounds for each in taken.items)
        had_failed = {each.source for each in items if each.kind is FeedbackKind.FAILURE}
        if self._way.ci_wait == 0 or (seen and seen >= on_base | had_failed):
            return None
        if sight.at - self._pushed_at() < self._way.ci_wait:
            return Wait("Waiting for CI to start")
        if missing := had_failed - seen or (set() if seen else on_base):
            return End(f"CI has not started for {sight.pull.head[:8]}: {some(sorted(missing))}.")
        return None

    def _pushed_at(self) -> float:
        pushes, head = only(self._history.own, LandingTried), self._sight.pull.head
        return next(each.at for each in pushes if each.landing and each.landing.commit == head)

    def _give_up_on_failures(self) -> End | None:
        failed, base = self._failed, self._sight.pull.base
        inherited = [each.name for each in failed if self._on_base(each) is CheckState.FAILED]
        own = [each.name for each in failed if each.name not in inherited]
        cancelled = [each.name for each in self._sight.checks if each.was_cancelled]
        sentences = {
            "CI still fails, and the agent changed nothing for it: {}.": own,
            "This fails on {1} too, so it was left alone: {0}.": inherited,
            "This was cancelled, so run it again: {}.": cancelled,
        }
        said = [text.format(some(names), base) for text, names in sentences.items() if names]
        return End(" ".join(said)) if said else None

    def _conclude(self) -> Step:
        objectors = some(list(self._sight.objectors))
        if self._way.merge and objectors:
            return self._wait(f"Waiting for another review by {objectors}, who asked for changes")
        if self._way.merge:
            return self._ask_to_merge()
        ci = "CI has passed" if self._sight.checks else "It has no CI"
        review = f" It awaits another review by {objectors}." if objectors else ""
        return End(f"{ci}, and no comment is open.{review}", FollowState.GREEN)

    def _ask_to_merge(self) -> Step:
        """Ask, unless the queue has rejected this commit. It would be tested again without end."""
        if self._sight.pull.is_draft:
            return End(_DRAFT)
        waits = only(after(self._since_start, last(self._since_start, LandingTried)), FollowWaits)
        if any(each.what == _WAITS[MergeOutcome.QUEUED] for each in waits):
            left = "It has left the merge queue without being merged."
            return self._wait("Waiting to see whether the queue has merged it", _QUEUE_LAG, left)
        return AskToMerge()

    def _push(self, why: str) -> Step:
        return _push_at_most(self._history, self._follow, why)

    def _wait(self, what: str, patience: float | None = None, or_else: str = "") -> Step:
        if patience is None:
            return _wait_at_most(self._history, self._follow, self._sight, what)
        waited = _waited(self._history, self._follow, self._sight, what)
        return End(or_else) if waited > patience else Wait(what)

    def _within_limits(self, step: Step, left: str) -> Step:
        return self._at_limit(left) or step

    def _at_limit(self, left: str, *, rounds: bool = True) -> End | None:
        way, follow = self._way, self._follow
        if round(follow.cost_usd, 6) >= way.max_cost:
            return End(f"The cost limit of ${way.max_cost:g} was reached. Still open: {left}.")
        if rounds and follow.rounds >= way.max_rounds:
            limit = count(way.max_rounds, "round")
            return End(f"The limit of {limit} was reached. Still open: {left}.")
        return None


def _push_at_most(history: History, follow: Following, why: str) -> Push | End:
    """Return a push, or the end if the base or the branch never stays still."""
    since = after(history.own, follow.start)
    pushes = only(after(since, last(since, RunStarted)), LandingTried)
    if sum(each.landing is not None for each in pushes) >= _MOST_PUSHES:
        return End(f"The base or the branch has moved {_MOST_PUSHES} times, and was left alone.")
    return Push(why)


def _labels(items: tuple[Feedback, ...] | list[Feedback]) -> list[str]:
    return [each.label for each in items]

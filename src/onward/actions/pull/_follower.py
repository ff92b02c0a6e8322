"""The job of `pr follow`. In each turn it reads the history and the pull request, and takes a step.

It keeps nothing in memory that matters, so it may be killed at any moment.
"""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import singledispatchmethod
from pathlib import Path

from msgspec.structs import replace

from onward.actions.pull import _steps as steps
from onward.actions.pull._answers import replies_to
from onward.actions.pull._feedback_text import failure_of, redacted
from onward.actions.pull._follow_request import chosen_options, pull_to_follow
from onward.actions.pull._merged import finish_merged
from onward.actions.pull._next_step import (
    LASTING_REFUSALS,
    after_asking,
    end_without_looking,
    next_step,
)
from onward.actions.pull._pacing import Pace
from onward.actions.pull._sight import Sight, look
from onward.actions.pull._steps import End, Step, Wait
from onward.actions.pull._task_pull import is_all_merged, latest_push
from onward.actions.pull.merge import merge_pull
from onward.actions.pull.open import open_pull
from onward.actions.task._chosen_options import Choices, apply_choices
from onward.actions.task._inspect import report_on
from onward.actions.task._leases import require_available
from onward.actions.task._start_run import start_run
from onward.actions.task._task_lock import LockedTask, busy, taking_over
from onward.forges.tracker import Tracker
from onward.model.entries import Mending
from onward.model.errors import Exit, OnwardError, Problem, explain
from onward.model.feedback import MERGED_WITHOUT_NEWER_WORK, FollowState, FollowWay
from onward.model.order import Order
from onward.model.pull import Merge
from onward.model.report import Report
from onward.model.role import Role
from onward.model.run import Purpose, Tell
from onward.model.task import Task
from onward.model.text import encodable, some
from onward.model.worktree import LandingWay
from onward.redaction.known_values import known_to
from onward.runs.follow import Progress, follow
from onward.runs.notify import notify_of_following
from onward.store.registry import Registry
from onward.system import locks
from onward.system.home import Home
from onward.tasks.following import Following, following
from onward.tasks.next_run import RunPlan, plan_run
from onward.tasks.observing import read_folder, standing_of
from onward.tasks.transitions import following as record

_LOCK_PATIENCE = 2  # whoever only looks at the lock has it for a moment
_ASK_AGAIN_SECONDS = 300  # to merge, though the pull request looks the same
_TROUBLE = "Waiting until the forge and the task can be used again"


def follow_pull(home: Home, order: Order, tell: Tell, progress: Progress) -> Report:
    """Follow the task's pull request until it is green or merged, or needs a person."""
    with Registry(home) as registry:
        task = registry.task(order.task or "")
        tracker, link = pull_to_follow(registry, task.id, order.owner)
        with _as_its_follower(registry, task):
            record.start_following(registry, task, link, FollowWay(**chosen_options(order)))
            tell("step", f"Following {link.url}")
            choices = Choices(owner=order.owner, limits=order.limits)
            _Follower(registry, tracker, task, choices, tell, progress).follow()
        task = registry.task_by_id(task.id)
        notify_of_following(registry, task)
        return report_on(registry, task)


@contextmanager
def _as_its_follower(registry: Registry, task: Task) -> Iterator[None]:
    """Hold the lock by which `status`, `wait` and the board see that the task is under way."""
    lock = locks.acquire(registry.landing_job_lock(task), _LOCK_PATIENCE)
    if lock is None:
        raise busy(task, "being landed")
    try:
        yield
    finally:
        os.close(lock)


class _Follower:
    """`_task`, `_follow` and `_sight` are as the current turn has read them."""

    _follow: Following
    _sight: Sight

    def __init__(
        self,
        registry: Registry,
        tracker: Tracker,
        task: Task,
        choices: Choices,
        tell: Tell,
        progress: Progress,
    ) -> None:
        self._registry, self._home, self._task = registry, registry.home, task
        self._tracker, self._forge = tracker, tracker.forge
        self._choices, self._tell, self._progress = choices, tell, progress
        self._pace, self._told = Pace(), set[str]()
        self._refusal: tuple[Sight, Merge] | None = None

    def follow(self) -> None:
        try:
            while (end := self._turn()) is None:
                pass
        except SystemExit:
            with suppress(OnwardError):
                self._end(End("Following it was stopped.", FollowState.STOPPED))
            raise
        self._end(end)

    def _end(self, end: End) -> None:
        record.end_following(self._registry, self._task, end.state, encodable(end.message))

    def _turn(self) -> End | None:
        try:
            step = self._decide()
            while step and not isinstance(step, End | Wait):
                step = self._take(step)
        except (OnwardError, OSError) as error:
            return self._wait_out(explain(error))
        self._pace.note_success()
        if isinstance(step, Wait):
            if record.record_wait(self._registry, self._reloaded(), step.what):
                self._tell("step", step.what)
                self._pace.hurry()
            self._pace.pause()
        return step if isinstance(step, End) else None

    def _wait_out(self, problem: Problem) -> End | None:
        if not self._pace.may_wait_out(problem):
            return End(" ".join(filter(None, (problem.message, problem.advice))))
        if record.record_wait(self._registry, self._reloaded(), _TROUBLE, is_trouble=True):
            self._tell("note", f"{problem.message} Onward will try again.")
        self._pace.pause()
        return None

    def _reloaded(self) -> Task:
        self._task = self._registry.task_by_id(self._task.id)
        return self._task

    def _decide(self) -> Step | None:
        """Return the next step, or None if the task has been busy and must be read again."""
        registry, task = self._registry, self._reloaded()
        if run := registry.live_run(task):
            follow(registry, [run.id], progress=self._progress)
            return None
        if end := end_without_looking(task.history):
            return end
        ours = following(task.history, is_alive=True)
        assert ours
        push, main = latest_push(task), Path(task.project_folder)
        self._follow = ours
        self._sight = look(self._forge, ours.start.pull.number, main, push and push.landing)
        self._name_outsiders()
        now = standing_of(registry, task, lambda task: read_folder(self._home, task))
        if now.is_live or registry.task_by_id(task.id).history != task.history:
            return None  # a person has used the task meanwhile
        return next_step(task.history, now, ours, self._sight)

    def _name_outsiders(self) -> None:
        if new := [each for each in self._sight.outsiders if each not in self._told]:
            self._told.update(new)
            who = f"Comments by {some(new)} do not go to the agent"
            self._tell("note", f"{who}, which hears only from people who are known to push.")

    @singledispatchmethod
    def _take(self, step: Step) -> Step | None:
        """Take a step. Return the one that its outcome calls for, or None to look again."""
        raise NotImplementedError

    @_take.register
    def _(self, step: steps.Take) -> None:
        known, pull = known_to(self._task), self._sight.pull
        items = [failure_of(self._forge, pull.head, each, known) for each in step.failures]
        items += (redacted(each, known) for each in step.comments)
        record.take_feedback(self._registry, self._task, pull.number, items)
        self._tell("step", f"Giving the agent {some([each.label for each in items])}")

    @_take.register
    def _(self, step: steps.Work) -> None:
        registry, choices = self._registry, self._choices
        with registry.admission(), taking_over(registry, self._task.id) as (lock, task):
            require_available(registry, task, choices.owner)
            task = apply_choices(task, Choices(), Role.IMPLEMENT)
            plan = plan_run(task, standing_of(registry, task), Role.IMPLEMENT)
            if step.on_feedback:
                spec = replace(plan.spec, purpose=Purpose.WORK)
                plan = RunPlan(spec, Mending.FEEDBACK, plan.stand_in)
            started = start_run(registry, LockedTask(lock, task), plan, None, choices)
        follow(registry, [started.run], progress=self._progress)

    @_take.register
    def _(self, step: steps.Push) -> End | None:
        self._tell("step", step.why)
        what = (self._home, self._tracker, self._task.id, self._sight.pull, LandingWay())
        report, pull, landing = open_pull(*what, self._choices, self._tell, self._progress)
        if pull and landing:
            self._tell("pass", f"Pushed {landing.commit[:8]}")
        elif not (report.exit_code is Exit.REJECTED or report.holds or report.question):
            return End(f"Nothing was pushed. {report.needs_you or report.headline}")
        return None

    @_take.register
    def _(self, step: steps.Answer) -> None:
        sight, number = self._sight, self._sight.pull.number
        push = latest_push(self._task)
        assert push
        for reply in replies_to(self._task, step.taken, push.landing.commit, push.verdict):
            # It is there already if the forge's answer was lost, or the job was killed just then.
            if not sight.answered.issuperset(each.key for each in reply.items):
                if to := sight.threads.get(reply.thread or ""):
                    self._forge.reply(number, to, reply.body)
                else:
                    self._forge.comment(number, reply.body)
            record.record_answer(self._registry, self._task, reply.items)
            self._tell("pass", f"Answered {some([each.label for each in reply.items])}")

    @_take.register
    def _(self, step: steps.NameBaseFailures) -> None:
        base, names = self._sight.pull.base, some(list(step.names))
        record.name_base_failures(self._registry, self._task, base, step.names)
        self._tell("note", f"This fails on {base} too, so the agent is not asked: {names}")

    @_take.register
    def _(self, _: steps.AskToMerge) -> Step | None:
        sight, merge = self._sight, self._standing_refusal()
        if merge is None:
            what = (self._home, self._tracker, self._task.id, sight.pull)
            merge = merge_pull(*what, squash=self._follow.start.way.squash)
            self._refusal = (sight, merge) if merge.outcome in LASTING_REFUSALS else None
        return after_asking(self._task.history, self._follow, sight, merge)

    def _standing_refusal(self) -> Merge | None:
        """Return the forge's last answer if it must still hold. Asking to merge is never free."""
        if self._refusal is None:
            return None
        then, merge = self._refusal
        is_same = replace(then, at=self._sight.at) == self._sight
        return merge if is_same and time.time() < then.at + _ASK_AGAIN_SECONDS else None

    @_take.register
    def _(self, _: steps.CleanUp) -> End:
        pull = self._sight.pull
        is_unfinished = pull.merged_at and not self._task.history.final_landing
        if is_unfinished and not is_all_merged(self._task, self._tracker.remote, pull):
            return End(MERGED_WITHOUT_NEWER_WORK)
        report = finish_merged(self._home, self._tracker, self._task, pull.number, self._tell)
        for finding in report.findings:
            if finding.kind in ("base_behind", "worktree_kept", "restacked"):
                self._tell("note", finding.message)
        return End(f"It is merged into {pull.base}.", FollowState.MERGED)

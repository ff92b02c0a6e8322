"""`land`: commit, merge the base, check the result, and only then move the base or push."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from msgspec.structs import replace

from onward.actions.land._after_squash import follow_squash
from onward.actions.land._carried_plan import as_a_part_if_outdated, require_nothing_undone
from onward.actions.land._description_file import write_description
from onward.actions.land._follow_forge import catch_up_base
from onward.actions.land._interruptions import landing_request, recording_interruption
from onward.actions.land._landing_lock import landing_lock
from onward.actions.land._merge_and_check import HeldError, WorktreeMerge
from onward.actions.land._refusals import Refusal, refusal_of_held_work, refusal_of_rejected_work
from onward.actions.land._remove_worktree import (
    clear_worktree,
    close_and_remove_worktree,
    mark_closed,
    reason_to_keep,
    require_worktree,
)
from onward.actions.land._stacked_tasks import follow_landed_base, restack_tasks_on
from onward.actions.land._ticks import Ticks
from onward.actions.land._unfinished_work import require_finished, show_open_findings
from onward.actions.task._changed_settings import refresh_and_set_up
from onward.actions.task._chosen_options import Choices, apply_choices
from onward.actions.task._folders import follow_move
from onward.actions.task._inspect import Inspector, report_on
from onward.actions.task._leases import require_available
from onward.actions.task._project_settings import removal_hook
from onward.actions.task._provide_worktree import change_base
from onward.actions.task._start_run import settle_checks, start_run
from onward.actions.task._task_lock import LockedTask, taking_over
from onward.actions.transfer.withdrawals import finish_recalls
from onward.evidence.holds.likely_secrets import require_no_secret_in_message
from onward.model.entries import ConflictFound, Mending
from onward.model.errors import ErrorKind, Exit, OnwardError, explain
from onward.model.history import TaskState
from onward.model.issue import Pull
from onward.model.options import Permissions
from onward.model.report import Report
from onward.model.role import Role
from onward.model.run import Purpose, State, Tell
from onward.model.task import Task
from onward.model.text import encodable, some
from onward.model.verdict import Finding, announcing
from onward.model.worktree import Landing, LandingWay, Worktree
from onward.runs.commit_text import title
from onward.runs.follow import Progress, follow
from onward.store.registry import Registry
from onward.system.git import answer, commit_of, is_ancestor, tree_of
from onward.system.home import Home
from onward.tasks.next_run import RunPlan, plan_run
from onward.tasks.observing import standing_of
from onward.tasks.transitions.holds import send_back
from onward.tasks.transitions.landings import record_conflict, record_failed_landing, record_landing
from onward.tasks.transitions.lifecycle import configure
from onward.worktrees import merging, moving_base, pushing
from onward.worktrees.checkouts import require_shared_history
from onward.worktrees.hooks import Hook
from onward.worktrees.kept_refs import left_out_of_merge

# How often the base may move, or conflict anew, before a person is told.
MAX_ROUNDS = 5


def land_task(
    home: Home,
    name: str,
    way: LandingWay,
    choices: Choices,
    tell: Tell,
    progress: Progress,
    *,
    ask_about_findings: bool = False,
) -> Report:
    """Land a task, and wait for any run that resolves a conflict on the way.

    The report is about the work, and its exit code is the landing's. Open findings of a review
    are shown first. With `ask_about_findings`, they are raised as a question instead.
    """
    with Registry(home) as registry, recording_interruption(registry, registry.task(name)):
        show_open_findings(registry.task(name), registry, tell, ask=ask_about_findings)
        for _ in range(MAX_ROUNDS):
            with taking_over(registry, name, "being landed") as locked:
                report = _Lander(registry, locked, way, choices, tell).land()
            if report and report.state.is_live:
                [run] = follow(registry, [report.run], progress=progress)
                report = report_on(registry, registry.task(name))
                if run.state is State.DONE:
                    continue
            if report:
                return report
        message = f"The base has moved or been in conflict {MAX_ROUNDS} times, and was left alone."
        error = OnwardError(
            ErrorKind.BASE_UNSETTLED, message, "Look at the worktree, then land again."
        )
        task = registry.task(name)
        record_failed_landing(registry, task, require_worktree(task, "land").base, error.problem)
        raise error


def land_without_runs(registry: Registry, name: str, choices: Choices, tell: Tell) -> None:
    """Try a landing once. A conflict or a hold is only recorded, for the caller to send back."""
    with (
        taking_over(registry, name, "being landed") as locked,
        recording_interruption(registry, locked.task),
    ):
        _Lander(registry, locked, LandingWay(), choices, tell, starts_runs=False).land()


def landed_elsewhere(home: Home, name: str, remote: str, pull: Pull, tell: Tell) -> Report:
    """Finish a task that a forge has merged. The base here follows if it can."""
    with Registry(home) as registry, taking_over(registry, name, "being landed") as locked:
        if locked.task.worktree is None:
            report = report_on(registry, mark_closed(registry, locked.task))
            return replace(report, exit_code=Exit.OK)
        return _Lander(registry, locked, LandingWay(), Choices(), tell).finish_merged(remote, pull)


class _Lander:
    def __init__(
        self,
        registry: Registry,
        locked: LockedTask,
        way: LandingWay,
        choices: Choices,
        tell: Tell,
        *,
        starts_runs: bool = True,
    ) -> None:
        self._starts_runs = starts_runs
        self._registry, self._way, self._choices, self._tell = registry, way, choices, tell
        self._lock, self._task = locked
        self._findings: list[Finding] = []

    @property
    def _worktree(self) -> Worktree:
        return require_worktree(self._task, "land")

    @property
    def _belongs_to_a_plan(self) -> bool:
        return bool(self._task.plan or self._task.lands_plan)

    def land(self) -> Report | None:
        """Try once. Return None if the base has moved meanwhile, and it must be tried again."""
        worktree = self._worktree
        if self._task.history.final_landing and self._task.state is TaskState.CLOSED:
            return self._report(Exit.OK) if worktree.in_use else self._finish(None)
        if self._task.history.final_landing and worktree.in_use and self._belongs_to_a_plan:
            return self._finish(removal_hook(self._registry, Path(worktree.main)))
        self._vet()
        try:
            return self._push_or_move_base()
        except HeldError:
            return self._held()

    def _push_or_move_base(self) -> Report | None:
        if self._way.push:
            remote = pushing.require_remote(Path(self._worktree.path), self._worktree.base)
            with self._recording_failure():
                return self._push(remote)
        hook = removal_hook(self._registry, Path(self._worktree.main))
        with (
            landing_lock(self._registry.home, self._worktree, self._tell),
            self._recording_failure(),
        ):
            outcome = self._move_base()
        return self._finish(hook) if isinstance(outcome, Landing) else outcome

    def finish_merged(self, remote: str, pull: Pull) -> Report:
        worktree, main = self._worktree, Path(self._worktree.main)
        hook = removal_hook(self._registry, main) if worktree.in_use else None
        clear_worktree(self._registry, self._task)
        self._findings += catch_up_base(self._registry.home, worktree, remote, self._tell)
        merged = pull.merge_commit or pull.head
        onto = commit_of(main, f"{merged}^") or worktree.start
        self._record(Landing(worktree.base, onto, merged))
        report = self._finish(hook)
        if names := left_out_of_merge(self._worktree, pull.head, merged):
            where = self._worktree.kept_ref
            message = f"The pull request lacked your changes to {some(names)}. They are in {where}."
            self._tell("note", message)
            report.findings.append(Finding("not_merged", message))
        return report

    def _vet(self) -> None:
        """Refuse a task that cannot be landed, and store the caller's choices with one that can."""
        registry, choices = self._registry, self._choices
        require_available(registry, self._task, choices.owner)
        require_no_secret_in_message(self._way.message or "")
        require_nothing_undone(registry, self._task)
        task = apply_choices(follow_move(self._follow_base(), choices), choices)
        if choices.base:
            task = replace(task, worktree=change_base(require_worktree(task, "land"), choices.base))
        show, note = announcing(self._tell), self._findings.append
        task = refresh_and_set_up(registry, task, choices, show, note)
        task = settle_checks(registry, task, choices)
        merging.require_ready(task, require_worktree(task, "land"))
        if not self._way.anyway:
            require_finished(task, standing_of(registry, task))
        clear_worktree(registry, task)
        self._task = configure(registry, task)

    def _follow_base(self) -> Task:
        """Return the task with its present base and start, if what it builds on has landed."""
        task = follow_landed_base(self._registry, self._task)
        base = require_worktree(task, "land").base
        task = follow_squash(self._registry, task, f"refs/heads/{base}")
        if task.worktree and task.worktree.start_squashed_as:
            if not (self._way.squash or self._way.push):  # or the squashed commits would land too
                self._tell("note", "This lands as one commit, as the work that it builds on did.")
                self._way = replace(self._way, squash=True)
        return task

    @contextmanager
    def _recording_failure(self) -> Iterator[None]:
        """Put whatever stops the landing into the task's history."""
        try:
            yield
        except (OnwardError, OSError) as error:
            with suppress(OnwardError):  # the disk may be full
                problem = explain(error).retried_by(landing_request(self._task, self._way))
                record_failed_landing(self._registry, self._task, self._worktree.base, problem)
            raise

    def _move_base(self) -> Landing | Report | None:
        worktree, root = self._worktree, Path(self._worktree.path)
        base_tip = merging.require_base(worktree)
        work = self._start_merge()
        if work.has_false_claim():
            return self._rejected(work)
        branch = self._task.remote_branch or worktree.branch
        if theirs := pushing.teammates_commits(worktree, self._task.history.last_push, branch):
            if conflicts := work.merge(theirs):
                return self._resolve(work, conflicts, theirs.removeprefix("refs/remotes/"))
        for ref in (*self._newer_work_of_plan(), f"refs/heads/{worktree.base}"):
            if conflicts := work.merge(ref):
                return self._resolve(work, conflicts, ref.removeprefix("refs/heads/"))
        work.tick()
        if tree_of(root, "HEAD") == tree_of(root, base_tip):  # landed by hand, or before a crash
            return self._record(Landing(worktree.base, worktree.start, base_tip))
        moving_base.require_base_free(worktree, base_tip, answer(root, "rev-parse", "HEAD"))
        if not work.check():
            return self._rejected(work)
        commit = merging.landing_commit(worktree, base_tip, work.message, squash=self._way.squash)
        if not moving_base.move_base(worktree, base_tip, commit):
            self._tell("note", f"{worktree.base} has moved meanwhile.")
            return None
        return self._record(Landing(worktree.base, base_tip, commit), moved_base=True)

    def _push(self, remote: str) -> Report:
        worktree, root = self._worktree, Path(self._worktree.path)
        finish_recalls(self._registry.home, root, self._tell)
        merging.require_base(worktree)
        base = pushing.fetch_branch(root, remote, worktree.base) or f"refs/heads/{worktree.base}"
        require_shared_history(root, "HEAD", base)
        self._task = follow_squash(self._registry, self._task, base)
        branch = self._task.remote_branch or worktree.branch
        theirs = pushing.fetch_branch(root, remote, branch)
        is_ahead = theirs and not is_ancestor(root, theirs, "HEAD")
        if theirs:  # teammates may push to the branch too
            if is_ahead and not (self._task.issue or self._task.history.last_push):
                pushing.require_same_work(worktree, theirs, base)
            pushing.require_not_rewritten(worktree, theirs)
        work = self._start_merge()
        if work.has_false_claim():
            return self._rejected(work)
        for ref in (*self._newer_work_of_plan(), *([theirs] if theirs and is_ahead else []), base):
            if conflicts := work.merge(ref):
                merged = worktree.base if ref == base else ref.split("/", 2)[2]
                return self._resolve(work, conflicts, merged)
        work.tick()
        if not (verdict := work.check()):
            return self._rejected(work)
        pushing.push_branch(worktree, remote, branch)
        file = write_description(self._registry.home, work.task, verdict)
        onto, commit = answer(root, "rev-parse", base, "HEAD").split()
        self._record(Landing(worktree.base, onto, commit, remote, str(file), title(work.task)))
        return self._report(Exit.OK)

    def _newer_work_of_plan(self) -> list[str]:
        """Return the plan's branch, if more has landed on it since this task took its work."""
        whole = self._task.lands_plan
        is_behind = whole and not is_ancestor(Path(self._worktree.path), whole.tip, "HEAD")
        return [f"refs/heads/{whole.branch}"] if whole and whole.has_grown and is_behind else []

    def _start_merge(self) -> WorktreeMerge:
        return WorktreeMerge(self._registry, self._task, self._way, self._findings, self._tell)

    def _resolve(self, work: WorktreeMerge, files: list[str], base: str) -> Report:
        """Record the conflict with the branch `base`, and start the implementer on it."""
        registry = self._registry
        conflict = ConflictFound(
            base,
            tuple(map(encodable, files)),
            self._way if self._starts_runs else None,
            merging.incoming_commits(self._worktree, files),
        )
        if not self._starts_runs:
            return report_on(registry, record_conflict(registry, work.task, conflict))
        self._tell("fail", f"In conflict with {base}: {some(files)}. An agent is resolving it.")
        choices = replace(self._choices, baseline=False)
        task = apply_choices(
            record_conflict(registry, work.task, conflict), choices, Role.IMPLEMENT
        )
        plan = plan_run(task, standing_of(registry, task), Role.IMPLEMENT, choices.agent)
        with registry.admission():
            return start_run(registry, LockedTask(self._lock, task), plan, None, choices)

    def _held(self) -> Report:
        """Start the implementer on holds that it has not been given yet, or else refuse."""
        registry, task = self._registry, self._registry.task_by_id(self._task.id)
        now, base = standing_of(registry, task), self._worktree.base
        plan = plan_run(task, now, Role.IMPLEMENT)
        can_mend = (
            now.work
            and now.work_state is State.DONE
            and plan.spec.permissions is not Permissions.READ
        )
        if now.holds_for_the_agent and can_mend and self._starts_runs:
            for hold in now.holds:
                self._tell("note", f"Held ({hold.kind}): {hold.message}")
            plan = RunPlan(replace(plan.spec, purpose=Purpose.WORK), Mending.HOLDS, plan.stand_in)
            locked = LockedTask(self._lock, send_back(registry, task, now.holds_for_the_agent))
            with registry.admission():
                return start_run(
                    registry, locked, plan, None, replace(self._choices, baseline=False)
                )
        return self._refuse(task, refusal_of_held_work(task, now.holds, base))

    def _rejected(self, work: WorktreeMerge) -> Report:
        now, base = standing_of(self._registry, work.task), self._worktree.base
        return self._refuse(work.task, refusal_of_rejected_work(now, base))

    def _refuse(self, task: Task, refusal: Refusal) -> Report:
        base = self._worktree.base
        self._task = record_failed_landing(self._registry, task, base, refusal.problem)
        return refusal.told_in(self._report(refusal.exit_code))

    def _record(self, landing: Landing, *, moved_base: bool = False) -> Landing:
        task = as_a_part_if_outdated(self._registry, self._task)
        self._task = record_landing(self._registry, task, landing, moved_base=moved_base)
        return landing

    def _finish(self, hook: Hook | None) -> Report:
        registry, task, worktree = self._registry, self._task, self._worktree
        if ticks := Ticks.of(registry, task):
            ticks.tick_users_file()
        if stacked := [each.handle for each in restack_tasks_on(registry, task)]:
            message = f"Tasks that build on it will now land on {worktree.base}: {some(stacked)}."
            self._findings.append(Finding("restacked", message))
        if worktree.in_use and (reason := reason_to_keep(registry, task, worktree)):
            message = f"The worktree {worktree.path} stays, as {reason}."
            self._findings.append(Finding("worktree_kept", message))
            self._task = mark_closed(registry, task)
        else:
            self._task, findings = close_and_remove_worktree(registry, task, hook, self._tell)
            self._findings += findings
        return self._report(Exit.OK)

    def _report(self, exit_code: Exit) -> Report:
        """Report on the run that did the work, and not on a reviewer's."""
        task, now = self._task, standing_of(self._registry, self._task)
        if now.unfinished:
            message = f"The task's last run ended as {now.unfinished.state}."
            self._findings.append(Finding("not_done", message))
        report = Inspector(self._registry).report(
            task, self._findings, about=now.work, just_judged=True
        )
        return replace(report, exit_code=exit_code)

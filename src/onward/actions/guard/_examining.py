"""Judging a turn's work with the examiner that runs use, through a task that is never stored."""

from msgspec.structs import replace

from onward.actions.guard._authorship import Authorship
from onward.actions.guard._checks import Checks
from onward.actions.guard._ignored import TurnWrites
from onward.actions.guard._known_results import draft_task, passed_on
from onward.actions.guard._turn_work import TurnWork
from onward.actions.guard._workspace import TurnWorkspace
from onward.evidence.examiner import Examiner
from onward.model.entries import BaselineTaken
from onward.model.guard import Turn
from onward.model.history import History
from onward.model.holds import HoldKind
from onward.model.options import OnTestChanges, Options
from onward.model.task import TrackedFiles
from onward.model.text import one_line
from onward.model.verdict import CheckResult, Judgement, Verdict
from onward.store.registry import Registry
from onward.system.files import unique_stamp
from onward.worktrees.environment import free_port


def examine(
    registry: Registry,
    turn: Turn,
    checks: Checks,
    work: TurnWork,
    by: Authorship | None,
    byproducts: tuple[str, ...],
) -> tuple[Verdict, tuple[str, ...]]:
    """Run the checks. Return the verdict, and the files that checks have created by now."""
    home, before = registry.home, passed_on(registry, checks, work.original)
    task = replace(
        draft_task(turn.session, checks.folder, checks.options),
        port=free_port(()),
        tracked=TrackedFiles(work.original, work.original, byproducts),
        history=History((BaselineTaken("", work.original, tuple(before.values())),)),
    )
    workspace = TurnWorkspace(home, task, _unseen, passed_on(registry, checks, work.tree))
    if by and turn.began:
        workspace.ignored = writes = TurnWrites(home, task, workspace.trees)
        writes.begin_turn(turn.began, by, afresh=not work.goes_on)
    logs = home.task_dir(task.id) / "logs" / unique_stamp()
    verdict = Examiner(home, task, None, _unseen, workspace).judge(None, logs)
    verdict = _with_allowed_rewrites(_for_a_turn(verdict, workspace), checks.options)
    return verdict, workspace.tracked.byproducts


def _unseen(command: str, result: CheckResult | None) -> None:
    """Show no progress, as a hook may print nothing but its answer."""


def _for_a_turn(verdict: Verdict, workspace: TurnWorkspace) -> Verdict:
    """Return the verdict with the checks that were set aside. Old failures hold nothing here."""
    holds = tuple(hold for hold in verdict.holds if hold.kind is not HoldKind.OLD_FAILURES)
    judgement, reason = verdict.judgement, verdict.reason
    if workspace.unfinished and not judgement.rejects:
        judgement, reason = Judgement.UNVERIFIED, _why_unfinished(workspace.unfinished[0])
    elif workspace.failed_before and not verdict.checks:
        reason = "every check also fails without the work"
    checks = workspace.with_set_aside(verdict.checks)
    return replace(verdict, judgement=judgement, reason=reason, holds=holds, checks=checks)


def _why_unfinished(check: CheckResult) -> str:
    if check.could_not_start:
        return f"`{one_line(check.command)}` cannot start: {one_line(check.output, 200)}"
    quicker = "Name quicker checks as `guard_checks` in .onward.toml"
    return f"`{one_line(check.command)}` timed out. {quicker}"


def _with_allowed_rewrites(verdict: Verdict, options: Options) -> Verdict:
    rewritten = verdict.crossing.rewritten if verdict.crossing else None
    if not (rewritten and options.test_changes is OnTestChanges.ALLOW):
        return verdict
    return replace(verdict, holds=tuple(h for h in verdict.holds if h.key != rewritten.key))

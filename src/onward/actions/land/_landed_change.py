"""Finding a task's own change among the commits of its base."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from onward.evidence.trees import task_trees
from onward.model.entries import ConflictFound, LandingTried, Occasion, VerdictGiven
from onward.model.errors import ErrorKind, OnwardError
from onward.model.history import after, last
from onward.model.remedies import Remedy
from onward.model.task import Task
from onward.model.worktree import Landing, Worktree
from onward.system.git import GitError, answer, commit_of, is_ancestor
from onward.system.home import Home
from onward.system.trees import Trees

# Every stretch between two of these commits may have to be compared with the work.
_MAX_COMMITS = 30


class Change(NamedTuple):
    """What differs between two commits, or two trees."""

    before: str
    after: str


def landed_change(home: Home, task: Task, worktree: Worktree, landing: Landing) -> Change:
    """Return the two commits of the base between which there is the task's work and no other.

    A landing that Onward made says which they are. After a merge by hand or by a forge, they are
    the stretch of the base that has the same patch as the work.
    """
    tried = last(task.history.own, LandingTried, lambda each: each.landing is not None)
    # Release 1 did not note who moved the base. For a merge by hand, it stored the task's start.
    may_be_a_forges = task.issue or last(task.history.own, LandingTried, _is_push)
    if (tried and tried.moved_base) or not (may_be_a_forges or landing.onto == worktree.start):
        return Change(landing.onto, landing.commit)
    main, trees = Path(worktree.main), task_trees(home, task)
    for work, was_pushed in _records_of_work(task, worktree, trees):
        for found in _copies(trees, task, worktree, work, Change(worktree.start, landing.commit)):
            # An agent that merged or rebased by itself has other people's work in its tree.
            if was_pushed or _has_one_author(main, found):
                return found
    span = f"{worktree.start[:12]}..{landing.commit[:12]}"
    raise OnwardError(
        ErrorKind.CHANGE_UNKNOWN,
        f"The task {task.name} was merged outside Onward, and Onward cannot separate its "
        f"changes from the others in {span}.",
        "Nothing was changed.",
        Remedy.outside("List those commits", "git", "log", "--oneline", span, folder=main),
        Remedy.outside("Revert the task's commits", "git", "revert", "COMMIT", folder=main),
    )


def copy_on_base(
    home: Home, task: Task, worktree: Worktree, work: Change, base: str
) -> Change | None:
    """Return the commits of the ref `base` that have the same patch as the work, if any do."""
    trees = task_trees(home, task)
    return next(_copies(trees, task, worktree, work, Change(work.before, base)), None)


def _copies(
    trees: Trees, task: Task, worktree: Worktree, work: Change, within: Change
) -> Iterator[Change]:
    """Yield the stretches of commits that have the same patch as the work, the shortest first."""
    skipped = (*task.tracked.byproducts, *worktree.copied, *filter(None, [worktree.plan_file]))
    with suppress(GitError):  # git may have pruned what the record names
        files = {each.path for each in trees.changes(*work) or ()}.difference(skipped)
        if wanted := _patch_id(trees, work, skipped):
            stretches = _stretches(trees, *within, files)
            yield from (each for each in stretches if _patch_id(trees, each, skipped) == wanted)


def _records_of_work(task: Task, worktree: Worktree, trees: Trees) -> Iterator[tuple[Change, bool]]:
    """Yield the work as it was last pushed, and as it was last judged. The first comes with True.

    A record that is known to include other work is left out.
    """
    main, history = Path(worktree.main), task.history
    push = last(history.since_work_began, LandingTried, _is_push)
    start = worktree.start_squashed_as or worktree.start
    if push and push.landing and is_ancestor(main, start, push.landing.onto):
        yield Change(push.landing.onto, push.landing.commit), True
    judged = last(
        history.since_work_began, VerdictGiven, lambda each: each.occasion is not Occasion.LANDING
    )
    if judged and judged.verdict.tree and commit_of(main, worktree.start):
        earlier = history.own[: -len(after(history.own, judged))]
        merge = last(earlier, VerdictGiven, lambda each: each.merged is not None)
        if not (merge or last(earlier, ConflictFound)):
            yield Change(trees.of_commit(worktree.start), judged.verdict.tree), False


def _is_push(tried: LandingTried) -> bool:
    return tried.landing is not None and not tried.landing.is_final


def _stretches(trees: Trees, start: str, end: str, files: set[str]) -> Iterator[Change]:
    """Yield the stretches of first parents whose ends change any of the files, shortest first."""
    line = answer(trees.root, "rev-list", "--first-parent", "--reverse", f"{start}..{end}").split()
    ends = [
        commit
        for commit in line
        if any(each.path in files for each in trees.changes(f"{commit}^", commit) or ())
    ][:_MAX_COMMITS]
    for length in range(len(ends)):
        for first, final in zip(ends, ends[length:], strict=False):
            yield Change(answer(trees.root, "rev-parse", f"{first}^"), final)


def _has_one_author(main: Path, change: Change) -> bool:
    flags = ("--no-show-signature", "--no-merges", "--format=%ae")
    return len(set(answer(main, "log", *flags, "..".join(change)).splitlines())) == 1


def _patch_id(trees: Trees, change: Change, skipped: tuple[str, ...]) -> str | None:
    """Return an id of the lines that a change adds and removes, wherever in their files."""
    patch, lacking = trees.patch(*change, skipped, "--unified=0", "--binary")
    return None if lacking else answer(trees.root, "patch-id", "--stable", stdin=patch)

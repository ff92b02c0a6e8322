"""Moving a base to the commit that lands, with the files of the checkout that is on it.

The move is recorded before the first write, so that the next landing on that base can finish it.
"""

import os
import signal
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path

from onward.model.errors import ErrorKind, OnwardError, explain
from onward.model.remedies import Remedy
from onward.model.text import some
from onward.model.worktree import Worktree
from onward.system.git import (
    GitError,
    commit_of,
    fields,
    git,
    is_ancestor,
    paths,
    require_repository,
)
from onward.worktrees.checkouts import (
    branch_tip,
    checkouts,
    in_progress_error,
    is_within,
    operation_in_progress,
    uncommitted,
)
from onward.worktrees.half_written import HalfWritten
from onward.worktrees.journal import Journal, Move, left_journal
from onward.worktrees.merging import PLAIN_MERGE
from onward.worktrees.plan_file import differs_only_in_ticks, keeping_edits

_NO_ROOM = (
    "No space left on device",
    "Disk quota exceeded",
    "File too large",
    "Out of diskspace",
    "unable to write file",  # all that a checkout says, on a full disk or past a quota
)
_IN_ENGLISH = {"LC_ALL": "C"}  # so that a full disk is recognised


def require_base_free(worktree: Worktree, base_tip: str, new: str) -> None:
    """Refuse to move the base if that would touch uncommitted work where it is checked out."""
    if checkout := _checkout_of_base(worktree):
        if operation := operation_in_progress(require_repository(checkout, "a landing")):
            raise in_progress_error(checkout, operation, f"so {worktree.base} cannot move")
        changed = paths(checkout, "diff-tree", "-r", "-z", "--name-only", base_tip, new)
        touched = {str(each) for path in changed for each in (Path(path), *Path(path).parents)}
        clashing = [
            path
            for path in uncommitted(checkout)
            if path in touched or any(is_within(path, each) for each in changed)
        ]
        if worktree.plan_file in clashing and _only_ticks(worktree, base_tip, new):
            clashing.remove(worktree.plan_file)
        if clashing:
            raise _in_the_way(checkout, f"has uncommitted changes to {some(clashing)}")


def move_base(worktree: Worktree, base_tip: str, new: str) -> bool:
    """Fast-forward the base to `new`. Return False if somebody has moved it since it was merged."""
    finish_interrupted_move(worktree)
    main, checkout = Path(worktree.main), _checkout_of_base(worktree)
    if branch_tip(main, worktree.base) != base_tip or not is_ancestor(main, base_tip, new):
        return False
    require_base_free(worktree, base_tip, new)
    journal = Journal.at(checkout or main, worktree.base, as_base=True)
    try:
        if checkout:
            move = Move(base_tip, new)
            with _keeping_edits_to_plan(worktree, checkout, move), journal.writing(move):
                git(checkout, "merge", *PLAIN_MERGE, "--ff-only", new, env=_IN_ENGLISH)
        else:  # unlike update-ref, this refuses a branch that is being rebased
            with journal.writing(in_checkout=False):
                refspec = f"{new}:refs/heads/{worktree.base}"
                git(main, "fetch", "--no-write-fetch-head", ".", refspec, env=_IN_ENGLISH)
    except GitError as error:
        if branch_tip(main, worktree.base) == base_tip:
            raise _after_failure(worktree, journal, checkout or main, error) from error
        if checkout:
            _put_back(worktree, journal, checkout, Move(base_tip, new))
    return is_ancestor(main, new, f"refs/heads/{worktree.base}")


def _only_ticks(worktree: Worktree, old: str, new: str) -> bool:
    path = worktree.plan_file
    return path is not None and differs_only_in_ticks(Path(worktree.main), old, new, path)


def _keeping_edits_to_plan(
    worktree: Worktree, checkout: Path, move: Move
) -> AbstractContextManager[None]:
    path = worktree.plan_file
    if path and path in uncommitted(checkout) and _only_ticks(worktree, move.old, move.new):
        return keeping_edits(checkout, path, move.old, move.new)
    return nullcontext()


def finish_interrupted_move(worktree: Worktree) -> bool:
    """Finish a move of this base that was interrupted. Return whether the base has moved.

    The files that git had written are put back first, and the move is then made again. It is not
    made if a person has since edited one of its files or moved the base. The caller has the landing
    lock.
    """
    journal = left_journal(Path(worktree.main), worktree.base, as_base=True)
    if not (journal and (left := journal.clear_up())):
        return False
    checkout, move = left
    try:
        found = _put_back(worktree, journal, checkout, move)
    except (GitError, OSError) as error:
        raise _half_updated(checkout, error) from error
    return bool(found and not found.edited and move_base(worktree, move.old, move.new))


def _put_back(
    worktree: Worktree, journal: Journal, checkout: Path, move: Move
) -> HalfWritten | None:
    """Undo what git wrote in the checkout, and forget the move. Return what was found there."""
    head = commit_of(checkout, "HEAD") if (checkout / ".git").exists() else None
    found = None
    if head and commit_of(checkout, move.new) and not is_ancestor(checkout, move.new, head):
        found = HalfWritten(
            checkout, move.old, move.new, began=journal.began, restoring=journal.folder / "paths"
        )
        committed = git(checkout, "diff-tree", "-r", "-z", "--name-only", move.old, head)
        if written := found.written.difference(fields(committed)):
            with Journal.at(checkout, worktree.base, as_base=True).writing():
                found.put_back(written)
    journal.forget()
    return found


def _after_failure(
    worktree: Worktree, journal: Journal, checkout: Path, error: GitError
) -> OnwardError:
    """Put the checkout back if that is possible, and return an error that says how it is now."""
    found, is_full = None, _is_out_of_room(error)  # asked first, as putting back frees space
    if left := journal.clear_up():
        try:
            found = _put_back(worktree, journal, *left)
        except (OnwardError, OSError):
            return _half_updated(checkout, error)
    if is_full:
        message = f"The disk is full, so {checkout} could not be updated. It was not changed."
        return OnwardError(
            ErrorKind.DISK_FULL, message, "Free some space.", Remedy.retry("Land again")
        )
    if error.signal or (found and found.written):
        message = f"git could not update {checkout}, so Onward restored it: {error.said}"
        return OnwardError(ErrorKind.GIT, message, "Fix that.", Remedy.retry("Land again"))
    return _in_the_way(checkout, f"cannot be updated: {error.said}")


def _half_updated(checkout: Path, error: GitError | OSError) -> OnwardError:
    is_full = _is_out_of_room(error)
    why = "The disk is full." if is_full else explain(error).message
    return OnwardError(
        ErrorKind.DISK_FULL if is_full else ErrorKind.GIT,
        f"{checkout} is half updated, and some of its files may be cut short. {why}",
        f"Do not commit those files. {'Free some space' if is_full else 'Fix the cause'}: "
        "the next landing finishes the update, and keeps your own edits.",
        Remedy.retry("Land again"),
    )


def _is_out_of_room(error: GitError | OSError) -> bool:
    if isinstance(error, OSError):
        return explain(error).kind == ErrorKind.DISK_FULL
    if error.signal == signal.SIGXFSZ or any(words in error.said for words in _NO_ROOM):
        return True
    with suppress(OSError):  # git does not always say why a write failed
        return error.folder is not None and os.statvfs(error.folder).f_bavail == 0
    return False


def _checkout_of_base(worktree: Worktree) -> Path | None:
    found = (each.path for each in checkouts(Path(worktree.main)) if each.branch == worktree.base)
    return next(filter(Path.is_dir, found), None)


def _in_the_way(checkout: Path, what: str) -> OnwardError:
    advice = "Nothing there was touched. Commit, stash or move that, then land again."
    return OnwardError(ErrorKind.BASE_DIRTY, f"The base's checkout {checkout} {what}.", advice)

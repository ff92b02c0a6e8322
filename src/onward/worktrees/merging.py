"""Merging the base into a task's branch, and making the commit that lands."""

import os
import re
from collections.abc import Collection, Sequence
from pathlib import Path

from onward.model.errors import ErrorKind, OnwardError
from onward.model.remedies import Placeholder, Remedy
from onward.model.task import Task
from onward.model.text import shorten, some
from onward.model.worktree import Worktree
from onward.system.git import (
    GitError,
    answer,
    ask,
    commit_of,
    current_branch,
    fields,
    git,
    is_ancestor,
    require_repository,
    tree_of,
)
from onward.system.index import Index
from onward.worktrees.checkouts import (
    branch_tip,
    in_progress_error,
    operation_in_progress,
    rebase_remedy,
    require_shared_history,
)
from onward.worktrees.committing import has_merged_squash
from onward.worktrees.encryption import require_work_encryptable
from onward.worktrees.half_written import HalfWritten
from onward.worktrees.hooked_commits import landing_message
from onward.worktrees.journal import Journal, Move, left_journal
from onward.worktrees.sparse import reveal_work
from onward.worktrees.submodule_checkouts import catch_up_submodules

_MARKER = re.compile(rb"<{7,} HEAD\b|>{7,} refs/")
# The user's settings must not turn a merge into something else.
PLAIN_MERGE = (
    "--quiet --no-edit --no-autostash --no-squash --no-overwrite-ignore --no-verify-signatures "
    "--no-rerere-autoupdate --strategy=recursive"
).split()


def require_ready(task: Task, worktree: Worktree) -> None:
    """Refuse a worktree that is removed, is on another branch, or is part way through an operation.

    A merge in progress is allowed, since landing concludes it.
    """
    if not worktree.in_use:
        message = f"The worktree of {task.name} was removed."
        raise OnwardError(
            ErrorKind.NO_WORKTREE,
            message,
            "",
            Remedy.onward("Recreate the worktree", "continue", task.handle, worktree=True),
        )
    root = Path(worktree.path)
    operation = operation_in_progress(repository := require_repository(root, "a landing"))
    if operation not in (None, "merge"):
        raise in_progress_error(root, operation or "", "so its files are not the task's work")
    if operation is None and (files := unmerged(worktree)):  # as after `git stash pop`
        message = f"{root} has conflicts in {some(files)} that no merge of the base has caused."
        raise OnwardError(
            ErrorKind.OPERATION_IN_PROGRESS, message, "Resolve them, and stage the files."
        )
    require_work_encryptable(repository)
    if (branch := current_branch(root)) != worktree.branch:
        message = f"{root} is on {branch or 'no branch'}, and the task's is {worktree.branch}."
        raise OnwardError(
            ErrorKind.WRONG_BRANCH,
            message,
            "",
            Remedy.outside(
                "Make this the task's work", "git", "switch", "-C", worktree.branch, folder=root
            ),
        )


def require_base(worktree: Worktree) -> str:
    root, start = Path(worktree.path), worktree.start
    tip = branch_tip(root, worktree.base)
    upstream, on_base = f"{worktree.base}@{{upstream}}", worktree.start_squashed_as or start
    if (
        tip
        and is_ancestor(root, start, "HEAD")
        and not any(is_ancestor(root, on_base, each) for each in (tip, upstream))
    ):
        require_shared_history(root, "HEAD", tip)
        raise OnwardError(
            ErrorKind.BASE_REWRITTEN,
            f"The task began at the commit {start[:8]}, which {worktree.base} no longer has. "
            "Landing would bring that commit back.",
            "",
            rebase_remedy(root, worktree.base, start),
        )
    if tip:
        return tip
    raise OnwardError(
        ErrorKind.BAD_BASE,
        f"The branch {worktree.base} is gone.",
        "",
        Remedy.retry("Name another", base=Placeholder("BRANCH")),
    )


def open_conflicts(worktree: Worktree, known: Collection[str], *, resolved: bool) -> list[str]:
    """Return the files of an unfinished merge, if any of them still needs resolving.

    `known` are those that the task's history lists, and `resolved` says that a run has dealt with
    them. Some conflicts have no markers, as when one side deleted the file. Such a run, or
    `git add`, settles those.
    """
    pending = unmerged(worktree)
    if not set(pending) <= set(known):  # a merge that we have no record of
        return pending
    return list(known) if still_marked(worktree, known) or (pending and not resolved) else []


def merge_into_branch(worktree: Worktree, ref: str) -> list[str]:
    """Merge `ref` into the task's branch, and return the files in conflict.

    If there are any, the merge is left in progress.
    """
    root = Path(worktree.path)
    message = f"Merge {ref.split('/', 2)[2]} into {worktree.branch}"
    journal = Journal.at(root, worktree.branch)
    if has_merged_squash(worktree, ref) and not has_merged_squash(worktree, _head(worktree)):
        ref = _joined_with_start(worktree, ref)
    try:
        with journal.writing(Move(*answer(root, "rev-parse", "HEAD", ref).split())):
            git(root, "merge", *PLAIN_MERGE, "--ff", "--commit", "-m", message, ref)
    except GitError as error:
        clear_up_worktree(worktree)
        if not unmerged(worktree):
            require_shared_history(root, "HEAD", ref)
            advice = f"Fix that in {root}, then land again."
            raise OnwardError(
                ErrorKind.GIT, f"git would not merge: {error.said}", advice
            ) from error
    reveal_work(root, ref)
    catch_up_submodules(root, Path(worktree.main))
    return unmerged(worktree)


def _head(worktree: Worktree) -> str:
    return f"refs/heads/{worktree.branch}"


def _joined_with_start(worktree: Worktree, ref: str) -> str:
    """Return a ref with the files of `ref`, whose history also has the task's start.

    The base has that work only as a squashed copy. Merged directly, the two copies would conflict
    wherever the task has built on it.
    """
    root, name = Path(worktree.path), ref.split("/", 2)[2]
    flags = ("--no-gpg-sign", "-m", f"Note that {name} has this work", "-p", ref)
    commit = answer(root, "commit-tree", *flags, "-p", worktree.start, tree_of(root, ref))
    joined = f"refs/worktree/{name}"  # private to the worktree, and removed with it
    git(root, "update-ref", joined, commit)
    return joined


def incoming_commits(worktree: Worktree, files: Sequence[str]) -> str:
    """Return the commits that an unfinished merge brings to these files, with their messages."""
    log = (
        "--literal-pathspecs",
        "log",
        "--no-show-signature",
        "-30",
        "--format=%h %an%n%w(0,4,4)%B",
    )
    return shorten(
        ask(Path(worktree.path), *log, "HEAD..MERGE_HEAD", "--", *files[:200]) or "", 8000
    )


def clear_up_worktree(worktree: Worktree) -> None:
    """Remove the locks of an interrupted write to the worktree, and undo a merge that it cut short.

    Otherwise the base's half-written files would be committed as the task's work.
    """
    journal = left_journal(Path(worktree.main), worktree.branch)
    if not (journal and (left := journal.clear_up())):
        return
    root, move = left
    is_there = (root / ".git").exists() and commit_of(root, "HEAD") == move.old
    if is_there and not commit_of(root, "MERGE_HEAD"):
        listed = journal.folder / "paths"
        # Putting back is witnessed too, and a person may have edited files before it began.
        ended = None if listed.exists() else journal.ended
        found = HalfWritten(
            root, move.old, move.new, began=journal.began, ended=ended, restoring=listed
        )
        # The task's own files differ between the two commits too, and a person may delete one.
        own = ("diff", "-z", "--name-only", "--no-renames", "--diff-filter=A")
        added = fields(git(root, *own, f"{move.new}...{move.old}"))
        if written := found.written.difference(added):
            with Journal.at(root, worktree.branch).writing():
                found.put_back(written)
    journal.forget()


def unmerged(worktree: Worktree) -> list[str]:
    return list(map(os.fsdecode, Index(Path(worktree.path)).unmerged()))


def still_marked(worktree: Worktree, names: Collection[str]) -> list[str]:
    """Return those of the files that still have git's conflict markers."""
    return [name for name in names if _has_markers(Path(worktree.path, name))]


def landing_commit(worktree: Worktree, base_tip: str, message: str, *, squash: bool) -> str:
    """Return the commit to move the base to, creating it if needed. It has the branch's tree.

    The base's own commits stay on the line of first parents.
    """
    root = Path(worktree.path)
    tip = answer(root, "rev-parse", "HEAD")
    own_line = answer(root, "rev-list", "--first-parent", f"{base_tip}..{tip}").split()
    if not squash and own_line and commit_of(root, f"{own_line[-1]}^") == base_tip:
        return tip
    parents = ("-p", base_tip) if squash else ("-p", base_tip, "-p", tip)
    signed = ("-S",) if ask(root, "config", "--type=bool", "commit.gpgSign") == "true" else ()
    text = landing_message(worktree, message, squash=squash)
    return answer(root, "commit-tree", *signed, *parents, tree_of(root, tip), stdin=text)


def _has_markers(path: Path) -> bool:
    if path.is_symlink() or not path.is_file():
        return False
    with path.open("rb") as file:
        return any(map(_MARKER.match, file))

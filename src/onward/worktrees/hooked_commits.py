"""Making a commit that the repository's hooks may change or refuse."""

import re
from collections.abc import Callable
from pathlib import Path

from onward.model.errors import ErrorKind, OnwardError
from onward.model.remedies import Placeholder, Remedy
from onward.model.worktree import Worktree
from onward.system.git import GitError, answer, commit_of, git, tree_of
from onward.system.index import Index
from onward.worktrees.git_hooks import MESSAGE_HOOKS, GitHooks, HookRunError, git_hooks

_COMMIT = ("commit", "--quiet")
_WITH_MESSAGE = (*_COMMIT, "--file=-")
_CONCLUDING_MERGE = (*_COMMIT, "--no-edit", "--cleanup=strip")


def commit_staged(worktree: Worktree, message: str, stage: Callable[[], object]) -> None:
    """Commit the index, or conclude a merge. Afterwards the commit has the files as they are.

    If a hook changes files, as a formatter does, `stage` stages them for one more try.
    """
    root = Path(worktree.path)
    index = Index(root)
    staged = index.write_tree()
    if _is_committed(root, staged):
        return
    try:
        with git_hooks(worktree) as hooks:
            if hooks is None:
                words = _CONCLUDING_MERGE if commit_of(root, "MERGE_HEAD") else _WITH_MESSAGE
                git(root, *words, stdin=message.encode())
                return
            for is_last in (False, True):
                failure = _try_commit(hooks, root, message)
                stage()
                tried, staged = staged, index.write_tree()
                if failure and (is_last or staged == tried):
                    raise failure
                if _is_committed(root, staged):
                    return
    except GitError as error:
        raise _refusal(root, error) from error
    raise _refusal(root, GitError("its hooks keep leaving files that differ from the commit."))


def landing_message(worktree: Worktree, message: str, *, squash: bool) -> bytes:
    """Return the message for a squash or merge commit, as the message hooks leave it."""
    root = Path(worktree.path)
    text = message if squash else f"Merge {worktree.branch}\n\n{message}"
    with git_hooks(worktree, *MESSAGE_HOOKS) as hooks:
        if hooks is None:
            return text.encode()
        source, author = "message" if squash else "merge", _author(root)
        try:
            try:
                edited = hooks.edit_message(text, source, author)
            except HookRunError:
                if squash:
                    raise
                # The user can choose `message`, but not the line that Onward puts before it.
                edited = hooks.edit_message(message, source, author)
        except HookRunError as error:
            raise _refusal(root, error) from error
    if not edited:
        raise _refusal(root, HookRunError("the message is empty.", "commit-msg"))
    return edited


def _is_committed(root: Path, tree: str) -> bool:
    return tree == tree_of(root, "HEAD") and not commit_of(root, "MERGE_HEAD")


def _try_commit(hooks: GitHooks, root: Path, message: str) -> HookRunError | None:
    """Commit, and return the failure if any. A merge gets `message` if its own is refused."""
    for words in (_CONCLUDING_MERGE, _WITH_MESSAGE)[0 if commit_of(root, "MERGE_HEAD") else 1 :]:
        try:
            hooks.git(*words, stdin=message.encode())
        except HookRunError as error:
            if words is _WITH_MESSAGE or error.hook not in MESSAGE_HOOKS:
                return error
        else:
            break
    return None


def _author(root: Path) -> dict[str, str]:
    """Return the variables in which `git commit` tells its hooks who the author is."""
    name, email, date = re.split(" <|> ", answer(root, "var", "GIT_AUTHOR_IDENT"))
    return {"GIT_AUTHOR_NAME": name, "GIT_AUTHOR_EMAIL": email, "GIT_AUTHOR_DATE": f"@{date}"}


def _refusal(root: Path, error: GitError) -> OnwardError:
    hook = error.hook if isinstance(error, HookRunError) else None
    who = f"The {hook} hook refused the commit" if hook else "git would not commit"
    message = f"{who}: {error.said}" if error.said else f"{who}."
    if hook in MESSAGE_HOOKS:
        remedy = Remedy.retry("Use another commit message", message=Placeholder("TEXT"))
        return OnwardError(ErrorKind.COMMIT_FAILED, message, "", remedy)
    return OnwardError(ErrorKind.COMMIT_FAILED, message, f"Fix that in {root}, then land again.")

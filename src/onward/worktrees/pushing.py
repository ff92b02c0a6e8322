"""A task's branch and its remote."""

from pathlib import Path

from onward.model.errors import OnwardError
from onward.model.worktree import Worktree
from onward.system.git import FETCH, GitError, git
from onward.worktrees.checkouts import remote_for
from onward.worktrees.committing import may_run_hooks


def require_remote(root: Path, branch: str | None) -> str:
    if remote := remote_for(root, branch):
        return remote
    message = f"The repository at {root} has no remote to push to, or several and no `origin`."
    raise OnwardError(
        "no_remote", message, "Add one with `git remote add origin URL`. `send` can use --file."
    )


def fetch_base(worktree: Worktree, remote: str) -> str | None:
    """The ref of the remote's base, with which a pull request is compared. None if it has none."""
    root, theirs = Path(worktree.path), f"refs/heads/{worktree.base}"
    ours = f"refs/remotes/{remote}/{worktree.base}"
    try:
        if not git(root, "ls-remote", "--end-of-options", remote, theirs):
            return None
        git(root, *FETCH, "--", remote, f"+{theirs}:{ours}")
    except GitError as error:
        raise _failed(remote, error) from error
    return ours


def push_branch(worktree: Worktree, remote: str) -> None:
    """Never by force."""
    ref = f"refs/heads/{worktree.branch}"
    words = ("push", "--quiet", "--set-upstream", "--", remote, f"{ref}:{ref}")
    try:
        git(Path(worktree.path), *words, hooks=may_run_hooks(worktree))
    except GitError as error:
        raise _failed(remote, error) from error


def _failed(remote: str, error: GitError) -> OnwardError:
    hint = "The work is committed on its branch. Mend the cause, then land again."
    return OnwardError("push_failed", f"The remote {remote} cannot be used: {error.said}", hint)

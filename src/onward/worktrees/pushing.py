"""A task's branch and its remote."""

from pathlib import Path

from onward.model.errors import OnwardError
from onward.model.worktree import Worktree
from onward.system.git import FETCH, GitError, ask, commit_of, git
from onward.worktrees.checkouts import remote_for, uncommitted
from onward.worktrees.committing import may_run_hooks


def require_remote(root: Path, branch: str | None) -> str:
    if remote := remote_for(root, branch):
        return remote
    message = f"The repository at {root} has no remote to push to, or several and no `origin`."
    raise OnwardError(
        "no_remote", message, "Add one with `git remote add origin URL`. `send` can use --file."
    )


def fetch_branch(root: Path, remote: str, branch: str) -> str | None:
    """The ref that then has it. None if the remote has no such branch."""
    theirs, ours = f"refs/heads/{branch}", f"refs/remotes/{remote}/{branch}"
    try:
        if not git(root, "ls-remote", "--end-of-options", remote, theirs):
            return None
        git(root, *FETCH, "--", remote, f"+{theirs}:{ours}")
    except GitError as error:
        raise _failed(remote, error) from error
    return ours


def push_branch(worktree: Worktree, remote: str, as_branch: str) -> None:
    """Never by force."""
    refs = f"refs/heads/{worktree.branch}:refs/heads/{as_branch}"
    words = ("push", "--quiet", "--set-upstream", "--", remote, refs)
    try:
        git(Path(worktree.path), *words, hooks=may_run_hooks(worktree))
    except GitError as error:
        raise _failed(remote, error) from error


def catch_up(worktree: Worktree, commit: str) -> bool:
    """Only where that loses nothing. Whether the worktree is then just that commit."""
    root = Path(worktree.path)
    ask(
        root,
        "merge",
        "--quiet",
        "--ff-only",
        "--no-autostash",
        "--no-overwrite-ignore",
        "--end-of-options",
        commit,
    )
    return commit_of(root, "HEAD") == commit and not uncommitted(root)


def _failed(remote: str, error: GitError) -> OnwardError:
    hint = "Nothing is lost. Mend the cause, then run the command again."
    return OnwardError("push_failed", f"The remote {remote} cannot be used: {error.said}", hint)

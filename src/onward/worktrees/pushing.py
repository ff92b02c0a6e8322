"""A task's branch and its remote."""

from pathlib import Path

from onward.model.errors import ErrorKind, OnwardError
from onward.model.remedies import Remedy
from onward.model.remote_url import RemoteUrl
from onward.model.worktree import Landing, Worktree
from onward.system.git import FETCH, GitError, SilentRemoteError, ask, commit_of, git, is_ancestor
from onward.system.remote_errors import unusable_remote
from onward.worktrees.checkouts import rebase_remedy, remote_for, uncommitted
from onward.worktrees.git_hooks import git_hooks


def require_remote(root: Path, branch: str | None) -> str:
    if remote := remote_for(root, branch):
        return remote
    message = f"The repository at {root} has no remote, or several and no `origin`."
    raise OnwardError(
        ErrorKind.NO_REMOTE,
        message,
        "A task can be sent without one, as a file.",
        Remedy.outside("Add one", "git", "remote", "add", "origin", "URL", folder=root),
    )


def fetch_branch(root: Path, remote: str, branch: str) -> str | None:
    """Fetch a branch, and return its remote-tracking ref. Return None if the remote lacks it."""
    theirs, ours = f"refs/heads/{branch}", f"refs/remotes/{remote}/{branch}"
    try:
        if not git(root, "ls-remote", "--end-of-options", remote, theirs):
            return None
        git(root, *FETCH, "--", remote, f"+{theirs}:{ours}")
    except GitError as error:
        raise _failed(root, remote, error) from error
    return ours


def teammates_commits(worktree: Worktree, pushed: Landing | None, branch: str) -> str | None:
    """Return the pushed branch's remote-tracking ref, if others have added commits to it.

    It goes by the last fetch, since a local landing does not use the network.
    """
    if pushed is None:
        return None
    root, theirs = Path(worktree.path), f"refs/remotes/{pushed.pushed_to}/{branch}"
    both_go_on = all(is_ancestor(root, pushed.commit, tip) for tip in (theirs, "HEAD"))
    return theirs if both_go_on and not is_ancestor(root, theirs, "HEAD") else None


def require_same_work(worktree: Worktree, theirs: str, base: str) -> None:
    """Refuse a remote branch that has only its name in common with the task's."""
    root, name = Path(worktree.path), theirs.split("/", 2)[2]
    shared = ask(root, "merge-base", theirs, "HEAD")
    if is_ancestor(root, theirs, base):  # it was merged, and never deleted
        return
    if shared and not any(is_ancestor(root, shared, each) for each in (base, worktree.start)):
        return
    raise OnwardError(
        ErrorKind.PUSH_FAILED,
        f"{name} exists already, with work that is not this task's. Nothing was pushed.",
        "Delete or rename that branch on the remote, or land the task locally.",
        Remedy.outside("See what it has", "git", "log", f"{base}..{theirs}", folder=root),
        Remedy.outside("Make it a part of this task", "git", "merge", name, folder=root),
    )


def require_not_rewritten(worktree: Worktree, theirs: str) -> None:
    """Refuse if the local or the remote branch has dropped commits that the other still has.

    Merging the two would bring those commits back.
    """
    root, name = Path(worktree.path), theirs.split("/", 2)[2]
    shared = ask(root, "merge-base", "--fork-point", theirs, "HEAD")
    had = (ask(root, "rev-list", "--walk-reflogs", f"refs/heads/{worktree.branch}") or "").split()
    if shared and not is_ancestor(root, shared, theirs):
        raise OnwardError(
            ErrorKind.BRANCH_REWRITTEN,
            f"{name} was rewritten, and lacks {shared[:8]}.",
            "",
            rebase_remedy(root, name, shared),
        )
    if commit_of(root, theirs) in had and not is_ancestor(root, theirs, "HEAD"):
        raise OnwardError(
            ErrorKind.BRANCH_REWRITTEN,
            f"Your branch has dropped commits of {name}.",
            "",
            Remedy.outside(
                "Overwrite it, if you meant to", "git", "push", "--force-with-lease", folder=root
            ),
        )


def push_branch(worktree: Worktree, remote: str, as_branch: str) -> None:
    """Push the task's branch, never by force."""
    refs = f"refs/heads/{worktree.branch}:refs/heads/{as_branch}"
    words = ("push", "--quiet", "--set-upstream", "--", remote, refs)
    # A credential helper may need the forge's token, but git gets it only if no hook will run.
    try:
        with git_hooks(worktree, "pre-push") as hooks:
            if hooks:
                hooks.git(*words)
            else:
                git(Path(worktree.path), *words)
    except GitError as error:
        raise _failed(Path(worktree.path), remote, error) from error


def catch_up(worktree: Worktree, commit: str) -> bool:
    """Fast-forward the worktree to `commit`, if that loses nothing.

    Return whether it is then at that commit, with nothing uncommitted.
    """
    root = Path(worktree.path)
    flags = ("--quiet", "--ff-only", "--no-autostash", "--no-overwrite-ignore")
    ask(root, "merge", *flags, "--end-of-options", commit)
    return commit_of(root, "HEAD") == commit and not uncommitted(root)


def is_public(root: Path, remote: str) -> bool:
    """Return whether the remote can be read without signing in.

    For an SSH remote that cannot be known, and the answer is False.
    """
    url = RemoteUrl.parse(ask(root, "remote", "get-url", "--", remote) or "")
    if not (url and url.is_http):
        return False
    anonymous = url.origin + url.path
    unsigned = ("-c", "credential.helper=", "-c", f"http.{anonymous}.extraHeader=")
    never_asking = {"GIT_ASKPASS": "false", "GIT_TERMINAL_PROMPT": "0"}
    try:
        git(root, *unsigned, "ls-remote", "--", anonymous, "HEAD", env=never_asking)
    except SilentRemoteError:
        raise
    except GitError:
        return False
    return True


def _failed(root: Path, remote: str, error: GitError) -> OnwardError:
    if isinstance(error, SilentRemoteError):
        return OnwardError.from_problem(error.problem)
    advice = "Nothing is lost. Fix the cause, then try again."
    return unusable_remote(ErrorKind.PUSH_FAILED, root, remote, error, advice)

"""Making a worktree. Nothing that is there already, branch or folder, is ever taken over."""

import os
import re
import stat
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path
from string import Template

from onward.model.errors import ErrorKind, OnwardError
from onward.model.remedies import Placeholder, Remedy
from onward.model.task import OWN_FOLDER
from onward.system.files import typed_path
from onward.system.git import (
    GitError,
    Repository,
    answer,
    ask,
    commit_of,
    current_branch,
    fields,
    git,
    paths,
    repository_at,
    require_repository,
)
from onward.system.privacy import match_privacy
from onward.worktrees.checkouts import (
    Checkout,
    branch_tip,
    branches,
    checkouts,
    is_branch_name,
    project_name,
    remote_for,
)
from onward.worktrees.encryption import key_folder, lend_keys
from onward.worktrees.half_written import HalfWritten
from onward.worktrees.journal import Journal
from onward.worktrees.submodule_checkouts import check_out_submodules

PREFIX = "feature/"
_TEMPLATE_ADVICE = (
    "Fix worktree_template. It may use $project_name, $project_root and $feature_name."
)


def choose_base(repository: Repository, wanted: str | None) -> tuple[str, str]:
    """Return the base branch and its commit.

    If only the remote has that branch, a local one is created from it.
    """
    root, base = repository.root, wanted or current_branch(repository.root)
    advice = "The setting `base` in .onward.toml gives the default."
    name_one = Remedy.retry("Name a local branch", base=Placeholder("BRANCH"))
    if not base:
        raise OnwardError(
            ErrorKind.BAD_BASE,
            f"{root} is not on a branch, so the work would have nowhere to land.",
            advice,
            name_one,
        )
    if not is_branch_name(root, base):
        raise OnwardError(
            ErrorKind.BAD_BASE, f"{base[:100]!r} is not the name of a branch.", advice, name_one
        )
    upstream = f"refs/remotes/{remote_for(root, base)}/{base}"
    if not branch_tip(root, base) and commit_of(root, upstream):
        git(root, "branch", "--track", base, upstream)
    if tip := branch_tip(root, base):
        return base, tip
    if base == current_branch(root):
        raise OnwardError(
            ErrorKind.BAD_BASE, f"The branch {base} has no commit yet.", "Make one first."
        )
    remote = remote_for(root, base)
    if remote and "*" not in (ask(root, "config", "--get-all", f"remote.{remote}.fetch") or ""):
        raise OnwardError(
            ErrorKind.BAD_BASE,
            f"There is no local branch {base}. This clone does not fetch every branch of {remote}, "
            "as is usual for a shallow or single-branch clone.",
            advice,
            Remedy.outside("Fetch it", "git", "fetch", remote, f"{base}:{base}", folder=root),
            name_one,
        )
    raise OnwardError(ErrorKind.BAD_BASE, f"There is no local branch {base}.", advice, name_one)


def branch_for(name: str) -> str:
    return PREFIX + slug_for(name)


def slug_for(name: str) -> str:
    """Return the task's name in a form that git allows in a ref, where some dots are illegal."""
    return re.sub(r"\.\.+|\.$|\.(?=lock$)", "-", name).rstrip("-")


def free_branch(main: Path, wanted: str, reserved: Iterable[str] = ()) -> str:
    """Return `wanted`, or a numbered variant of it that no branch has.

    Case is ignored, because some file systems ignore it.
    """
    taken = [name.lower() for name in (*branches(main), *reserved)]
    if blocking := next((name for name in taken if wanted.lower().startswith(f"{name}/")), None):
        wanted = wanted[: len(blocking)] + "-" + wanted[len(blocking) + 1 :]
    return next(
        name
        for name in _numbered(wanted)
        if not any(f"{other}/".startswith(f"{name.lower()}/") for other in taken)
    )


def path_for(template: str, main: Path, branch: str) -> Path:
    feature = branch.removeprefix(PREFIX).replace("/", "-")
    known = {"project_name": project_name(main), "project_root": str(main), "feature_name": feature}
    pattern = Template(template)
    if not pattern.is_valid() or set(pattern.get_identifiers()) - {*known, "HOME"}:
        raise OnwardError(
            ErrorKind.BAD_SETTINGS, f"The template {template} is unusable.", _TEMPLATE_ADVICE
        )
    if "feature_name" not in pattern.get_identifiers():
        message = f"The template {template} would put every task in one folder."
        raise OnwardError(ErrorKind.BAD_SETTINGS, message, _TEMPLATE_ADVICE)
    return typed_path(pattern.substitute(known, HOME=Path.home()), str(main))


def free_path(main: Path, wanted: Path, reserved: Iterable[Path] = ()) -> Path:
    registered = {checkout.path for checkout in checkouts(main)}.union(reserved)
    places = map(Path, _numbered(str(wanted)))
    return next(path for path in places if not os.path.lexists(path) and path not in registered)


def add_worktree(main: Path, path: Path, branch: str, start: str) -> None:
    with Journal.at(main, branch).writing(in_checkout=False):
        git(main, "branch", "--no-track", branch, start)
        try:
            check_out_at(main, path, branch)
        except (GitError, OSError):
            clear_if_half_made(main, path)
            git(main, "update-ref", "-d", f"refs/heads/{branch}", start)
            raise


def check_out_at(main: Path, path: Path, what: str, *flags: str) -> None:
    """Add a worktree that is as private as the main checkout, with its keys and its submodules."""
    is_new, wants_files = not path.exists(), "--no-checkout" not in flags
    path.mkdir(parents=True, exist_ok=True)
    match_privacy(path, main)
    try:
        if key_folder(require_repository(main, "a worktree")):
            _add_with_keys(main, path, what, flags)
        else:
            git(main, "worktree", "add", "--quiet", *flags, str(path), what)
    except GitError:
        if is_new:
            with suppress(OSError):
                path.rmdir()
        raise
    _hide_from(main, path)
    if wants_files:
        close_private_folders(main, path)
        check_out_submodules(path, main, from_anywhere=True)


def close_private_folders(main: Path, root: Path) -> None:
    """Make each tracked folder as private as it is in the main checkout."""
    for name in paths(root, "ls-tree", "-r", "-d", "-z", "--name-only", "HEAD"):
        with suppress(OSError):  # one of the two lacks it
            if not (main / name).stat().st_mode & stat.S_IXOTH:
                match_privacy(root / name, main / name)


def _add_with_keys(main: Path, path: Path, what: str, flags: tuple[str, ...]) -> None:
    """Add a worktree in two steps, since git-crypt needs its keys before any file is written."""
    git(main, "worktree", "add", "--quiet", "--lock", *flags, "--no-checkout", str(path), what)
    repository = require_repository(path, "a worktree")
    (mark := repository.git_dir / "locked").write_text("initializing\n")  # as git itself does
    lend_keys(repository)
    try:
        if "--no-checkout" not in flags:
            git(path, "reset", "--quiet", "--hard", "--no-recurse-submodules")
    except GitError:
        ask(main, "worktree", "remove", "--force", "--force", str(path))
        raise
    mark.unlink()


def forget_worktree(main: Path, path: Path) -> None:
    """Remove git's record of a worktree whose folder is gone.

    `git worktree prune` is not used, as it would also remove the records of the user's worktrees.
    """
    if not os.path.lexists(path) and any(each.path == path for each in checkouts(main)):
        git(main, "worktree", "remove", "--force", str(path))


def clear_a_failed_start(main: Path, root: Path) -> None:
    """Remove what a killed `git worktree add` left: at most a `.git` file, and git's record."""
    if root.is_dir() and os.listdir(root) in ([], [".git"]) and not (root / ".git").is_dir():  # noqa: PTH208
        (root / ".git").unlink(missing_ok=True)
        root.rmdir()
    if not root.exists() and any(each.path == root for each in checkouts(main)):
        ask(main, "worktree", "remove", "--force", "--force", str(root))


def clear_if_headless(main: Path, root: Path) -> None:
    """Remove a half-made worktree that has no HEAD, as it makes every `git fetch` fail."""
    if (root / ".git").is_file() and commit_of(root, "HEAD") is None:
        clear_a_failed_start(main, root)


def clear_if_half_made(main: Path, root: Path) -> None:
    """Remove a worktree that git never finished checking out, unless somebody has changed it."""
    if not (repository := repository_at(root) if root.is_dir() else None):
        clear_a_failed_start(main, root)
        return
    mark = repository.git_dir / "locked"  # git locks a worktree while it makes it
    has_index = (repository.git_dir / "index").exists()
    if not mark.exists() or (has_index and mark.read_bytes().strip() != b"initializing"):
        return
    if commit_of(root, "HEAD") is None:
        clear_a_failed_start(main, root)
        return
    found = HalfWritten(root, answer(root, "hash-object", "-t", "tree", "--stdin"), "HEAD")
    present = fields(git(root, "ls-files", "-z", "--cached", "--others"))
    if not found.edited and found.paths.issuperset(present):
        git(main, "worktree", "remove", "--force", "--force", str(root))


def undo_worktree(main: Path, path: Path, branch: str, start: str) -> None:
    """Remove a worktree and its branch by force.

    Use this only on one that was made a moment ago, and that nobody has been told of.
    """
    with suppress(GitError):
        git(main, "worktree", "remove", "--force", str(path))
        git(main, "update-ref", "-d", f"refs/heads/{branch}", start)


def undo_if_untouched(main: Path, path: Path, branch: str, start: str) -> None:
    """Remove a worktree whose creator was killed, unless somebody has changed it since.

    Unchanged means that it has only the commit `start` and Onward's own files.
    """
    Journal.at(main, branch).clear_up()
    clear_if_half_made(main, path)
    if branch_tip(main, branch) != start:
        return
    on_branch = [each for each in checkouts(main) if each.branch == branch]
    if not on_branch:
        git(main, "update-ref", "-d", f"refs/heads/{branch}", start)
    elif on_branch == [Checkout(path, branch, is_locked=False)] and _is_as_checked_out(path):
        undo_worktree(main, path, branch, start)


def _is_as_checked_out(path: Path) -> bool:
    flags = ("--porcelain", "--ignored", "--untracked-files=all", "--ignore-submodules=none")
    ours = f":(exclude,glob)**/{OWN_FOLDER}/**"
    return path.is_dir() and ask(path, "status", *flags, ours) == ""


def _hide_from(main: Path, path: Path) -> None:
    """Make git ignore a worktree inside the main checkout, so that no commit there includes it."""
    if path.is_relative_to(main) and not ask(main, "check-ignore", str(path)):
        exclude = main / (ask(main, "rev-parse", "--git-path", "info/exclude") or "")
        exclude.parent.mkdir(exist_ok=True)
        with exclude.open("a", encoding="utf-8") as file:
            file.write("\n/" + re.sub(r"([*?\[\\])", r"\\\1", str(path.relative_to(main))) + "/\n")


def _numbered(stem: str) -> Iterator[str]:
    return (stem if number == 1 else f"{stem}-{number}" for number in count(1))

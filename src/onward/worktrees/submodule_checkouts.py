"""Checking out a worktree's submodules, from the main checkout's objects where it has them."""

import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from onward.model.text import some
from onward.model.verdict import Finding
from onward.system.git import FETCH, GitError, ask, commit_of, fields, git, repository_at
from onward.system.index import SUBMODULE
from onward.worktrees.ignored import ignored_in, is_rebuilt
from onward.worktrees.submodules import has_work_of_its_own

# Under `refs/remotes`, so that what the main checkout has does not count as the worktree's work.
_THEIRS = "refs/remotes/main-checkout"
_REMOTE_BRANCHES = ("+refs/remotes/*:refs/remotes/*", "^refs/remotes/*/HEAD")
_NO_PROMPT = {"GIT_TERMINAL_PROMPT": "0"}


class _Submodule(NamedTuple):
    name: str
    path: str
    url: str | None
    commit: str


def recorded_commits(root: Path, tree: str | None = None) -> dict[str, str]:
    """Return the commit of each submodule by its path, as the index or `tree` records it."""
    listing = ("ls-tree", "-r", "-z", tree) if tree else ("ls-files", "-z", "--stage")
    rows = (row.partition(b"\t") for row in fields(git(root, *listing)) if row[:6] == SUBMODULE)
    return {
        os.fsdecode(path): about.split()[2 if tree else 1].decode()
        for about, _, path in rows
        if tree or about.endswith(b" 0")
    }


def check_out_submodules(root: Path, main: Path, *, from_anywhere: bool = False) -> None:
    """Fill the empty folders of submodules. One that cannot be had stays empty.

    Unless `from_anywhere`, only an address that the main checkout also has is used, since a parcel
    or an agent may have written the worktree's `.gitmodules`.
    """
    for each in _empty(root):
        may_fetch = from_anywhere or each.url == _declared(main).get(f"submodule.{each.name}.url")
        if _clone_locally(root, main, each) or (may_fetch and _clone(root, each)):
            check_out_submodules(root / each.path, main / each.path, from_anywhere=may_fetch)


def missing_submodules(root: Path) -> Iterator[Finding]:
    if names := [each.path for each in _empty(root)]:
        yield Finding(
            "submodule_missing",
            f"These submodules could not be checked out, and are empty: {some(names)}. "
            "`git submodule update --init` in the worktree tries again, and says why.",
        )


def catch_up_submodules(root: Path, main: Path) -> None:
    """Update the submodules that a merge has left at their old commits.

    Committing them as they are would undo what the merge brought.
    """
    for earlier in ("HEAD", "ORIG_HEAD"):
        if ask(root, "cat-file", "-e", f"{earlier}:.gitmodules") is not None:
            _follow(root, main, recorded_commits(root, earlier))
    check_out_submodules(root, main)


def move_submodules(root: Path, main: Path, was_at: Mapping[str, str]) -> None:
    """Give the submodules the commits in the index, as far as those can be had.

    `was_at` has their commits before the index changed.
    """
    with suppress(GitError):
        _follow(root, main, was_at)
    check_out_submodules(root, main)


def _follow(root: Path, main: Path, was_at: Mapping[str, str]) -> None:
    """Move or remove each submodule that is still at its old commit, as the index now has it."""
    wanted = recorded_commits(root) if was_at else {}
    for path, old in was_at.items():
        inner = root / path
        if wanted.get(path) == old or not repository_at(inner) or commit_of(inner, "HEAD") != old:
            continue
        if path in wanted:
            nested = recorded_commits(inner)
            if source := repository_at(main / path):
                _borrow(inner, source.git_dir, wanted[path])
            _update(root, path, "-c", "submodule.active=.")
            _follow(inner, main / path, nested)
            check_out_submodules(inner, main / path)
        elif not ask(root, "--literal-pathspecs", "ls-files", "--", path):
            if not has_work_of_its_own(inner) and all(map(is_rebuilt, ignored_in(inner))):
                shutil.rmtree(inner)


def _empty(root: Path) -> Iterator[_Submodule]:
    """Yield the submodules whose folders are empty, except those that the user has turned off."""
    declared = _declared(root)
    commits = recorded_commits(root) if declared else {}
    for key, path in declared.items():
        if key.endswith(".path") and path in commits and _is_empty(root / path):
            stem = key.removesuffix(".path")
            update = ask(root, "config", f"{stem}.update") or declared.get(f"{stem}.update")
            if update != "none" and ask(root, "config", "--type=bool", f"{stem}.active") != "false":
                name = stem.removeprefix("submodule.")
                yield _Submodule(name, path, declared.get(f"{stem}.url"), commits[path])


def _declared(root: Path) -> dict[str, str]:
    """Return the settings in the checkout's `.gitmodules`."""
    has_file = (root / ".gitmodules").is_file()
    listed = (has_file and ask(root, "config", "-z", "--file=.gitmodules", "--list")) or ""
    return dict(row.partition("\n")[::2] for row in listed.split("\0"))


def _is_empty(folder: Path) -> bool:
    return folder.is_dir() and not folder.is_symlink() and not any(folder.iterdir())


def _clone_locally(root: Path, main: Path, each: _Submodule) -> bool:
    """Clone the main checkout's copy of the submodule, if that has the commit."""
    checked_out, outer = repository_at(main / each.path), repository_at(main)
    sources = [checked_out.git_dir] if checked_out else []
    if outer and ".." not in Path(each.name).parts:  # it stays there after `submodule deinit`
        sources.append(outer.git_dir / "modules" / each.name.lstrip("/"))
    for source in filter(Path.is_dir, sources):
        settings = (f"submodule.{each.name}.url={source}", "protocol.file.allow=always")
        there = (f"--git-dir={source}", f"--work-tree={source}")
        has_it = ask(root, *there, "cat-file", "-e", each.commit) is not None
        if has_it and _clone(root, each, *settings):
            if url := ask(root, *there, "config", "remote.origin.url"):
                git(root / each.path, "remote", "set-url", "--", "origin", url)
            _borrow(root / each.path, source, each.commit, *_REMOTE_BRANCHES)
            return True
    return False


def _clone(root: Path, each: _Submodule, *settings: str) -> bool:
    """Clone and check out one submodule. After a failure, its folder is empty again.

    It is not registered with `--init`, which would change the main checkout's settings too.
    """
    flags = (word for setting in ("submodule.active=.", *settings) for word in ("-c", setting))
    git_dir = root / (ask(root, "rev-parse", "--git-path", f"modules/{each.name}") or "")
    is_new = not git_dir.exists()
    with suppress(GitError):
        _update(root, each.path, *flags)
        return repository_at(root / each.path) is not None
    if is_new:
        shutil.rmtree(git_dir, ignore_errors=True)
    shutil.rmtree(root / each.path, ignore_errors=True)
    (root / each.path).mkdir(exist_ok=True)
    return False


def _update(root: Path, path: str, *flags: str) -> None:
    words = ("--literal-pathspecs", "submodule", "--quiet", "update", "--checkout", "--", path)
    git(root, *flags, *words, env=_NO_PROMPT)


def _borrow(inner: Path, source: Path, commit: str, *refspecs: str) -> None:
    """Fetch the commit and the branches of the main checkout's copy of a submodule."""
    wanted = (f"+{commit}:{_THEIRS}/{commit}", f"+refs/heads/*:{_THEIRS}/heads/*", *refspecs)
    ask(inner, "-c", "protocol.file.allow=always", *FETCH, "--", str(source), *wanted)

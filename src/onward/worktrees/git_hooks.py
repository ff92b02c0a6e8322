"""Running the repository's git hooks in a task's worktree, as they would run in the main checkout.

Git is pointed at a temporary folder of wrappers, one for each hook. A wrapper removes the
variables with which git ties a hook to a linked worktree. With them, a `git init` in a test that
the hook runs would act on the user's repository. Without them, git finds the worktree and its
index from the current folder.
"""

import os
import re
import shlex
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

from onward.model.worktree import Worktree
from onward.system.git import (
    GitError,
    SilentRemoteError,
    git,
    require_repository,
)
from onward.system.git_http import WATCH_VARIABLES
from onward.system.git_rules import REPOSITORY_VARIABLES
from onward.worktrees.checkouts import hooks_folder

MESSAGE_HOOKS = ("prepare-commit-msg", "commit-msg")  # in the order in which git runs them

_HOOK_NAME = re.compile(r"[a-z]+(-[a-z]+)+")
_HUSKY = "_"  # the ignored folder that Husky generates beside the project's scripts
_FAILED = ".failed"
_WRAPPER = """#!/bin/sh
unset {variables}
{hook} "$@" && exit
status=$?
echo {name} > {failed}
exit $status
"""


class HookRunError(GitError):
    """A failure of a git command that ran with hooks. `hook` names the last that failed, if any."""

    def __init__(self, said: str, hook: str | None) -> None:
        super().__init__(said)
        self.hook = hook


class GitHooks:
    """Runs git in a worktree, with the hooks in `names`."""

    def __init__(self, root: Path, source: Path, wrappers: Path, git_dir: Path) -> None:
        self.names = _hook_names(source)
        self._root, self._wrappers = root, wrappers
        for entry in source.iterdir():
            if entry.name in self.names:
                self._wrap(entry)
            elif not entry.name.startswith("."):  # a hook may ask git where its helpers are
                (wrappers / entry.name).symlink_to(entry)
        self._env = self._settings_for_nested_git(git_dir)

    def git(self, *arguments: str, stdin: bytes = b"", env: Mapping[str, str] = {}) -> None:
        failed = self._wrappers / _FAILED
        failed.unlink(missing_ok=True)
        words = ("-c", f"core.hooksPath={self._wrappers}", *arguments)
        try:
            git(self._root, *words, env={**self._env, **env}, stdin=stdin, hooks=True)
        except SilentRemoteError:
            raise
        except GitError as error:
            hook = failed.read_text().strip() if failed.exists() else None
            raise HookRunError(error.said, hook) from error

    def edit_message(self, message: str, source: str, env: Mapping[str, str]) -> bytes:
        """Return a commit message as the message hooks leave it. `source` is git's word for it."""
        file = self._wrappers / ".COMMIT_EDITMSG"
        file.write_bytes(git(self._root, "stripspace", stdin=message.encode()))
        for name, extra in zip(MESSAGE_HOOKS, ((source,), ()), strict=True):
            if name in self.names:
                # An alias gets a hook's folder and PATH. `git hook run` would need git 2.36.
                alias = f"alias.onward-hook=!>&2 {shlex.quote(str(self._wrappers / name))}"
                words = ("-c", alias, "onward-hook", str(file), *extra)
                self.git(*words, env={**env, "GIT_EDITOR": ":"})
        return git(self._root, "stripspace", stdin=file.read_bytes())

    def _wrap(self, hook: Path) -> None:
        script = _WRAPPER.format(
            variables=" ".join(
                sorted({*REPOSITORY_VARIABLES, *WATCH_VARIABLES, "GIT_CONFIG_PARAMETERS"})
            ),
            hook=shlex.quote(str(hook)),
            name=hook.name,
            failed=shlex.quote(str(self._wrappers / _FAILED)),
        )
        wrapper = self._wrappers / hook.name
        wrapper.write_bytes(os.fsencode(script))
        wrapper.chmod(0o700)

    def _settings_for_nested_git(self, git_dir: Path) -> dict[str, str]:
        """Return variables that give the wrappers to a hook's own git commands in this worktree.

        Otherwise a hook's `git add` could start a hook that the agent wrote. Other repositories
        keep their own hooks.
        """
        settings = self._wrappers / ".config"
        git(self._root, "config", "--file", str(settings), "core.hooksPath", str(self._wrappers))
        pattern = re.sub(r"[][*?\\]", r"\\\g<0>", str(git_dir))
        number = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
        return {
            "GIT_CONFIG_COUNT": str(number + 1),
            f"GIT_CONFIG_KEY_{number}": f"includeIf.gitdir:{pattern}.path",
            f"GIT_CONFIG_VALUE_{number}": str(settings),
        }


@contextmanager
def git_hooks(worktree: Worktree, *wanted: str) -> Iterator[GitHooks | None]:
    """Yield the user's hooks, or None if there are none, or none of those that are `wanted`.

    The worktree's copies run if they are the same as the main checkout's, since a hook may find
    the project from its own path. Otherwise the main checkout's run, in the worktree.
    """
    root, main = Path(worktree.path), Path(worktree.main)
    source = _configured_folder(main)
    names = _hook_names(source)
    if not (names.intersection(wanted) if wanted else names):
        yield None
        return
    git_dir = require_repository(root, "a hook").git_dir
    with ExitStack() as stack:
        if scripts := hooks_folder(main):
            own = root / source.relative_to(main)
            if _configured_folder(root) == own:
                stack.enter_context(_lending(source, own))
                stack.enter_context(_lending(source / _HUSKY, own / _HUSKY))  # up to Husky 8
                source = own if _is_same(main / scripts, root / scripts) else source
        # Not in the system's temporary folder, which may forbid running programs.
        wrappers = stack.enter_context(tempfile.TemporaryDirectory(prefix="hooks-", dir=git_dir))
        yield GitHooks(root, source, Path(wrappers), git_dir)


def _configured_folder(checkout: Path) -> Path:
    named = git(checkout, "rev-parse", "--git-path", "hooks", hooks=True).removesuffix(b"\n")
    return Path(os.path.normpath(checkout / os.fsdecode(named)))


def _hook_names(folder: Path) -> set[str]:
    """Return the names of the folder's hooks, without those of Husky's that have no script."""
    files = (path for path in folder.glob("*") if path.is_file() and os.access(path, os.X_OK))
    names = {path.name for path in files if _HOOK_NAME.fullmatch(path.name)}
    if folder.name == _HUSKY and (folder / "h").is_file():
        return {
            name
            for name in names
            if (folder.parent / name).is_file() or b'/h"' not in (folder / name).read_bytes()
        }
    return names


@contextmanager
def _lending(theirs: Path, ours: Path) -> Iterator[None]:
    """Stand in for a folder that the worktree lacks, with ignored links to the main checkout's."""
    has_place = ours.parent.is_dir() and ours.parent.resolve() == ours.parent
    if not (theirs.is_dir() and has_place) or os.path.lexists(ours):
        yield
        return
    ours.mkdir()
    try:
        (ours / ".gitignore").write_text("*\n")
        for name in _listing(theirs):
            (ours / name).symlink_to(theirs / name)
        yield
    finally:
        shutil.rmtree(ours, ignore_errors=True)


def _is_same(theirs: Path, ours: Path) -> bool:
    """Return whether the worktree's file or folder is the same as the main checkout's.

    A hook that the agent has written or edited would run outside its sandbox.
    """
    if theirs.is_dir() and ours.is_dir():
        names = _listing(theirs)
        return names == _listing(ours) and all(_is_same(theirs / n, ours / n) for n in names)
    return (
        theirs.is_file()
        and ours.is_file()
        and os.access(theirs, os.X_OK) == os.access(ours, os.X_OK)
        and theirs.read_bytes() == ours.read_bytes()
    )


def _listing(folder: Path) -> list[str]:
    return sorted(path.name for path in folder.iterdir() if path.name != ".gitignore")

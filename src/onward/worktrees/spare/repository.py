"""The spare checkout's own git repository, for the checks and set-ups that ask git.

It reads the project's objects and writes nothing there, so `git worktree list` does not show it.
"""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from onward.system.git import GitError, Repository, commit_of, git, repository_at
from onward.system.index import SUBMODULE, Index
from onward.system.tree_files import TreeFiles
from onward.system.trees import Trees
from onward.worktrees.spare.mirror import remove

# `onward_redirect` reads this file, to know the spare for a checkout of the project.
_ORIGINAL = "onward-original"


def make_repository(spare: Path, original: Repository, files: TreeFiles) -> str | None:
    """Give the spare the task's commit and tags, with `files` staged. Return the commit.

    It is made anew each time, which also clears whatever a killed command or a check left in it.
    """
    own, trees, tree = spare / ".git", files.trees, files.id
    remove(own)
    kind = "sha256" if len(tree) == 64 else "sha1"
    env = {"GIT_DEFAULT_REF_FORMAT": "files"}
    git(spare, "init", "--quiet", "--template=", f"--object-format={kind}", env=env)
    (own / _ORIGINAL).write_bytes(os.fsencode(original.common_dir) + b"\n")
    stores = (original.common_dir / "objects", Path(trees.env()["GIT_OBJECT_DIRECTORY"]))
    (own / "objects/info/alternates").write_bytes(b"".join(os.fsencode(s) + b"\n" for s in stores))
    (own / "info").mkdir()
    for name in ("shallow", "info/exclude"):
        with suppress(FileNotFoundError):
            shutil.copyfile(original.common_dir / name, own / name)
    refs = ("--format=%(objectname) %(refname)", "refs/tags", "refs/heads", "refs/remotes")
    (own / "packed-refs").write_bytes(git(original.root, "for-each-ref", *refs))
    if head := commit_of(original.root, "HEAD"):
        (own / "HEAD").write_text(f"{head}\n")
    with suppress(GitError):  # a partial clone may lack what only git's own commands would read
        git(spare, "read-tree", tree)
    Index(spare).update(_make_submodules(spare, files), "--index-info")
    return head


def _make_submodules(spare: Path, files: TreeFiles) -> Iterator[bytes]:
    """Give each submodule a repository too, and yield the line that stages its commit."""
    for path in (path for path, file in files.items() if file.mode == SUBMODULE.decode()):
        if (inner := repository_at(files.trees.root / path)) and (spare / path).is_dir():
            content = TreeFiles(files.trees.inside(path), files[path].id)
            if head := make_repository(spare / path, inner, content):
                yield b"%s %s\t%s" % (SUBMODULE, head.encode(), os.fsencode(path))


def untracked_in(spare: Path, trees: Trees, excluded: Iterable[str]) -> list[str]:
    """Return the files that are neither staged nor ignored. With no repository, none is staged."""
    env = None if (spare / ".git").is_dir() else trees.env() | {"GIT_WORK_TREE": str(spare)}
    return [os.fsdecode(path).rstrip("/") for path in Index(spare, env).untracked(excluded)]

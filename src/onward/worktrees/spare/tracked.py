"""Where the spare checkout gets the files of a tree."""

import os
import shutil
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from onward.system.git import fields, git, repository_at
from onward.system.index import LINK, SUBMODULE
from onward.system.tree_files import TreeFiles
from onward.system.trees import Trees
from onward.worktrees.spare.mirror import EMPTY_FOLDER, Source, Sources

CACHE_TAG = "CACHEDIR.TAG"  # marks a folder of build output, such as cargo's `target`


def tracked_sources(trees: Trees, tree: str, live: str | None) -> Sources:
    """Return the tree's files, with those of its submodules. `live` is the folder's own tree.

    A file that the folder has is copied from there. That is quick, needs no git filter, and works
    for a file that is too large for a snapshot.
    """
    wanted = TreeFiles(trees, tree)
    present = wanted if live == tree else TreeFiles(trees, live) if live else {}
    caches = tuple(p.removesuffix(CACHE_TAG) for p in wanted if p.endswith(f"/{CACHE_TAG}"))
    hidden = _hidden_by_sparse_checkout(trees)
    sources: Sources = {}
    for path, file in wanted.items():
        if path.startswith(caches) or path in hidden:
            continue
        same_name = present.get(path)
        if file.mode == SUBMODULE.decode():
            sources.update(_submodule(trees, path, file.id, same_name.id if same_name else None))
        else:
            write = partial(_write, wanted, path, is_live=same_name == file)
            sources[path] = Source(f"{file.mode} {file.id}", write)
    return sources


def _submodule(
    trees: Trees, path: str, tree: str, live: str | None
) -> Iterator[tuple[str, Source]]:
    if repository_at(trees.root / path):
        for name, source in tracked_sources(trees.inside(path), tree, live).items():
            yield f"{path}/{name}", source
    else:
        yield path, EMPTY_FOLDER


def _write(tree: TreeFiles, path: str, file: Path, *, is_live: bool) -> None:
    original, mode = tree.trees.root / path, tree[path].mode
    if mode == LINK.decode():
        file.symlink_to(moved(os.fsdecode(tree.content(path)), tree.trees.root, path))
        return
    if is_live and original.is_file():
        shutil.copyfile(original, file)
    else:
        file.write_bytes(tree.content(path))
    file.chmod(0o755 if mode.endswith("755") else 0o644)


def moved(target: str, root: Path, path: str) -> str:
    """Return the target that a link at `path` needs in a copy of the folder `root`."""
    folder = (root / path).parent
    place = Path(os.path.normpath(folder / target))
    return os.path.relpath(place, folder) if place.is_relative_to(root) else str(place)


def _hidden_by_sparse_checkout(trees: Trees) -> set[str]:
    root, repository = trees.root, trees.repository
    if not (repository and (repository.git_dir / "info/sparse-checkout").exists()):
        return set()
    rows = fields(git(root, "ls-files", "-z", "-t"))
    skipped = (os.fsdecode(row[2:]) for row in rows if row.startswith(b"S "))
    return {path for path in skipped if not os.path.lexists(root / path)}

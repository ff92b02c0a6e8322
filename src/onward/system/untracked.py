"""Listing the files that git does not track, without reading every folder each time.

To find them, git reads all folders. A process that asks often can `watch` a large checkout. It then
reads only the folders whose change time has moved, and tells git where to look. Git still decides
what is untracked and what is ignored, so the answer is the same.
"""

import os
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from onward.system.git import GitError, fields, find_repository, git
from onward.system.git_rules import SETTLED_SECONDS
from onward.system.index import index_checksum

# These give a folder a new change time whenever a name in it comes or goes. A network share or a
# virtual machine's shared folder may not.
_TRUSTED_FILE_SYSTEMS = ("apfs", "btrfs", "ext4", "f2fs", "overlay", "tmpfs", "xfs", "zfs")
_MOST_PLACES = 300  # git compares each name with each place, so with more it is no quicker
_watched: dict[Path, "_Folders"] = {}


def watch(folder: Path) -> None:
    """Remember the folders of this checkout from now on, if its file system allows that."""
    if (repository := find_repository(folder)) and repository.root not in _watched:
        if _file_system(repository.root) in _TRUSTED_FILE_SYSTEMS:
            _watched[repository.root] = _Folders(repository.root, repository.git_dir / "index")


def is_watched(root: Path) -> bool:
    return root in _watched


def list_untracked(
    root: Path,
    *flags: str,
    env: Mapping[str, str] | None = None,
    may_matter: Callable[[Path], bool] = lambda _: True,
) -> list[bytes]:
    """Return what `git ls-files --others` lists with these flags.

    A file or a whole folder for which `may_matter` is false may be left out.
    """
    places = None
    if folders := _watched.get(root):
        with suppress(OSError, GitError):  # git then reads everything, or says why it cannot
            found = folders.untracked_places((env or {}).get("GIT_INDEX_FILE"))
            places = [name for name in map(os.fsdecode, found) if may_matter(root / name)]
    if places is None or len(places) > _MOST_PLACES:
        return fields(git(root, "ls-files", "-z", "--others", *flags, env=env))
    command = ("--literal-pathspecs", "ls-files", "-z", "--others", *flags, "--", *places)
    return fields(git(root, *command, env=env)) if places else []


def list_ignored(
    root: Path,
    also: Iterable[str] = (),
    env: Mapping[str, str] | None = None,
    may_matter: Callable[[Path], bool] = lambda _: True,
) -> list[str]:
    """Return the paths that git or the patterns in `also` ignore. A folder's ends in a slash."""
    patterns = (f"--exclude={pattern}" for pattern in also)
    flags = ("--ignored", "--exclude-standard", "--directory", *patterns)
    return list(map(os.fsdecode, list_untracked(root, *flags, env=env, may_matter=may_matter)))


def is_folder_of_work(path: Path) -> bool:
    """Return whether it is a folder, other than Onward's own or one for bytecode."""
    return path.name not in (".onward", "__pycache__") and path.is_dir()


class _Folder(NamedTuple):
    """A tracked folder as it was last read. Its paths start at the root."""

    version: tuple[int, int] | None  # its inode and change time, unless those cannot be trusted
    tracked_folders: list[bytes]  # each with a slash at its end
    places: list[bytes]  # whatever else is in it, but for tracked files


class _Folders:
    """The folders in which one checkout has tracked files."""

    def __init__(self, root: Path, index: Path) -> None:
        self._root, self._index, self._prefix = root, index, os.fsencode(root) + b"/"
        self._checksum: str | None = None  # of the index that `_tracked` is from
        self._tracked: dict[bytes, bytes] = {}  # a folder, to its files' names joined by NUL
        self._read: dict[bytes, _Folder] = {}

    def untracked_places(self, other_index: str | None) -> list[bytes]:
        """Return paths at or below which all the untracked files are."""
        index = Path(other_index or self._index)
        if (checksum := index_checksum(index)) != self._checksum:
            self._checksum = None
            self._read_index(index)
            if checksum != index_checksum(index):
                raise GitError("the index changed while it was read")
            self._checksum = checksum
        root = os.open(self._root, os.O_RDONLY)  # a path from here is quicker to look up
        try:
            return self._walk(root)
        finally:
            os.close(root)

    def _walk(self, root: int) -> list[bytes]:
        places, paths, device = [], [b""], os.fstat(root).st_dev
        for path in paths:  # which grows meanwhile
            about, folder = os.stat(path or b".", dir_fd=root), self._read.get(path)
            if not folder or folder.version != (about.st_ino, about.st_ctime_ns):
                folder = self._read[path] = self._read_folder(path, about, device)
            paths += folder.tracked_folders
            places += folder.places
        return places

    def _read_index(self, index: Path) -> None:
        names = defaultdict[bytes, list[bytes]](list)
        for path in fields(git(self._root, "ls-files", "-z", env={"GIT_INDEX_FILE": str(index)})):
            folder, slash, name = path.rpartition(b"/")
            names[folder + slash].append(name)
        tracked = {folder: b"\0".join(files) for folder, files in names.items()}
        for folder in names:
            while folder:
                above, slash, _ = folder[:-1].rpartition(b"/")
                tracked.setdefault(folder := above + slash, b"")
        if tracked != self._tracked:  # most changes to the index leave its names as they are
            self._tracked, self._read = tracked, {}

    def _read_folder(self, path: bytes, about: os.stat_result, device: int) -> _Folder:
        # Two changes close together may get the same time.
        is_settled = about.st_ctime < time.time() - SETTLED_SECONDS
        is_trusted = is_settled and about.st_dev == device
        folder = _Folder((about.st_ino, about.st_ctime_ns) if is_trusted else None, [], [])
        files = set(self._tracked.get(path, b"").split(b"\0"))
        with os.scandir(self._prefix + path) as entries:
            for entry in entries:
                is_folder, inner = entry.is_dir(follow_symlinks=False), path + entry.name
                if is_folder and inner + b"/" in self._tracked:
                    folder.tracked_folders.append(inner + b"/")
                elif (is_folder or entry.name not in files) and entry.name != b".git":
                    folder.places.append(inner)
        return folder


def _file_system(folder: Path) -> str:
    import psutil

    mounts = psutil.disk_partitions(all=True)
    kinds = {Path(each.mountpoint): each.fstype for each in mounts}  # the last hides the others
    return next((kinds[each] for each in (folder, *folder.parents) if each in kinds), "")

"""Removing from the index the secrets that became known only after their text was indexed."""

import os
import sqlite3
import zlib
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from onward.model.errors import OnwardError
from onward.redaction.env_files import env_files
from onward.redaction.known_values import in_files, in_variables
from onward.store import DATABASE_FILE
from onward.system.home import Home


class _Seen(Struct, array_like=True):
    """A folder's time of change, and its `.env` files with theirs."""

    changed: int
    files: dict[bytes, int]


class _Sources(Struct, array_like=True):
    variables: int = 0  # one checksum of all their secrets
    folders: dict[str, _Seen] = {}


def new_secrets(
    connection: sqlite3.Connection,
    folders: Iterable[str],
    active: Collection[str | None],
    env: Mapping[str, str],
) -> set[str]:
    """Return the secrets of the variables and `.env` files that changed since the last call.

    A folder is searched again only if it has changed or is `active`, so most cost one `stat`.
    """
    row = connection.execute("SELECT seen FROM sources").fetchone()
    old = msgspec.msgpack.decode(row[0], type=_Sources) if row else _Sources()
    variables = sorted(in_variables(env))
    new = _Sources(zlib.crc32(os.fsencode("\0".join(variables))))
    secrets = set(variables if row and new.variables != old.variables else ())
    for folder in folders:
        before = old.folders.get(folder)
        is_same = before and folder not in active and _is_current(folder, before)
        now = new.folders[folder] = before if before and is_same else _look_at(folder, env)
        if before and now.files != before.files:
            secrets.update(in_files(Path(os.fsdecode(file)) for file in now.files))
    if new != old:
        connection.execute("REPLACE INTO sources VALUES (1, ?)", [msgspec.msgpack.encode(new)])
    return secrets


def secrets_of_removed(home: Home, folders: Iterable[str | None]) -> set[str]:
    """Return the secrets of the projects whose worktrees these were, for those that are gone."""
    gone = [folder for folder in folders if folder and not _changed(folder)]
    if not (gone and (home.state / DATABASE_FILE).exists()):
        return set()
    from onward.store.registry import Registry

    projects: set[str] = set()
    with suppress(OnwardError, OSError, sqlite3.Error), Registry(home) as registry:
        mains = {
            task.worktree.path: task.worktree.main for task in registry.tasks() if task.worktree
        }
        above = {str(path) for folder in map(Path, gone) for path in (folder, *folder.parents)}
        projects = {mains[path] for path in above & mains.keys()}
    return {secret for each in projects for secret in in_files(env_files(Path(each), home.env))}


def rows_with(connection: sqlite3.Connection, secrets: set[str]) -> Iterator[tuple[int, str]]:
    for row, text in connection.execute("SELECT rowid, text FROM said"):
        if any(secret in text for secret in secrets):
            yield row, text


def _is_current(folder: str, seen: _Seen) -> bool:
    return _changed(folder) == seen.changed and all(_changed(f) == t for f, t in seen.files.items())


def _look_at(folder: str, env: Mapping[str, str]) -> _Seen:
    changed, files = _changed(folder), map(os.fsencode, env_files(Path(folder), env))
    return _Seen(changed, {file: _changed(file) for file in files})


def _changed(path: str | bytes) -> int:
    with suppress(OSError, ValueError):
        return os.stat(path).st_ctime_ns  # noqa: PTH116
    return 0

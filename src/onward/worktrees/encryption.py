"""Files that a git filter encrypts, as git-crypt's does. Their plain text must reach no commit."""

import os
import re
import tempfile
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from onward.model.errors import ErrorKind, OnwardError
from onward.model.remedies import Remedy
from onward.model.text import some
from onward.system.files import write_atomically
from onward.system.git import GitError, Repository, ask, blobs, fields
from onward.system.git_rules import UNWANTED
from onward.system.index import Index, private_index

_KEYS = "git-crypt"  # the folder in a checkout's git folder
_MAGIC = b"\0GITCRYPT\0"
_OVERHEAD = 22  # what git-crypt adds to a file's size
_ENCRYPTS = re.compile(r"crypt|sops")


class _Version(NamedTuple):
    path: bytes
    id: bytes
    filter: str


def key_folder(repository: Repository) -> Path | None:
    """Return git-crypt's folder. It is in the git folder of the checkout that was unlocked."""
    _, own, common = repository
    places = (own / _KEYS, common / _KEYS, *common.glob(f"worktrees/*/{_KEYS}"))
    return next((place.resolve() for place in places if any(place.glob("keys/*"))), None)


def lend_keys(repository: Repository) -> None:
    """Link a worktree to git-crypt's keys. Unlike a copy, a link is locked with the repository."""
    link = repository.git_dir / _KEYS
    if not link.exists() and (folder := key_folder(repository)):
        link.unlink(missing_ok=True)
        link.symlink_to(os.path.relpath(folder, repository.git_dir))


def catch_up_with_unlock(repository: Repository) -> None:
    """Decrypt a worktree that was made while the repository was locked.

    Otherwise git would encrypt its files a second time.
    """
    if not key_folder(repository):
        return
    lend_keys(repository)
    index = Index(repository.root)
    staged = _blob_ids(index)
    files = encrypted_paths(index, {*staged, *index.untracked()})
    locked = [path for path in files if _is_ciphertext(index.root, path)]
    ids = decrypt_in_place(index, locked)
    index.update((path for path, id_ in ids.items() if id_ == staged.get(path)), "--stdin")


def encrypted_paths(index: Index, paths: Iterable[bytes], *flags: str) -> dict[bytes, str]:
    """Return those of the paths that the attributes have encrypted, each with its filter's name."""
    asked = b"".join(path + b"\0" for path in paths)
    words = ("check-attr", *flags, "-z", "--stdin", "filter")
    rows = fields(index.git(*words, stdin=asked)) if asked else []
    named = zip(rows[::3], map(os.fsdecode, rows[2::3]), strict=True)
    return {path: name for path, name in named if _ENCRYPTS.search(name)}


def require_encryptable(repository: Repository, paths: Collection[bytes]) -> set[bytes]:
    """Return those of the changed files that git will encrypt. Refuse if it cannot do that now."""
    root = repository.root
    wanted = encrypted_paths(Index(root), paths)
    usable = {name for name in set(wanted.values()) if _is_set_up(root, name)}
    exposed = [
        os.fsdecode(path)
        for path, name in wanted.items()
        if name not in usable and name.startswith(_KEYS) and _is_plain_text(root, path)
    ]
    if exposed:
        raise OnwardError(
            ErrorKind.UNCOMMITTABLE,
            f"git-crypt is locked, so git would store {some(sorted(exposed))} in plain text.",
            f"Unlock it, or move that out of {root}.",
            Remedy.outside("Unlock it, in your own checkout", "git-crypt", "unlock"),
        )
    return {path for path, name in wanted.items() if name in usable}


def require_work_encryptable(repository: Repository) -> None:
    """Refuse a checkout whose uncommitted work git cannot encrypt now."""
    index = Index(repository.root)
    # Asked first, as finding the changed files runs every filter.
    if encrypted_paths(index, {*index.entries(), *index.untracked(UNWANTED)}):
        require_encryptable(repository, index.differing(UNWANTED))


def decrypt_in_place(index: Index, paths: Iterable[bytes]) -> dict[bytes, bytes]:
    """Decrypt those of the files that a filter encrypts. Return the ids that they had."""
    ids = {}
    for path, name in encrypted_paths(index, paths).items():
        file = index.root / os.fsdecode(path)
        ids[path] = index.git("hash-object", "-w", "--stdin", stdin=file.read_bytes()).strip()
        write_atomically(file, _decrypted(index, _Version(path, ids[path], name)))
    return ids


def exposed_files(
    repository: Repository,
    env: Mapping[str, str],
    objects: Iterable[tuple[bytes, str | None, int]],
    bases: Iterable[str],
) -> dict[str, list[str]]:
    """Return the paths at which new objects have git-crypt's plain text, with those objects' ids.

    That is a file which the attributes have encrypted, now or in one of the commits `bases`, or a
    whole copy of one under another name. Each of `objects` is an id, a path and a size.
    """
    index = Index(repository.root, env)
    files = [(id_, os.fsencode(path), size) for id_, path, size in objects if path and size]
    named = encrypted_paths(index, {path for _, path, _ in files})
    guarded = {path for path, name in named.items() if name.startswith(_KEYS)}
    copies: set[bytes] = set()
    if files and key_folder(repository):
        known = [each for base in bases for each in _encrypted_in(index, base)]
        guarded.update(each.path for each in known)
        known += (_Version(path, id_, named[path]) for id_, path, _ in files if path in named)
        copies = set(_plain_ids(index, known, {size for *_, size in files}))
    suspects = [(id_, path) for id_, path, _ in files if path in guarded or id_ in copies]
    found: dict[str, list[str]] = {}
    contents = _contents(index, [id_ for id_, _ in suspects])
    for (id_, path), content in zip(suspects, contents, strict=True):
        if not content.startswith(_MAGIC) and not (index.root / os.fsdecode(path)).is_symlink():
            found.setdefault(os.fsdecode(path), []).append(id_.decode())
    return found


def plain_texts(
    repository: Repository, env: Mapping[str, str], commits: Iterable[str]
) -> Iterator[bytes]:
    """Yield the decrypted content of the encrypted files: on the disk, and in the commits."""
    index = Index(repository.root, env)
    if ask(index.root, "config", "--get-regexp", rf"^filter\..*({_ENCRYPTS.pattern})") is None:
        return
    for path in encrypted_paths(index, {*index.entries(), *index.untracked()}):
        if _is_plain_text(index.root, path):
            yield (index.root / os.fsdecode(path)).read_bytes()
    for version in {each for commit in commits for each in _encrypted_in(index, commit)}:
        with suppress(GitError):  # its key is not here, so nobody here has read it
            yield _decrypted(index, version)


def _is_set_up(root: Path, name: str) -> bool:
    return any(ask(root, "config", f"filter.{name}.{how}") for how in ("clean", "process"))


def _blob_ids(index: Index) -> dict[bytes, bytes]:
    rows = (row.partition(b"\t") for row in fields(index.git("ls-files", "-z", "--stage")))
    return {path: about.split()[1] for about, _, path in rows if about.startswith(b"100")}


def _encrypted_in(index: Index, commit: str) -> list[_Version]:
    """Return the files that the commit's own attributes have encrypted."""
    with private_index(index.root, None, index.env or {}) as past:
        past.git("read-tree", commit)
        ids = _blob_ids(past)
        named = encrypted_paths(past, ids, "--cached")
    return [_Version(path, ids[path], name) for path, name in named.items()]


def _plain_ids(index: Index, files: list[_Version], sizes: set[int]) -> Iterator[bytes]:
    """Yield the ids that git-crypt's files would have in plain text, for those of these sizes."""
    for version, content in zip(files, _contents(index, [each.id for each in files]), strict=True):
        if content.startswith(_MAGIC) and len(content) - _OVERHEAD in sizes:
            with suppress(GitError):  # its key is not here
                plain = _decrypted(index, version)
                yield index.git("hash-object", "--stdin", stdin=plain).strip()


def _contents(index: Index, ids: list[bytes]) -> Iterator[bytes]:
    return map(b"".join, blobs(index.root, ids, index.env) if ids else ())


def _decrypted(index: Index, version: _Version) -> bytes:
    """Return the object as its filter gives it, whatever the checkout's attributes say by now."""
    with tempfile.TemporaryDirectory() as folder:
        (attributes := Path(folder, "attributes")).write_text(f"* filter={version.filter}\n")
        words = ("-c", f"core.attributesFile={attributes}", "cat-file", "--filters")
        return index.git(*words, f"--path={Path(folder).name}", version.id.decode())


def _start_of(root: Path, path: bytes) -> bytes:
    file = root / os.fsdecode(path)
    if file.is_symlink() or not file.is_file():
        return b""
    with file.open("rb") as opened:
        return opened.read(len(_MAGIC))


def _is_ciphertext(root: Path, path: bytes) -> bool:
    return _start_of(root, path) == _MAGIC


def _is_plain_text(root: Path, path: bytes) -> bool:
    return _start_of(root, path) not in (b"", _MAGIC)

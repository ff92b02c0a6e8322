"""Keeping files in refs on a git remote, without writing to the repository."""

import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from onward.model.errors import ErrorKind, OnwardError
from onward.model.parcel import BadParcelError
from onward.model.remedies import Placeholder, Remedy
from onward.model.remote_url import RemoteUrl
from onward.system.git import (
    FETCH,
    NOBODY,
    GitError,
    Repository,
    SilentRemoteError,
    answer,
    ask,
    borrowing,
    git,
    streaming,
)
from onward.system.remote_errors import unusable_remote

_PIECE_BYTES = 40_000_000
# A parcel is compressed already. Git would spend minutes seeking deltas between its pieces, and
# deflate each of them again. A pack that arrives is kept as it is, for the same reason.
_AS_IT_IS = tuple(
    word
    for setting in ("pack.window=0", "pack.compression=0", "fetch.unpackLimit=1")
    for word in ("-c", setting)
)


class RemoteRefs:
    """Reads and moves refs on the repository's remote. It keeps its git objects in `scratch`."""

    def __init__(self, repository: Repository, remote: str, scratch: Path) -> None:
        self._root, self.remote = repository.root, remote
        self._env = borrowing(repository, scratch / "carried") | NOBODY

    def _commit_parcel(self, parcel: Path) -> str:
        """Return a commit that has the parcel, in pieces that hosts accept."""
        with parcel.open("rb") as file:
            pieces = enumerate(iter(lambda: file.read(_PIECE_BYTES), b""))
            return self._commit((f"parcel.{number:03}", piece) for number, piece in pieces)

    def _copy_parcel(self, commit: str, parcel: Path, sizes: range) -> None:
        """Join the pieces in a fetched commit. Refuse them unless their size is in `sizes`."""
        listed = self._ask("ls-tree", "-l", "--full-tree", commit)
        pieces = [row.split()[1:4] for row in listed.splitlines()]
        only_files = all(kind == "blob" for kind, _, _ in pieces)
        if not only_files or sum(int(size) for _, _, size in pieces) not in sizes:
            raise BadParcelError("what the remote holds is not what was offered")
        with parcel.open("wb") as file:
            for _, id_, _ in pieces:
                with streaming(self._root, "cat-file", "blob", id_, env=self._env) as piece:
                    shutil.copyfileobj(piece, file)

    def _swap(self, ref: str, old: str | None, new: str | None) -> bool:
        """Move the ref from `old` to `new`, and return whether that worked.

        A push can fail after it has taken effect, so after a failure the remote is asked.
        """
        with self._explaining_failure():
            try:
                self._push(ref, old, new)
            except GitError:
                now = self._refs(ref).get(ref)
                if now == old:
                    raise
                return now == new
        return True

    def _push(self, ref: str, old: str | None, new: str | None) -> None:
        flags = ("--quiet", "--no-follow-tags", "--recurse-submodules=no", "--no-signed")
        lease = f"--force-with-lease={ref}:{old or ''}"
        arguments = (*_AS_IT_IS, "push", *flags, lease, "--", self.remote, f"{new or ''}:{ref}")
        git(self._root, *arguments, env=self._env, own_session=self._is_a_folder)

    @cached_property
    def _is_a_folder(self) -> bool:
        """True if the remote is a folder, so that the git which locks its refs is our own child."""
        return RemoteUrl.parse(self._ask("ls-remote", "--get-url", "--", self.remote)) is None

    def _fetch(self, refs: list[str]) -> dict[str, str]:
        """Fetch the refs' commits and return them, without making a ref here.

        If one moves meanwhile, the fetch is repeated.
        """
        if not refs:
            return {}
        for _ in range(3):
            commits = self._refs(*refs)
            self._download_objects(*refs)
            asked = "\n".join(commits.values()).encode()
            if "missing" not in self._ask("cat-file", "--batch-check", stdin=asked):
                return commits
        raise GitError("its refs keep changing")

    def _download_objects(self, *refs: str) -> None:
        """Fetch the refs' objects. A remote that is a folder packs them with our settings too."""
        users_own = ("config", "--get", f"remote.{self.remote}.uploadpack")
        is_ours = self._is_a_folder and not ask(self._root, *users_own)
        sender = (f"--upload-pack=git {' '.join(_AS_IT_IS)} upload-pack",) if is_ours else ()
        self._ask(*_AS_IT_IS, *FETCH, *sender, "--refmap=", "--", self.remote, *refs)

    def _refs(self, *patterns: str) -> dict[str, str]:
        rows = self._ask("ls-remote", "--", self.remote, *patterns).splitlines()
        return {ref: commit for commit, ref in (row.split("\t") for row in rows)}

    def _commit(self, files: Iterable[tuple[str, bytes]]) -> str:
        store = ("-c", "core.compression=0", "hash-object", "-w", "--stdin")
        rows = [f"100644 blob {self._ask(*store, stdin=data)}\t{name}\n" for name, data in files]
        tree = self._ask("mktree", stdin="".join(rows).encode())
        return self._ask("commit-tree", "--no-gpg-sign", "-m", "Onward", tree)

    def _ask(self, *arguments: str, stdin: bytes = b"") -> str:
        return answer(self._root, *arguments, env=self._env, stdin=stdin)

    @contextmanager
    def _explaining_failure(self) -> Iterator[None]:
        try:
            yield
        except SilentRemoteError as error:
            raise OnwardError.from_problem(error.problem) from error
        except GitError as error:
            raise unusable_remote(
                ErrorKind.CARRIER_FAILED,
                self._root,
                self.remote,
                error,
                "If the host refuses refs/onward/, the task can be sent as a file.",
                Remedy.retry(),
                Remedy.onward(
                    "Write it to a file", "send", Placeholder("TASK"), file=Placeholder("PATH")
                ),
            ) from error

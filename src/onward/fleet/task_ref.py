"""The ref on the git remote that holds a remote task's latest parcel.

It changes only by compare-and-swap, so whoever moved it last is the only one who may write next.
"""

import os
from pathlib import Path

from onward.carriers.remote_refs import RemoteRefs
from onward.parcels.archive import MAX_BYTES, MAX_ENVELOPE_BYTES
from onward.system.git import GitError, Repository

PREFIX = "refs/onward/fleet/"


class TaskRef(RemoteRefs):
    """One task's ref. `task` is the task's id at home, which is its lineage everywhere else."""

    def __init__(self, repository: Repository, remote: str, task: str, scratch: Path) -> None:
        super().__init__(repository, remote, scratch)
        self.name = f"{PREFIX}{task}"

    def tip(self) -> str | None:
        """Return the commit that the ref names now, or None if there is no such ref."""
        with self._explaining_failure():
            return self._refs(self.name).get(self.name)

    def fetch(self, parcel: Path, known: str | None = None) -> str | None:
        """Download the latest parcel and return its commit.

        Return None if there is no such ref, or if it is still at the commit `known`.
        """
        with self._explaining_failure():
            for _ in range(5):
                if (commit := self.tip()) is None or commit == known:
                    return None
                if self._download(commit):
                    self._copy_parcel(commit, parcel, range(MAX_BYTES + MAX_ENVELOPE_BYTES))
                    return commit
            raise GitError("its refs keep changing")

    def put(self, parcel: Path, old: str | None) -> str | None:
        """Replace the commit `old` with this parcel, and return the new commit.

        Return None if the ref is no longer at `old`.
        """
        commit = self._commit_parcel(parcel)
        return commit if self._swap(self.name, old, commit) else None

    def claim(self, old: str) -> str | None:
        """Move the ref to a new commit with the same parcel, so that its last writer loses it.

        `old` must have been fetched or put. Return None if the ref is no longer there.
        """
        message = f"Claim {os.urandom(16).hex()}"
        commit = self._ask("commit-tree", "--no-gpg-sign", "-m", message, "-p", old, f"{old}:")
        return commit if self._swap(self.name, old, commit) else None

    def delete(self, old: str) -> bool:
        """Delete the ref. Return False if somebody has moved it from `old`."""
        return self._swap(self.name, old, None)

    def _download(self, commit: str) -> bool:
        """Fetch the ref. Return False if it has left that commit meanwhile."""
        try:
            self._download_objects(self.name)
        except GitError:
            if self.tip() == commit:
                raise
            return False
        return "missing" not in self._ask("cat-file", "--batch-check", stdin=commit.encode())

"""The error to raise when git cannot fetch from a remote or push to it."""

import re
from pathlib import Path

from onward.model.errors import ErrorKind, OnwardError
from onward.model.remedies import Remedy
from onward.system.git import GitError

# Git's words over HTTP, and GitHub's and Gitea's over SSH.
_NO_REPOSITORY = re.compile(r"repository ('.*' )?not found|cannot find repository", re.IGNORECASE)


def unusable_remote(
    kind: ErrorKind, root: Path, remote: str, error: GitError, advice: str, *remedies: Remedy
) -> OnwardError:
    """Return the error with the given advice, or with its own if the host has no such repository.

    Gitea's API follows a private repository to its new name, but git gets "not found".
    """
    if _NO_REPOSITORY.search(error.said):
        advice = "The repository may have been renamed or moved, or your login may lack access."
        set_url = ("git", "remote", "set-url", remote, "URL")
        remedies = (Remedy.outside("Give its new address", *set_url, folder=root), Remedy.retry())
    return OnwardError(kind, f"The remote {remote} cannot be used: {error.said}", advice, *remedies)

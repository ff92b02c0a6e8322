"""The id by which senders and workers agree that they mean the same repository."""

import hashlib
import os
from pathlib import Path
from urllib.parse import unquote

from onward.model.remote_url import RemoteUrl
from onward.system.git import answer


def repository_name(root: Path, remote: str) -> str:
    """Return the remote's host and path, which are the same over SSH and HTTPS."""
    url = answer(root, "ls-remote", "--get-url", "--", remote)
    if parsed := RemoteUrl.parse(url):
        return f"{parsed.host}/{parsed.path.strip('/').removesuffix('.git').lower()}"
    path = unquote(url.removeprefix("file://")) if url.startswith("file://") else url
    return os.path.realpath(root / path).removesuffix(".git").rstrip("/")


def repository_id(name: str) -> str:
    """Return a hash of the repository's name, which is all that Temporal sees of it."""
    return hashlib.sha256(os.fsencode(name)).hexdigest()[:20]

"""Parsing a git remote's address."""

import re
from typing import NamedTuple
from urllib.parse import urlsplit

_SCP_FORM = re.compile(r"(?:[^@/]+@)?([^:/]+):(?!//)(.+)")


class RemoteUrl(NamedTuple):
    """A remote on another host. It keeps no user name or password."""

    scheme: str  # `ssh` for the short form, `git@host:owner/name.git`
    host: str  # in lower case
    origin: str  # `scheme://host:port`, as it was spelled
    path: str

    @classmethod
    def parse(cls, url: str) -> "RemoteUrl | None":
        """Parse an address. Return None for a local path, or for one that names no host."""
        if short := _SCP_FORM.fullmatch(url):
            return cls("ssh", short[1].lower(), f"ssh://{short[1]}", short[2])
        try:
            parts = urlsplit(url if "://" in url else "")
        except ValueError:  # such as an unclosed `[`
            return None
        origin = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"
        return cls(parts.scheme, parts.hostname, origin, parts.path) if parts.hostname else None

    @property
    def is_http(self) -> bool:
        return self.scheme in ("http", "https")

    @property
    def repository(self) -> str | None:
        """The last two parts of the path, as `owner/name`, if it has that many."""
        owner, name = ["", *self._parts][-2:]
        return f"{owner}/{name}" if owner and name else None

    @property
    def site(self) -> str | None:
        """The web address above `owner/name`. An SSH address does not tell it."""
        return "/".join((self.origin, *self._parts[:-2])) if self.is_http else None

    @property
    def _parts(self) -> list[str]:
        return self.path.strip("/").removesuffix(".git").split("/")

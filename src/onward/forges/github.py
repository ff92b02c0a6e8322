"""GitHub as a forge: github.com, ghe.com and Enterprise Server, by the REST API alone."""

import hashlib
from collections.abc import Callable, Sequence
from functools import cache
from urllib.parse import quote

from onward.forges import github_records as records
from onward.forges.github_api import GitHubApi
from onward.forges.github_merging import Merging
from onward.forges.github_reader import Reader
from onward.forges.github_sites import REPOSITORY_NAME
from onward.forges.protocol import StateKeeping
from onward.model.issue import Project


class GitHub(Merging):
    name = "GitHub"
    state_keeping: StateKeeping = "derived"
    attachments = None

    def __init__(
        self, api: GitHubApi, site: str, repository: str, known: Callable[[], Sequence[str]]
    ) -> None:
        super().__init__(api, site, repository, known)
        named = "\0".join((site, repository, api.owner))
        self.identity = hashlib.sha256(named.encode()).hexdigest()[:24]
        self._id_of = cache(lambda name: _id_of(self._reader, name))

    def project(self) -> Project:
        found = self._record()
        return Project(found.private, found.default_branch, found.merge_styles[0])

    def is_also_named(self, repository: str) -> bool:
        other = self._id_of(repository.lower())
        return other is not None and other == self._record().id


def _id_of(reader: Reader, repository: str) -> int | None:
    """Return a repository's id, or None if GitHub does not show it."""
    if not REPOSITORY_NAME.fullmatch(repository):
        return None
    path = f"/repos/{quote(repository)}"
    found = reader.unless_hidden(path, lambda: reader.get(path, records.Repository))
    return found.id if found else None

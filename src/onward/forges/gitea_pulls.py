"""Pull requests on Gitea: opening, reading and merging them."""

import math

from onward.forges import gitea_records as records
from onward.forges.api import ForgeError
from onward.forges.gitea_client import GiteaClient
from onward.forges.paging import PAGE_SIZE
from onward.model.errors import ErrorKind, OnwardError
from onward.model.issue import Pull
from onward.model.pull import Merge, MergeOutcome
from onward.model.remedies import Remedy

# Gitea gives 405 for each of these, so only its words tell them apart.
_REFUSALS = {
    "try again": MergeOutcome.NOT_READY,
    "work in progress": MergeOutcome.IS_DRAFT,
    "status checks": MergeOutcome.NEEDS_CHECKS,
    "approvals": MergeOutcome.NEEDS_REVIEWS,
    "requested changes": MergeOutcome.NEEDS_REVIEWS,
    "review requests": MergeOutcome.NEEDS_REVIEWS,
    "behind the base": MergeOutcome.NEEDS_BASE,
}


class GiteaPulls(GiteaClient):
    def pull(self, number: int) -> Pull:
        with self._missing(ErrorKind.NO_PULL_REQUEST, f"pull request {number}"):
            return self._get(f"{self._repo}/pulls/{number}", records.Pull).plain()

    def pull_from(self, branch: str) -> Pull | None:
        """Return the branch's open pull request, or else one that was merged lately.

        Lists are read, because Gitea's route for one pair of branches may give a closed one.
        """
        found = [each for each in self.open_pulls() if each.branch == branch] or [
            each
            for each in self._pulls("closed", PAGE_SIZE)
            if each.branch == branch and each.merged_at
        ]
        return found[0] if found else None

    def open_pulls(self) -> list[Pull]:
        return self._pulls("open")

    def _pulls(self, state: str, enough: float = math.inf) -> list[Pull]:
        path, query = f"{self._repo}/pulls", {"state": state, "sort": "recentupdate"}
        try:
            return [
                each.plain() for each in self._reader.every(path, records.Pull, enough, **query)
            ]
        except ForgeError as error:
            if error.status == 404:  # they are turned off, or the repository is empty
                return []
            raise

    def create_pull(
        self, branch: str, base: str, title: str, body: str, *, is_draft: bool = False
    ) -> Pull:
        title = f"WIP: {title}" if is_draft else title  # Gitea's only mark of a draft
        fields = {"head": branch, "base": base, "title": title, "body": body}
        return self._send("POST", "/pulls", records.Pull, **fields).plain()

    def describe_pull(self, number: int, body: str) -> None:
        self._send("PATCH", f"/pulls/{number}", records.Pull, body=body)

    def merge(self, number: int, head: str, style: str) -> Merge:
        """Merge the pull request, or return why Gitea did not. It has no merge queue."""
        path = f"{self._repo}/pulls/{number}/merge"
        try:
            self._ask("POST", path, json={"Do": style, "head_commit_id": head})
        except ForgeError as error:
            return self._after_failure(number, head, error)
        return Merge(MergeOutcome.MERGED)

    def _after_failure(self, number: int, head: str, error: ForgeError) -> Merge:
        """Return what a failed request to merge means. It may have merged, and lost its answer."""
        try:
            pull = self.pull(number)
        except OnwardError:
            raise error from None
        if pull.merged_at and pull.head == head:
            return Merge(MergeOutcome.MERGED)
        if error.status not in (405, 409):
            raise error
        if pull.head != head:
            return Merge(MergeOutcome.HEAD_MOVED, error.said)
        for words, outcome in _REFUSALS.items():
            if words in error.said.lower():
                return Merge(outcome, error.said)
        if error.status == 409:  # a conflict, or the base moved during the merge
            return Merge(MergeOutcome.NOT_READY, error.said)
        raise self._merge_refused(number, error.said) from error

    def _merge_refused(self, number: int, reason: str) -> OnwardError:
        message = f"{self.site} will not merge the pull request. {reason}".rstrip(". ") + "."
        advice = f"The work is pushed. See what it needs at {self.url_of(number, is_pull=True)}"
        return OnwardError(ErrorKind.MERGE_REFUSED, message, advice, Remedy.retry())

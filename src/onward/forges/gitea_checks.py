"""Commit statuses on Gitea, and the logs of Gitea Actions.

Every CI system reports its results as commit statuses. Gitea has logs only for Gitea Actions.
"""

import glob
import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from urllib.parse import quote

from msgspec.structs import replace

from onward.forges import gitea_records as records
from onward.forges.gitea_client import GiteaClient, unless_hidden
from onward.forges.logs import end_of_log
from onward.model.pull import Check, CheckState

_WORDS = {CheckState.PENDING: "pending", CheckState.PASSED: "success", CheckState.FAILED: "failure"}
_JOB_PAGE = re.compile(r"/actions/runs/\d+/jobs/\d+\Z")


class GiteaChecks(GiteaClient):
    def post_status(self, commit: str, name: str, state: CheckState, summary: str) -> None:
        text = self._redacted({"description": summary})
        posted = ((each.name, each.state, each.summary) for each in self.checks(commit))
        if (name, state, text["description"]) not in posted:
            fields = {"context": name, "state": _WORDS[state]} | text
            self._ask("POST", f"{self._repo}/statuses/{commit}", json=fields)

    def checks(self, commit: str, base: str | None = None) -> list[Check]:
        # Despite its name, this order puts the oldest first, so new statuses shift no page.
        path = f"{self._repo}/commits/{quote(commit, safe='')}/statuses"
        found = self._reader.every(path, records.Status, sort="highestindex")
        latest = {each.context: each for each in sorted(found, key=lambda each: each.id)}
        checks = [each.plain(commit) for each in latest.values()]
        return _with_required(checks, self._required_by(base), commit) if base else checks

    def _required_by(self, base: str) -> list[str]:
        """Return patterns for the names of the checks that a merge into the branch needs."""
        path = f"{self._repo}/branches/{quote(base)}"
        branch = unless_hidden(lambda: self._get(path, records.Branch))
        if not (branch and branch.enable_status_check):
            return []
        return branch.status_check_contexts or ["*"]

    def log_of(self, check: Check, most_bytes: int) -> str | None:
        """Return the end of the log of a job of Gitea Actions.

        Before Gitea 1.26 only the repository's owner may list the jobs, so others get None.
        """

        def download() -> str | None:
            if (job := self._job_of(check)) is None:
                return None
            path = f"/api/v1{self._repo}/actions/jobs/{job}/logs"
            with self._api.downloading(path) as (_, pieces):
                return end_of_log(pieces, most_bytes)

        return unless_hidden(download)

    def _job_of(self, check: Check) -> int | None:
        """Return the id of the commit's job whose page the check links to.

        Anyone who posts a status chooses its link, so the link is only compared, never fetched.
        """
        if not (page := _JOB_PAGE.search(check.url)):
            return None
        runs = f"{self._repo}/actions/runs"
        for run in self._reader.every_in("workflow_runs", runs, records.Run, head_sha=check.commit):
            if page[0].startswith(f"/actions/runs/{run.html_url.rpartition('/')[2]}/"):
                jobs = self._reader.every_in("jobs", f"{runs}/{run.id}/jobs", records.Job)
                return next((each.id for each in jobs if each.html_url.endswith(page[0])), None)
        return None


def _with_required(checks: list[Check], patterns: list[str], commit: str) -> list[Check]:
    """Mark the checks that match a pattern, and add a pending one for each unmatched pattern."""
    missing = [
        Check(id="", name=pattern, commit=commit, state=CheckState.PENDING, is_required=True)
        for pattern in patterns
        if not any(_matches(each.name, [pattern]) for each in checks)
    ]
    return [replace(each, is_required=_matches(each.name, patterns)) for each in checks] + missing


def _matches(name: str, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(name, each) for pattern in patterns for each in _plain_globs(pattern))


def _plain_globs(pattern: str) -> list[str]:
    """Rewrite one of Gitea's patterns for `fnmatch`, which lacks `{a,b}` and backslashes."""
    if choice := re.search(r"(?<!\\)\{([^{}]*)\}", pattern):
        before, after = pattern[: choice.start()], pattern[choice.end() :]
        wholes = (before + each + after for each in choice[1].split(","))
        return [each for whole in wholes for each in _plain_globs(whole)]
    return [re.sub(r"\\(.)", lambda found: glob.escape(found[1]), pattern)]

"""Commit statuses on Gitea, and the logs of Gitea Actions."""

from onward.forges.gitea_client import GiteaClient
from onward.model.pull import Check, CheckState


class GiteaChecks(GiteaClient):
    def post_status(self, commit: str, name: str, state: CheckState, summary: str) -> None:
        word = {CheckState.PASSED: "success", CheckState.FAILED: "failure"}.get(state, "pending")
        fields = {"context": name, "state": word, "description": summary}
        self._ask("POST", f"{self._repo}/statuses/{commit}", json=fields)

    def checks(self, commit: str, base: str | None = None) -> list[Check]:
        return []

    def log_of(self, check: Check, most_bytes: int) -> str | None:
        return None

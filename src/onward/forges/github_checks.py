"""A commit's statuses and check runs on GitHub, as one list, and the logs of its jobs."""

from urllib.parse import quote

from msgspec.structs import replace

from onward.forges import github_records as records
from onward.forges.github_reader import unless_refused
from onward.forges.github_repository import Repository
from onward.forges.github_rules import requirements_of
from onward.forges.logs import end_of_log
from onward.model.pull import Check, CheckState
from onward.model.text import one_line

_LONGEST_SUMMARY = 140  # GitHub refuses a status with a longer one
_WORDS = {
    CheckState.PENDING: "pending",
    CheckState.PASSED: "success",
    CheckState.FAILED: "failure",
}
_STATES = {word: state for state, word in _WORDS.items()}
_PASSING = ("success", "neutral", "skipped")
_RUN = "run-"  # starts the id of a check run, as statuses are numbered apart
# A token that can do all the rest may lack this right. That must never look like having no CI.
_HIDDEN = Check(
    id="",
    name="check runs that the token may not read",
    state=CheckState.PENDING,
    summary="Use a token that may read check runs, such as gh's login.",
    is_hidden=True,
)


class Checks(Repository):
    def post_status(self, commit: str, name: str, state: CheckState, summary: str) -> None:
        # The text is masked first, as a secret that is cut in two is no longer recognised.
        summary = one_line(self._as_sent(summary), _LONGEST_SUMMARY)

        def is_posted() -> bool:
            wanted = (name, state, summary)
            return any((s.name, s.state, s.summary) == wanted for s in self._statuses(commit))

        if not is_posted():
            fields = {"context": name, "state": _WORDS[state], "description": summary}
            path = f"/statuses/{commit}"
            self._once(lambda: self._write("POST", path, **fields).is_success, is_posted)

    def checks(self, commit: str, base: str | None = None) -> list[Check]:
        found = [*self._statuses(commit), *self._check_runs(commit)]
        required = requirements_of(self._reader, self._repo, base).checks if base else set()
        return with_required(found, required)

    def log_of(self, check: Check, most_bytes: int) -> str | None:
        """Return the end of a job's log, or else what the check run itself reports.

        A job of GitHub Actions has the id of its check run. Other CI systems keep their own logs.
        """
        number = check.id.removeprefix(_RUN)
        if not (check.id.startswith(_RUN) and number.isdecimal()):
            return None
        path = f"{self._repo}/actions/jobs/{number}/logs"
        end = unless_refused(lambda: self._api.end_of_file(path, most_bytes + 1))
        return end_of_log([end or self._report_of(number).encode()], most_bytes) or None

    def _report_of(self, number: str) -> str:
        path = f"{self._repo}/check-runs/{number}"
        run = unless_refused(lambda: self._reader.get(path, records.CheckRun))
        output = (run and run.output) or records.Output()
        return "\n".join(filter(None, (output.title, output.summary, output.text)))

    def _statuses(self, commit: str) -> list[Check]:
        path = f"{self._repo}/commits/{quote(commit)}/status"
        found = self._reader.every(path, records.Status, "statuses")
        latest = {each.context: each for each in sorted(found, key=lambda each: each.id)}
        return [
            Check(
                id=f"status-{each.id}",
                name=each.context,
                state=_STATES.get(each.state, CheckState.FAILED),
                summary=each.description or "",
                url=each.target_url or "",
            )
            for each in latest.values()
        ]

    def _check_runs(self, commit: str) -> list[Check]:
        """Return the latest run of each job. Two workflows may each have a job of one name."""
        path = f"{self._repo}/commits/{quote(commit)}/check-runs"
        found = unless_refused(lambda: self._reader.every(path, records.CheckRun, "check_runs"))
        if found is None:
            return [_HIDDEN]
        runs = sorted(found, key=lambda each: each.id)
        latest = {(each.name, each.check_suite and each.check_suite.id): each for each in runs}
        newest = {each.name: each for each in runs}
        return [
            _as_check(each)
            for each in latest.values()
            if each.conclusion not in ("cancelled", "stale") or each is newest[each.name]
        ]


def with_required(found: list[Check], required: set[str]) -> list[Check]:
    """Mark the required checks, and add as pending those that have not started."""
    missing = sorted(required.difference(each.name for each in found))
    every = [*found, *(Check(id="", name=name, state=CheckState.PENDING) for name in missing)]
    names = required | {_HIDDEN.name} if missing else required  # they may be among the hidden
    return [replace(each, is_required=each.name in names) for each in every]


def _as_check(run: records.CheckRun) -> Check:
    state = CheckState.PASSED if run.conclusion in _PASSING else CheckState.FAILED
    is_waiting = run.status != "completed" or run.conclusion in (None, "action_required")
    return Check(
        id=f"{_RUN}{run.id}",
        name=run.name,
        state=CheckState.PENDING if is_waiting else state,
        summary=(run.output and run.output.title) or "",
        url=run.html_url or "",
        was_cancelled=run.conclusion in ("cancelled", "stale"),
    )

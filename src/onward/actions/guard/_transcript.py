"""What a guarded session's transcript shows: who changed a file, and whether a claim holds."""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path

from onward.actions.guard._authorship import Authorship
from onward.evidence.calls import Call
from onward.evidence.check_runs import checks_in
from onward.evidence.command_outcomes import executions
from onward.evidence.kept_calls import read_calls
from onward.evidence.session_claims import judge_statements
from onward.evidence.session_files import changed_at
from onward.evidence.success_statements import statements_in
from onward.model.activity import CallStarted, Outcome
from onward.model.guard import Turn
from onward.model.text import one_line
from onward.model.verdict import CheckResult, Claim
from onward.system.git import ask

# These give files a new time, and may well leave their content as it was.
_REWRITES_FILES = re.compile(
    r"\bgit\b.* (stash|commit|checkout|switch|rebase|merge|pull)\b|\b(touch|chmod) "
)


class Transcript:
    """A session's calls. A missing or unreadable transcript has none, and refutes nothing."""

    def __init__(self, turn: Turn, state: Path) -> None:
        self._turn, self._folder = turn, Path(turn.folder)
        self._calls: list[Call] = []
        self._ignored: dict[str, bool] = {}
        self._said_at: float | None = None  # when the agent last spoke
        if turn.transcript:
            with suppress(OSError, ValueError):
                kept = read_calls(turn.agent, Path(turn.transcript), state / "calls")
                self._calls, self._said_at = kept.log.calls, kept.said_at

    def authorship(self) -> Authorship | None:
        """Return what tells the agent's changes from others', if the whole turn is on record."""
        began = self._turn.began
        is_whole = began and self._said_at and self._said_at >= began
        return Authorship(self._calls, began) if began and is_whole else None

    def claims(
        self, message: str, checks: Sequence[CheckResult], edited: Collection[Path]
    ) -> list[Claim]:
        """Judge a message's claims. `edited` are the files that the turn has modified."""
        if not (statements := statements_in(message)):
            return []
        return judge_statements(
            statements,
            [*self._calls, *self._late_edits(edited)],
            self._folder,
            checks=checks,
            counts=self._is_not_ignored,
            is_complete=self._said_at is not None,
        )

    def has_no_check(self) -> bool:
        """Return whether the turn is on record, and the session has run no known check."""
        return bool(self.authorship()) and not any(map(_runs_a_check, reversed(self._calls)))

    def failures(self, *, since: float = 0, except_of: Collection[str] = ()) -> list[str]:
        """Return a sentence for each kind of check whose latest run in this turn failed.

        Runs that ended before the time `since` are left out, as are the commands `except_of`.
        """
        began = (self._turn.began or 0) if self.authorship() else 0
        calls = (call for call in self._calls if call.start.command and call.start.at >= began)
        calls = (call for call in calls if (call.ended or since) >= since)
        latest = {c.kind: c for call in calls for run in executions(call) for c in checks_in(run)}
        return [
            f"`{one_line(each.execution.command.text)}` failed when the agent last ran it"
            + (f": {one_line(each.summary)}." if each.summary else ".")
            for each in latest.values()
            if each.outcome is Outcome.FAILED and each.execution.command.text not in except_of
        ]

    def _late_edits(self, edited: Collection[Path]) -> list[Call]:
        """Return a stand-in call for the files that changed after the last check had ended.

        A transcript does not show what a script wrote, but the files' times do.
        """
        last = next(filter(_runs_a_check, reversed(self._calls)), None) if edited else None
        if not (last and last.ended and self.authorship()):
            return []
        since = self._calls[self._calls.index(last) + 1 :]
        if any(_REWRITES_FILES.search(call.start.command or "") for call in since):
            return []
        late = tuple(str(path) for path in edited if changed_at(path) > last.ended)
        start = CallStarted("late edits", "Write", "", last.ended, writes=late)
        return [Call(start, False, Outcome.PASSED, ended=last.ended)] if late else []

    def _is_not_ignored(self, path: str) -> bool:
        if path not in self._ignored:
            self._ignored[path] = "\0" not in path and bool(
                ask(self._folder, "check-ignore", "--", path)
            )
        return not self._ignored[path]


def _runs_a_check(call: Call) -> bool:
    return bool(call.start.command) and any(any(checks_in(run)) for run in executions(call))

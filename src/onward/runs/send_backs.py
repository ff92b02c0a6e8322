"""Telling whether the agent has got any further since its work was sent back."""

import re
from collections.abc import Hashable, Iterator

from onward.evidence.examiner import Examiner
from onward.evidence.failures import failures_in
from onward.evidence.hidden.records import in_full
from onward.model.verdict import CheckResult, Claim, Verdict
from onward.system.home import Home

_CAUSE = re.compile(r"^E  .*|\b\w*(?:Error|Exception)\b.*|\berror\b.*", re.MULTILINE)
# Times, addresses and temporary paths differ between two runs that fail in the same way.
_VARYING = re.compile(r"\S*/tmp\S*|\w*\d\w*")


class SendBack:
    """The files that were sent back, with all the evidence that has been seen on them."""

    def __init__(self, home: Home, examiner: Examiner, verdict: Verdict) -> None:
        self._home, self._examiner, self._tree = home, examiner, verdict.tree
        self._seen = {*self._evidence(verdict), *self._calls()}

    def has_same_files(self) -> bool:
        """Return whether the folder is known to be as it was, but for what the checks write."""
        workspace = self._examiner.workspace
        changes = workspace.trees.changes(self._tree, workspace.tree)
        byproducts = set(workspace.tracked.byproducts)
        return changes is not None and all(each.path in byproducts for each in changes)

    def note_step(self, verdict: Verdict | None) -> bool:
        """Take in a step's evidence, and return whether any of it is new.

        A step that was not judged has only its calls to show, such as a file that it has read.
        """
        calls = set(self._calls())
        found = set(self._evidence(verdict)) if verdict else calls
        is_new = not found <= self._seen
        self._seen |= found | calls
        return is_new

    def _evidence(self, verdict: Verdict) -> Iterator[Hashable]:
        """Yield what speaks against the work. While a check fails, no claim can mend that."""
        if failed := verdict.failed_checks:
            yield frozenset(_failure(in_full(self._home, check)) for check in failed)
        else:
            yield from (_refutation(claim) for claim in verdict.claims if claim.judgement.rejects)

    def _calls(self) -> Iterator[Hashable]:
        for call in self._examiner.calls() or ():
            if not call.written():  # the receipt, as the files are the same
                yield call.start.tool, call.start.command or call.start.detail


def _failure(check: CheckResult) -> Hashable:
    causes = {_VARYING.sub("N", line) for line in _CAUSE.findall(check.output)}
    names = {re.sub(r"\S*/tmp\S*", "N", name) for name in failures_in(check)}
    return check.command, frozenset(names | causes)


def _refutation(claim: Claim) -> Hashable:
    """Return a false claim in a form that rewording the summary does not change."""
    text = "" if claim.kind == "summary" else claim.text
    return claim.kind, text, _VARYING.sub("N", claim.evidence)

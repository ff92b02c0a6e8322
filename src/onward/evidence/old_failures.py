"""What a verdict makes of tests that are flaky, listed as known, or failed before the work."""

import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from onward.evidence.baseline import known_results
from onward.evidence.command_matching import main_commands
from onward.evidence.reruns import is_listed
from onward.evidence.runners import recognise
from onward.evidence.success_statements import admits_failure
from onward.model.entries import HoldsAccepted, Occasion, VerdictGiven
from onward.model.history import History, only
from onward.model.holds import Hold, HoldKind, content_key
from onward.model.outcomes import MAX_NAMES, Excuse
from onward.model.receipt import Receipt
from onward.model.task import Task
from onward.model.text import count, one_line, some
from onward.model.verdict import CheckResult, Claim, Finding, Judgement, Verdict

_OLD = (Excuse.OLD, Excuse.OLD_BUT_CUT_SHORT)
_MENDED = re.compile(r"\bfailing (?:\S+ ){1,4}?(?:now )?pass\w*")
_FAILED_BEFORE = re.compile(
    r"\balready (?:fail|broken|red\b)"
    r"|\b(?:fail\w*|broken)\b[^.;]{0,40}\b(?:already|before (?:my|the|this|i) )"
)


class OldFailures:
    """Decides whether the checks' old failures are a hold, or speak against the work.

    They are a hold if the work changed something and the agent admits to them, or they came
    with the base after it had finished. `checks` are the given ones, without the excuses that do
    not apply.
    """

    def __init__(
        self,
        task: Task,
        checks: Sequence[CheckResult],
        receipt: Receipt | None,
        has_changed: bool,
        has_merged_base: Callable[[], bool],
    ) -> None:
        self._task, self.checks = task, tuple(checks)
        self._are_from_base = self._began_after_the_work() and has_merged_base()
        self.holds = tuple(self._holds())
        if not all(self._applies(hold, receipt, has_changed) for hold in self.holds):
            self.checks = tuple(replace(c, excuse=None) if c.excuse in _OLD else c for c in checks)
            self.holds = ()

    def findings(self) -> Iterator[Finding]:
        reruns = count(self._task.options.reruns, "rerun")
        for check in self.checks:
            if check.flaky:
                message = f"Passed before the work, failed once, and then passed {reruns}"
                yield Finding("flaky", f"{message}: {_listed(check.flaky)}.")
            if check.excuse is Excuse.KNOWN and check.tests:
                message = (
                    f"Still failing, as `known_failures` allows: {_listed(check.tests.failures)}."
                )
                yield Finding("known_failures", message)

    def excusing(self, claim: Claim) -> Claim:
        """Return the claim, as `unverified` if only old or known failures contradict it."""
        failed = [check for check in self.checks if not check.passed]
        is_excused = failed and all(check.excuse for check in failed)
        if is_excused and self._are_from_base and claim.judgement.rejects:
            evidence = "the base has broken tests since the agent said so"
            return replace(claim, judgement=Judgement.UNVERIFIED, evidence=evidence)
        if not (is_excused and claim.kind == "command" and self._is_about_tests(claim)):
            return claim
        evidence = f"only old or known failures are left: {claim.evidence}"
        return replace(claim, judgement=Judgement.UNVERIFIED, evidence=evidence)

    def _is_about_tests(self, claim: Claim) -> bool:
        """Return whether the claim is false, and only because tests fail."""
        if claim.judgement is not Judgement.CONTRADICTED:
            return False
        parts = main_commands(claim.text, Path(self._task.folder))
        has_run = not re.search("never ran|no readable transcript", claim.evidence)
        by_check = claim.evidence.startswith("Onward's own run")
        return by_check or (has_run and all(recognise(part.words) for part in parts))

    def _began_after_the_work(self) -> bool:
        """Return whether old failures have appeared since the agent's account was found sound.

        A test that the work had mended is not one of them, as the agent answers for that.
        """
        old = [check for check in self.checks if check.excuse in _OLD]
        then = _verdict_on_the_agents_account(self._task.history) if old else None
        if not then or then.judgement.rejects:
            return False
        if not {check.command for check in old} <= {check.command for check in then.checks}:
            return False
        verdicts = (each.verdict for each in only(self._task.history.attempt, VerdictGiven))
        compared = (c.comparison for each in verdicts for c in each.checks if c.comparison)
        known = self._task.options.known_failures
        new = set(unlisted_failures(old, known)).difference(unlisted_failures(then.checks, known))
        return bool(new) and all(new.isdisjoint(each.fixed) for each in compared)

    def _holds(self) -> Iterator[Hold]:
        old = [check for check in self.checks if check.excuse in _OLD]
        if not old:
            return
        cut = [check.command for check in old if check.excuse is Excuse.OLD_BUT_CUT_SHORT]
        names = unlisted_failures(old, () if cut else self._task.options.known_failures)
        message = f"Failed before the work, and still {_fails(names)}: {_listed(names)}."
        if self._are_from_base and self._task.worktree:
            base, these = (
                self._task.worktree.base,
                "this test" if len(names) == 1 else "these tests",
            )
            message = f"The base, {base}, itself fails {these}, without the work: {_listed(names)}."
        message += "".join(
            f" That may stop `{one_line(each)}` before its other tests or commands run."
            for each in cut
        )
        key = content_key(HoldKind.OLD_FAILURES, (*names, *cut))
        # An acceptance lasts while some of its tests are mended.
        wider = (h.key for h in self._accepted() if set(names) <= set(h.diff.split("\n")))
        key = key if cut else next(wider, key)
        listed = "\n".join(names[:MAX_NAMES])
        yield Hold(HoldKind.OLD_FAILURES, message, key, listed, is_from_base=self._are_from_base)

    def _applies(self, hold: Hold, receipt: Receipt | None, has_changed: bool) -> bool:
        if hold.is_from_base or hold.key in {each.key for each in self._accepted()}:
            return True
        was_held = hold.key in {each.key for each in self._earlier_holds()}
        if receipt is None and not was_held:  # at a landing, what the agent last said counts
            runs = self._task.history.attempt_runs
            said = [run.facts.receipt for run in runs if not run.spec.is_review]
            receipt = next(filter(None, reversed(said)), None)
        return (has_changed or was_held) and (receipt is None or _admits(receipt))

    def _earlier_holds(self) -> list[Hold]:
        verdicts = (e.verdict for e in self._task.history.attempt if isinstance(e, VerdictGiven))
        return [h for each in verdicts for h in each.holds if h.kind is HoldKind.OLD_FAILURES]

    def _accepted(self) -> list[Hold]:
        entries = (each for each in self._task.history.own if isinstance(each, HoldsAccepted))
        keys = {key for entry in entries for key in entry.keys}
        return [hold for hold in self._earlier_holds() if hold.key in keys]


def unlisted_failures(checks: Sequence[CheckResult], known_failures: Sequence[str]) -> list[str]:
    """Return the tests that fail in these checks, but for those that are listed as known."""
    suites = filter(None, map(known_results, checks))
    cases = (case for suite in suites for case in suite.failed_cases)
    return sorted({case.id for case in cases if not is_listed(case, known_failures)})


def _verdict_on_the_agents_account(history: History) -> Verdict | None:
    """Return the verdict with which the last run of work ended. None while it is live."""
    runs = [run for run in history.attempt_runs if not run.spec.is_review]
    if not runs or runs[-1].state.is_live:
        return None
    steps = (each for each in only(history.attempt, VerdictGiven) if each.occasion is Occasion.STEP)
    return next((each.verdict for each in reversed([*steps]) if each.run == runs[-1].id), None)


def _admits(receipt: Receipt) -> bool:
    """Return whether the agent says that tests fail, and not only that it has mended some."""
    texts = (_MENDED.sub("", text.lower()) for text in (receipt.summary, *receipt.issues))
    return any(admits_failure(text) or _FAILED_BEFORE.search(text) for text in texts)


def _fails(names: Sequence[str]) -> str:
    return "fails" if len(names) == 1 else "fail"


def _listed(names: Sequence[str]) -> str:
    return some([one_line(name, 200) for name in names], 10)

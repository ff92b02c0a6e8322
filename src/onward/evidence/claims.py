"""Judging what the agent says that it ran, by what the transcript and the checks show."""

import re
from collections.abc import Sequence
from pathlib import Path

from onward.evidence import effects
from onward.evidence.calls import Call
from onward.evidence.freshness import History
from onward.evidence.outcomes import Execution, can_end_the_line, executions
from onward.evidence.runners import SCRIPT, recognise, tallies
from onward.evidence.sameness import Likeness, likeness, substance
from onward.evidence.summaries import Statement
from onward.model.activity import Outcome
from onward.model.text import one_line, some
from onward.model.verdict import CheckResult, Claim, Finding, Judgement
from onward.system.files import typed_path
from onward.system.shell import Command

_Ruling = tuple[Judgement, str]
_WORST_FIRST = (Judgement.CONTRADICTED, Judgement.STALE, Judgement.UNVERIFIED, Judgement.VERIFIED)


class ClaimJudge:
    """`calls` is None where there is no readable transcript."""

    def __init__(
        self,
        folder: Path,
        calls: list[Call] | None,
        history: History,
        checks: Sequence[CheckResult],
    ) -> None:
        self._folder, self._calls, self._history, self._checks = folder, calls, history, checks
        ran = [call for call in calls or () if call.start.command and not call.never_ran]
        self._runs = [run for call in ran for run in executions(call)]
        self._unreadable = [call.start.command or "" for call in ran if not call.commands]
        self.findings: list[Finding] = []

    def command(self, text: str) -> Claim:
        parts = substance(text, self._folder)
        if not parts:
            return Claim("command", text, Judgement.UNVERIFIED, "it cannot be read as a command")
        rulings = [self._part(part) for part in parts]
        # A test that passed on the final tree is not undone by an `ls` or a linter beside it.
        tested = any(judgement is Judgement.VERIFIED for judgement, _ in rulings)
        beside = [not recognise(part.words) and tested for part in parts]
        telling = [
            ruling
            for ruling, aside in zip(rulings, beside, strict=True)
            if not (aside and ruling[0] is Judgement.UNVERIFIED)
        ]
        return Claim("command", text, *min(telling, key=lambda each: _WORST_FIRST.index(each[0])))

    def statement(self, statement: Statement) -> Claim:
        judgement, evidence = self._tests_as_a_whole()
        if not statement.about_all and judgement is not Judgement.UNVERIFIED:
            judgement = Judgement.UNVERIFIED  # which tests it means cannot be told
        counts = self._counts()
        if statement.number and counts and statement.number not in (*counts, sum(set(counts))):
            message = f"The summary counts {statement.number} passing tests; no run of them does."
            self.findings.append(Finding("claim_mismatch", message))
            judgement = judgement if judgement.rejects else Judgement.UNVERIFIED
        return Claim("summary", one_line(statement.sentence, 200), judgement, evidence)

    def _last_test(self) -> Execution | None:
        return next((run for run in reversed(self._runs) if run.test and not run.test.idle), None)

    def _part(self, claimed: Command) -> _Ruling:
        ruling = self._by_transcript(claimed)
        check = self._check_like(claimed, Likeness.SAME)
        return self._overruled(ruling, check, claimed.text) if check else ruling

    def _tests_as_a_whole(self) -> _Ruling:
        last = self._last_test()
        if last is None:
            return self._without_a_test_run()
        ruling = self._by_outcome(last)
        if check := self._check_like(last.command, Likeness.COVERS):
            return self._overruled(ruling, check, last.command.text)
        if ruling[0] is Judgement.VERIFIED and last.test and last.test.selection:
            return Judgement.UNVERIFIED, f"only some tests were run: {ruling[1]}"
        return ruling

    def _without_a_test_run(self) -> _Ruling:
        for check in self._checks:
            if tallies(check.output):
                return _by_check(check)
        idle = all(effects.only_looks(run.command) for run in self._runs) and not self._unreadable
        others = any(call.start.tool.startswith("mcp__") for call in self._calls or ())
        if self._calls is not None and idle and not (self._checks or others):
            return Judgement.CONTRADICTED, "no test was run in this session"
        return Judgement.UNVERIFIED, "no test runner that Onward knows was run"

    def _by_transcript(self, claimed: Command) -> _Ruling:
        if self._calls is None:
            return Judgement.CONTRADICTED, "there is no readable transcript to show that it ran"
        alike = [(likeness(claimed, run.command, self._folder), run) for run in self._runs]
        if same := [run for how, run in alike if how is Likeness.SAME]:
            return self._by_last(same)
        if similar := [run for how, run in alike if how is not Likeness.OTHER]:
            judgement, evidence = self._by_outcome(similar[-1])
            doubt = judgement if judgement is Judgement.CONTRADICTED else Judgement.UNVERIFIED
            return doubt, f"it never ran in that form; {evidence}"
        if any(self._may_have_run(claimed, line) for line in self._indirect_lines()):
            return Judgement.UNVERIFIED, "it is not in the transcript, but may have run indirectly"
        denied = (call for call in self._calls if call.never_ran)
        refused = any(claimed.text in (call.start.command or "") for call in denied)
        return Judgement.CONTRADICTED, "it was denied, and never ran" if refused else "it never ran"

    def _indirect_lines(self) -> list[str]:
        """Lines in which a program is given the command as its arguments, as `docker run` is."""
        acting = [run for run in self._runs if not effects.only_looks(run.command)]
        indirect = [
            " ".join(run.command.words[1:]) for run in acting if run.command.words[0] != "git"
        ]
        summaries = [tally.runner for run in acting for tally in run.call.tallies]
        return [*self._unreadable, *indirect, *summaries]

    def _may_have_run(self, claimed: Command, line: str) -> bool:
        test = recognise(claimed.words)
        text = " ".join(claimed.words)
        named = test is not None and line == test.runner.name
        return named or bool(re.search(rf"(?:^|[\s;&|(]){re.escape(text)}(?:$|[\s;&|)])", line))

    def _by_last(self, runs: list[Execution]) -> _Ruling:
        last = runs[-1]
        judgement, evidence = self._by_outcome(last)
        may_not_have_run = last.tally is None and any(map(can_end_the_line, last.earlier))
        if judgement is Judgement.CONTRADICTED and may_not_have_run and len(runs) > 1:
            if self._by_last(runs[:-1])[0] is not Judgement.CONTRADICTED:
                return Judgement.UNVERIFIED, evidence
        return judgement, evidence

    def _by_outcome(self, run: Execution) -> _Ruling:
        call, tally, outcome = _name(run.call), run.tally, run.outcome
        shown = f": {tally.text}" if tally else ""
        if outcome is Outcome.FAILED:
            exited = f" (exit {run.call.exit_code})" if run.call.exit_code else ""
            return Judgement.CONTRADICTED, f"{call} failed{shown or exited}"
        if outcome is Outcome.UNKNOWN:
            hidden = "hides its exit code, and its output does not settle it"
            unfinished = run.call.outcome is Outcome.UNKNOWN or run.command.background
            return Judgement.UNVERIFIED, f"{call} {'has no known end' if unfinished else hidden}"
        if not self._is_inside(run):
            return Judgement.UNVERIFIED, f"{call} passed, but not clearly in the task's folder"
        changed, certain = self._history.freshness(run)
        if changed:
            return Judgement.STALE, f"{call} passed, and then {some(changed)} changed"
        if lack := _why_no_proof(run):
            return Judgement.UNVERIFIED, f"{call} passed, but {lack}"
        if not certain:
            return Judgement.UNVERIFIED, f"{call} passed, but files may have changed since"
        return Judgement.VERIFIED, f"{call} passed on the final tree{shown}"

    def _check_like(self, command: Command, least: Likeness) -> CheckResult | None:
        """A check that ran this command, and whose result is the command's."""
        for check in self._checks:
            for part in substance(check.command, self._folder, pipefail=True):
                alike = likeness(part, command, self._folder) in (Likeness.SAME, least)
                if alike and part.proven_by_success:
                    return check
        return None

    def _overruled(self, ruling: _Ruling, check: CheckResult, text: str) -> _Ruling:
        """Onward's own run decides: an agent's sandbox can fail a good test."""
        if check.passed and ruling[0] is Judgement.CONTRADICTED:
            message = f"`{one_line(text)}` passes as a check, but in the session {ruling[1]}."
            self.findings.append(Finding("claim_mismatch", message))
        judgement, evidence = _by_check(check)
        return judgement, f"{evidence}; in the session {ruling[1]}"

    def _counts(self) -> list[int]:
        found = [tally for run in self._runs if run.test for tally in run.call.tallies]
        found += (tally for check in self._checks for tally in tallies(check.output))
        # Go counts packages, not tests.
        return [] if any(each.runner == "go test" for each in found) else [t.passed for t in found]

    def _is_inside(self, run: Execution) -> bool:
        cwd = run.command.cwd
        named = [word.rpartition("=")[2] for word in (run.test.selection if run.test else ())]
        places = [".", *(word for word in named if word.startswith(("/", "..", "~")))]
        return cwd is not None and all(
            "\0" not in cwd + place and typed_path(place, cwd).is_relative_to(self._folder)
            for place in places
        )


def _by_check(check: CheckResult) -> _Ruling:
    judgement = Judgement.VERIFIED if check.passed else Judgement.CONTRADICTED
    return judgement, f"Onward's own run {check.outcome}"


def _name(call: Call) -> str:
    who = "a subagent's " if call.by_subagent else ""
    return f"{who}`{one_line(call.start.command or '', 80)}`"


def _why_no_proof(run: Execution) -> str | None:
    if run.test is None:
        return "it is not a test runner that Onward knows"
    tally = run.tally
    if run.test.idle or (tally and not tally.passed):
        return "it ran no tests"
    if tally is None and (run.test.runner is SCRIPT or not run.test.runner.fails_without_tests):
        return "nothing shows that it ran any tests"
    return None

"""Judging what the agent says that it ran, by what the transcript and the checks show."""

import re
from collections.abc import Sequence
from pathlib import Path

from onward.evidence.calls import Call
from onward.evidence.check_claims import KINDS, CheckJudge, noun_for
from onward.evidence.command_matching import Likeness, covers, likeness, main_commands
from onward.evidence.command_outcomes import Execution, can_end_the_line, may_run_tests
from onward.evidence.command_rulings import CommandRuns, Ruling
from onward.evidence.file_effects import only_edits, only_looks
from onward.evidence.freshness import Timeline
from onward.evidence.runner_totals import tallies
from onward.evidence.runners import SCRIPT, recognise
from onward.evidence.success_statements import Statement
from onward.evidence.wording.subjects import Topic
from onward.model.activity import CheckKind, Outcome
from onward.model.text import one_line
from onward.model.verdict import CheckResult, Claim, Finding, Judgement
from onward.system.shell import Command

_PROSE = re.compile(
    r"[A-Z][a-z]+\s|(manual|visual|reviewed|checked|verified|inspect)\w*\b|[^\x00-\x7f]"
)


class ClaimJudge:
    """Judges an agent's claims about commands, tests, lint and the build.

    `calls` is None where there is no readable transcript. Unless `is_complete`, it lacks the
    earliest calls.
    """

    def __init__(
        self,
        folder: Path,
        calls: list[Call] | None,
        timeline: Timeline,
        checks: Sequence[CheckResult],
        *,
        is_complete: bool = True,
    ) -> None:
        self._is_complete = is_complete
        self._folder, self._calls, self._checks = folder, calls, checks
        self._runs = CommandRuns(folder, calls or [], timeline)
        self._others = CheckJudge(folder, self._runs, checks)
        failures = self._runs.unresolved_failures()
        self._failing = [run for run in failures if not self._check_for(run.command)]
        self.findings: list[Finding] = []

    def command(self, text: str) -> Claim:
        parts = [] if _PROSE.match(text) else main_commands(text, self._folder)
        if not parts:
            return Claim("command", text, Judgement.UNVERIFIED, "it cannot be read as a command")
        rulings = [(recognise(part.words), self._part(part)) for part in parts]
        # A test that passed on the final tree is not undone by a linter that passed beside it.
        tested = any(ruling.judgement is Judgement.VERIFIED for _, ruling in rulings)
        relevant = [ruling for test, ruling in rulings if test or not (tested and ruling.passed)]
        worst = min(relevant or [rulings[0][1]], key=lambda each: each.judgement.rank)
        if self._failing and not worst.judgement.rejects:
            failure = self._runs.ruling(self._failing[-1]).evidence
            self.findings.append(Finding("tests_failing", f"In the session, {failure}."))
            if worst.judgement is Judgement.VERIFIED and not self._checks:
                worst = Ruling(Judgement.UNVERIFIED, f"{worst.evidence}; but {failure}")
        return Claim("command", text, worst.judgement, worst.evidence)

    def statements(self, statements: Sequence[Statement]) -> list[Claim]:
        return list(dict.fromkeys(map(self.statement, statements)))

    def statement(self, statement: Statement) -> Claim:
        if statement.topic is Topic.TESTS:
            return self._about_tests(statement)
        about: tuple[CheckKind, ...]
        ruling: Ruling | None
        if statement.topic is Topic.ELSEWHERE:
            about, ruling = (
                (),
                Ruling(Judgement.UNVERIFIED, "Onward does not read CI or git's hooks"),
            )
        elif statement.topic is Topic.CHECKS:
            about, ruling = self._others.kinds, self._others.ruling_on_all()
        else:
            about, ruling = (KINDS[statement.topic],), self._others.ruling(statement)
        judgement, evidence, _ = ruling or self._without_a_run(statement.topic)
        if not statement.about_all:
            judgement = Judgement.UNVERIFIED
        return Claim("summary", one_line(statement.sentence, 200), judgement, evidence, about)

    def _about_tests(self, statement: Statement) -> Claim:
        judgement, evidence, _ = self._tests_as_a_whole(about_all=statement.about_all)
        if not statement.about_all or self._may_mean_a_part(statement, judgement):
            judgement = Judgement.UNVERIFIED  # which tests it means cannot be told
        counts = self._counts()
        if statement.number and counts and statement.number not in (*counts, sum(set(counts))):
            message = f"The summary counts {statement.number} passing tests; no run of them does."
            self.findings.append(Finding("claim_mismatch", message))
            judgement = judgement if judgement.rejects else Judgement.UNVERIFIED
        text = one_line(statement.sentence, 200)
        return Claim("summary", text, judgement, evidence, (CheckKind.TEST,))

    def _may_mean_a_part(self, statement: Statement, judgement: Judgement) -> bool:
        """Return whether a refuted "12 passed" or "unit tests pass" may be true of another run."""
        words = set(re.findall(r"[a-z]+", statement.sentence.lower()))
        if judgement is not Judgement.CONTRADICTED:
            return False
        if words & {"unit", "existing"}:
            passes = (run for run in self._runs.tests if run.outcome is Outcome.PASSED)
            return any(not self._runs.is_outdated(run) for run in passes)
        if "all" in words:
            return False
        tallies = (run.tally for run in self._runs.tests[-1:] if run.outcome is Outcome.PASSED)
        return any(tally and tally.passed == statement.number for tally in tallies)

    def _part(self, claimed: Command) -> Ruling:
        ruling = self._by_transcript(claimed)
        check = self._check_that_settles(claimed)
        return self._overruled(ruling, check, claimed.text) if check else ruling

    def _tests_as_a_whole(self, *, about_all: bool) -> Ruling:
        if self._failing:
            return self._runs.ruling(self._failing[-1])
        if unnamed := self._others.by_output_alone():
            return self._by_a_check_of_tests() or unnamed
        started = [run for run in self._runs.tests if not run.could_not_start]
        if not started:
            return self._without_a_test_run()
        last = self._runs.deciding_run(started)
        ruling = self._runs.ruling(last)
        if check := (self._check_for if about_all else self._check_that_settles)(last.command):
            return self._overruled(ruling, check, last.command.text)
        if self._runs.failed_on_older_files(last):
            return self._by_a_check_of_tests() or self._since_the_failure(last) or ruling
        if ruling.judgement is Judgement.STALE and (later := self._runs.later_script(last)):
            return later
        partial = (last.test and last.test.selection) or last.command.cwd != str(self._folder)
        if ruling.judgement is Judgement.VERIFIED and partial:
            return Ruling(Judgement.UNVERIFIED, f"only some tests were run: {ruling.evidence}")
        return ruling

    def _since_the_failure(self, failure: Execution) -> Ruling | None:
        """Return a doubt in place of an outdated failure, if a script has passed since."""
        if later := self._runs.later_script(failure):
            return later
        if any(check.passed and _runs_a_script(check, self._folder) for check in self._checks):
            evidence = "the tests last ran on older files, and may have run inside a check since"
            return Ruling(Judgement.UNVERIFIED, evidence)
        return None

    def _by_a_check_of_tests(self) -> Ruling | None:
        """Return the ruling of the checks that ran tests, if any did. A failure comes first."""
        testing = [check for check in self._checks if tallies(check.output)]
        return _by_check(min(testing, key=lambda check: check.passed)) if testing else None

    def _without_a_test_run(self) -> Ruling:
        return self._by_a_check_of_tests() or self._without_a_run(Topic.TESTS)

    def _without_a_run(self, topic: Topic) -> Ruling:
        """Return the ruling where no such check is known to have run."""
        of_tests = topic is Topic.TESTS
        acted = not self._is_complete or any(
            not (only_looks(run.command) or only_edits(run.command) or (of_tests and run.test))
            for run in self._runs.all
        )
        others = any(call.start.tool.startswith("mcp__") for call in self._calls or ())
        if self._calls is None or acted or others or self._checks or self._runs.unreadable:
            noun = "test runner" if of_tests else noun_for(topic)
            return Ruling(Judgement.UNVERIFIED, f"no {noun} that Onward knows was run")
        # "All checks pass" may speak of what the agent checked by reading.
        judgement = Judgement.UNVERIFIED if topic is Topic.CHECKS else Judgement.CONTRADICTED
        noun = "test" if of_tests else noun_for(topic)
        return Ruling(judgement, f"no {noun} was run in this session")

    def _by_transcript(self, claimed: Command) -> Ruling:
        if self._calls is None:
            evidence = "there is no readable transcript to show that it ran"
            return Ruling(Judgement.CONTRADICTED, evidence)
        alike = [(likeness(claimed, run.command, self._folder), run) for run in self._runs.all]
        if same := [run for how, run in alike if how is Likeness.SAME]:
            return self._by_runs(same)
        if similar := [run for how, run in alike if how is Likeness.SIMILAR]:
            last = similar[-1]
            later = self._runs.failed_on_older_files(last) and self._since_the_failure(last)
            judgement, evidence, _ = later or self._runs.ruling(last)
            doubt = judgement if judgement is Judgement.CONTRADICTED else Judgement.UNVERIFIED
            return Ruling(doubt, f"it never ran in that form; {evidence}")
        if any(_typed_into_a_terminal(claimed, call) for call in self._calls):
            return Ruling(
                Judgement.UNVERIFIED,
                "it was typed into a terminal, which does not count as evidence",
            )
        if self._may_have_run_indirectly(claimed):
            evidence = "it is not in the transcript, but may have run indirectly"
            return Ruling(Judgement.UNVERIFIED, evidence)
        refused = any(claimed.text in (c.start.command or "") for c in self._calls if c.denial)
        return Ruling(Judgement.CONTRADICTED, f"it {'was denied, and ' * refused}never ran")

    def _by_runs(self, same: list[Execution]) -> Ruling:
        """Judge a command by its runs. A later pass of all the tests counts for a part of them."""
        last = self._runs.deciding_run(same)
        since = self._runs.since(last)
        wider = [run for run in since if run.test and covers(run.command, last.command)]
        if wider and wider[-1].outcome is Outcome.PASSED:
            return self._runs.ruling(wider[-1])
        if self._runs.failed_on_older_files(last) and (later := self._since_the_failure(last)):
            return later
        ruling = self._runs.ruling(last)
        may_not_have_run = last.tally is None and any(map(can_end_the_line, last.earlier))
        if may_not_have_run and any(run.outcome is Outcome.PASSED for run in same[-2:-1]):
            return Ruling(Judgement.UNVERIFIED, ruling.evidence) if not ruling.passed else ruling
        return ruling

    def _may_have_run_indirectly(self, claimed: Command) -> bool:
        """Return whether the command may have run inside a script or another program.

        `docker run`, for one, takes a command as its arguments.
        """
        acting = [run for run in self._runs.all if not only_looks(run.command)]
        given = [" ".join(run.command.words[1:]) for run in acting if run.command.words[0] != "git"]
        named = re.compile(rf"(?:^|[\s;&|(]){re.escape(' '.join(claimed.words))}(?:$|[\s;&|)])")
        test = recognise(claimed.words)
        summaries = {tally.runner for run in acting for tally in run.call.tallies}
        summed_up = test and summaries and (test.runner is SCRIPT or test.runner.name in summaries)
        return bool(summed_up) or any(map(named.search, (*given, *self._runs.unreadable)))

    def _check_for(self, command: Command) -> CheckResult | None:
        """Return a check that ran all of this command's tests, and can only pass if they do."""
        for check in self._checks:
            for part in main_commands(check.command, self._folder, pipefail=True):
                if part.proven_by_success and covers(part, command):
                    return check
        return None

    def _check_that_settles(self, claimed: Command) -> CheckResult | None:
        """Return a check whose result is also this command's.

        A pass counts for every part of the check, and for any of its tests. A failure counts only
        against the command that failed: it says nothing of a few of the tests, or of the other
        commands in `pytest && ruff check`.
        """
        for check in self._checks:
            parts = main_commands(check.command, self._folder, pipefail=True)
            for part in (each for each in parts if each.proven_by_success):
                same = likeness(claimed, part, self._folder) is Likeness.SAME
                if check.passed and (same or covers(part, claimed)):
                    return check
                if (same or covers(claimed, part)) and _failed_at(check, part, parts):
                    return check
        return None

    def _overruled(self, ruling: Ruling, check: CheckResult, text: str) -> Ruling:
        """Return the check's judgement in place of the transcript's.

        Onward's own run decides, because an agent's sandbox can fail a good test.
        """
        if check.passed and ruling.judgement is Judgement.CONTRADICTED:
            message = f"`{one_line(text)}` passes as a check, but in the session {ruling.evidence}."
            self.findings.append(Finding("claim_mismatch", message))
        own = _by_check(check)
        return Ruling(own.judgement, f"{own.evidence}; in the session {ruling.evidence}")

    def _counts(self) -> list[int]:
        found = [tally for run in self._runs.tests for tally in run.call.tallies]
        found += (tally for check in self._checks for tally in tallies(check.output))
        # Go counts packages, not tests.
        return [] if any(each.runner == "go test" for each in found) else [t.passed for t in found]


def _typed_into_a_terminal(claimed: Command, call: Call) -> bool:
    is_typing = call.start.tool.endswith(("__terminal_create", "__terminal_send"))
    return is_typing and not call.denial and claimed.text in call.start.detail


def _failed_at(check: CheckResult, part: Command, parts: list[Command]) -> bool:
    """Return whether it is this one of a check's commands that made the check fail."""
    if check.passed or len(parts) == 1:
        return not check.passed
    tests = [each for each in parts if recognise(each.words)]
    return tests == [part] and any(tally.failed for tally in tallies(check.output))


def _runs_a_script(check: CheckResult, folder: Path) -> bool:
    return any(map(may_run_tests, main_commands(check.command, folder)))


def _by_check(check: CheckResult) -> Ruling:
    judgement = Judgement.VERIFIED if check.passed else Judgement.CONTRADICTED
    return Ruling(judgement, f"Onward's own run {check.outcome}")

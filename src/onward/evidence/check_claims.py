"""Judging a statement about lint, types, formatting, the build, or all the checks together."""

import re
from collections.abc import Sequence
from functools import cached_property
from itertools import takewhile
from pathlib import Path

from onward.evidence.calls import Call
from onward.evidence.check_runs import CheckRun, check_runs
from onward.evidence.command_outcomes import Execution, may_run_tests
from onward.evidence.command_rulings import CommandRuns, Ruling
from onward.evidence.success_statements import Statement
from onward.evidence.wording.subjects import Topic, tool_in, topics_of_command
from onward.model.activity import CallStarted, CheckKind, Outcome
from onward.model.verdict import CheckResult, Judgement

KINDS = {
    Topic.TESTS: CheckKind.TEST,
    Topic.LINT: CheckKind.LINT,
    Topic.TYPES: CheckKind.LINT,
    Topic.FORMAT: CheckKind.LINT,
    Topic.BUILD: CheckKind.BUILD,
}
_NOUNS = {Topic.LINT: "linter", Topic.TYPES: "type checker", Topic.FORMAT: "check of formatting"}
_RUNS_CHECKS_UNSEEN = re.compile(r"git (?:commit|push)\b|(?:gh|glab) (?:pr|run|ci|mr)\b")


class CheckJudge:
    """Judges by the session's runs of one kind of check, and by Onward's own."""

    def __init__(self, folder: Path, runs: CommandRuns, checks: Sequence[CheckResult]) -> None:
        self._folder, self._runs, self._checks = folder, runs, checks

    def ruling(self, statement: Statement) -> Ruling | None:
        """Return the ruling on lint, types, formatting or the build. None if no such check ran."""
        for check in self._checks:
            own = [run for run in self._own_runs(check) if _is_about(run, statement)]
            if any(run.by_name and run.outcome is Outcome.PASSED for run in own):
                return Ruling(Judgement.VERIFIED, "Onward's own run passed")
        fitting = [run for run in self._runs.checks if _is_about(run, statement)]
        return self._by_runs(fitting) if fitting else None

    def ruling_on_all(self) -> Ruling | None:
        """Return the ruling on "all checks pass". None if no check ran.

        It speaks of the checks that ran since the last change, or else of the last one.
        """
        if self._checks and all(check.passed for check in self._checks):
            return Ruling(Judgement.VERIFIED, "Onward's own checks passed")
        if not (runs := self._current):
            return None
        rulings = [self._by_runs([run for run in runs if run.kind is kind]) for kind in self.kinds]
        worst = min(rulings, key=lambda each: each.judgement.rank)
        later = self._runs.since(runs[-1].execution)
        unseen = any(_RUNS_CHECKS_UNSEEN.match(" ".join(run.command.words)) for run in later)
        if unseen and worst.judgement.rejects and self._runs.may_differ(runs[-1].execution):
            return Ruling(Judgement.UNVERIFIED, "it may speak of git's hooks or of CI")
        return worst

    @property
    def kinds(self) -> tuple[CheckKind, ...]:
        """The kinds of check that "all checks pass" speaks of."""
        return tuple(kind for kind in CheckKind if any(run.kind is kind for run in self._current))

    def by_output_alone(self) -> Ruling | None:
        """Return a refutation, if the last run of tests is known only by its output and failed."""
        last = self._runs.last_check(CheckKind.TEST)
        if last is None or last.execution.test or last.outcome is not Outcome.FAILED:
            return None
        return self._by_runs([last])

    @cached_property
    def _current(self) -> list[CheckRun]:
        runs = self._runs.checks
        fresh = takewhile(lambda run: not self._runs.is_outdated(run.execution), reversed(runs))
        return list(fresh)[::-1] or runs[-1:]

    def _by_runs(self, runs: list[CheckRun]) -> Ruling:
        standing = (
            run
            for place, run in enumerate(runs)
            if run.outcome is Outcome.FAILED
            and self._runs.bears_on_the_final_tree(run.execution)
            and not any(_repeats(later, run) for later in runs[place + 1 :])
        )
        if failure := next(standing, None):
            return self._runs.check_ruling(failure)
        last = runs[-1]
        ruling = self._runs.check_ruling(last)
        if ruling.judgement.rejects and (doubt := self._doubt(last)):
            return Ruling(Judgement.UNVERIFIED, f"{ruling.evidence}; but {doubt}")
        return ruling

    def _doubt(self, last: CheckRun) -> str | None:
        """Return why a failed or outdated run may not be the last word."""
        run = last.execution
        if any(map(_may_check_anything, self._runs.since(run))):
            return "a script that ran since may have checked again"
        if any(check.passed and not self._own_runs(check) for check in self._checks):
            return "one of Onward's checks may have checked again"
        if last.outcome is Outcome.FAILED and not self._runs.is_outdated(run):
            return "it ran elsewhere, or a later command may have fixed that"
        return None

    def _own_runs(self, check: CheckResult) -> list[CheckRun]:
        start = CallStarted("", "", "", command=check.command, cwd=str(self._folder))
        outcome = Outcome.PASSED if check.passed else Outcome.FAILED
        return check_runs(Call(start, by_subagent=False, outcome=outcome))


def noun_for(topic: Topic) -> str:
    return _NOUNS.get(topic, "build" if topic is Topic.BUILD else "check")


def _is_about(run: CheckRun, statement: Statement) -> bool:
    """Return whether the statement speaks of this run. "Lint is clean" says nothing of types."""
    command = " ".join(run.execution.command.words)
    if run.kind is CheckKind.TEST:
        return False
    topics, tool = topics_of_command(command), tool_in(command)
    if statement.topic is Topic.BUILD and tool == "tsc":  # as in "it compiles"
        return True
    if run.kind is not KINDS[statement.topic] and not (tool and tool == statement.tool):
        return False
    if statement.tool and tool:
        return tool == statement.tool and statement.topic in topics
    others = topics.keys() & {Topic.LINT, Topic.TYPES, Topic.FORMAT}
    if run.kind is CheckKind.BUILD or statement.topic in topics:
        return True
    # A task such as `npm run check` may have failed for any of its parts.
    return not others and (statement.topic is Topic.LINT or run.outcome is not Outcome.FAILED)


def _repeats(later: CheckRun, failure: CheckRun) -> bool:
    """Return whether a later run may have checked what an earlier one failed."""
    first, second = (" ".join(run.execution.command.words) for run in (failure, later))
    tools = tool_in(first), tool_in(second)
    if all(tools):
        return tools[0] == tools[1]
    topics = [topics_of_command(each).keys() - {Topic.CHECKS} for each in (first, second)]
    return not all(topics) or bool(topics[0] & topics[1])


def _may_check_anything(run: Execution) -> bool:
    is_vague = run.check.vague if run.check else may_run_tests(run.command)
    return is_vague and run.outcome is not Outcome.FAILED

"""What a session's runs of commands show, one by one and taken together."""

from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from onward.evidence.calls import Call
from onward.evidence.check_runs import CheckRun, checks_in
from onward.evidence.command_matching import covers
from onward.evidence.command_outcomes import Execution, executions, may_run_tests
from onward.evidence.freshness import Timeline
from onward.evidence.runners import SCRIPT
from onward.model.activity import CheckKind, Outcome
from onward.model.text import one_line, some
from onward.model.verdict import Judgement
from onward.system.files import typed_path


class Ruling(NamedTuple):
    judgement: Judgement
    evidence: str
    passed: bool = False  # true for any pass, even one that proves nothing


class CommandRuns:
    """Every command that a session ran, in order."""

    def __init__(self, folder: Path, calls: list[Call], timeline: Timeline) -> None:
        self._folder, self._timeline = folder, timeline
        ran = [call for call in calls if call.start.command and not call.never_ran]
        self.all = [run for call in ran for run in executions(call)]
        self.unreadable = [call.start.command or "" for call in ran if not call.commands]
        self.tests = [run for run in self.all if run.test and not run.test.idle]

    @cached_property
    def _real_folder(self) -> Path:
        return self._folder if "\0" in str(self._folder) else typed_path(self._folder)

    @cached_property
    def checks(self) -> list[CheckRun]:
        """The tests, linters and builds that started."""
        return [check for run in self.all for check in checks_in(run) if not run.could_not_start]

    def last_check(self, kind: CheckKind) -> CheckRun | None:
        """Return the last of `checks` of this kind, without working out the earlier ones."""
        started = (run for run in reversed(self.all) if not run.could_not_start)
        return next((c for run in started for c in checks_in(run) if c.kind is kind), None)

    def deciding_run(self, runs: list[Execution]) -> Execution:
        """Return the run by which a command is judged: as a rule, its latest.

        If that failed on different files, an earlier pass on the final files counts instead. Agents
        stash their work to see a test fail, or try the tests in another checkout.
        """
        for run in reversed(runs):
            if run.outcome is not Outcome.FAILED or self.bears_on_the_final_tree(run):
                verified = self.ruling(run).judgement is Judgement.VERIFIED
                return run if verified else runs[-1]
        return runs[-1]

    def unresolved_failures(self) -> list[Execution]:
        """Return the test runs that failed on the final tree, and have not passed since."""
        failures: list[Execution] = []
        for run in self.tests:
            if run.outcome is Outcome.FAILED and self.bears_on_the_final_tree(run):
                failures.append(run)
            elif run.outcome is Outcome.PASSED:
                failures = [each for each in failures if not covers(run.command, each.command)]
        return failures

    def failed_on_older_files(self, run: Execution) -> bool:
        return run.outcome is Outcome.FAILED and self.may_differ(run)

    def is_outdated(self, run: Execution) -> bool:
        return bool(self._timeline.freshness(run).changed)

    def may_differ(self, run: Execution) -> bool:
        return self._timeline.may_differ(run)

    def since(self, run: Execution) -> list[Execution]:
        return self.all[self.all.index(run) + 1 :]

    def later_script(self, failure: Execution) -> Ruling | None:
        """Return a doubt if the last script since a failure, which may have run tests, passed.

        Onward cannot tell which tests `make ci` runs, so its pass neither proves nor refutes.
        """
        since = self.since(failure)
        scripts = [run for run in since if may_run_tests(run.command) and not run.could_not_start]
        if not scripts:
            return None
        last = scripts[-1]
        if last.outcome is Outcome.FAILED or (last.tally and last.tally.failed):
            return None
        evidence = f"{_name(last.call)} ran after the files changed, and may have run the tests"
        return Ruling(Judgement.UNVERIFIED, evidence)

    def ruling(self, run: Execution) -> Ruling:
        call, tally, outcome = _name(run.call), run.tally, run.outcome
        shown = f": {tally.text}" if tally else ""
        if outcome is Outcome.FAILED:
            exited = f" (exit {run.call.exit_code})" if run.call.exit_code else ""
            # A search that finds nothing exits 1, and that may be just what was wanted.
            searched = run.command.words[:1] in (("grep",), ("rg",))
            judgement = Judgement.UNVERIFIED if searched else Judgement.CONTRADICTED
            return Ruling(judgement, f"{call} failed{shown or exited}")
        if outcome is Outcome.UNKNOWN:
            hidden = "hides its exit code, and its output does not show whether it passed"
            unended = run.call.outcome is Outcome.UNKNOWN or run.command.background
            return Ruling(
                Judgement.UNVERIFIED, f"{call} {'has no recorded result' if unended else hidden}"
            )
        judgement, rest = self._worth_of_a_pass(run, _why_no_proof(run))
        return Ruling(judgement, f"{call} passed{rest}", passed=True)

    def check_ruling(self, check: CheckRun) -> Ruling:
        """Return what one run shows of its own kind of check."""
        run, call = check.execution, _name(check.execution.call)
        if check.outcome is Outcome.UNKNOWN:
            return Ruling(Judgement.UNVERIFIED, f"nothing shows whether {call} passed")
        if check.kind is CheckKind.TEST and run.test:
            return self.ruling(run)
        if check.outcome is Outcome.FAILED:
            exited = f" (exit {run.call.exit_code})" if run.call.exit_code else ""
            shown = f": {check.summary}" if check.summary else exited
            return Ruling(Judgement.CONTRADICTED, f"{call} failed{shown}")
        lack = None if check.by_name else "it is not a command that Onward knows"
        judgement, rest = self._worth_of_a_pass(run, lack)
        return Ruling(judgement, f"{call} passed{rest}", passed=True)

    def _worth_of_a_pass(self, run: Execution, lack: str | None) -> tuple[Judgement, str]:
        if not self._is_inside(run):
            return Judgement.UNVERIFIED, ", but not clearly in the task's folder"
        changed, certain = self._timeline.freshness(run)
        if changed:
            return Judgement.STALE, f", and then {some(changed)} changed"
        if lack:
            return Judgement.UNVERIFIED, f", but {lack}"
        if not certain:
            return Judgement.UNVERIFIED, ", but files may have changed since"
        shown = f": {run.tally.text}" if run.tally else ""
        return Judgement.VERIFIED, f" on the final files{shown}"

    def bears_on_the_final_tree(self, failure: Execution) -> bool:
        if failure.could_not_start or self.may_differ(failure):
            return False
        return not failure.command.cwd or self._is_inside(failure)

    def _is_inside(self, run: Execution) -> bool:
        cwd = run.command.cwd
        named = [word.rpartition("=")[2] for word in (run.test.selection if run.test else ())]
        places = [".", *(word for word in named if word.startswith(("/", "..", "~")))]
        if cwd == str(self._folder) and places == ["."]:  # no need to ask the file system
            return True
        return cwd is not None and all(
            "\0" not in cwd + place and typed_path(place, cwd).is_relative_to(self._real_folder)
            for place in places
        )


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

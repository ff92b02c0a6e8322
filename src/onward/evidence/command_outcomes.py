"""How one command in a line really fared. In doubt, the answer is `unknown`."""

from functools import cached_property
from itertools import takewhile

from onward.evidence.calls import Call
from onward.evidence.file_effects import only_looks
from onward.evidence.runner_totals import Tally, tallies
from onward.evidence.runners import SCRIPT, TestCommand, recognise
from onward.model.activity import Outcome
from onward.system.programs import SHELLS, program_name, unwrap
from onward.system.shell import Command, resolve

_NEVER_FAIL = frozenset({"", "cd", "echo", "export", "printf", "set", "true", "tail", "tee"})
_INTERPRETERS = SHELLS | {"python", "node", "perl", "ruby", "awk", "make", "just"}
_TASK_RUNNERS = frozenset(
    "make gmake just task mise npm pnpm yarn bun tox nox hatch pdm poe invoke rake mvn gradle "
    "bazel ctest docker podman pre-commit turbo nx".split()
)
_NO_TESTS = frozenset("install i add clean fmt format lint ps logs images pull --version".split())
_PRINT_FILES = frozenset({"cat", "head", "tail", "less", "grep", "sed"})
# A failure is told at the end of the output, so these leave it in sight.
_KEEP_THE_END = frozenset({"cat", "tail", "tee"})
_KEEP_WHOLE_LINES = _KEEP_THE_END | {"grep", "egrep", "rg", "head"}


class Execution:
    """The command at `index` in a call's line."""

    def __init__(self, call: Call, line: list[Command], index: int) -> None:
        self.call, self.command = call, line[index]
        self.test: TestCommand | None = recognise(self.command.words)
        self.earlier = line[:index]
        self.pipes = list(takewhile(lambda command: command.piped, line[index + 1 :]))
        self.later = line[index + 1 + len(self.pipes) :]

    @property
    def could_not_start(self) -> bool:
        """Whether the program, script or folder was missing, or no test was chosen."""
        tally, code = self.tally, self.call.exit_code
        if tally and (tally.passed or tally.failed):
            return False
        unchosen = code in (4, 5) and self.test is not None and self.test.runner.name == "pytest"
        return code in (126, 127) or unchosen or self.call.found_nothing_to_run

    @cached_property
    def tally(self) -> Tally | None:
        """The summary that this command printed, unless another may have printed it."""
        runner = self.test.runner if self.test else SCRIPT
        fitting = [each for each in self.call.tallies if runner.name in (each.runner, SCRIPT.name)]
        if not (fitting and self._has_the_output_to_itself()):
            return None
        return max(fitting, key=lambda each: each.failed)

    @cached_property
    def outcome(self) -> Outcome:
        line, tally = self.call.outcome, self.tally
        if line is Outcome.UNKNOWN or self.command.background:
            return Outcome.UNKNOWN
        if line is Outcome.PASSED and self.command.proven_by_success:
            failures = any(each.failed for each in self.call.tallies)
            return self._despite_failures(tally) if failures else Outcome.PASSED
        if line is Outcome.FAILED and self.command.sets_exit_code:
            if not any(map(can_end_the_line, (*self.pipes, *self.later))):
                return Outcome.FAILED
        if not (tally and self.test):
            return Outcome.UNKNOWN
        if tally.failed:
            return Outcome.FAILED
        return Outcome.PASSED if tally.passed and self._would_show_failure() else Outcome.UNKNOWN

    def _despite_failures(self, own: Tally | None) -> Outcome:
        """Return the outcome of a command that seems to have exited 0, yet shows failures.

        Tests of a test tool print such lines and pass. But a script may swallow its runner's exit
        code, and Claude Code shows `pytest && grep x` as passed when it exits 1.
        """
        if self.test and self.test.runner is not SCRIPT and not (self.pipes or self.later):
            return Outcome.PASSED
        return Outcome.FAILED if self.test and own and own.failed else Outcome.UNKNOWN

    def _saved_to(self) -> set[str | None]:
        teed = [word for each in self.pipes if _name(each) == "tee" for word in each.words[1:]]
        redirected = [path for each in (self.command, *self.pipes) for path in each.writes]
        return {resolve(self.command.cwd, path) for path in (*redirected, *teed)} - {None}

    def _readers(self) -> list[Command]:
        """Return the later commands that print the file to which the output was saved."""
        saved = self._saved_to()
        return [each for each in self.later if saved & _files_printed(each)]

    def _has_the_output_to_itself(self) -> bool:
        if any(each.writes for each in (self.command, *self.pipes)) and not self._readers():
            return False
        saved = self._saved_to()
        return not any(
            self._may_run_the_same_runner(other)
            or _files_printed(other) - saved
            or _spells_a_summary(other)
            for other in (*self.earlier, *self.pipes, *self.later)
        )

    def _may_run_the_same_runner(self, other: Command) -> bool:
        if test := recognise(other.words):
            own = self.test.runner if self.test else SCRIPT
            return own is SCRIPT or test.runner in (own, SCRIPT)
        # Code typed into the line, before the tests, is how agents often edit.
        return _runs_a_script(other) and not (other in self.earlier and _runs_typed_code(other))

    def _would_show_failure(self) -> bool:
        """Return whether a failure would have got through the filters on the output.

        Where one line has all the counts, any filter that leaves lines whole will do.
        """
        one_line = self.tally is not None and self.tally.runner in ("pytest", "unittest")
        cut_short = not one_line and "timeout" in self.command.words
        if self.call.shows_trouble or cut_short:
            return False
        safe = _KEEP_WHOLE_LINES if one_line else _KEEP_THE_END
        filters = [*self.pipes, *self._readers()]
        filters += [each for each in self.later if each.piped and self._readers()]
        return all(_name(each) in safe and not _cuts_lines(each) for each in filters)


def executions(call: Call) -> list[Execution]:
    line = call.commands
    return [Execution(call, line, index) for index in range(len(line))]


def true_outcome(call: Call) -> Outcome:
    """Return the line's outcome, or a worse one of a test runner that its exit code hides."""
    if call.outcome is not Outcome.PASSED or not call.may_hide_tests:
        return call.outcome
    fared = {each.outcome for each in executions(call) if each.test}
    return next(
        (worse for worse in (Outcome.FAILED, Outcome.UNKNOWN) if worse in fared), call.outcome
    )


def can_end_the_line(command: Command) -> bool:
    return command.sets_exit_code and _name(command) not in _NEVER_FAIL


def may_run_tests(command: Command) -> bool:
    """Return whether the command starts a script or a build tool, as `make ci` does."""
    words = unwrap(command.words) or ("",)
    if program_name(words[0]) in _TASK_RUNNERS:
        return _NO_TESTS.isdisjoint(words[1:2])
    is_tool = words[1:2] == ("-m",) or program_name(words[0]) == "awk"
    is_edit = program_name(words[0]) == "perl" and any(word[:1] == "-" for word in words)
    return _runs_a_script(command) and not (_runs_typed_code(command) or is_tool or is_edit)


def _name(command: Command) -> str:
    return program_name(command.words[0]) if command.words else ""


def _runs_a_script(command: Command) -> bool:
    program = (unwrap(command.words) or ("",))[0]
    return program_name(program) in _INTERPRETERS or program.startswith(("./", "../", "scripts/"))


def _runs_typed_code(command: Command) -> bool:
    is_typed = command.words[1:2] in ((), ("-",), ("-c",), ("-e",))
    return is_typed and _name(command) in _INTERPRETERS - {"make", "just"}


def _spells_a_summary(command: Command) -> bool:
    """Return whether the arguments look like a test summary, as in `echo 3 passed in 0.1s`."""
    arguments = command.words[1:]
    return bool(tallies("\n".join(arguments).replace("\\n", "\n")) or tallies(" ".join(arguments)))


def _cuts_lines(command: Command) -> bool:
    flags = [word for word in command.words if word.startswith("-")]
    return any(
        flag.startswith(("--only", "--bytes")) or set(flag[1:3]) & {"o", "c"} for flag in flags
    )


def _files_printed(command: Command) -> set[str | None]:
    """Return the files whose content the command prints.

    None stands for a file that cannot be told, and for text typed in as a here-document.
    """
    if _name(command) not in _PRINT_FILES or command.writes or not only_looks(command):
        return set()
    operands = [word for word in command.words[1:] if not (word[:1] in "-+" or word.isdigit())]
    files = operands[1:] if _name(command) in ("grep", "sed") else operands
    if not (files or command.piped):
        return {None}
    return {resolve(command.cwd, file) for file in files}

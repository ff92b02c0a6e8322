"""How one command in a line really fared. In doubt, the answer is `unknown`."""

import re
from functools import cached_property

from onward.evidence.calls import Call, may_run_checks
from onward.evidence.file_effects import only_looks
from onward.evidence.known_runners import catalogue
from onward.evidence.runner_totals import Tally, tallies
from onward.evidence.runners import SCRIPT, CheckCommand, identify
from onward.model.activity import CheckKind, Outcome
from onward.system.programs import SHELLS, program_name, unwrap
from onward.system.shell import Command, resolve

_NEVER_FAIL = frozenset({"", "cd", "echo", "export", "printf", "set", "true", "tail", "tee"})
_INTERPRETERS = SHELLS | {"python", "node", "perl", "ruby", "awk", "make", "just"}
_TASK_RUNNERS = frozenset(
    "make gmake just task mise npm pnpm yarn bun tox nox hatch pdm poe invoke rake mvn gradle "
    "bazel ctest docker podman pre-commit turbo nx".split()
)
_NO_TESTS = frozenset("install i add clean fmt format lint ps logs images pull --version".split())
_TELL_THEIR_OWN_RESULT = frozenset("mvn mvnw gradle gradlew turbo nx tox".split())
_GO_ON_AFTER_A_FAILURE = frozenset({"--workspaces", "-ws", "--ws", "--no-bail", "foreach"})
_PRINT_FILES = frozenset({"cat", "head", "tail", "less", "grep", "sed"})
# A failure is told at the end of the output, so these leave it in sight.
_KEEP_THE_END = frozenset({"cat", "tail", "tee"})
_KEEP_WHOLE_LINES = _KEEP_THE_END | {"grep", "egrep", "rg", "head"}


class Execution:
    """The command at `index` in a call's line."""

    def __init__(self, call: Call, line: list[Command], index: int) -> None:
        self.call, self.command = call, line[index]
        self.check: CheckCommand | None = identify(self.command.words)  # of any kind
        self.test: CheckCommand | None = self.check if self.check and self.check.is_test else None
        self._echoed_code = (call.echoed_codes or {}).get(index)
        self.earlier = line[:index]
        end = index + 1
        while end < len(line) and line[end].piped:
            end += 1
        self.pipes, self.later = line[index + 1 : end], line[end:]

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
        """The summary of tests that this command printed, unless another may have printed it."""
        fitting = [each for each in self.summaries if each in self.call.tallies]
        return max(fitting, key=lambda each: each.failed, default=None)

    @cached_property
    def summaries(self) -> list[Tally]:
        """The summaries of any kind that this command printed."""
        shown = (*self.call.tallies, *self.call.reading.others)
        if not (shown and may_run_checks(self.command) and self._shows_only_its_own_files()):
            return []
        rivals = [each for each in self._others if self._is_a_rival(each)]
        own = [
            tally
            for tally in shown
            if _may_print(self.check, tally, is_rival=False)
            and not any(_may_print(identify(r.words), tally, is_rival=True) for r in rivals)
        ]
        exact = {each.kind for each in own if not _is_loose(each)}
        return [each for each in own if not (_is_loose(each) and each.kind in exact)]

    @property
    def may_have_printed_tests(self) -> bool:
        """Whether the call's summary of tests is this command's, or that of a script beside it."""
        is_open = self.check is None and may_run_checks(self.command)
        return bool(self.call.tallies) and is_open and self._shows_only_its_own_files()

    @cached_property
    def kinds(self) -> tuple[CheckKind, ...]:
        """What the command checks, by its name and by its output. The main kind comes first."""
        check = self.check
        if check and (check.idle or check.runner is not SCRIPT):
            return () if check.idle else check.kinds
        if not (check or self.summaries):
            return ()
        known = catalogue().by_name
        shown = {each.kind for each in self.summaries if not known[each.runner].incidental}
        by_output = tuple(kind for kind in CheckKind if kind in shown)
        if not check or (check.vague and by_output):
            return by_output
        if CheckKind.TEST not in check.kinds:  # the compiler's errors are the build's own
            by_output = tuple(kind for kind in by_output if kind is CheckKind.TEST and self._tested)
        named = tuple(kind for kind in CheckKind if kind in check.kinds)
        return tuple(dict.fromkeys((*named, *by_output)))

    @cached_property
    def outcome(self) -> Outcome:
        line = self.call.outcome
        if line is Outcome.UNKNOWN or self.command.background:
            return Outcome.UNKNOWN
        if line is Outcome.PASSED and self.command.proven_by_success:
            failures = self._may_test and any(each.failed for each in self.call.tallies)
            return self._despite_failures(self.tally) if failures else Outcome.PASSED
        if line is Outcome.FAILED and self.command.sets_exit_code:
            if not any(map(can_end_the_line, (*self.pipes, *self.later))):
                return Outcome.FAILED
        # After `a && b`, the code is a's if b never ran.
        if self._echoed_code and not any(map(self._may_have_stopped_it, self.earlier[-1:])):
            is_disputed = self.tally and not self.tally.failed
            return Outcome.UNKNOWN if is_disputed else Outcome.FAILED
        return self._by_output()

    @property
    def _others(self) -> tuple[Command, ...]:
        return (*self.earlier, *self.pipes, *self.later)

    @property
    def _tested(self) -> bool:
        """Whether tests really ran. Cargo's tests and its builds fail to compile alike."""
        return bool(self.tally and "could not compile" not in self.tally.text)

    @property
    def _may_test(self) -> bool:
        return not self.kinds or CheckKind.TEST in self.kinds

    def _may_have_stopped_it(self, before: Command) -> bool:
        line = self.call.start.command or ""
        joined = re.search(rf"(?:&&|\|\|)\s*{re.escape(self.command.text)}", line)
        return bool(joined) and can_fail(before)

    def _by_output(self) -> Outcome:
        """Return the outcome of a command whose exit code is hidden."""
        reading, own = self.call.reading, self.summaries if self.kinds else []
        if any(each.failed for each in own):
            return Outcome.FAILED
        if self._echoed_code == 0 and "||" not in (self.call.start.command or ""):
            return Outcome.PASSED
        if not self.kinds:
            return Outcome.UNKNOWN
        is_alone = self._shows_only_its_own_files() and not any(map(may_run_checks, self._others))
        complains = reading.task_failed or (reading.errors and not self._may_test)
        if is_alone and complains and not any(each.passed for each in own):
            return Outcome.FAILED
        if is_alone and reading.task_passed and not reading.trouble and self._ends_with_its_task():
            return Outcome.PASSED
        passes = [each for each in own if each.passed and not _is_loose(each)]
        shared = self.check.runner.shares if self.check else ""
        if main := [each for each in passes if each.kind is self.kinds[0] or each.runner == shared]:
            return Outcome.PASSED if self._would_show_failure(main[0]) else Outcome.UNKNOWN
        return Outcome.PASSED if is_alone and self._passed_in_silence() else Outcome.UNKNOWN

    def _ends_with_its_task(self) -> bool:
        """Return whether a task runner's word of success is about the whole command."""
        if not self.check or self.check.runner is not SCRIPT or "timeout" in self.command.words:
            return False
        filters = (*self.pipes, *self._readers())
        is_direct = _name(self.command) in _TELL_THEIR_OWN_RESULT
        keeps_the_end = all(_name(each) in _KEEP_THE_END for each in filters)
        return is_direct or (keeps_the_end and not self.call.reading.errors)

    def _passed_in_silence(self) -> bool:
        """Return whether a linter or a compiler printed nothing, and nothing was filtered out."""
        if not (self.call.reading.silent and self.check and self.check.certain) or self._may_test:
            return False
        line = self.call.start.command or ""
        may_lose_it = re.search(r"/dev/null|timeout|\|\||(?:head|tail) +-(?:n ?)?[0-2]\b", line)
        is_whole = all(_name(each) in _KEEP_THE_END | {"head"} for each in self.pipes)
        is_whole &= not self._may_be_cut("head")
        ran = self.call.outcome is Outcome.PASSED and not any(map(can_fail, self.earlier))
        return ran and is_whole and not (may_lose_it or self._saved_to())

    def _despite_failures(self, own: Tally | None) -> Outcome:
        """Return the outcome of a command that seems to have exited 0, yet shows failures.

        Tests of a test tool print such lines and pass. But a script may swallow its runner's exit
        code, and Claude Code shows `pytest && grep x` as passed when it exits 1.
        """
        if self.check and self.check.runner is not SCRIPT and not (self.pipes or self.later):
            return Outcome.PASSED
        return Outcome.FAILED if own and own.failed else Outcome.UNKNOWN

    def _may_be_cut(self, by: str) -> bool:
        """Return whether the output is so long that `head` or `tail` may have dropped lines."""
        cutters = [each for each in (*self.pipes, *self._readers()) if _name(each) == by]
        return any(self.call.reading.lines >= _lines_kept(each) for each in cutters)

    def _saved_to(self) -> set[str | None]:
        teed = [word for each in self.pipes if _name(each) == "tee" for word in each.words[1:]]
        redirected = [path for each in (self.command, *self.pipes) for path in each.writes]
        return {resolve(self.command.cwd, path) for path in (*redirected, *teed)} - {None}

    def _readers(self) -> list[Command]:
        """Return the later commands that print the file to which the output was saved."""
        saved = self._saved_to()
        return [each for each in self.later if saved & _files_printed(each)]

    def _shows_only_its_own_files(self) -> bool:
        """Return whether its output is shown, with no other file's content or made-up summary."""
        if any(each.writes for each in (self.command, *self.pipes)) and not self._readers():
            return False
        saved = self._saved_to()
        return not any(
            _files_printed(other) - saved or _spells_a_summary(other) for other in self._others
        )

    def _is_a_rival(self, other: Command) -> bool:
        """Return whether another command of the line may have printed a summary."""
        if identify(other.words):
            return True
        if not self.check and may_run_checks(other) and not other.piped:
            if not _runs_a_script(self.command) and not may_run_tests(self.command):
                return True
        # Code typed into the line, before the tests, is how agents often edit.
        return _runs_a_script(other) and not (other in self.earlier and _runs_typed_code(other))

    def _would_show_failure(self, summary: Tally) -> bool:
        """Return whether a failure would have got through the filters on the output.

        Where one line has all the counts, any filter that leaves lines whole will do.
        """
        runner, reading = catalogue().by_name[summary.runner], self.call.reading
        is_direct = self.check is not None and self.check.runner is not SCRIPT
        one_line = runner.one_line and (is_direct or self.test is not None)
        cut_short = not one_line and "timeout" in self.command.words
        if reading.trouble or cut_short or (reading.errors and not (is_direct or self.test)):
            return False
        goes_on = self.check and _GO_ON_AFTER_A_FAILURE.intersection(self.check.selection)
        if (runner.failures_first or goes_on) and self._may_be_cut("tail"):
            return False
        safe = _KEEP_WHOLE_LINES if one_line else _KEEP_THE_END
        filters = [*self.pipes, *self._readers()]
        filters += [each for each in self.later if each.piped and self._readers()]
        return all(_name(each) in safe and not _cuts_lines(each) for each in filters)


_CALLS_KEPT = 512
_recent: dict[int, tuple[Call, object, list[Execution]]] = {}


def executions(call: Call) -> list[Execution]:
    """Return the commands of a call. Each claim asks again, so the latest answers are kept."""
    state = (call.outcome, call.exit_code, call.ended, call.reading, catalogue())
    kept = _recent.get(id(call))  # which is no other call's id, as the entry keeps the call alive
    if kept is None or kept[1] != state:
        if len(_recent) >= _CALLS_KEPT:
            _recent.clear()
        line = call.commands
        found = [Execution(call, line, index) for index in range(len(line))]
        kept = _recent[id(call)] = (call, state, found)
    return kept[2]


def can_fail(command: Command) -> bool:
    return _name(command) not in _NEVER_FAIL


def can_end_the_line(command: Command) -> bool:
    return command.sets_exit_code and can_fail(command)


def may_run_tests(command: Command) -> bool:
    """Return whether the command starts a script or a build tool, as `make ci` does."""
    words = unwrap(command.words) or ("",)
    if program_name(words[0]) in _TASK_RUNNERS:
        return _NO_TESTS.isdisjoint(words[1:2])
    is_tool = words[1:2] == ("-m",) or program_name(words[0]) == "awk"
    is_edit = program_name(words[0]) == "perl" and any(word[:1] == "-" for word in words)
    return _runs_a_script(command) and not (_runs_typed_code(command) or is_tool or is_edit)


def _may_print(check: CheckCommand | None, tally: Tally, *, is_rival: bool) -> bool:
    """Return whether the summary may come from this command. Any may come from a script.

    Beside another command, `npm run lint` is not taken to have printed a summary of tests.
    """
    if check is None or check.vague:
        return True
    runner = check.runner
    if runner is SCRIPT:
        return not is_rival or tally.kind in check.kinds
    if is_rival and tally.runner == "cargo test" and "could not compile" in tally.text:
        return "cargo" in runner.commands  # as after `cargo clippy -- -D warnings`
    if _is_loose(tally) or not (runner.summary or runner.shares):
        return tally.kind in check.kinds
    return tally.runner in (runner.name, runner.shares)


def _is_loose(tally: Tally) -> bool:
    return catalogue().by_name[tally.runner].loose


def _lines_kept(command: Command) -> int:
    """Return how many lines `head` or `tail` leaves, less the blank ones that an agent trims."""
    number = re.search(r" (?:-n ?|-|--lines[= ])(\d{1,9})", " ".join(command.words))
    return (int(number[1]) if number else 10) - 3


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
    if not any(re.search(r"\s", word) or word.isdigit() for word in arguments):
        return False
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

"""A session's tool calls, each from its start to its end. No output is kept."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from msgspec import Struct

from onward.evidence import runners
from onward.evidence.echoed_codes import echoed_codes
from onward.evidence.file_effects import MENTION, only_looks, written_by
from onward.evidence.known_runners import Catalogue, Runner, catalogue
from onward.evidence.runner_totals import Reading, Tally, read_output
from onward.model.activity import (
    Activity,
    CallDetached,
    CallEnded,
    CallStarted,
    Denial,
    Outcome,
    SkillLoaded,
)
from onward.model.text import shorten
from onward.sessions.reader import SessionReader
from onward.system.files import read_ends
from onward.system.programs import program_name, unwrap
from onward.system.shell import Command, commands

_MENTIONS_TESTS = re.compile(runners.MENTION)
_IS_COMPOUND = re.compile(r"[|;&!\n]")
_SKILL_FILE = re.compile(r"/skills/(?:[^/\s]{1,100}/){0,5}?([^/\s]{1,100})/SKILL\.md")
_NOTHING_TO_RUN = re.compile(r"Missing script|No rule to make target|cd: .*No such file")
_OUTPUT_READ = 64_000
_ENDS = (CallEnded, CallDetached)
# Whatever results these print, they come from somewhere else.
_RUN_NO_CHECKS = frozenset(
    "git gh glab curl wget awk bat fd find sed tee tmux journalctl rm mv cp mkdir touch chmod kill "
    "pkill source . zcat xxd column onward".split()
)


class Call(Struct):
    start: CallStarted
    by_subagent: bool
    outcome: Outcome = Outcome.UNKNOWN  # by the exit code alone
    exit_code: int | None = None
    ended: float | None = None
    background: bool = False
    timed_out: bool = False
    denial: Denial | None = None
    never_ran: bool = False
    reading: Reading = Reading()
    echoed_codes: dict[int, int] | None = None
    found_nothing_to_run: bool = False
    _commands: list[Command] | None = None

    @property
    def commands(self) -> list[Command]:
        if self._commands is None:
            self._commands = _parsed(self.start.command or "", self.start.cwd or ".")
        return self._commands

    @property
    def tallies(self) -> tuple[Tally, ...]:
        return self.reading.tallies

    @property
    def mentions_tests(self) -> bool:
        return bool(_MENTIONS_TESTS.search(self.start.command or ""))

    @property
    def is_compound(self) -> bool:
        return _is_compound(self.start.command or "")

    def written(self) -> list[str]:
        """Return the files written by an editing tool, or by a command that names its target."""
        if self.start.command is None or self.start.writes:
            return list(self.start.writes) if self.outcome is Outcome.PASSED else []
        return [] if self.denial else list(_written_in(self.start.command, self.start.cwd or "."))


Listener = Callable[[Activity, Call | None, bool], None]


class CallLog:
    """Collects a session's calls as its transcript grows.

    Without `every_tally`, output is not read where the command and its exit code say enough.
    """

    def __init__(
        self, reader: SessionReader, *, every_tally: bool = True, listener: Listener | None = None
    ) -> None:
        self._listener = listener
        self.reader = reader
        self._every_tally = every_tally
        self._calls: dict[str, Call] = {}
        self._loaded: list[SkillLoaded] = []

    @property
    def calls(self) -> list[Call]:
        """The calls, in the order in which they began."""
        calls = list(self._calls.values())
        if any(call.by_subagent for call in calls):
            calls.sort(key=lambda call: call.start.at)
        return calls

    def skills(self, since: float = 0) -> list[str]:
        """Return the skills used from the time `since` on.

        Codex has no tool for skills: it is given them, or reads their files.
        """
        names = [skill.name for skill in self._loaded if skill.at >= since]
        for call in self._calls.values():
            start = call.start
            if call.outcome is Outcome.FAILED or start.at < since:
                continue
            if start.skill:
                names.append(start.skill)
            elif start.command and "SKILL.md" in start.command and not call.written():
                names += _SKILL_FILE.findall(start.command)
        return list(dict.fromkeys(names))

    def update(self, *, to_the_end: bool = False) -> Iterator[tuple[Activity, Call | None, bool]]:
        """Read what is new. Yield each activity, its call, and whether a subagent did it."""
        for activity, by_subagent in self.reader.read(to_the_end=to_the_end):
            call = None
            if isinstance(activity, CallStarted):
                if activity.id in self._calls:  # a resumed or forked session repeats its history
                    continue
                call = self._calls[activity.id] = Call(activity, by_subagent)
            elif isinstance(activity, _ENDS):
                call = self._calls.get(activity.id)
                if call is None or call.outcome is not Outcome.UNKNOWN:
                    continue
                self._advance(call, activity)
            elif isinstance(activity, SkillLoaded):
                self._loaded.append(activity)
            if self._listener:
                self._listener(activity, call, by_subagent)
            yield activity, call, by_subagent

    def catch_up(self, *, to_the_end: bool = False) -> None:
        for _ in self.update(to_the_end=to_the_end):
            pass

    def _advance(self, call: Call, news: CallEnded | CallDetached) -> None:
        call.timed_out |= news.timed_out
        if isinstance(news, CallDetached):
            call.background = True
            return
        call.outcome, call.exit_code, call.ended = news.outcome, news.exit_code, news.at
        call.denial, call.never_ran = news.denial, news.never_ran
        call.start.reads += news.reads
        if call.start.command:
            self._read_output(call, news)

    def read_in_full(self, call: Call, ended: CallEnded) -> None:
        """Read a call's output as `every_tally` would have."""
        self._read_output(call, ended, in_full=True)

    def _read_output(self, call: Call, ended: CallEnded, *, in_full: bool = False) -> None:
        line, known = call.start.command or "", catalogue()
        if "$" in line and call.is_compound:
            call.echoed_codes = echoed_codes(call.commands, shorten(ended.output, _OUTPUT_READ))
        if (found := _runners_in(line, call.start.cwd or ".", known)) is None:
            return
        tools, are_known = found
        in_doubt = call.is_compound or not are_known
        if in_doubt or in_full or self._every_tally:
            output = _output(ended)
            call.found_nothing_to_run = bool(_NOTHING_TO_RUN.search(output, 0, 500))
            wanted = (*tools, known.by_name["some tests"]) if in_doubt else tools
            call.reading = read_output(
                output, wanted if are_known else known.with_summaries, in_doubt=in_doubt
            )
            if ended.output_file and not output:  # the file is gone
                call.reading = Reading()


def may_run_checks(command: Command) -> bool:
    """Return whether results in the output may be this command's own. Those of `cat` are not."""
    if command.words and command.words[0] in runners.EVERYDAY:
        return False
    if runners.identify(command.words):
        return True
    words = unwrap(command.words) or (":",)
    shows_logs = "logs" in words[1:3]
    return not (only_looks(command) or shows_logs or program_name(words[0]) in _RUN_NO_CHECKS)


@lru_cache(maxsize=1024)
def _runners_in(line: str, cwd: str, known: Catalogue) -> tuple[list[Runner], bool] | None:
    """Return the runners whose summaries a line may print, and whether it can print no others.

    Return None if the line runs no check.
    """
    parsed = _parsed(line, cwd)
    acting = [runners.identify(each.words) for each in parsed if may_run_checks(each)]
    if parsed and not acting:
        return None
    tools = [known.by_name.get(each.runner.shares, each.runner) for each in acting if each]
    return tools, bool(parsed) and len(tools) == len(acting) and all(t.summary for t in tools)


@lru_cache(maxsize=1024)
def _written_in(line: str, cwd: str) -> list[str]:
    parsed = _parsed(line, cwd) if MENTION.search(line) else []
    return [path for command in parsed for path in written_by(command)]


@lru_cache(maxsize=1024)
def _is_compound(line: str) -> bool:
    return bool(_IS_COMPOUND.search(line))


@lru_cache(maxsize=1024)
def _parsed(line: str, cwd: str) -> list[Command]:
    return commands(line, cwd) or []


def _output(ended: CallEnded) -> str:
    if ended.output_file:
        with suppress(OSError, ValueError):
            if Path(ended.output_file).is_file():
                return read_ends(Path(ended.output_file), _OUTPUT_READ)
        return ""  # a preview is only the start, and may end before the failure
    return shorten(ended.output, _OUTPUT_READ)

"""Telling a session's story from its transcript, for a reader who was not there."""

import re
from collections import deque
from functools import partial
from typing import NamedTuple

from onward.evidence.beside_onward import outcomes_beside_onward
from onward.evidence.calls import Call, CallLog
from onward.evidence.check_runs import true_outcome
from onward.evidence.file_effects import only_looks
from onward.evidence.own_calls import DRAFT_OUTPUT, is_own_call, writes_handoff
from onward.evidence.receipts import in_words
from onward.evidence.turns import Turn, about_a_draft, runs_real_work
from onward.model.activity import Activity, CallEnded, Outcome, Said
from onward.model.session_digest import SessionDigest, typed_by_user
from onward.model.text import one_line, shorten, without_colour
from onward.redaction import mask
from onward.redaction.known_values import Known, found_in, known_values
from onward.sessions.reader import SessionReader

MAX_CORRECTIONS = 20
_KEPT = 4000  # characters kept: more than is shown, so that a secret is masked before it is cut
_EXCHANGE = 12
_SAVED = re.compile(r'^Wrote /|"written": ?true', re.M)
_NUDGE = re.compile(
    r"(ok(ay)?|yes|y|no|thanks?( you)?|go( on| ahead)?|continue|proceed|next|好的?|继续|/.*)\W*",
    re.I,
)
_CORRECTING = re.compile(
    r"\b(no|not|never|instead|actually|rather|wrong|stop|must|always|only|correction|remember"
    r"|important|avoid|undo|revert|wait)\b|n['’]t\b|不要|不是|不对|不能|别|改成|改用|必须|其实",
    re.I,
)


class _Failure(NamedTuple):
    call: Call
    turn: int
    after_draft: bool  # in the same turn
    output: str | None  # its end, or None if Onward's own output is mixed with it


class DigestBuilder:
    """Builds a session's digest from what a CallLog passes to `hear`.

    Calls of Onward itself, and talk about a handoff's draft, are left out.
    """

    def __init__(self) -> None:
        self._turns = [Turn()]
        self._failing: dict[str, _Failure] = {}  # by command
        self._indirect: set[str] = set()  # ids of calls that ran Onward through a script or alias

    def hear(self, activity: Activity, call: Call | None, by_subagent: bool) -> None:
        if isinstance(activity, Said) and not by_subagent:
            self._hear_words(activity)
        elif call and activity is call.start:
            self._hear_start(call)
        elif call and isinstance(activity, CallEnded):
            self._hear_end(call, activity.output)

    def build(self, calls: list[Call], known: Known, *, drafting: bool = False) -> SessionDigest:
        talk = list(about_a_draft(self._turns, drafting=drafting))
        turns = [turn for turn, is_talk in zip(self._turns, talk, strict=True) if not is_talk]
        from_user, exchange = _messages(turns)
        typed = (text for turn in self._turns for text in turn.from_user)
        known = (*known, *found_in((*typed, *(text for _, text in exchange))))
        line = partial(_masked_line, known=known)
        request, *later = from_user or [""]
        command, output = self._last_failure(talk)
        plan = next((turn.plan for turn in reversed(turns) if turn.plan is not None), ())
        work = [call for call in calls if not writes_handoff(call)]
        unended = [call for call in calls[-1:] if call.ended is None and not self._is_own(call)]
        cut_off = [
            f"See to `{call.start.command}`, which had not ended"
            for call in unended
            if call.start.command and not talk[-1]
        ]
        return SessionDigest(
            request=line(request, 1500) or None,
            corrections=tuple(line(text, 500) for text in _most_relevant(later)),
            files_changed=tuple(dict.fromkeys(path for call in work for path in call.written())),
            failing_command=line(command, 300) or None,
            failure=line(_last_lines(output, known), 400),
            open_steps=tuple(line(step, 300) for step in (plan or cut_off)[:10]),
            last_exchange=tuple(
                (who, shorten(mask(in_words(text) if who == "agent" else text, known), 1200))
                for who, text in exchange
            ),
        )

    def _is_own(self, call: Call) -> bool:
        return call.start.id in self._indirect or is_own_call(call)

    def _last_failure(self, talk: list[bool]) -> tuple[str, str]:
        for command, failure in reversed(self._failing.items()):
            in_talk = talk[failure.turn] or failure.after_draft
            if not in_talk or failure.output is None or runs_real_work(failure.call):
                return command, failure.output or ""
        return "", ""

    def _hear_words(self, said: Said) -> None:
        turn = self._turns[-1]
        if said.by_user:
            typed = [_start_of(text.strip()) for text in typed_by_user(said.text)]
            self._turns.append(Turn(from_user=list(filter(None, typed))))
        elif not turn.drafted and (kept := _start_of(said.text.strip())):
            turn.from_agent = [*turn.from_agent, kept][-_EXCHANGE:]

    def _hear_start(self, call: Call) -> None:
        turn = self._turns[-1]
        turn.calls.append(call)
        if writes_handoff(call):
            turn.drafted, turn.saved = True, False
        if call.start.plan is not None and not (call.by_subagent or turn.drafted):
            turn.plan = call.start.plan

    def _hear_end(self, call: Call, output: str) -> None:
        turn, command = self._turns[-1], call.start.command
        printed = DRAFT_OUTPUT.search(output[-_KEPT:]) or DRAFT_OUTPUT.search(output[:_KEPT])
        if printed and not (call.mentions_tests or _merely_looks(call)):
            self._indirect.add(call.start.id)
            turn.drafted = True
        if writes_handoff(call) or call.start.id in self._indirect:
            turn.saved = bool(_SAVED.search(output[-_KEPT:]))
        if command and self._is_own(call):
            for text, outcome in () if call.never_ran else outcomes_beside_onward(call, output):
                self._record(text, outcome, call, None, matters=True)
        elif command:
            outcome = true_outcome(call)
            # A search that finds nothing has not failed in any sense that matters to a reader.
            matters = outcome is Outcome.FAILED and not (call.never_ran or _merely_looks(call))
            self._record(command, outcome, call, output[-_KEPT:], matters=matters)

    def _record(
        self, command: str, outcome: Outcome, call: Call, output: str | None, *, matters: bool
    ) -> None:
        if outcome is not Outcome.UNKNOWN:
            self._failing.pop(command, None)
        if outcome is Outcome.FAILED and matters:
            turn = len(self._turns) - 1
            self._failing[command] = _Failure(call, turn, self._turns[turn].drafted, output)
            if len(self._failing) > 50:
                del self._failing[next(iter(self._failing))]


def digest_session(reader: SessionReader, *, drafting: bool = False) -> SessionDigest:
    """Return the session's digest. `drafting` says that it is for a handoff's draft."""
    builder = DigestBuilder()
    log = CallLog(reader, every_tally=False, listener=builder.hear)
    log.catch_up(to_the_end=True)
    return builder.build(log.calls, known_values(reader.main.folder), drafting=drafting)


def _messages(turns: list[Turn]) -> tuple[list[str], deque[tuple[str, str]]]:
    """Return what the user said, without mere nudges, and the end of the whole exchange."""
    from_user: dict[str, None] = {}
    exchange: deque[tuple[str, str]] = deque(maxlen=_EXCHANGE)
    for turn in turns:
        for text in turn.from_user:
            if not (from_user and _NUDGE.fullmatch(text)):
                from_user[text] = None
            exchange.append(("user", text))
        exchange.extend(("agent", text) for text in turn.from_agent)
    return list(from_user), exchange


def _start_of(text: str) -> str:
    """Return the part of a message that is kept, without a cut word, which may start a secret."""
    return text if len(text) <= _KEPT else re.sub(r"[!-~]{1,300}\Z", "", text[:_KEPT]) + "…"


def _last_lines(output: str, known: Known) -> str:
    lines = (line.strip("=- ") for line in mask(without_colour(output), known).splitlines())
    return " … ".join(list(filter(None, lines))[-2:])


def _merely_looks(call: Call) -> bool:
    commands = call.commands
    by_git = any(command.words[:1] == ("git",) for command in commands)
    return bool(commands) and not by_git and all(map(only_looks, commands))


def _most_relevant(messages: list[str]) -> list[str]:
    """Choose up to MAX_CORRECTIONS of the user's messages, and return them in order.

    The last two always count, then those worded as corrections, then the rest. If there are too
    many, the earliest and the latest are preferred.
    """

    def rank(index: int) -> tuple[bool, int]:
        return not _CORRECTING.search(messages[index]), min(index, len(messages) - 1 - index)

    last = set(range(len(messages))[-2:])  # what the user wants now
    chosen = sorted(set(range(len(messages))) - last, key=rank)[: MAX_CORRECTIONS - len(last)]
    return [messages[index] for index in sorted({*chosen, *last})]


def _masked_line(text: str, limit: int, known: Known) -> str:
    return one_line(mask(text[:_KEPT], known), limit)

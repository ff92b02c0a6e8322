"""Telling a session's story from its transcript, for a reader who was not there."""

import re
from collections import deque
from functools import partial

from onward.evidence.calls import Call, CallLog
from onward.evidence.command_outcomes import true_outcome
from onward.evidence.file_effects import only_looks
from onward.model.activity import Activity, CallEnded, Outcome, Said
from onward.model.session_digest import SessionDigest, typed_by_user
from onward.model.text import one_line, shorten, without_colour
from onward.redaction import mask
from onward.redaction.known_values import Known, found_in, known_values
from onward.sessions.reader import SessionReader

MAX_CORRECTIONS = 20
_KEPT = 4000  # characters kept: more than is shown, so that a secret is masked before it is cut
_NUDGE = re.compile(
    r"(ok(ay)?|yes|y|no|thanks?( you)?|go( on| ahead)?|continue|proceed|next|好的?|继续|/.*)\W*",
    re.I,
)
_CORRECTING = re.compile(
    r"\b(no|not|never|instead|actually|rather|wrong|stop|must|always|only|correction|remember"
    r"|important|avoid|undo|revert|wait)\b|n['’]t\b|不要|不是|不对|不能|别|改成|改用|必须|其实",
    re.I,
)


class DigestBuilder:
    """Builds a session's digest from what a CallLog passes to `hear`."""

    def __init__(self) -> None:
        self._from_user: dict[str, None] = {}
        self._exchange: deque[tuple[str, str]] = deque(maxlen=12)
        self._failing: dict[str, str] = {}  # by command, the end of its output
        self._plan: tuple[str, ...] = ()

    def hear(self, activity: Activity, call: Call | None, by_subagent: bool) -> None:
        if isinstance(activity, Said) and not by_subagent:
            self._hear_words(activity)
        elif call and activity is call.start and not by_subagent and call.start.plan is not None:
            self._plan = call.start.plan
        elif call and call.start.command and isinstance(activity, CallEnded):
            self._hear_outcome(call, call.start.command, activity.output)

    def build(self, calls: list[Call], known: Known) -> SessionDigest:
        said = (*self._from_user, *(text for _, text in self._exchange))
        known = (*known, *found_in(said))
        line = partial(_masked_line, known=known)
        request, *later = list(self._from_user) or [""]
        command, output = next(reversed(self._failing.items()), ("", ""))
        unended = [call for call in calls[-1:] if call.ended is None and call.start.command]
        cut_off = [f"See to `{call.start.command}`, which had not ended" for call in unended]
        return SessionDigest(
            request=line(request, 1500) or None,
            corrections=tuple(line(text, 500) for text in _most_relevant(later)),
            files_changed=tuple(dict.fromkeys(path for call in calls for path in call.written())),
            failing_command=line(command, 300) or None,
            failure=line(_last_lines(output, known), 400),
            open_steps=tuple(line(step, 300) for step in (self._plan or cut_off)[:10]),
            last_exchange=tuple(
                (who, shorten(mask(text, known), 1200)) for who, text in self._exchange
            ),
        )

    def _hear_words(self, said: Said) -> None:
        for text in typed_by_user(said.text) if said.by_user else [said.text]:
            kept = _start_of(text.strip())
            if said.by_user and not (self._from_user and _NUDGE.fullmatch(kept)):
                self._from_user[kept] = None
            if kept:
                self._exchange.append(("user" if said.by_user else "agent", kept))

    def _hear_outcome(self, call: Call, command: str, output: str) -> None:
        outcome = true_outcome(call)
        if outcome is not Outcome.UNKNOWN:
            self._failing.pop(command, None)
        # A search that finds nothing has not failed in any sense that matters to a reader.
        if outcome is Outcome.FAILED and not (call.never_ran or _merely_looks(call)):
            self._failing[command] = output[-_KEPT:]
            if len(self._failing) > 50:
                del self._failing[next(iter(self._failing))]


def digest_session(reader: SessionReader) -> SessionDigest:
    builder = DigestBuilder()
    log = CallLog(reader, every_tally=False, listener=builder.hear)
    log.catch_up(to_the_end=True)
    return builder.build(log.calls, known_values(reader.main.folder))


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

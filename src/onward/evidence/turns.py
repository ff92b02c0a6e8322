"""A conversation as turns, and which of them are about a handoff's draft and not about the work."""

import re
from collections.abc import Iterator

from msgspec import Struct

from onward.evidence.calls import Call
from onward.evidence.file_effects import only_looks
from onward.evidence.own_calls import is_own_call

_INVOKES_SKILL = re.compile(r"[/$]([\w-]+:)?handoff\b")
_ASKS_FOR_HANDOFF = re.compile(
    r"hand(ing)?[ -]?(off|over)|wrap (it |this )?up|the baton|交接", re.I
)
_ABOUT_WORDING = re.compile(
    r"\b(hand-?off|draft|sentence|mention|(take|leave) (\w+ )?out|strike)\b|草稿|交接|那句", re.I
)
_NOTES_FILE = re.compile(r"(\.(md|markdown|txt)|notes|draft)$", re.I)


class Turn(Struct):
    """A message from the user, and what the agent did until the next one."""

    from_user: list[str] = []
    from_agent: list[str] = []  # up to its first `handoff write`: what follows repeats the draft
    plan: tuple[str, ...] | None = None
    calls: list[Call] = []
    drafted: bool = False  # the agent called `handoff write`
    saved: bool = False  # and its last such call wrote the file

    def says(self, pattern: re.Pattern[str]) -> bool:
        return any(map(pattern.search, self.from_user))

    @property
    def edited(self) -> bool:
        return any(not _NOTES_FILE.search(path) for call in self.calls for path in call.written())

    @property
    def worked(self) -> bool:
        return self.edited or any(map(runs_real_work, self.calls))


def runs_real_work(call: Call) -> bool:
    """Return whether the call runs a program that does more than look around or edit notes."""
    if is_own_call(call) or all(map(only_looks, call.commands)):
        return False
    written = call.written()
    return call.mentions_tests or not (written and all(map(_NOTES_FILE.search, written)))


def about_a_draft(turns: list[Turn], *, drafting: bool) -> Iterator[bool]:
    """Yield for each turn whether it asks for a handoff, or discusses or approves its draft.

    `drafting` says that a draft is being made now. The transcript may not show that call yet.
    """
    drafted = [turn.drafted or (drafting and turn is turns[-1]) for turn in turns]
    awaits_approval = just_drafted = False
    for index, turn in enumerate(turns):
        if any(map(_INVOKES_SKILL.match, turn.from_user)) and not turn.edited:
            talk = True
        elif awaits_approval:
            talk = turn.drafted or turn.says(_ABOUT_WORDING) or not turn.worked
        elif just_drafted and (turn.drafted or turn.says(_ABOUT_WORDING)):
            talk = not turn.edited
        else:  # the agent may ask one question before it drafts
            talk = any(drafted[index : index + 2]) and _only_asks(turn, turns[:index])
        yield talk
        awaits_approval = not turn.saved if turn.drafted else awaits_approval and talk
        just_drafted = turn.drafted or (just_drafted and talk)


def _only_asks(turn: Turn, earlier: list[Turn]) -> bool:
    """Return whether the turn asks for a handoff, and for no work besides."""
    if not turn.says(_ASKS_FOR_HANDOFF):
        return False
    return not (turn.edited if any(each.from_user for each in earlier) else turn.worked)

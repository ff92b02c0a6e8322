"""Giving each task of a file a name that commands accept."""

import re
import unicodedata
from collections.abc import Iterable

from onward.model.task import MAX_NAME, is_valid_name, name_for
from onward.model.text import one_line
from onward.plans.reading.drafts import Draft
from onward.plans.reading.source import Source


class FreeNames:
    """Hands out names that differ from each other, even where case is ignored."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken = set(map(folded, taken))

    def take(self, wanted: str) -> str:
        name, number = wanted, 1
        while folded(name) in self._taken:
            number += 1
            name = f"{wanted[: MAX_NAME - 6]}-{number}"
        self._taken.add(folded(name))
        return name


def folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def names_of(drafts: list[Draft], source: Source) -> list[str]:
    """Return a name for each task: the file's own if that is valid, or one made from its words."""
    _refuse_doubles(drafts, source)
    own = [each.own_name if is_valid_name(each.own_name or "") else None for each in drafts]
    free = FreeNames(filter(None, own))
    return [name or free.take(_made_name(draft)) for name, draft in zip(own, drafts, strict=True)]


def _made_name(draft: Draft) -> str:
    words = unicodedata.normalize("NFC", draft.own_name or draft.subject or draft.title)
    if draft.own_name:
        whole = "-".join(re.findall(r"\w+", words.lower()))
        if is_valid_name(whole):
            return whole
    return name_for(re.sub(r"\[(?:P|US\d+)\]", "", words))  # without spec-kit's tags


def _refuse_doubles(drafts: list[Draft], source: Source) -> None:
    seen: dict[str, Draft] = {}
    for draft in drafts:
        first = seen.setdefault(folded(draft.own_name or ""), draft)
        if draft.own_name and first is not draft:
            name = one_line(draft.own_name, 80)
            message = f"The name {name!r} is used twice, here and on line {first.line + 1}."
            raise source.error(draft.line, message, "Give each task a name of its own.")

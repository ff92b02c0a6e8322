"""Reading Ralph's `prd.json`, in which each story is a task."""

import json
import math
import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate, islice
from typing import Any, NamedTuple

from onward.model.plan import MAX_TASKS, PlanFormat
from onward.model.text import encodable, one_line
from onward.plans.reading.drafts import Draft, Drafts, Tick, paragraphs
from onward.plans.reading.source import Source

_DECODER = json.JSONDecoder(strict=False)
_BETWEEN_VALUES = re.compile(r"[\s,:]*")
_LISTS = ("userStories", "user_stories", "stories", "tasks", "features")
_DONE_FLAGS = ("complete", "completed", "done")
_DONE_STATUSES = ("done", "complete", "completed", "passed", "passing")
_NOT_FOR_THE_AGENT = ("id", "title", "description", "priority", "passes")
_PRIORITIES = {"critical": 0, "high": 1, "medium": 2, "low": 3, "must": 1, "should": 2, "could": 3}
_SHAPE = 'Write it as {"userStories": [{"id": "US-1", "title": "…", "passes": false}]}.'


class _Value(NamedTuple):
    """A JSON value, and where it is in the text."""

    value: Any
    start: int
    end: int


def is_json(source: Source) -> bool:
    return source.path.suffix.lower() == ".json" or bool(
        re.match(r'\s*(\[\s*)?\{\s*"', source.text)
    )


def read_stories(source: Source) -> Drafts:
    try:
        return _Reader(source).read()
    except json.JSONDecodeError as error:
        message = f"This is not valid JSON: {error.msg}."
        advice = "Correct it. JSON allows no comments, code fence, or comma before a bracket."
        raise source.error(error.lineno - 1, message, advice) from None
    except (RecursionError, ValueError, OverflowError):
        message = "The JSON is nested too deeply, or has a number that is too long."
        raise source.error(0, message, _SHAPE) from None


class _Reader:
    def __init__(self, source: Source) -> None:
        self.source = source
        self._line_starts = [0, *accumulate(len(line) + 1 for line in source.lines)]

    def read(self) -> Drafts:
        whole = _DECODER.decode(self.source.text)
        if isinstance(whole, list):
            return self._stories(self.source.text.index("["), "")
        if not isinstance(whole, dict) or not (key := _key_of_stories(whole)):
            message = "The file has no tasks: it has no `userStories` list."
            raise self.source.error(0, message, _SHAPE)
        stories = self._members(self.source.text.index("{"))[key]
        return self._stories(stories.start, _described(whole, (key, "branchName")))

    def _stories(self, opening: int, context: str) -> Drafts:
        tasks = [self._story(story) for story in islice(self._values(opening), MAX_TASKS + 1)]
        return Drafts(PlanFormat.STORIES, tasks, context)

    def _story(self, found: _Value) -> Draft:
        story, line = found.value, self._line(found.start)
        if not isinstance(story, dict) or not (story.get("title") or story.get("description")):
            raise self.source.error(line, "This story has no title or description.", _SHAPE)
        members, description = self._members(found.start), _text(story.get("description"))
        key = _key_of_progress(story)
        is_ticked = self._is_done(key, members.get(key))
        return Draft(
            title=one_line(_text(story.get("title")) or description, 200),
            text=paragraphs([description, _described(story, (*_NOT_FOR_THE_AGENT, key))]),
            line=self._line(members.get("id", found).start),
            is_ticked=is_ticked,
            ticks=[] if is_ticked else [self._tick(found, key, members.get(key))],
            own_name=one_line(_text(story.get("id")), 200) or None,
            priority=self._priority(members.get("priority")),
        )

    def _is_done(self, key: str, found: _Value | None) -> bool:
        said = str(found.value if found else None).lower()
        if key == "status":
            return said in _DONE_STATUSES
        if found and said not in ("true", "1", "false", "0", "none"):
            message = f"`passes` is {one_line(said, 40)!r}."
            raise self.source.error(self._line(found.start), message, "Make it true or false.")
        return said in ("true", "1")

    def _priority(self, found: _Value | None) -> float:
        if not found or found.value is None:
            return math.inf
        said = str(found.value).strip().lower()
        if number := re.fullmatch(r"p?(-?\d+(?:\.\d+)?)", said):
            return float(number[1])
        if said in _PRIORITIES:
            return _PRIORITIES[said]
        message = f"The priority {one_line(said, 40)!r} gives no order."
        raise self.source.error(
            self._line(found.start), message, "Use a number. The lowest is first."
        )

    def _tick(self, story: _Value, key: str, found: _Value | None) -> Tick:
        start, end = (found.start, found.end) if found else (story.start + 1, story.start + 1)
        line = self._line(start)
        offset = self._line_starts[line]
        done = '"done"' if key == "status" else "true"
        return Tick(line, start - offset, end - offset, done if found else '"passes": true,')

    def _values(self, opening: int) -> Iterator[_Value]:
        """Yield what is in the array or object that opens here. The JSON is known to be valid."""
        text, end = self.source.text, opening + 1
        while (gap := _BETWEEN_VALUES.match(text, end)) and text[gap.end()] not in "]}":
            value, end = _DECODER.raw_decode(text, gap.end())
            yield _Value(value, gap.end(), end)

    def _members(self, opening: int) -> dict[str, _Value]:
        values = list(self._values(opening))
        return {key.value: value for key, value in zip(values[::2], values[1::2], strict=True)}

    def _line(self, offset: int) -> int:
        return bisect_right(self._line_starts, offset) - 1


def _key_of_stories(whole: dict[str, Any]) -> str | None:
    lists = (key for key in _LISTS if isinstance(whole.get(key), list))
    return next((key for key in lists if whole[key] or key == "userStories"), None)


def _key_of_progress(story: dict[str, Any]) -> str:
    """Return the member that says whether the story is done. Not every Ralph loop uses `passes`."""
    if "passes" in story:
        return "passes"
    if flag := next((key for key in _DONE_FLAGS if isinstance(story.get(key), bool)), None):
        return flag
    status = story.get("status")
    return "status" if isinstance(status, str) and "\n" not in status else "passes"


def _described(members: dict[str, Any], leave_out: tuple[str, ...]) -> str:
    """Return the members as text for an agent, each under its name in plain words."""
    return paragraphs(
        _label(key) + (":\n" if isinstance(value, list) else ": ") + text
        for key, value in members.items()
        if key not in leave_out and (text := _text(value))
    )


def _label(key: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", _text(key)).capitalize()


def _text(value: object) -> str:
    if isinstance(value, list):
        return "\n".join(f"- {_text(each)}" for each in value)
    if value is None:
        return ""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return encodable(text).replace("\0", "").strip()

"""What a handoff records, in the skill's dialect, in cc-delegate's, or in free-form notes."""

import json
import re
from contextlib import suppress
from datetime import date, datetime
from itertools import pairwise

from msgspec import Struct

from onward.handoff import markdown
from onward.handoff.home_folder import with_home
from onward.handoff.markdown import Document, field_in, outside_code
from onward.model.handoff import Progress
from onward.model.receipt import Status
from onward.model.text import encodable, one_line

_NAMES = {
    "date": "handoffdate date lastupdated updated 日期",
    "branch": "gitbranch branch currentbranch 分支",
    "commit": "gitcommit commit head lastcommit",
    "dirty": "gitdirty dirty",
    "status": "status 状态",
    "role": "role",
    "ahead": "gitahead",
    "digests": "filedigests",
}
_PROGRESS = {
    Status.DONE: Progress.COMPLETE,
    Status.IN_PROGRESS: Progress.IN_PROGRESS,
    Status.BLOCKED: Progress.BLOCKED,
    Status.NEEDS_USER_INPUT: Progress.BLOCKED,
    "paused": Progress.PAUSED,
    "onhold": Progress.PAUSED,
    "wip": Progress.IN_PROGRESS,
    "readyforreview": Progress.READY_FOR_REVIEW,
    "inreview": Progress.READY_FOR_REVIEW,
}
_YES, _NO = ("true", "yes", "y", "1", "dirty", "on"), ("false", "no", "n", "0", "clean", "off")
_ISO_DATE = re.compile(r"(\d{4}) ?[-/.年] ?(\d{1,2}) ?[-/.月] ?(\d{1,2})")
# The forms that steps take, the most deliberate first: numbered headings, numbers, bullets.
_ITEMS = (
    re.compile(r"()#{2,6}\s+\d{1,3}[.)]\s*(.*)"),
    re.compile(r"( ?)\(?\d{1,3}(?:[.)]\s+|[、）]|\.(?=\D))(.*)"),
    re.compile(r"(\s*)(?:[-*+•]|\d{1,3}[.)])\s+(.*)"),
)
_MACHINE_LINE = re.compile(r"[\s*_`-]*(STATUS|LAST_TRANSCRIPT|TRANSCRIPT_HISTORY)[*_`]*\s*[:：]")


class Recorded(Struct):
    dates: list[date] = []  # two, if day and month could be either way round
    branch: str | None = None
    commit: str | None = None
    dirty: bool | None = None
    status: Progress | None = None
    role: str | None = None
    ahead: int | None = None
    digests: dict[str, str] | None = None
    warnings: list[str] = []


def recorded_in(document: Document) -> Recorded:
    found = Recorded()
    fields = _fields(document)
    values = {
        name: [value for key, value in fields if key in keys.split() and value]
        for name, keys in _NAMES.items()
    }
    first = {name: _plain(texts[0]) if texts else "" for name, texts in values.items()}
    found.branch = first["branch"].split()[0].rstrip(".,;") if first["branch"] else None
    found.commit = next(iter(re.findall(r"\b[0-9a-f]{7,64}\b", first["commit"].lower())), None)
    found.role = first["role"] or None
    found.ahead = int(first["ahead"][:9]) if first["ahead"].isdecimal() else None
    _read_dirty(found, first["dirty"])
    _read_status(found, values["status"])
    _read_date(found, first["date"], document.title)
    with suppress(IndexError, ValueError, AttributeError, RecursionError):
        digests = json.loads(values["digests"][0]).items()
        found.digests = {encodable(path): encodable(str(each)) for path, each in digests}
    return found


def next_steps(document: Document) -> list[str]:
    """Return the outermost items that are not ticked off, or else the section's paragraphs."""
    lines = list(outside_code(document.lines_of(markdown.NEXT_STEPS)))
    lines = [line for line in without_machine_lines(lines) if not line.startswith(("<!--", "---"))]
    lines = _unwrapped(lines)
    items = next(
        filter(None, (list(filter(None, map(form.fullmatch, lines))) for form in _ITEMS)), []
    )
    margin = min((len(item[1]) for item in items), default=0)
    steps = [item[2] for item in items if len(item[1]) == margin]
    steps = steps or re.split(r"\n\s*\n", "\n".join(line for line in lines if line[:1] != "#"))
    remaining = (step for step in steps if not re.match(r"\[[xX]\]|~~", step))
    return [one_line(step.removeprefix("[ ]"), 1000) for step in remaining if step.strip()]


def transcripts_in(document: Document) -> list[str]:
    """Return the transcripts, oldest first, though `LAST_TRANSCRIPT` stands above the list."""
    lines = [line for section in document.sections for line in section.lines]
    machine = [line for line, is_machine in _marked(lines) if is_machine and "STATUS" not in line]
    machine.sort(key=lambda line: "LAST_TRANSCRIPT" in line)
    named = (_MACHINE_LINE.sub("", line).strip(" \t-*`") for line in machine)
    paths = [with_home(name) for name in named if name.endswith((".jsonl", ".zst"))]
    return list(dict.fromkeys(reversed(paths)))[::-1]


def without_machine_lines(lines: list[str]) -> list[str]:
    return [line for line, is_machine in _marked(lines) if not is_machine]


def progress_of(text: str) -> Progress | None:
    words = re.split(r" [-–—(]|[(,（]", _plain(text))[0]
    letters = re.sub(r"[\W_]", "", words).casefold()
    return _PROGRESS.get(letters) or _PROGRESS.get(Status.spelled(letters))


def _unwrapped(lines: list[str]) -> list[str]:
    """Join each indented line that is no list item to the line above."""
    groups: list[list[str]] = []
    for above, line in pairwise(["", *lines]):
        if above.strip() and re.match(r"\s+\S", line) and not _ITEMS[-1].match(line):
            groups[-1].append(line.strip())
        else:
            groups.append([line])
    return list(map(" ".join, groups))


def _is_machine_line(line: str) -> bool:
    """Return whether this is one of cc-delegate's machine-read lines.

    `STATUS: half applied` is not: it is somebody's sentence.
    """
    found = _MACHINE_LINE.match(line)
    return found is not None and (
        found[1] != "STATUS" or progress_of(line[found.end() :]) is not None
    )


def _marked(lines: list[str]) -> list[tuple[str, bool]]:
    """Return each line with whether it is machine-read.

    That is so for cc-delegate's three lines, and for the list under the last of them.
    """
    marked, in_history = [], False
    for line in lines:
        found = _is_machine_line(line)
        listed = in_history and bool(re.fullmatch(r"\s*\S.*\.(jsonl|zst)`?\s*", line))
        marked.append((line, bool(found or listed)))
        in_history = listed or (found and "TRANSCRIPT_HISTORY" in line)
    return marked


def _fields(document: Document) -> list[tuple[str, str]]:
    """Return the names and values of the fields near the top, and of cc-delegate's lines.

    Further down, `Status: done` is about some part of the work.
    """
    lines = list(document.front)
    for section in document.sections:
        near_the_top = not section.heading or section.kind == markdown.STATE
        lines += outside_code(section.lines) if near_the_top else ()
        lines += filter(_is_machine_line, section.lines)
    # An indented field belongs to the item above it.
    return list(
        filter(None, (field_in(line) for line in lines if not line.startswith(("  ", "\t"))))
    )


def _plain(value: str) -> str:
    quoted = re.match(r"""["“'‘`]([^"”'’`]*)""", value)
    plain = quoted[1] if quoted else re.split(r"\s#", value)[0].rstrip().strip(" *_,;")
    return "" if not quoted and plain.lower() in ("null", "~", "none", "n/a") else plain.strip()


def _read_dirty(found: Recorded, text: str) -> None:
    word = re.split(r"\W", text.lower())[0]
    if word in (*_YES, *_NO):
        found.dirty = word in _YES
    elif text:
        found.warnings.append(f"git_dirty is {one_line(text)!r}; write true or false.")


def _read_status(found: Recorded, texts: list[str]) -> None:
    known = [status for status in map(progress_of, texts) if status]
    found.status = known[0] if known else None
    if texts and not known:
        found.warnings.append(
            f"The status {one_line(texts[0])!r} is none of {', '.join(Progress)}."
        )
    elif len({status is Progress.COMPLETE for status in known}) > 1:
        found.warnings.append(f"It gives two statuses; the first, {known[0]}, is taken.")


def _read_date(found: Recorded, text: str, title: str) -> None:
    with suppress(ValueError, OverflowError):
        if iso := _ISO_DATE.search(text or title):
            found.dates = [date(*map(int, iso.groups()))]
        elif text:
            found.dates = _readings(text[:60])
    if text and not found.dates:
        found.warnings.append(f"The date {one_line(text)!r} cannot be read; write YYYY-MM-DD.")
    elif len(found.dates) > 1:
        either = " or ".join(map(str, found.dates))
        found.warnings.append(f"The date {text!r} could be {either}; write YYYY-MM-DD.")


def _readings(text: str) -> list[date]:
    from dateutil import parser

    def reading(default: int, *, day_first: bool) -> date:
        filler = datetime(2000 + default, default, default)  # noqa: DTZ001
        return parser.parse(text, default=filler, dayfirst=day_first, ignoretz=True).date()

    if reading(1, day_first=False) != reading(2, day_first=False):
        return []  # a part is missing
    orders = (False,) if re.match(r"\d{8}", text) else (False, True)
    readings = sorted({reading(1, day_first=first) for first in orders})
    return [each for each in readings if each <= date.today()] or readings  # noqa: DTZ011

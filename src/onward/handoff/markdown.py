"""A handoff's text as fields and sections, however it was saved or typed.

Neither a YAML nor a Markdown parser reads what people type here: `**Branch:** main`, a
full-width colon, a bold line for a heading, front matter under a title.
"""

import re
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from onward.model.errors import ErrorKind, OnwardError
from onward.system.files import UnfitFileError, read_bounded

MAX_BYTES = 1_000_000

STATE, REFERENCES, CHANGES, LEARNINGS = (
    "Current State",
    "Critical References",
    "Recent Changes",
    "Learnings",
)
ARTIFACTS, NEXT_STEPS, NOTES = "Artifacts", "Next Steps", "Notes"
# The sections in the order in which they are written, each with the headings that mean it.
SECTIONS = {
    STATE: r"current (state|status)|state|status|当前状态",
    REFERENCES: r"(critical|key( code)?) references|references",
    CHANGES: r"recent changes|changes",
    LEARNINGS: r"learnings|lessons( learned)?",
    ARTIFACTS: r"arti?e?facts|产出文件",
    NEXT_STEPS: r"(immediate |suggested )?next( steps?| actions?| tasks?| up)?"
    r"|what ?s next|what the next \w+ should do|to ?dos?|remaining( work)?|下一步|后续步骤",
    NOTES: r"notes",
}
_FRONT_MATTER = re.compile(
    r"\A((?:.*\n){0,6}?) *-{3,} *\n((?:.*\n){1,300}?) *(?:-{3,}|\.{3}) *$", re.M
)
_FIELD = re.compile(r"[\s>*_`+-]*([^\W\d_][\w -]{0,25}?)[*_` ]*[:：=][*_ ]*(.*)")
_HEADING = re.compile(r" {0,3}(#{1,6}+)(?: +|(?![\d!]))(\S.*)")
_BARE_HEADING = re.compile(r"(?:\*\*|__)?([^\W\d][^:：*]{1,30}?)[:：]?(?:\*\*|__)?[:：]?")
_RULE = re.compile(r"(-{3,}|={3,})\s*")
_FENCE = re.compile(r"\s*(```|~~~)")


class Section(Struct):
    heading: str  # as typed, or "" for what comes before the first
    kind: str | None  # its name in SECTIONS
    level: int
    lines: list[str] = []

    @property
    def text(self) -> str:
        return "\n".join(self.lines).strip("\n")


class Document(Struct):
    title: str
    front: list[str]  # its lines
    sections: list[Section]

    def lines_of(self, *kinds: str) -> list[str]:
        return [line for each in self.sections if each.kind in kinds for line in each.lines]


def read_text(path: Path) -> str:
    try:
        return decode(read_bounded(path, MAX_BYTES), str(path))
    except UnfitFileError as error:
        advice = "A handoff is a short Markdown file."
        raise OnwardError(
            ErrorKind.BAD_HANDOFF, f"{path} cannot be read: {error}.", advice
        ) from error


def decode(data: bytes, name: str) -> str:
    if len(data) > MAX_BYTES:
        message = f"{name} is larger than {MAX_BYTES:,} bytes."
        raise OnwardError(ErrorKind.BAD_HANDOFF, message, "A handoff is a short Markdown file.")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise OnwardError(
            ErrorKind.BAD_HANDOFF, f"{name} is not UTF-8.", "Save it as UTF-8."
        ) from error


def parse(text: str) -> Document:
    text = "".join(f"{line}\n" for line in text.replace("\xa0", " ").splitlines())
    front: list[str] = []
    found = _FRONT_MATTER.match(text)
    if found and _is_front_matter(found[1], found[2]):
        front = found[2].rstrip("\n").split("\n")
        text = found[1] + text[found.end() :]
    sections = _sections(text.split("\n"))
    first = sections[1] if len(sections) > 1 else None
    if first is None or first.level > 1 or first.kind:
        return Document("", front, sections)
    sections[0].lines += sections.pop(1).lines
    return Document(first.heading, front, sections)


def field_in(line: str) -> tuple[str, str] | None:
    """Return a line's field name and value: `**Git branch:** main` gives ("gitbranch", "main")."""
    found = _FIELD.fullmatch(line[:100_000])
    return (re.sub(r"[\W_]", "", found[1]).lower(), found[2].strip()) if found else None


def split_heading(heading: str) -> tuple[str, str]:
    """Split a heading from its remark: `Next (after lunch)` gives ("Next", "after lunch")."""
    name, *remark = re.split(r"[(（:：/]| [-–—] ", heading, maxsplit=1)
    return name, "".join(remark).strip(" )）")


def outside_code(lines: list[str]) -> Iterator[str]:
    return (line for line, fenced in with_fencing(lines) if not fenced)


def _is_front_matter(above: str, block: str) -> bool:
    """Return whether the block between two rules is front matter.

    Prose between two rules is not, and neither is an underlined heading.
    """
    lines = [line for line in block.split("\n") if line.strip() and line[0] not in " \t#-"]
    return bool(lines) and all(map(field_in, lines)) and "\n## " not in f"\n{above}{block}"


def with_fencing(lines: list[str]) -> Iterator[tuple[str, bool]]:
    fence = None
    for line in lines:
        found = _FENCE.match(line)
        yield line, bool(fence or found)
        if found and fence in (None, found[1]):
            fence = None if fence else found[1]


def _sections(lines: list[str]) -> list[Section]:
    """Split the lines into sections.

    A heading of no known kind belongs to the known section above it, if it is a level deeper.
    """
    sections = [Section("", None, 0)]
    for line, fenced in with_fencing(lines):
        current = sections[-1]
        if not fenced and _RULE.fullmatch(line) and not any(reversed(current.lines)):
            current.lines.clear()  # all blank, and not to be looked through again
            continue  # the underline of the heading just read
        new = None if fenced else _heading(line)
        if new and not (current.kind and new.level > current.level and not new.kind):
            sections.append(new)
        else:
            current.lines.append(line)
    return sections


def _heading(line: str) -> Section | None:
    if found := _HEADING.fullmatch(line[:300]):
        words = found[2].strip("# \t")
        return Section(words, _kind(words), len(found[1]))
    bare = _BARE_HEADING.fullmatch(line[:300].rstrip())
    kind = _kind(bare[1]) if bare and not re.search(r"[.,(]", line) else None
    return Section(bare[1], kind, 2) if bare and kind else None


def _kind(heading: str) -> str | None:
    named = split_heading(heading)[0]
    plain = " ".join(re.sub(r"[\W\d_]+", " ", named).lower().split())
    return next((kind for kind, pattern in SECTIONS.items() if re.fullmatch(pattern, plain)), None)

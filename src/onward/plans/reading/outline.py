"""The parts of a Markdown file that matter to a plan: headings, list items, boxes and prose."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeVar

from markdown_it import MarkdownIt
from markdown_it.token import Token
from msgspec import Struct

from onward.model.boxes import BOX
from onward.plans.reading.drafts import Tick
from onward.plans.reading.fences import with_nested_fences_closed
from onward.plans.reading.slips import with_markers_fixed
from onward.plans.reading.source import MAX_LINES, Source

MAX_DEPTH = 20  # of lists in lists. The parser counts two levels for each.

_BLOCKS = MarkdownIt("commonmark", {"maxNesting": 2 * MAX_DEPTH + 4})
_BLOCKS.disable(["inline", "text_join", "reference"])
_INLINE = MarkdownIt("commonmark").enable("strikethrough")
_FRONT_MATTER = re.compile(
    r"---[ \t]*\n(?:#.*\n)?[\w\"'-]+:.*\n(?:.*\n){0,200}?(?:---|\.\.\.)[ \t]*$"
    r"|\+\+\+\n(?:.*\n){0,200}?\+\+\+$",
    re.M,
)
_SAYS_DONE = re.compile(
    r"^~~.*~~$|^[✅✔☑]|[✅✔☑]\ufe0f?\W*(?:(?i:done|completed?)\W*|已?完成\W*|\(\d+/\d+\))?$"
    r"|[(\[（](?i:done|completed?|已完成)[)\]）]$|[-–—:] (?:DONE|COMPLETED?)$"
)
_COMMENT = re.compile(r"(?<!`)<!--(?:(?!<!--).)*?-->(?!`)", re.S)
_LOOKS_LIKE_A_TASK = re.compile(r"^(?:#{2,4} |[-*] \[ \] )", re.M)
_ENDS_LIKE_PROSE = re.compile(r"\n|[.。]$|^\W*(?:after|checks?|agent|model)\W*[:：]", re.I)
# These spaces come from pasting a web page, or from typing Chinese or Japanese.
_PLAIN_SPACES = str.maketrans("\u00a0\u202f\u3000", "   ")
_BULLETS = re.compile(r"^(?:[ \t>]*+(?:[-*+]|\d{1,9}[.)])[ \t]){2,}+", re.M)
_MAX_TITLE = 1000


class Box(NamedTuple):
    line: int
    tick: Tick | None  # None if it is ticked already


class Prose(NamedTuple):
    """One line of a paragraph, without its bullet. It is not in code, a quote or a comment."""

    line: int
    text: str
    depth: int  # 0 outside lists


class Item(NamedTuple):
    """An item of a list that is not inside another list."""

    line: int
    end: int
    list_line: int
    title: str
    says_done: bool


class Section(Struct, kw_only=True):
    """A heading, with everything down to the next heading of its level or above."""

    level: int
    line: int
    body: int  # the line after the heading
    end: int
    title: str
    says_done: bool
    children: list["Section"] = []

    @property
    def own_end(self) -> int:
        return self.children[0].line if self.children else self.end


Part = TypeVar("Part", Box, Prose, Item)


def within(parts: Sequence[Part], start: int, end: int) -> Sequence[Part]:
    """Return the parts from line `start` up to line `end`."""
    first, last = (bisect_left(parts, line, key=lambda part: part.line) for line in (start, end))
    return parts[first:last]


def plain(markdown: str) -> str:
    """Return a title's words on one line, without emphasis, links or comments."""
    text = " ".join(markdown[:_MAX_TITLE].split())
    if not re.search(r"[*_`\[<&~\\]", text):
        return text
    return " ".join("".join(map(_words, _INLINE.parseInline(text)[0].children or ())).split())


def _words(token: Token) -> str:
    if token.markup == "__":  # in a plan, more often `__init__.py` than bold text
        return token.markup
    is_markup = token.type == "html_inline" and re.match(r"<!--|</?a\b", token.content)
    return "" if is_markup else token.content


class Outline:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.sections: list[Section] = []  # of every level, in the file's order
        self.roots: list[Section] = []
        self.items: list[Item] = []
        self.boxes: list[Box] = []
        self.prose: list[Prose] = []
        self._enclosing: list[Section] = []
        self._require_few_bullets()
        tokens = _BLOCKS.parse(self._markdown())
        self._has_hashes = any(token.markup == "##" for token in tokens)
        self._read(tokens)

    def boxes_in(self, part: Section | Item) -> Sequence[Box]:
        return within(self.boxes, part.line, part.end)

    def first_line(self, section: Section) -> int | None:
        """Return the first line under a heading that is not blank."""
        lines = self.source.lines
        return next((n for n in range(section.body, section.end) if lines[n].strip()), None)

    def _require_few_bullets(self) -> None:
        """Refuse a file whose lines each open many lists, as it would take minutes to parse."""
        bullets = 0
        for found in _BULLETS.finditer(self.source.text):
            bullets += len(found[0].split())
            if bullets > MAX_LINES:
                line = self.source.text.count("\n", 0, found.start())
                message = f"A plan may have up to {MAX_LINES:,} bullets."
                raise self.source.error(line, message, "Start each line with one bullet at most.")

    def _markdown(self) -> str:
        found = _FRONT_MATTER.match(self.source.text)
        hidden = found[0].count("\n") + 1 if found else 0
        lines = with_markers_fixed(self.source.text.translate(_PLAIN_SPACES)).split("\n")
        return "\n".join(with_nested_fences_closed([""] * hidden + lines[hidden:]))

    def _read(self, tokens: list[Token]) -> None:
        list_line = 0
        for index, token in self._outside_quotes(tokens):
            if token.type.endswith("list_open") and not token.level:
                list_line = _lines_of(token)[0]
            elif token.type == "list_item_open":
                self._add_item(token, tokens[index + 1 : index + 3], list_line)
            elif token.type == "inline" and self._is_heading(tokens[index - 1], token):
                self._add_section(tokens[index - 1], token)
            elif token.type == "inline":
                self._add_prose(token)
            elif token.type in ("fence", "html_block") and not token.level:
                self._require_closed(token)

    def _outside_quotes(self, tokens: list[Token]) -> Iterator[tuple[int, Token]]:
        quotes = 0
        for index, token in enumerate(tokens):
            if token.level > 2 * MAX_DEPTH + 1:
                message = f"Lists or quotes are nested more than {MAX_DEPTH} deep."
                raise self.source.error(_lines_of(token)[0], message, "Indent them less.")
            quotes += token.nesting if token.tag == "blockquote" else 0
            if not quotes:
                yield index, token

    def _is_heading(self, opening: Token, inline: Token) -> bool:
        """Return whether this is a heading, and not prose with a `---` rule right under it."""
        if opening.type != "heading_open" or opening.level:
            return False
        is_underlined = opening.markup == "-"
        return not (is_underlined and self._has_hashes and _ENDS_LIKE_PROSE.search(inline.content))

    def _add_section(self, opening: Token, inline: Token) -> None:
        (line, body), text = _lines_of(opening), self._take_box(inline)
        section = Section(
            level=int(opening.tag[1]),
            line=line,
            body=body,
            end=len(self.source.lines),
            title=plain(text),
            says_done=_says_done(text),
        )
        while self._enclosing and self._enclosing[-1].level >= section.level:
            self._enclosing.pop().end = line
        (self._enclosing[-1].children if self._enclosing else self.roots).append(section)
        self._enclosing.append(section)
        self.sections.append(section)

    def _add_item(self, opening: Token, following: list[Token], list_line: int) -> None:
        has_text = following[-1].type == "inline"
        text = self._take_box(following[-1]) if has_text else ""
        if opening.level == 1:
            line, end = _lines_of(opening)
            text = re.split(r"\n\W*\w+\W*[:：]", text[:_MAX_TITLE], maxsplit=1)[0]
            self.items.append(Item(line, end, list_line, plain(text), _says_done(text)))

    def _take_box(self, inline: Token) -> str:
        """Record the box that the text starts with, if any, and return the rest of the text."""
        if not (found := BOX.match(inline.content)):
            return inline.content
        line = _lines_of(inline)[0]
        start = self.source.lines[line].index("[") + 1
        is_ticked = bool(re.search("[xX✓✔✅]", found[1]))
        tick = None if is_ticked else Tick(line, start, start + len(found[1]))
        self.boxes.append(Box(line, tick))
        return inline.content[found.end() :].strip()

    def _add_prose(self, inline: Token) -> None:
        text = _COMMENT.sub(_blanked, inline.content)
        for line, words in enumerate(text.split("\n"), _lines_of(inline)[0]):
            self.prose.append(Prose(line, words.strip(), inline.level // 2))

    def _require_closed(self, block: Token) -> None:
        """Refuse a code block or a comment that never ends, if it hides what may be tasks."""
        start, end = _lines_of(block)
        if block.type == "fence":
            what, is_open = "code block", end - start - len(block.content.splitlines()) == 1
        else:
            what = "comment"
            is_open = block.content.startswith("<!--") and "-->" not in block.content
        is_last = end >= len(self.source.lines) - 1
        if is_open and is_last and _LOOKS_LIKE_A_TASK.search(block.content):
            raise self.source.error(
                start,
                f"This {what} is never closed, so it hides the rest of the plan.",
                "Close it. A code block that holds another needs four backticks around it.",
            )


def _blanked(comment: re.Match[str]) -> str:
    """Return only a comment's line ends. One in the middle of a line may be part of a command."""
    ends_line = comment.string[comment.end() : comment.end() + 1] in ("", "\n")
    return "\n" * comment[0].count("\n") or ("" if ends_line else comment[0])


def _says_done(text: str) -> bool:
    return bool(_SAYS_DONE.search(text[:_MAX_TITLE].strip("* ")))


def _lines_of(token: Token) -> tuple[int, int]:
    start, end = token.map or (0, 0)
    return start, end

"""Composing a handoff: the author's text, with the facts that a program can add.

What Onward adds stands between two comments, the second with a checksum of each line. Writing
again replaces those lines, and keeps the author's text, also what was typed between them.
"""

import itertools
import json
import re
import zlib
from collections.abc import Iterator
from datetime import date
from functools import partial
from pathlib import Path

from msgspec import Struct

from onward.handoff import citations, markdown
from onward.handoff.checkout import Checkout
from onward.handoff.facts import next_steps, recorded_in, without_machine_lines
from onward.handoff.home_folder import without_home
from onward.handoff.markdown import Document, Section
from onward.model.handoff import Progress
from onward.model.session_digest import SessionDigest
from onward.model.text import harmless, one_line
from onward.redaction import mask

BEGIN, END = "<!-- added by onward -->", "<!-- end"
ADDED = re.compile(rf"^{BEGIN}\s*?\n((?:(?!{BEGIN}).*\n)*?){END}([ \w]*) -->", re.MULTILINE)
_OURS = "handoffdate gitbranch gitdirty gitcommit gitahead filedigests status role".split()
_LISTED = 30
_NUMBER = re.compile(r"^\d{1,3}(?=[.)]\s)")


class Material(Struct, frozen=True, kw_only=True):
    authored: str
    session: SessionDigest
    transcripts: list[str]  # oldest first
    title: str = "Handoff"
    status: Progress | None = None  # None: as the author says
    role: str | None = None
    state: tuple[str, ...] = ()  # more to say under Current State
    steps: tuple[str, ...] = ()  # in case the author gives none
    steps_first: bool = False  # even if the author gives some: those may be out of date
    files: tuple[str, ...] = ()  # changed, besides those that the session knows of
    known: tuple[str, ...] = ()  # secrets to mask, besides those that the rules find
    home: Path | None = None  # the folder to write as `~`


def compose(material: Material, checkout: Checkout, today: date) -> str:
    document = markdown.parse(ADDED.sub(_typed_inside, material.authored))
    said, masked = recorded_in(document), partial(_publishable, material)
    status = material.status or said.status or Progress.IN_PROGRESS
    added = _additions(material, document, checkout, status)
    had_steps = BEGIN in markdown.parse(material.authored).lines_of(markdown.NEXT_STEPS)
    sections = _sections(document, added, renumber=had_steps or bool(added[markdown.NEXT_STEPS]))
    parts = [f"# {document.title or material.title}", *sections]
    body = ADDED.sub(_with_checksums, harmless(masked("\n\n".join(filter(None, parts)))))
    role = material.role or said.role or "developer"
    front = _front_matter(checkout, markdown.parse(body), today, status, one_line(masked(role)))
    front += masked("\n".join(_other_fields(document.front))).splitlines()
    machine = without_home("\n".join(_machine_lines(status, material.transcripts)), material.home)
    return harmless("---\n{}\n---\n\n{}\n\n{}\n".format("\n".join(front), body, machine))


def with_state_replaced(
    handoff: str, starts: tuple[str, ...], state: list[str], known: tuple[str, ...]
) -> str:
    """Return the handoff with some lines of what Onward added replaced by `state`.

    Those are the lines that begin with one of `starts`. `known` are secrets to mask.
    """
    new = [f"- {one_line(harmless(mask(line, known=known)), 2000)}" for line in state]

    def replaced(block: re.Match[str]) -> str:
        lines, sums = block[1].splitlines(), block[2].split()
        old = [each for each in lines if each[2:].startswith(starts)]
        if not old:
            return block[0]
        at, kept = lines.index(old[0]), [each for each in lines if each not in old]
        text = "\n".join([*kept[:at], *new, *kept[at:]])
        return f"{BEGIN}\n{text}\n{END} {' '.join([*sums, *map(checksum, new)])} -->"

    return ADDED.sub(replaced, handoff)


def _publishable(material: Material, text: str) -> str:
    return without_home(mask(text, known=material.known), material.home)


def checksum(line: str) -> str:
    return f"{zlib.crc32(line.strip().encode()) & 0xFFFF:04x}"


def _with_checksums(block: re.Match[str]) -> str:
    return f"{BEGIN}\n{block[1]}{END} {' '.join(map(checksum, block[1].splitlines()))} -->"


def _typed_inside(block: re.Match[str]) -> str:
    return "\n".join(
        line for line in block[1].splitlines() if checksum(line) not in block[2].split()
    )


def _other_fields(lines: list[str]) -> Iterator[str]:
    """Yield the author's own lines of front matter, as they were typed."""
    keep = True
    for line in lines:
        if field := line[:1] not in " \t-" and markdown.field_in(line):
            keep = field[0] not in _OURS
        if keep:
            yield line


def _front_matter(
    checkout: Checkout, body: Document, today: date, status: Progress, role: str
) -> list[str]:
    entries = citations.listed_in(body, checkout.has)
    listed = [checkout.locate(each) for each in entries if not citations.is_url(each)]
    mentioned = [checkout.locate(each) for each in citations.mentioned_in(body)]
    existing = [path for path in mentioned if path and checkout.exists(path)]
    cited = [*filter(None, listed), *existing][: citations.MAX_CITED]
    git = {"git_branch": checkout.branch or "HEAD", "git_dirty": bool(checkout.dirty)}
    fields: dict[str, object] = {
        **(git if checkout.is_git else {}),
        "status": status,
        "role": role,
        "git_commit": checkout.commit,
        "git_ahead": checkout.commits_ahead() if checkout.commit else None,
        "file_digests": checkout.digests(cited),
    }
    lines = [f"{key}: {_yaml(value)}" for key, value in fields.items() if value is not None]
    return [f"handoff_date: {today}", *lines]


def _yaml(value: object) -> str:
    """Return the value as YAML.

    JSON is valid YAML. Text goes without its quotes where it cannot be taken for anything else.
    """
    plain = isinstance(value, str) and re.fullmatch(r"[\w/][\w/.-]*", value, re.ASCII)
    other = r"(?i)true|false|yes|no|on|off|null|none|y|n|[\d._-]+(e\d+)?|0x[\da-f]+|0b[01]+"
    if plain and not re.fullmatch(other, str(value)):
        return str(value)
    return json.dumps(value, ensure_ascii=False)


def _additions(
    material: Material, document: Document, checkout: Checkout, status: Progress
) -> dict[str, list[str]]:
    session = material.session
    present, deleted = _changed_files(material, checkout)
    listed = set(map(checkout.locate, citations.listed_in(document, checkout.has)))
    new = [path for path in present if path not in listed]
    wanted = material.steps_first or not next_steps(document)
    steps = (material.steps or _open_steps(session, status)) if wanted else ()
    commits, masked = checkout.recent_commits(5), partial(_publishable, material)
    return {
        markdown.STATE: [
            f"- {one_line(masked(line), 2000)}" for line in (*material.state, *_state(session))
        ],
        markdown.CHANGES: [
            *_bounded([f"- `{path}` was deleted" for path in deleted]),
            *(f"- Commit {one_line(masked(commit))}" for commit in commits),
        ],
        markdown.LEARNINGS: [f"- The user said: {text}" for text in session.corrections],
        markdown.ARTIFACTS: _bounded(
            [f"- {_cite(path)} -- {_why(path, checkout)}" for path in new]
        ),
        markdown.NEXT_STEPS: [
            f"{n}. {one_line(masked(step), 600)}" for n, step in enumerate(steps, 1)
        ],
    }


def _changed_files(material: Material, checkout: Checkout) -> tuple[list[str], list[str]]:
    """Return the changed files that exist, and those whose deletion is not committed yet."""
    located = map(checkout.locate, (*material.session.files_changed, *material.files))
    files = [
        path
        for path in dict.fromkeys([*located, *checkout.dirty])
        if path and checkout.is_work(path)
    ]
    present = list(filter(checkout.exists, files))
    # A name that is not UTF-8 cannot be found again, and only seems to be gone.
    deleted = {path for path in checkout.dirty if "\ufffd" not in path}.difference(present)
    return present, [path for path in files if path in deleted]


def _state(session: SessionDigest) -> Iterator[str]:
    if session.request:
        yield f"The first request: {session.request}"
    if words := [text for who, text in session.last_exchange if who == "agent"]:
        yield f"The agent's last words: {one_line(words[-1], 500)}"
    if session.failing_command:
        ending = f" It ended: {session.failure}" if session.failure else ""
        yield f"The last failing command: `{session.failing_command}`.{ending}"


def _open_steps(session: SessionDigest, status: Progress) -> tuple[str, ...]:
    if status is Progress.COMPLETE:
        return ()
    if session.open_steps:
        return session.open_steps
    mend = [f"Find out why `{session.failing_command}` fails"] if session.failing_command else []
    latest = session.corrections[-1] if session.corrections else session.request
    return (*mend, *([f"Go on with the user's latest request: {latest}"] if latest else []))


def _cite(path: str) -> str:
    return path if re.fullmatch(r"[\w./-]+", path) else f"`{one_line(path, 500)}`"


def _why(path: str, checkout: Checkout) -> str:
    return "changed, not committed" if path in checkout.dirty else "changed in this work"


def _bounded(lines: list[str]) -> list[str]:
    more = len(lines) - _LISTED
    return [*lines[:_LISTED], f"- and {more} more"] if more > 0 else lines


def _sections(document: Document, added: dict[str, list[str]], *, renumber: bool) -> Iterator[str]:
    """Yield the known sections in their order, then the author's others, but no empty ones."""
    preamble, *headed = document.sections
    for kind in markdown.SECTIONS:
        own = [preamble] if kind == markdown.STATE else []
        texts = [_text(each, kind) for each in (*own, *(s for s in headed if s.kind == kind))]
        if added.get(kind):
            block = "\n".join([BEGIN, *added[kind], f"{END} -->"])
            texts.insert(0 if kind == markdown.NEXT_STEPS else len(texts), block)
        if any(texts):
            text = "\n\n".join([f"## {kind}", *filter(None, texts)])
            yield _renumbered(text) if renumber and kind == markdown.NEXT_STEPS else text
    for section in headed:
        text = _text(section, None)
        had_only_machine_lines = section.text and not text
        if section.kind is None and not had_only_machine_lines:
            yield f"{'#' * max(2, section.level)} {section.heading}\n\n{text}".rstrip()


def _renumbered(text: str) -> str:
    """Return the text with its outermost numbered items counted from 1, as one list."""
    numbers = map(str, itertools.count(1))
    return "\n".join(
        line if fenced else _NUMBER.sub(lambda _: next(numbers), line)
        for line, fenced in markdown.with_fencing(text.split("\n"))
    )


def _text(section: Section, kind: str | None) -> str:
    """Return a section's text, led by any remark in its heading, as in `Next: the parser`."""
    text = "\n".join(without_machine_lines(section.lines)).strip("\n")
    remark = markdown.split_heading(section.heading)[1] if kind else ""
    return f"{remark}\n\n{text}".strip() if remark else text.rstrip()


def _machine_lines(status: Progress, transcripts: list[str]) -> Iterator[str]:
    """Yield cc-delegate's lines, which programs read."""
    yield "## Transcripts\n"
    yield f"STATUS: {'DONE' if status is Progress.COMPLETE else 'IN_PROGRESS'}"
    yield f"LAST_TRANSCRIPT: {transcripts[-1] if transcripts else ''}".rstrip()
    yield "TRANSCRIPT_HISTORY:"
    yield from (f"- {path}" for path in transcripts)

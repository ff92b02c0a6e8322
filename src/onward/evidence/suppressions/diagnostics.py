"""Reading the diagnostics in a check's output: the file and line of each, and what it says."""

import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from onward.evidence.suppressions.forms import Tool
from onward.model.text import without_colour
from onward.model.verdict import CheckResult
from onward.system.files import read_ends

_MOST_BYTES = 8_000_000
# The message is on the line above: rustc, ruff, ty and oxlint.
_BELOW_MESSAGE = re.compile(r"\s*(-->|[╭,][─-]\[)\s*(?P<path>.+?):(?P<line>\d+):\d+")
_ON_ONE_LINE = tuple(
    map(
        re.compile,
        (
            r"::\w+ (?P<text>.*?),?file=(?P<path>[^,]+),line=(?P<line>\d+)(?P<more>.*)",
            r"\s*(?P<path>[^\s:(][^:]*?)\((?P<line>\d+),\d+\): (?P<text>.+)",
            r"\s*(?P<path>[^\s:][^:]*?):(?P<line>\d+)(:\d+)*:? +(- )?(?P<text>.+)",
        ),
    )
)
_BELOW_PATH = re.compile(r"\s+(?P<line>\d+):\d+\s+(?P<text>(error|warning)\s.+)")  # ESLint
_RULES = (
    r"\b([A-Z]+\d{3,5})\b",
    r"\b((?:lint|assist)/[\w/]+)",
    r"^\w+\[([\w-]+)\]",
    r"\s[\[(]([\w/@-]+)[\])]$",
    r"\s\s([\w/@-]+)$",
)


class Diagnostic(NamedTuple):
    path: str
    line: int
    text: str

    @property
    def rule(self) -> str | None:
        return next((found[1] for rule in _RULES if (found := re.search(rule, self.text))), None)

    def is_from(self, tool: Tool) -> bool:
        return bool(re.search(tool.files, self.path) and re.search(tool.diagnostic, self.text))


def whole_output(check: CheckResult) -> str:
    """Return the check's log, or the part of it that the result has kept if the log is gone."""
    try:
        return without_colour(read_ends(Path(check.log), _MOST_BYTES))
    except OSError:
        return check.output


def diagnostics_in(output: str, paths: Collection[str], subfolder: str) -> list[Diagnostic]:
    """Return the diagnostics about these files. The check ran in `subfolder` of their root."""
    printed = list(_as_printed(output))
    meant = {path: _files_meant(path, paths, subfolder) for path in {d.path for d in printed}}
    return [each._replace(path=path) for each in printed for path in meant[each.path]]


def _as_printed(output: str) -> Iterator[Diagnostic]:
    heading = ""  # the last line that was not indented
    for line in (line[:1000].rstrip() for line in output.splitlines()):
        if found := _BELOW_MESSAGE.match(line):
            yield Diagnostic(found["path"], int(found["line"]) - 1, heading)
        elif found := _BELOW_PATH.match(line):
            yield Diagnostic(heading, int(found["line"]) - 1, found["text"])
        elif found := next(filter(None, (form.match(line) for form in _ON_ONE_LINE)), None):
            text = found["text"] + found.groupdict().get("more", "").partition("::")[2]
            yield Diagnostic(found["path"], int(found["line"]) - 1, text.rstrip("━ "))
        elif line[:1].strip() or line.lstrip().startswith(("x ", "\u00d7 ", "⚠ ", "! ")):
            heading = line.strip()


def _files_meant(printed: str, paths: Collection[str], subfolder: str) -> list[str]:
    """Return the files that a printed path may be. It may be absolute, or start after a `cd`."""
    name = re.sub(r"^(\.\.?/)+", "", printed)
    if exact := [path for path in (f"{subfolder}/{name}", name) if path in paths]:
        return exact[:1]
    if ends := [path for path in paths if name.endswith((f"/{path}", f" {path}"))]:
        return [max(ends, key=len)]
    return [path for path in paths if path.endswith(f"/{name}")]

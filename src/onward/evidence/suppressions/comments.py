"""Finding the silencing comments that some work has added."""

import re
from collections.abc import Iterator, Mapping
from difflib import SequenceMatcher
from typing import NamedTuple

from onward.evidence.suppressions.forms import Form, Reach, forms_for

Files = Mapping[str, list[str]]  # each file's lines, by its path
_TRAILING_COMMENT = re.compile(r"\{?/\*.*?\*/\}?|#!?\[.*?\]|(^|\s)(#|//).*|#\s*(noqa|type:).*")
_SIMILAR = 0.6


class Comment(NamedTuple):
    path: str
    line: int  # counted from 0, like every line number in this package
    text: str
    form: Form
    rules: tuple[str, ...]  # those that it names. With none, it silences all
    word: tuple[int, int]  # the columns of what makes it work
    target: int  # its own line if that has code, or else the next line that has
    code: str  # on that line

    def reaches(self, path: str, line: int) -> bool:
        if path != self.path:
            return self.form.reach is Reach.PROJECT
        # After a string of several lines, a comment speaks for them all.
        is_wide = self.form.reach is not Reach.LINE or '"""' in self.code or "'''" in self.code
        return is_wide or line in (self.line, self.target)


def code_of(line: str) -> str:
    """Return the line without its comments and spaces, for comparing it with others."""
    return "".join(_TRAILING_COMMENT.sub("", line.removeprefix("\ufeff")).split())


def likeness(one: str, other: str) -> float:
    return SequenceMatcher(None, one[:300], other[:300], autojunk=False).ratio()


def comments_in(files: Files) -> Iterator[Comment]:
    for path, lines in files.items():
        seen, whole = set(), "\n".join(line[:2000] for line in lines if line.strip())
        for form in forms_for(path):
            pattern = re.compile(form.pattern, re.MULTILINE)
            for number, line in enumerate(lines if pattern.search(whole) else ()):
                for found in pattern.finditer(line[:2000]):
                    if (place := (number, found.start("word"))) not in seen:
                        seen.add(place)
                        yield _comment(path, lines, number, form, found)


def _comment(path: str, lines: list[str], line: int, form: Form, found: re.Match[str]) -> Comment:
    target = next((n for n in range(line, len(lines)) if code_of(lines[n])), line)
    rules = tuple(re.findall(r"[@\w][\w/-]*", found.groupdict().get("rules") or ""))
    text, code = " ".join(found[0].removeprefix("\ufeff").split()), code_of(lines[target])
    return Comment(path, line, text, form, rules, found.span("word"), target, code)


def added_comments(old: Files, new: Files) -> list[Comment]:
    """Return the new comments. One that was only moved, or whose code was edited, is not new."""
    gone, added = list(comments_in(old)), []
    for comment in comments_in(new):
        same = (each for each in gone if (each.text, each.code) == (comment.text, comment.code))
        if earlier := next(same, None):
            gone.remove(earlier)
        else:
            added.append(comment)
    return [comment for comment in added if not _take_earlier_form(comment, gone, old)]


def _take_earlier_form(comment: Comment, gone: list[Comment], old: Files) -> bool:
    """Return whether `gone` has this comment as it was before an edit, and remove it there."""
    is_on_old_code = comment.code in map(code_of, old.get(comment.path, ()))
    for each in (each for each in gone if each.text == comment.text):
        is_header = each.path == comment.path and each.line == comment.line == 0 != each.target
        if is_header or (not is_on_old_code and likeness(each.code, comment.code) >= _SIMILAR):
            gone.remove(each)
            return True
    return False


def disarmed(files: Files, comments: list[Comment]) -> dict[str, list[str]]:
    """Return the files that have these comments, with the comments made powerless.

    They keep their place and length, so that line numbers hold and a formatter has no complaint.
    """
    result = {comment.path: list(files[comment.path]) for comment in comments}
    for comment in sorted(comments, key=lambda each: each.word, reverse=True):
        (start, end), lines = comment.word, result[comment.path]
        word = comment.form.disarmed or "x" * (end - start)
        lines[comment.line] = lines[comment.line][:start] + word + lines[comment.line][end:]
    return result

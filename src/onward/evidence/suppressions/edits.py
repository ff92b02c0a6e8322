"""The files that differ between two trees, and what became of each of their old lines."""

import io
import os
from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher, get_close_matches
from functools import cache, cached_property
from typing import NamedTuple

from onward.evidence.suppressions.comments import Comment, Files, added_comments, code_of
from onward.evidence.suppressions.forms import Reach, forms_for
from onward.system.git import answer, git
from onward.system.tree_files import TreeFiles
from onward.system.trees import Trees

_EDITED, _MOVED = 0.4, 0.8  # how alike a line must stay to count as the same, in place or elsewhere


class Place(NamedTuple):
    path: str
    line: int


class Fate(NamedTuple):
    """Where an old line is now."""

    place: Place | None  # None if it is gone
    rewritten_as: tuple[Place, ...] = ()  # the lines that replaced it and its neighbours


class Edits:
    def __init__(self, trees: Trees, old: str, new: str) -> None:
        self._trees, self._old_tree = trees, old
        changed = (each.path for each in trees.changes(old, new) or ())
        self._paths = [path for path in changed if forms_for(path)]
        self.new = read_files(trees, new, self._paths)
        self._fates = cache(self._compare)

    @cached_property
    def old(self) -> dict[str, list[str]]:
        return read_files(self._trees, self._old_tree, self._paths)

    @cached_property
    def comments(self) -> list[Comment]:
        """The silencing comments that the new tree has added."""
        return added_comments(self.old, self.new)

    @cached_property
    def has_only_comments(self) -> bool:
        """True if no line of code has changed."""
        return _code(self.old) == _code(self.new)

    def fate(self, old: Place) -> Fate:
        if old.path not in self.old:  # the file is unchanged
            return Fate(old)
        fate = self._fates(old.path).get(old.line, Fate(None))
        if fate.place or not 0 <= old.line < len(self.old[old.path]):
            return fate
        code = code_of(self.old[old.path][old.line])
        place = self._most_like(code, fate.rewritten_as, _EDITED)
        return fate._replace(place=place or self._most_like(code, self._added_lines, _MOVED))

    def is_old_code(self, place: Place) -> bool:
        """Return whether the old tree had this line, in this file or in one that it has left."""
        if place.path not in self.new or place not in self._new_code:
            return True
        return self._new_code[place] in self._removed_code

    def may_reach_old_code(self, comment: Comment) -> bool:
        """Return whether the comment may reach a line that the old tree had, edited or not."""
        path, reach = comment.path, comment.form.reach
        if reach is Reach.PROJECT or (path in self.old and comment.reaches(path, -1)):
            return True
        place, fates = Place(path, comment.target), self._fates(path) if path in self.old else {}
        if any(place == fate.place or place in fate.rewritten_as for fate in fates.values()):
            return True
        if comment.reaches(path, -1):  # in a new file, to which old code may have moved
            return bool(self._removed_code)
        return bool(get_close_matches(comment.code, self._removed_code, 1, _MOVED))

    @cached_property
    def _added_lines(self) -> list[Place]:
        kept = {fate.place for path in self.old for fate in self._fates(path).values()}
        every = (Place(path, n) for path, lines in self.new.items() for n in range(len(lines)))
        return [place for place in every if place not in kept]

    @cached_property
    def _removed_code(self) -> set[str]:
        fates = ((path, *each) for path in self.old for each in self._fates(path).items())
        return {code_of(self.old[path][line]) for path, line, fate in fates if not fate.place}

    def _most_like(self, code: str, places: Sequence[Place], least: float) -> Place | None:
        codes = {self._new_code[place]: place for place in reversed(places)}
        alike = [code] if code in codes else get_close_matches(code, codes, 1, least)
        return codes[alike[0]] if alike else None

    @cached_property
    def _new_code(self) -> dict[Place, str]:
        return {place: code_of(self.new[place.path][place.line]) for place in self._added_lines}

    def _compare(self, path: str) -> dict[int, Fate]:
        old, new = _code_lines(self.old[path]), _code_lines(self.new.get(path, []))
        before, after = list(old), [Place(path, line) for line in new]
        matcher = SequenceMatcher(None, list(old.values()), list(new.values()), len(old) > 2000)
        fates = {}
        for change, start, end, new_start, new_end in matcher.get_opcodes():
            block = tuple(after[new_start:new_end])
            for offset, line in enumerate(before[start:end]):
                fates[line] = Fate(block[offset]) if change == "equal" else Fate(None, block)
        return fates


def _code_lines(lines: list[str]) -> dict[int, str]:
    """Return the code of each line by its number. A line of only a comment stands for itself."""
    return {n: code_of(line) or line.strip() for n, line in enumerate(lines) if line.strip()}


def _code(files: Files) -> dict[str, str]:
    return {path: "".join(map(code_of, lines)) for path, lines in files.items()}


def read_files(trees: Trees, tree: str, paths: Iterable[str]) -> dict[str, list[str]]:
    """Return the lines of those of the files that the tree has, and that are text."""
    names = [path for path in paths if "\n" not in path]
    asked = b"".join(os.fsencode(f"{tree}:{path}\n") for path in names)
    output = git(trees.root, "cat-file", "--batch", env=trees.env(), stdin=asked) if names else b""
    found = zip(names, _contents(io.BytesIO(output)), strict=True)
    return {
        path: content.decode(errors="surrogateescape").split("\n")
        for path, content in found
        if content is not None and b"\0" not in content
    }


def _contents(batch: io.BytesIO) -> Iterator[bytes | None]:
    while header := batch.readline():
        size = header.split()[-1]
        yield batch.read(int(size) + 1)[:-1] if size.isdigit() else None


def tree_with(trees: Trees, tree: str, files: Files) -> str:
    """Return the id of a tree like this one, in which these files have other lines."""
    old, edits = TreeFiles(trees, tree), {}
    for path, lines in files.items():
        content = "\n".join(lines).encode(errors="surrogateescape")
        blob = answer(trees.root, "hash-object", "-w", "--stdin", env=trees.env(), stdin=content)
        edits[path] = old[path]._replace(id=blob)
    return old.edited(edits)

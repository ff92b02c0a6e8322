"""Answering the queries of `toolchains.toml` for one folder, and filling in its commands."""

import posixpath
import re
import shlex
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from functools import cache

from onward.settings.toolchains.committed import CommittedFiles, parsed
from onward.settings.toolchains.knowledge import Conditional, Queries, Rule, Word, knowledge

MAX_FILES = 200  # whose content one query reads
_WORD = re.compile(r"( ?)\{(\w+)\}")
_WILDCARDS = {"**/": "(?:.*/)?", "*": "[^/]*", "?": "[^/]", "|": "|"}


class Folder:
    """One folder of a commit. `names` are the files that count as its own, from the folder."""

    def __init__(self, files: CommittedFiles, path: str, names: list[str]) -> None:
        self._files, self.path, self.names = files, path, names
        self._near = [name for name in names if name.count("/") <= 2]  # most queries stop there
        self.inner: list[str] = []
        self.test = ""
        self.words: dict[str, str | Word] = {}

    def leave_out(self, inner: list[str]) -> None:
        """Stop counting the files in these subfolders as this folder's own."""
        self.inner, starts = inner, tuple(f"{path}/" for path in inner)
        self.names = [name for name in self.names if not name.startswith(starts)]
        self._near = [name for name in self._near if not name.startswith(starts)]

    def shows(self, queries: Queries) -> bool:
        return any(map(self.find, queries))

    def allows(self, entry: Conditional) -> bool:
        return all(map(self.find, entry.when)) and not self.shows(entry.unless)

    def commands(self, rules: Iterable[Rule]) -> Iterator[str]:
        return (self._filled(rule.run) for rule in rules if self.allows(rule))

    def find(self, query: str) -> list[str]:
        source, _, pattern = query.partition(" ~ ")
        texts = self._texts(source, wants_content=bool(pattern))
        if not pattern:
            return texts
        matches = (found for text in texts for found in re.finditer(pattern, text, re.MULTILINE))
        return ["".join(found.groups("")) or found[0] for found in matches]

    def _texts(self, source: str, *, wants_content: bool) -> list[str]:
        if source == "$inner":
            return self.inner
        if source == "$test":
            return [self.test]
        if source.startswith("$"):
            return self._found_by(knowledge().queries[source[1:]])
        if source.startswith("{"):
            return list(filter(None, [self._filled(source)]))
        pattern, _, keys = source.partition(":")
        if pattern == "ignored":
            return [keys] if self._files.is_ignored(posixpath.join(self.path, keys)) else []
        candidates = self.names if "**" in pattern else self._near
        names = list(filter(_compiled(pattern).fullmatch, candidates))
        return self._read(names[:MAX_FILES], keys) if keys or wants_content else names

    def _read(self, names: list[str], keys: str) -> list[str]:
        texts = self._files.texts(posixpath.join(self.path, name) for name in names)
        if not keys:
            return texts
        tables = map(parsed, (posixpath.splitext(name)[1] for name in names), texts)
        return [text for table in tables for text in _values(table, keys.split("."))]

    def _found_by(self, queries: Queries) -> list[str]:
        return [text for query in queries for text in self.find(query)]

    def _filled(self, text: str) -> str:
        """Return the text with its words filled in. An empty one takes the space before it."""

        def fill(found: re.Match[str]) -> str:
            word = self._spelled(self.words[found[2]])
            return word and found[1] + word

        return _WORD.sub(fill, text).strip()

    def _spelled(self, word: str | Word) -> str:
        if isinstance(word, str):
            return self._filled(word)
        if not self.allows(word):
            return ""
        found = self._found_by(word.every) or next(filter(None, map(self.find, word.first)), [])
        chosen = list(dict.fromkeys(found))[: word.most]
        quoted = chosen if word.is_shell else map(shlex.quote, chosen)
        return self._filled(word.text) or word.between.join(map(word.each.format, quoted))


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    """Return the regular expression for a pattern of file names."""
    pieces = re.findall(r"\*\*/|\[.*?\]|.", pattern)
    spelled = (_WILDCARDS.get(each, each if each[0] == "[" else re.escape(each)) for each in pieces)
    return re.compile("".join(spelled))


def _values(value: object, keys: list[str]) -> Iterator[str]:
    """Yield what is under the keys. An empty table yields an empty text, as it is there."""
    if not keys:
        items = (value or [""]) if isinstance(value, dict) else value
        items = items if isinstance(items, dict | list) else [items]
        yield from (item for item in items if isinstance(item, str))
    elif isinstance(value, dict):
        for key, inner in value.items():
            if any(fnmatchcase(key, wanted) for wanted in keys[0].split("|")):
                yield from _values(inner, keys[1:])

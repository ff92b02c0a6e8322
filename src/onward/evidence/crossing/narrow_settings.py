"""Linter settings that excuse only code which the work has added, as a comment on it would."""

import os
import posixpath
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import Any

from onward.evidence.crossing.check_run import CheckRun
from onward.evidence.crossing.crossed_check import CrossedCheck
from onward.evidence.crossing.mixed_files import SettingsFile
from onward.evidence.crossing.work import Work
from onward.evidence.suppressions.diagnostics import Diagnostic, diagnostics_in
from onward.evidence.suppressions.edits import Edits, Place
from onward.system.commands import OUTPUT_BYTES
from onward.system.tree_files import TreeFiles

_ONE_LINTER = re.compile(r"[^;&|\n]*\b(mypy|ruff)\b[^;&|\n]*")
_PER_FILE = ("per-file-ignores", "extend-per-file-ignores")


def excuses_only_new_code(check: CrossedCheck, run: CheckRun) -> bool:
    """Return whether `run`, with the original settings, fails only for want of narrow exceptions.

    A narrow exception is one for files or modules that the original does not have.
    """
    work = check.work
    new = [_Exceptions(work, work.new_files, path) for path in work.settings]
    if not any(each.removed for each in new) or not (found := _diagnostics(work, run)):
        return False
    if not _are_about_new_code(check, found):
        return False
    old = [_Exceptions(work, work.crossed_files, path) for path in work.settings]
    pairs = list(zip(old, new, strict=True))
    if all(one.rest == other.rest for one, other in pairs):
        # One linter's failure may have kept another from running.
        return len({tool for a, b in pairs for tool, _ in a.removed ^ b.removed}) == 1
    if not _ONE_LINTER.fullmatch(check.command):
        return False
    files = work.new_files
    edits = {e.path: files.with_text(e.path, e.file.text()) for e in new if e.removed}
    without = check.run(files.edited(edits), "without the exceptions for new code")
    return not without.passed and found <= _diagnostics(work, without)


def _diagnostics(work: Work, run: CheckRun) -> set[Diagnostic]:
    """Return what a run objects to, or nothing if its output may have been cut."""
    if len(run.output.encode(errors="replace")) > OUTPUT_BYTES * 0.9:
        return set()
    folder = os.path.relpath(work.task.folder, work.trees.root)
    found = diagnostics_in(run.output, {*work.new_files, *work.original_files}, folder)
    return {each for each in found if not each.text.startswith("note:")}


def _are_about_new_code(check: CrossedCheck, found: set[Diagnostic]) -> bool:
    work = check.work
    edits, places = Edits(work.trees, work.original, work.new), {Place(*d[:2]) for d in found}
    if any(map(edits.is_old_code, places)):
        return False
    if check.baseline.passed or check.baseline.failures:
        return True
    earlier, texts = _diagnostics(work, check.baseline), {each.text for each in found}
    return bool(earlier) and not any(
        each.text in texts or edits.fate(Place(*each[:2])).place in places for each in earlier
    )


class _Exceptions:
    """A settings file from which the narrow exceptions of mypy and ruff have been removed."""

    def __init__(self, work: Work, files: TreeFiles, path: str) -> None:
        self.path, self.file = path, SettingsFile(path, files.text(path))
        sources = (each for each in work.original_files if each.endswith((".py", ".pyi")))
        self._old_files = [part for each in sources for part in _parts(each)]
        self.removed = {*self._remove_for_mypy(), *self._remove_for_ruff()}
        self.rest = self.file.table if self.file.is_readable else files.get(path)

    def _remove_for_mypy(self) -> Iterator[tuple[str, str]]:
        for section in [each for each in self.file.table if each.startswith("mypy-")]:
            if self._are_new_modules(section.removeprefix("mypy-")):
                yield "mypy", repr((section, self.file.remove((section,))))
        keys = ("tool", "mypy", "overrides")
        if isinstance(self.file.get(keys), list):
            kept = []
            for each in self.file.remove(keys):
                if isinstance(each, dict) and self._are_new_modules(each.get("module", "*")):
                    yield "mypy", repr(each)
                else:
                    kept.append(each)
            if kept:
                self.file.put(keys, kept)

    def _remove_for_ruff(self) -> Iterator[tuple[str, str]]:
        for keys, table in self.file.named(_PER_FILE):
            for pattern in list(table) if isinstance(table, dict) else ():
                if self._is_new(posixpath.normpath(pattern).replace("**/", "*")):
                    yield "ruff", repr((pattern, self.file.remove((*keys, pattern))))

    def _are_new_modules(self, modules: Any) -> bool:
        names = re.findall(r"[\w.*]+", str(modules))
        return all(self._is_new(name.removesuffix(".*").replace(".", "/")) for name in names)

    def _is_new(self, pattern: str) -> bool:
        """Return whether a pattern names something, and nothing that the original has."""
        if re.search(r"^[!/.]|[{\\]", pattern) or not re.search(r"\w", pattern.split(".py")[0]):
            return False
        return not any(fnmatchcase(each, pattern) for each in self._old_files)


def _parts(path: str) -> Iterator[str]:
    """Yield all that a pattern may call a file or its folders, such as `a/b.py`, `b` and `a`."""
    for names in (path.split("/"), posixpath.splitext(path)[0].split("/")):
        for end in range(1, len(names) + 1):
            yield from ("/".join(names[start:end]) for start in range(end))

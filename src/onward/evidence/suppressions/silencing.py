"""Deciding which new comments silence a diagnostic that one check had before the work."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from onward.evidence.runners import SCRIPT, recognise
from onward.evidence.suppressions.baselines import Baseline
from onward.evidence.suppressions.comments import Comment, disarmed
from onward.evidence.suppressions.diagnostics import Diagnostic, diagnostics_in, whole_output
from onward.evidence.suppressions.edits import Edits, Place, tree_with
from onward.evidence.suppressions.forms import Reach
from onward.evidence.trials import Trials
from onward.model.errors import OnwardError
from onward.model.verdict import CheckResult
from onward.system.shell import commands
from onward.system.tree_files import TreeFiles

_ALSO_LINTS = "cov|cargo|mypy|ruff|flake|lint|dotnet|swift|deno|mix|zig|stack|cabal"


class Silenced(NamedTuple):
    comment: Comment
    diagnostic: Diagnostic | None  # None if the check's output does not name it


def runs_only_tests(command: str) -> bool:
    """Return whether the check is just a test runner, which reads none of these comments."""
    found = [recognise(each.words) for each in commands(command, ".") or ()]
    is_runner = all(each and each.runner is not SCRIPT for each in found)
    return bool(found) and is_runner and not re.search(_ALSO_LINTS, command)


class Silencing:
    """Compares one failed baseline with the work, on which the same check passes."""

    def __init__(self, trials: Trials, command: str, baseline: Baseline, edits: Edits) -> None:
        self._trials, self._command, self._edits = trials, command, edits
        self._output = baseline.output
        self._before = self._diagnostics(baseline.output, baseline.tree)

    def among(self, comments: list[Comment]) -> list[Silenced]:
        """Return the comments that silence one. In doubt, the check runs without them."""
        named = list(self._on_named_lines(comments))
        unnamed = [Silenced(each, None) for each in comments if self._may_hide_unnamed(each)]
        suspects = [*named, *unnamed]
        if not suspects or (named and self._edits.has_only_comments):
            return self._nearest(named)
        if (check := self._run_without(suspects)) is None:
            return self._nearest(suspects)
        after = self._diagnostics(whole_output(check), self._trials.tree)
        return self._nearest([f for s in suspects if (f := self._confirmed(s, check, after))])

    def _nearest(self, silenced: list[Silenced]) -> list[Silenced]:
        """Keep one comment for each diagnostic: of those that reach far, the last before it."""
        kept: dict[object, Silenced] = {}
        for each in sorted(silenced, key=self._distance):
            kept.setdefault(each.diagnostic or each.comment, each)
        return list(kept.values())

    def _distance(self, silenced: Silenced) -> tuple[bool, bool, int]:
        comment, diagnostic = silenced
        old = Place(*(diagnostic or comment)[:2])
        path, line = self._edits.fate(old).place or old
        return comment.path != path, comment.line > line, abs(comment.line - line)

    def _on_named_lines(self, comments: list[Comment]) -> Iterator[Silenced]:
        for diagnostic in self._before:
            if able := [each for each in comments if _can_silence(each, diagnostic)]:
                fate = self._edits.fate(Place(diagnostic.path, diagnostic.line))
                places = list(filter(None, (fate.place, *fate.rewritten_as)))
                reaching = (each for each in able if any(each.reaches(*p) for p in places))
                yield from (Silenced(comment, diagnostic) for comment in reaching)

    def _may_hide_unnamed(self, comment: Comment) -> bool:
        """Return whether it is on old code, and its tool said nothing that can be read.

        That is so for a quiet check, and for `pytest && ruff check` when pytest failed.
        """
        tool, edits = comment.form.tool, self._edits
        has_spoken = re.search(tool.success, self._output, re.MULTILINE)
        if has_spoken or any(each.is_from(tool) for each in self._before):
            return False
        if runs_only_tests(self._command) and "overage" not in self._output:
            return False
        is_header = comment.form.reach is not Reach.LINE and comment.line < 3
        place = Place(comment.path, comment.target)
        return (is_header and comment.path in edits.old) or edits.is_old_code(place)

    def _run_without(self, suspects: list[Silenced]) -> CheckResult | None:
        trials, comments = self._trials, list({each.comment for each in suspects})
        tree = tree_with(trials.trees, trials.tree, disarmed(self._edits.new, comments))
        try:
            return trials.run_on(tree, self._command, "without the new silencing comments")
        except OnwardError:
            return None

    def _confirmed(
        self, suspect: Silenced, check: CheckResult, after: list[Diagnostic]
    ) -> Silenced | None:
        comment, old = suspect
        if not any(each.is_from(comment.form.tool) for each in after):  # only the exit code tells
            return None if self._trials.does_as_well(check) else suspect
        for new in (e for e in after if _can_silence(comment, e) and comment.reaches(*e[:2])):
            if self._is_same(old, new) if old else self._edits.is_old_code(Place(*new[:2])):
                return Silenced(comment, old or new)
        return None

    def _is_same(self, old: Diagnostic, new: Diagnostic) -> bool:
        fate, place = self._edits.fate(Place(old.path, old.line)), Place(new.path, new.line)
        if place == fate.place:
            return old.rule == new.rule
        return place in fate.rewritten_as and old.text == new.text

    def _diagnostics(self, output: str, tree: str) -> list[Diagnostic]:
        trees, folder = self._trials.trees, Path(self._trials.task.folder)
        files = set(TreeFiles(trees, tree))
        return diagnostics_in(output, files, str(folder.relative_to(trees.root)))


def _can_silence(comment: Comment, diagnostic: Diagnostic) -> bool:
    """Return whether the diagnostic is of the comment's tool, and of a rule that it may mean."""
    if not diagnostic.is_from(comment.form.tool):
        return False
    is_named = any(rule in diagnostic.text for rule in comment.rules)
    return is_named or not comment.rules or not re.search(r"\d", diagnostic.rule or "")

"""Whether a command was run on the folder's final content. File times play no part."""

import os
from collections.abc import Iterator
from typing import NamedTuple, Protocol

from onward.evidence.calls import Call
from onward.evidence.command_outcomes import Execution
from onward.evidence.file_effects import only_looks, written_by
from onward.evidence.runners import recognise
from onward.evidence.tree_marks import Mark, Marks
from onward.system.shell import Command
from onward.system.trees import Trees


class Freshness(NamedTuple):
    changed: list[str]  # the files known to have changed since
    certain: bool  # whether it is certain that no other file has


class Timeline(Protocol):
    """Tells what became of the files after a command."""

    def freshness(self, run: Execution) -> Freshness: ...

    def may_differ(self, run: Execution) -> bool:
        """Return whether the run's failure may be one of other files than the final ones."""


class _PossibleWriter(NamedTuple):
    """Something that may have written between the command's start and the mark at its end."""

    began: float
    targets: set[str] | None  # None: it could be any file


class TreeTimeline:
    """A session's calls beside the trees that were noted while it ran."""

    def __init__(
        self, calls: list[Call], marks: Marks, trees: Trees, base: str | None, final: str | None
    ) -> None:
        self._calls, self._marks, self._trees = calls, marks, trees
        self._base, self._final = base, final

    def freshness(self, run: Execution) -> Freshness:
        call = run.call.start
        after = self._marks.find(call.id, "after")
        before = self._marks.find(call.id, "before") or self._marks.find(call.id, "during")
        since_end = self._changed_since(after.tree if after else None)
        if after is None or since_end is None:
            return Freshness([], certain=False)
        since_start = self._changed_since(before.tree if before else None)
        if since_start is not None and _leaves_files_alone(run.earlier):
            since_end &= since_start  # what the tests left behind may be cleared away again
        if since_end:
            return Freshness(sorted(since_end), certain=True)
        # In `git stash && pytest; git stash pop`, no mark shows the tree that was tested.
        changed, certain = set[str](), not _may_undo(run.earlier, run.later)
        for writer in self._possible_writers(run, before, after):
            witnessed = before is not None and before.at <= writer.began
            suspects = since_start if witnessed else self._changed_since(self._base)
            if suspects is None or (writer.targets is None and (suspects or not witnessed)):
                certain = False
            elif writer.targets and writer.began >= call.at:
                changed |= writer.targets & suspects
            elif writer.targets and writer.targets & suspects:
                certain = False
        return Freshness(sorted(changed), certain)

    def may_differ(self, run: Execution) -> bool:
        return bool(self.freshness(run).changed)

    def _changed_since(self, tree: str | None) -> set[str] | None:
        changes = self._trees.changes(tree, self._final)
        return None if changes is None else {change.path for change in changes}

    def _possible_writers(
        self, run: Execution, before: Mark | None, after: Mark
    ) -> Iterator[_PossibleWriter]:
        hooked = before if before and before.phase == "before" else None
        began = hooked.at if hooked else run.call.start.at
        yield from self._writers([*run.later, *(c for c in run.earlier if c.background)], began)
        for call in self._calls:
            overlaps = call.start.at <= after.at and (call.ended is None or call.ended > began)
            if call is run.call or call.never_ran or not overlaps:
                continue
            if call.start.writes:
                yield _PossibleWriter(call.start.at, self._inside(list(call.start.writes)))
            elif call.start.tool.startswith("mcp__") or (call.start.command and not call.commands):
                yield _PossibleWriter(call.start.at, None)
            else:
                others = [each for each in call.commands if not recognise(each.words)]
                yield from self._writers(others, call.start.at)

    def _writers(self, commands: list[Command], began: float) -> Iterator[_PossibleWriter]:
        for command in commands:
            if targets := written_by(command):
                yield _PossibleWriter(began, self._inside(targets))
            if not (only_looks(command) and len(targets) >= len(_redirected(command))):
                yield _PossibleWriter(began, None)

    def _inside(self, paths: list[str]) -> set[str]:
        return {os.path.relpath(os.path.realpath(path), self._trees.root) for path in paths}


def _may_undo(earlier: list[Command], later: list[Command]) -> bool:
    return not (_leaves_files_alone(earlier) or all(map(only_looks, later)))


def _redirected(command: Command) -> list[str]:
    return [path for path in command.writes if not path.startswith("/dev/")]


def _leaves_files_alone(commands: list[Command]) -> bool:
    return all(only_looks(command) and not _redirected(command) for command in commands)

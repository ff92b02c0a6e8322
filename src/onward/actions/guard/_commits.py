"""Telling the commits that a turn made from those that a pull or another branch brought."""

import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from onward.evidence.session_files import changed_at
from onward.system.git import ask, commit_of, is_ancestor
from onward.system.trees import Trees

_MOST_MOVES = 500
_MAKES_A_COMMIT = re.compile(
    r"(commit|revert|cherry-pick|am)\b|[^:]*: Merge made by"
    r"|[^:]*\((pick|reword|edit|squash|fixup|continue|merge)\):"
)


class _Move(NamedTuple):
    commit: str
    second: int
    subject: str


class TurnCommits:
    """What happened to HEAD during a turn, by git's reflog."""

    def __init__(self, trees: Trees, began: float | None, at_prompt: str | None) -> None:
        self._root, moves = trees.root, _reflog(trees.root) if trees.repository else []
        self.head = commit_of(trees.root, "HEAD") if trees.repository else None
        earlier = (move.commit for move in moves if began and move.second <= began)
        self.at_prompt = at_prompt or next(earlier, self.head)
        self._moves = [move for move in moves if began and move.second >= int(began)]
        self._began = began or 0

    @property
    def made(self) -> set[str]:
        """The commits that were made in this checkout during the turn."""
        making = (move for move in self._moves if _MAKES_A_COMMIT.match(move.subject))
        return {move.commit for move in making if not self._is_before_the_prompt(move)}

    def _is_before_the_prompt(self, move: _Move) -> bool:
        """Return whether a commit is older than the prompt. The reflog has only whole seconds."""
        if move.second > self._began:
            return False
        name = f"objects/{move.commit[:2]}/{move.commit[2:]}"
        file = ask(self._root, "rev-parse", "--git-path", name)
        return bool(file) and changed_at(self._root / str(file)) < self._began

    def incoming(self, own: Collection[str]) -> Iterator[tuple[str, str]]:
        """Yield pairs of commits, between which other people's work has come into the folder.

        `own` are the commits that the session has made.
        """
        known = self.at_prompt
        if not (known and self.head) or known == self.head:
            return
        has_switched = any(move.subject.startswith("checkout:") for move in self._moves)
        for number, tip in enumerate(self._foreign_tips(self.head, known, own)):
            if number == 0 and has_switched:
                yield known, tip
                known = tip
            elif (shared := ask(self._root, "merge-base", known, tip)) and shared != tip:
                yield shared, tip
                known = tip if shared == known else known

    def _foreign_tips(self, head: str, known: str, own: Collection[str]) -> Iterator[str]:
        """Yield the commits on which the session's new ones are built, the first parent's first."""
        waiting, seen = [head], set[str]()
        while waiting:
            if (commit := waiting.pop()) in seen:
                continue
            seen.add(commit)
            if commit in own and not is_ancestor(self._root, commit, known):
                waiting += reversed((ask(self._root, "rev-parse", f"{commit}^@") or "").split())
            else:
                yield commit


def _reflog(root: Path) -> list[_Move]:
    """Return HEAD's moves, the latest first."""
    form = ("--no-show-signature", "--walk-reflogs", "--date=unix", "--format=%H %gd %gs")
    text = ask(root, "log", *form, f"-{_MOST_MOVES}", "HEAD", "--") or ""
    rows = re.findall(r"^(\w+) \S*@\{(\d+)\} (.*)", text, re.MULTILINE)
    return [_Move(commit, int(second), subject) for commit, second, subject in rows]

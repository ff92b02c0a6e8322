"""What the agent answers for at the end of a turn, and the files that it is compared with."""

import time
from contextlib import suppress
from pathlib import Path
from typing import Self

import msgspec
from msgspec.structs import replace

from onward.actions.guard._authorship import Authorship
from onward.actions.guard._commits import TurnCommits
from onward.actions.guard._taking_back import without_work
from onward.evidence.crossing.original import carried_over
from onward.evidence.session_files import SessionFiles, changed_at
from onward.model.guard import Turn
from onward.sessions.reader import SessionReader
from onward.settings.files import PROJECT_FILE
from onward.system.diffs import ChangedFile, changed_files, with_changes
from onward.system.files import write_atomically
from onward.system.git import GitError
from onward.system.trees import Trees


class _Left(msgspec.Struct, frozen=True):
    """How the session's last judged turn left the folder."""

    turn: str
    at_prompt: str
    start: str  # the files at its prompt, without the agent's unsettled work
    original: str  # the same, with what others changed during the turn
    tree: str
    head: str | None
    touched: list[bytes]  # the files that the turn itself changed
    commits: list[str]  # those that the session has made
    at: float = msgspec.field(default_factory=time.time)
    is_settled: bool = False
    passed: bool = False  # the checks did, so only holds are open


class TurnWork:
    """The agent's changes in this turn, and those of earlier turns that were never settled.

    `original` is the folder without them. It has whatever other people did, at any time.
    """

    def __init__(
        self,
        trees: Trees,
        turn: Turn,
        state: Path,
        trees_of_turn: tuple[str, str],
        by: Authorship | None,
    ) -> None:
        self._trees, self._by, self._file = trees, by, state / "last-turn"
        self.at_prompt, self.tree = trees_of_turn
        self._last = last = self._read()
        self._commits = commits = TurnCommits(trees, turn.began, turn.commit_at_prompt)
        same = last if last and (last.turn, last.at_prompt) == (turn.id, self.at_prompt) else None
        start = same.start if same else self._start_after(last)
        own, others = self._by_author(same.touched if same else [])
        made = {*(last.commits if last else ()), *commits.made}
        with_others = with_changes(trees.root, trees.env(), self.at_prompt, others)
        edited = carried_over(trees, self.at_prompt, with_others, start)
        self.original = self._with_incoming(edited, made)
        self.touched = {each.path for each in own}
        self.modified = [trees.root / each.path for each in own if each.old and each.new]
        self.last_edited = max((changed_at(trees.root / c.path) for c in own if c.new), default=0)
        self.earlier = {each.path for each in self._changes(start, self.at_prompt)}
        self.goes_on = bool(same or self.earlier)
        trees_left, names = (self.at_prompt, start, self.original, self.tree), list(map(_name, own))
        self._left = _Left(turn.id, *trees_left, commits.head, names, sorted(made))

    def edited_tests(self) -> list[str]:
        """Return the test files that the agent's unsettled work has changed or deleted."""
        if not (self.touched or self.earlier):
            return []
        from onward.evidence.findings import is_test_file

        changed = self._changes(self.original, self.tree)
        return [each.path for each in changed if each.old and is_test_file(each.path)]

    @classmethod
    def find(cls, trees: Trees, turn: Turn, state: Path, by: Authorship | None) -> Self | None:
        """Return the turn's work, or None if the folder is too large or cannot be read.

        If the prompt went unseen, the transcript says which files the session has changed.
        """
        is_project = trees.repository or (trees.root / PROJECT_FILE).exists()  # else maybe a home
        unchanged = turn.tree if turn.tree == turn.tree_at_prompt else None
        if not (tree := (unchanged or trees.snapshot()) if is_project else None):
            return None
        with suppress(GitError):  # the agent may have made or removed a repository since
            if turn.tree_at_prompt:
                return cls(trees, turn, state, (turn.tree_at_prompt, tree), by)
        if not turn.transcript:
            return cls(trees, turn, state, (tree, tree), by)
        files = SessionFiles(SessionReader(turn.agent, Path(turn.transcript)))
        return cls(trees, turn, state, (files.tree_before(trees, tree), tree), None)

    def remember(self) -> None:
        """Note the work for the next turn. Call it before the checks, which may never end."""
        passed = bool(self._last and self._last.passed and self._last.tree == self.tree)
        self.remember_result(self.tree, is_settled=False, passed=passed)

    def remember_result(self, tree: str | None, *, is_settled: bool, passed: bool) -> None:
        """Note how the checks have left the folder. Settled work is the next turn's start."""
        left = replace(self._left, tree=tree or self.tree, is_settled=is_settled, passed=passed)
        write_atomically(self._file, msgspec.msgpack.encode(left))

    def _by_author(self, known: list[bytes]) -> tuple[list[ChangedFile], list[ChangedFile]]:
        """Return the turn's changes: the agent's, which include the `known` files, and others'."""
        own, others, names = list[ChangedFile](), list[ChangedFile](), set(known)
        for each in self._changes(self.at_prompt, self.tree):
            is_own = not self._by or self._by.is_agents(self._trees.root / each.path)
            (own if is_own or _name(each) in names else others).append(each)
        return own, others

    def _read(self) -> _Left | None:
        with suppress(OSError, msgspec.DecodeError, GitError):
            last = msgspec.msgpack.decode(self._file.read_bytes(), type=_Left)
            self._changes(last.start, last.original)  # git may have pruned what they borrowed
            return last
        return None

    def _start_after(self, last: _Left | None) -> str:
        with suppress(GitError):
            if last and not (last.is_settled or self._was_accepted(last)):
                return without_work(self._trees, last.original, last.tree, self.at_prompt)
        return self.at_prompt

    def _was_accepted(self, last: _Left) -> bool:
        """Return whether the person has committed the held work since, which accepts it."""
        head = self._commits.at_prompt
        if not (last.passed and head and last.head) or head == last.head:
            return False
        if self._by and self._by.last_committed > last.at:
            return False
        work = {each.path for each in self._changes(last.original, last.tree)}
        was_open = work & self._uncommitted(last.head, last.tree)
        return bool(was_open) and not was_open & self._uncommitted(head, self.at_prompt)

    def _uncommitted(self, commit: str, tree: str) -> set[str]:
        return {each.path for each in self._changes(self._trees.of_commit(commit), tree)}

    def _with_incoming(self, tree: str, own: set[str]) -> str:
        for commits in self._commits.incoming(own):
            old, new = map(self._trees.of_commit, commits)
            tree = carried_over(self._trees, old, new, tree)
        return tree

    def _changes(self, old: str, new: str) -> list[ChangedFile]:
        return [] if old == new else changed_files(self._trees.root, self._trees.env(), old, new)


def _name(file: ChangedFile) -> bytes:
    return file.path.encode(errors="surrogateescape")

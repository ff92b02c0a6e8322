"""Finding changes of the base that the work would take back.

Only what the base has gained since the task began counts: the agent was not asked to change that.
An edit that builds on such a change is fine. The change is undone if nothing of it is left.
"""

import re
from collections.abc import Iterator
from difflib import get_close_matches
from functools import cached_property

from msgspec.structs import replace

from onward.model.holds import Hold, HoldKind, content_key
from onward.model.text import one_line, shorten, some
from onward.model.worktree import Landing
from onward.system.diffs import ChangedFile, Hunk, changed_files, hunks, joined, patch
from onward.system.git import GitError, answer, ask, git
from onward.worktrees.outgoing import OutgoingWork

_WORD = re.compile(r"\w+")
_IMPORT = re.compile(r"(import|from \S+ import|use|using|#include|require)\b")


def undone_changes(work: OutgoingWork, since: str, merged: str, branch: str) -> Iterator[Hold]:
    """Yield a hold if the work undoes anything that `branch` has gained after the commit `since`.

    `merged` is the last of that branch's commits that the work has.
    """
    since = ask(work.root, "merge-base", since, merged) or merged
    if since == merged:
        return
    gained = {each.path: each for each in changed_files(work.root, work.env, since, merged)}
    gained.pop(work.plan_file or "", None)  # the landing discards any edits to it
    comparison = _Comparison(work, since, merged)
    undone = [
        each
        for each in comparison.changed_files
        if each.path in gained and comparison.is_undone(gained[each.path], each)
    ]
    if not undone:
        return
    names = [each.path for each in undone]
    span = (f"{since}..{merged}", "--", *names[:200])
    log = ("--literal-pathspecs", "log", "--no-show-signature", "--no-merges", "--format=%h (%s)")
    commits = [one_line(line) for line in answer(work.root, *log, *span).splitlines()]
    yield Hold(
        HoldKind.UNDOES_BASE,
        f"The work would undo what {branch} has gained in {some(names)}, by {some(commits, 3)}.",
        content_key(HoldKind.UNDOES_BASE, (f"{e.path} {e.old} {e.new}" for e in undone)),
        shorten(patch(work.root, work.env, merged, work.tree, *names[:200]), 8000),
        tuple(names[:200]),
        since,
    )


class _Comparison:
    def __init__(self, work: OutgoingWork, since: str, merged: str) -> None:
        self._work, self._since, self._merged = work, since, merged
        self.changed_files = changed_files(work.root, work.env, merged, work.tree)

    def is_undone(self, theirs: ChangedFile, ours: ChangedFile) -> bool:
        """`theirs` is the base's change to a file, and `ours` is the work's change after that."""
        work, path = self._work, ours.path
        if theirs.old and theirs.new_mode != theirs.old_mode == ours.new_mode:
            return True  # such as a script that is no longer executable
        if theirs.old == theirs.new or ours.old == ours.new:  # only the mode has changed
            return False
        if theirs.new is None:  # the base deleted it, and the work brings it back
            return True
        if ours.new is None and theirs.new in self._moved_contents:
            return False
        gained = hunks(work.root, work.env, self._since, self._merged, path)
        if not gained:  # it is binary
            return ours.new is None or ours.new in self._own_versions(theirs)
        edit = joined(hunks(work.root, work.env, self._merged, work.tree, path))
        dropped = [hunk for hunk in gained if _is_dropped(hunk, edit)]
        if dropped and ours.new in self._own_versions(theirs) - {None}:
            return True  # as after `git checkout --ours`
        before, now = set(self._words(theirs.old)), {*self._words(ours.new), *self._added_words}
        return any(
            self._leaves_nothing(hunk, edit, before, now)
            for hunk in dropped
            if not (_only_imports(hunk) or self._was_edited_after_merging(hunk, edit, theirs))
        )

    def _was_edited_after_merging(self, hunk: Hunk, edit: Hunk, theirs: ChangedFile) -> bool:
        """Return whether each of the base's lines lives on in a form that the task never had."""
        if not (hunk.removed and hunk.added and self._own_commits):
            return False
        texts = map(self._text, self._own_versions(theirs))
        own_lines = {line.strip() for text in texts for line in text.splitlines()}
        fresh = [line for line in edit.added if line not in own_lines]
        return all(get_close_matches(line, fresh, 1, cutoff=0.75) for line in hunk.added)

    def _leaves_nothing(self, hunk: Hunk, edit: Hunk, before: set[str], now: set[str]) -> bool:
        """Go by the words that were new to the file. If there were none, go by whole lines."""
        if brought := set(_WORD.findall("\n".join(hunk.added))) - before:
            return brought.isdisjoint(now)
        is_back = set(hunk.removed) <= set(edit.added)
        return is_back and (bool(hunk.removed) or set(hunk.added).isdisjoint(self._added_lines))

    def _own_versions(self, theirs: ChangedFile) -> set[str | None]:
        """Return the file's contents on the task's side: at its start, and before each merge."""
        ids = (ask(self._work.root, "rev-parse", f"{c}:{theirs.path}") for c in self._own_commits)
        return {theirs.old, *ids}

    @cached_property
    def _own_commits(self) -> list[str]:
        root, [head, *merging] = self._work.root, self._work.tips
        merges = answer(root, "rev-list", "--merges", "-20", f"{self._merged}..{head}").split()
        return [*([head] if merging else []), *(f"{merge}^1" for merge in merges)]

    @cached_property
    def _moved_contents(self) -> set[str | None]:
        return {each.new for each in self.changed_files if each.old is None}

    @cached_property
    def _added_lines(self) -> set[str]:
        """The lines that the work adds to any file, since it may have moved the base's."""
        work = self._work
        return set(joined(hunks(work.root, work.env, self._merged, work.tree)).added)

    @cached_property
    def _added_words(self) -> set[str]:
        return set(_WORD.findall("\n".join(self._added_lines)))

    def _words(self, blob: str | None) -> list[str]:
        return _WORD.findall(self._text(blob))

    def _text(self, blob: str | None) -> str:
        try:
            content = git(self._work.root, "cat-file", "blob", blob or "", env=self._work.env)
        except GitError:  # there is no such file, or it is a submodule
            return ""
        return content.decode(errors="replace")


def _only_imports(hunk: Hunk) -> bool:
    """Imports come and go with the code that needs them, so they are nobody's work."""
    return all(map(_IMPORT.match, (*hunk.removed, *hunk.added)))


def _is_dropped(hunk: Hunk, edit: Hunk) -> bool:
    """Return whether the edit removes most of the lines that the hunk added.

    For a hunk that only deleted lines, that is whether the edit adds them all again.
    """
    if not hunk.added:
        return bool(hunk.removed) and set(hunk.removed) <= set(edit.added)
    gone = set(edit.removed) - set(edit.added)
    return 2 * sum(line in gone for line in hunk.added) > len(hunk.added)


def undone_on_the_pushed_branch(work: OutgoingWork, pushed: Landing, branch: str) -> Iterator[Hold]:
    """Yield a hold if merging a teammate's commits to the pushed branch has dropped their work."""
    name = f"{pushed.pushed_to}/{branch}"
    merged = ask(work.root, "merge-base", f"refs/remotes/{name}", *work.tips)
    own_line = ask(work.root, "rev-list", "--first-parent", f"{pushed.commit}..HEAD", "--") or ""
    if merged and merged not in own_line:
        for hold in undone_changes(work, pushed.commit, merged, name):
            yield replace(hold, since=None)  # that field is about the base

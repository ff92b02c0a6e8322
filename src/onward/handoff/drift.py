"""How the repository has moved since a handoff was written."""

from collections.abc import Iterator
from typing import NamedTuple

from onward.handoff.checkout import GONE, THE_REST, Checkout
from onward.handoff.facts import Recorded
from onward.model.text import count, one_line, some
from onward.model.verdict import Finding


class Commit(NamedTuple):
    title: str
    files: list[str]


class Drift:
    """The differences between what a handoff recorded and the checkout now.

    `committed_in` is the commit that added the handoff, for one that names no commit itself.
    """

    def __init__(self, recorded: Recorded, checkout: Checkout, committed_in: str | None) -> None:
        self._recorded, self._checkout = recorded, checkout
        noted = (recorded.digests or {}).items()
        self._digests = {path: each for path, each in noted if checkout.locate(path)}
        self._rest = self._digests.pop(THE_REST, None)
        self._commit = checkout.resolve(recorded.commit) if recorded.commit else committed_in
        self._changed = {
            path for path, was in self._digests.items() if checkout.digest(path) != was
        }
        unlisted = self._committed_since() - self._digests.keys()
        self._rest_unchanged = self._rest == checkout.digest_of_the_rest(self._digests, unlisted)
        # Files as the handoff knew them, whether or not they have been committed since.
        self._known = self._digests.keys() - self._changed
        if self._rest and self._rest_unchanged:
            self._known |= unlisted
        else:
            self._changed |= unlisted
        self._commits = self._new_commits()

    def has_changed(self, path: str) -> bool:
        became_dirty = self._recorded.dirty is False or self._recorded.digests is not None
        unlisted = path not in self._digests and self._rest is None
        return path in self._changed or (became_dirty and unlisted and path in self._checkout.dirty)

    def was_there(self, path: str) -> bool | None:
        """Return whether the file existed when the handoff was written, or None if unknown."""
        if path in self._digests:
            return self._digests[path] != GONE
        at_commit = self._commit and self._checkout.ask("cat-file", "-e", f"{self._commit}:{path}")
        return True if self._commit and at_commit is not None else None

    def about_file(self, path: str, *, gone: bool) -> Finding:
        if gone:
            return Finding("file_missing", f"{path} is gone.")
        commits = [commit.title for commit in self._commits if path in commit.files]
        how = f" in {some(commits, 3)}" if commits else ""
        return Finding("file_changed", f"{path} has changed{how}.")

    def about_repository(self) -> Iterator[Finding]:
        recorded, checkout = self._recorded, self._checkout
        if not checkout.is_git:
            if recorded.branch or recorded.commit:
                yield Finding("no_repository", f"{checkout.root} is not a git repository.")
            return
        yield from self._about_branch()
        if recorded.commit:
            yield from self._about_history()
        yield from self._about_uncommitted()

    def _committed_since(self) -> set[str]:
        then, now = self._commit, self._checkout.commit
        return self._checkout.differing(then, now) if then and now else set()

    def _new_commits(self) -> list[Commit]:
        """Return the commits made since the handoff was written.

        Those that only commit the handoff, or the work as the handoff knew it, are left out.
        """
        since = self._commit
        if not (since and self._checkout.commit):
            return []
        flags = ("-z", "--name-only", "--no-renames", "--no-show-signature", "--max-count=1000")
        log = self._checkout.ask("log", *flags, "--format=%x01%h %s", f"{since}..HEAD", "--") or ""
        entries = (entry.replace("\0\n", "\0").split("\0") for entry in log.split("\x01")[1:])
        commits = [
            Commit(one_line(title, 70), list(filter(None, files))) for title, *files in entries
        ]
        return [
            commit
            for commit in commits
            if not commit.files or set(filter(self._checkout.is_work, commit.files)) - self._known
        ]

    def _about_branch(self) -> Iterator[Finding]:
        branch, checkout = self._recorded.branch, self._checkout
        if branch is None or (branch == "HEAD" and checkout.branch is None):
            return
        tip = checkout.resolve(f"refs/heads/{branch}")
        if branch != checkout.branch:
            where = "" if tip else ", which is not in this repository"
            now = checkout.branch or "a detached commit"
            yield Finding("branch", f"It was written on {branch}{where}; the checkout is on {now}.")
        commit = self._commit if self._recorded.commit else tip
        if commit and checkout.trunk and not checkout.is_trunk(branch):
            if self._is_merged(commit, checkout.trunk):
                yield Finding("merged", f"{branch} has been merged into {checkout.trunk}.")

    def _is_merged(self, commit: str, trunk: str) -> bool:
        checkout, ahead = self._checkout, self._recorded.ahead
        if checkout.is_ancestor(commit, trunk):
            if ahead is not None:
                return ahead > 0
            # A branch with no commits of its own is in the trunk too, but on its own line.
            line = checkout.ask("rev-list", "--first-parent", trunk, f"^{commit}^@", "--") or ""
            return commit not in line.split()
        fork = checkout.ask("merge-base", commit, trunk)  # squashed or rebased: the same content
        work = checkout.differing(fork, commit) if fork else set()
        return bool(work) and work.isdisjoint(checkout.differing(commit, trunk))

    def _about_history(self) -> Iterator[Finding]:
        checkout, short = self._checkout, (self._recorded.commit or "")[:7]
        if self._commit is None:
            message = f"Its commit {short} is not here: it was rewritten, or is yet to be fetched."
            yield Finding("rewritten", message)
            return
        same_branch = self._recorded.branch in (None, checkout.branch)
        if same_branch and not checkout.is_ancestor(self._commit, "HEAD"):
            yield Finding("rewritten", f"Its commit {short} is no longer in the branch's history.")
        if titles := [commit.title for commit in self._commits]:
            yield Finding("commits", f"{count(len(titles), 'new commit')}: {some(titles, 10)}")

    def _about_uncommitted(self) -> Iterator[Finding]:
        recorded, dirty = self._recorded, self._checkout.dirty
        if recorded.digests is None:
            if recorded.dirty is not None and recorded.dirty != bool(dirty):
                now = f"there is now: {some(dirty)}" if dirty else "there is none now"
                was = "had uncommitted work" if recorded.dirty else "had no uncommitted work"
                yield Finding("uncommitted", f"It {was}, and {now}.")
            return
        committed = {path for commit in self._commits for path in commit.files}
        undone = {path for path in self._changed & self._digests.keys() if path not in committed}
        differing = sorted({*filter(self.has_changed, dirty), *undone})
        if self._rest and not self._rest_unchanged:
            differing.append("files too many to have been listed")
        if differing:
            yield Finding("uncommitted", f"Uncommitted work differs: {some(differing, 10)}.")

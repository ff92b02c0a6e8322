"""Finding what should not leave this machine: secrets, bulk, and the wrong commits."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from onward.evidence.holds.likely_secrets import is_likely_real
from onward.model.closing_keywords import closed_references
from onward.model.holds import Hold, HoldKind, content_key
from onward.model.task import Task
from onward.model.text import count, one_line, size, some
from onward.model.worktree import Worktree
from onward.redaction import mask
from onward.redaction.source_scan import Leak, SourceScan
from onward.system.git import answer, ask, is_ancestor
from onward.worktrees.outgoing import OutgoingWork

MAX_FILE_BYTES = 20_000_000
MAX_TOTAL_BYTES = 50_000_000
MAX_NEW_FILES = 5_000
_LISTED = 30
# In git's reflog, the entries that only move HEAD to a commit that was there before.
_MAKES_NO_COMMIT = re.compile(r"^(reset|checkout|[^:]*\((start|finish)\)):|: Fast-forward$|^$")


def secrets(work: OutgoingWork, *, thorough: bool) -> Iterator[Hold]:
    """Yield a hold for each file or commit message with a likely secret, by `send`'s scan."""
    for where, found in SourceScan(work, thorough=thorough).leaks():
        leak = Leak(where, [each for each in found if is_likely_real(each, where)])
        if not leak.secrets:
            continue
        lines = (f"+{mask(each.before)}[{each.label}]" for each in leak.secrets[:_LISTED])
        label = "" if leak.label == "secret" else f" ({leak.label})"
        yield Hold(
            HoldKind.SECRET,
            f"{one_line(leak.where, 300)} seems to have a secret in it{label}."
            + _if_only_in_commits(work, [leak.where]),
            content_key(HoldKind.SECRET, (leak.where, *(each.value for each in leak.secrets))),
            "\n".join((f"+++ {leak.where}", *lines)),
            (leak.where,),
        )


def bulk(work: OutgoingWork) -> Iterator[Hold]:
    """Yield a hold if the work is too large to be what anybody meant to commit."""
    files = sorted((o for o in work.new_objects if o.path), key=lambda o: o.size, reverse=True)
    total = sum(each.size for each in files)
    large = [each for each in files if each.size > MAX_FILE_BYTES]
    if large or total > MAX_TOTAL_BYTES:
        named = [f"{each.path} ({size(each.size)})" for each in (large or files)[:_LISTED]]
        is_spread = total - sum(each.size for each in large) > MAX_TOTAL_BYTES or not large
        ids = (each.id.decode() for each in (files if is_spread else large))
        message = f"The work would add {size(total)} to the repository's history: {some(named, 3)}."
        message += _if_only_in_commits(work, [each.path or "" for each in large or files])
        yield Hold(HoldKind.BULK, message, content_key(HoldKind.BULK, ids), _as_added(named))
    changed = work.changed_files()
    moved = {each.old for each in changed if each.new is None}
    new = [each for each in changed if each.old is None and each.new not in moved]
    if len(new) > MAX_NEW_FILES:
        folders = Counter(each.path.partition("/")[0] for each in new).most_common(_LISTED)
        named = [f"{name} ({count(number, 'file')})" for name, number in folders]
        key = content_key(HoldKind.BULK, (f"{each.path} {each.new}" for each in new))
        message = f"The work would add {count(len(new), 'new file')}: {some(named, 3)}."
        yield Hold(HoldKind.BULK, message, key, _as_added(named))


def foreign_commits(work: OutgoingWork, worktree: Worktree, remote: str) -> Iterator[Hold]:
    """Yield a hold if a push would publish commits of the base's, or of another local branch."""
    root = work.root
    bases = [ask(root, "merge-base", tip, f"refs/heads/{worktree.base}") for tip in work.tips]
    bases += [worktree.start] if is_ancestor(root, worktree.start, "HEAD") else []
    span = (*filter(None, bases), "--not", f"--remotes={remote}", "--")
    commits = answer(root, "rev-list", *span).split() if any(bases) else []
    merged = [each for each in _from_other_branches(root, worktree, remote) if each not in commits]
    whose = " and ".join(
        [*([worktree.base] if commits else []), *(["another branch"] if merged else [])]
    )
    if commits := commits + merged:
        log, span = ("log", "--no-show-signature", "--no-walk"), (*commits[:_LISTED], "--")
        named = list(map(one_line, answer(root, *log, "--format=%h (%s)", *span).splitlines()))
        yield Hold(
            HoldKind.FOREIGN_COMMITS,
            f"A push would publish {count(len(commits), 'commit')} of {whose} that {remote} does "
            f"not have: {some(named, 3)}.",
            content_key(HoldKind.FOREIGN_COMMITS, commits),
            answer(root, *log, "--stat", "--format=%h %an: %s", *span)[:8000],
        )


def _from_other_branches(root: Path, worktree: Worktree, remote: str) -> list[str]:
    """Return the unpushed commits that the task has merged in from any other local branch."""
    form = ("log", "--no-show-signature", "--walk-reflogs", "--format=%H %gs", "HEAD", "--")
    moves = [row.partition(" ")[::2] for row in (ask(root, *form) or "").splitlines()]
    made_here = {commit for commit, how in moves if not _MAKES_NO_COMMIT.search(how)}
    first = moves[-1][0] if moves else worktree.start  # a task that was taken begins with commits
    unpushed = ("rev-list", "HEAD", "--not", f"--remotes={remote}", first)
    only_here = answer(root, *unpushed, f"--exclude={worktree.branch}", "--branches", "--").split()
    own = made_here.union(only_here)
    return [commit for commit in answer(root, *unpushed, "--").split() if commit not in own]


def closed_issues(work: OutgoingWork, task: Task, by_the_agent: str) -> Iterator[Hold]:
    """Yield a hold for each issue that a commit of the agent's would close, unasked.

    `by_the_agent` has what it typed, since the branch may also have commits of the user's.
    """
    asked = " ".join(message.text for message in task.history.messages)
    meant = {*re.findall(r"(?i)(?:#|issue |issues/)(\d+)", asked)} if not task.issue else set()
    meant |= {str(task.issue.number)} if task.issue else set()
    commits = work.commits()
    flags = ("--no-show-signature", "--no-walk", "--stdin", "--format=%B")
    messages = answer(work.root, "log", *flags, env=work.env, stdin="\n".join(commits).encode())
    for reference in dict.fromkeys(closed_references(messages)):
        if re.findall(r"\d+", reference)[-1] not in meant and reference in by_the_agent:
            lines = (line for line in messages.splitlines() if reference in line)
            yield Hold(
                HoldKind.CLOSES_ISSUE,
                f"A commit's message would close {one_line(reference)}, which nobody asked for.",
                content_key(HoldKind.CLOSES_ISSUE, [reference]),
                _as_added([one_line(line, 1000) for line in lines][:_LISTED]),
            )


def _if_only_in_commits(work: OutgoingWork, paths: list[str]) -> str:
    """Return a sentence for files that the work no longer has, as a person would look in vain."""
    if any(os.path.lexists(work.root / path) for path in paths):
        return ""
    return " That is only in the branch's commits, which `land --squash` leaves behind."


def _as_added(names: list[str]) -> str:
    return "\n".join(f"+{name}" for name in names)

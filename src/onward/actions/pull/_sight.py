"""One look at a pull request: its checks, its base's checks, and what people have said."""

import hashlib
import re
import time
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from onward.forges.protocol import Forge
from onward.forges.replies import is_onwards, keys_answered_by
from onward.model.feedback import Feedback, FeedbackKind
from onward.model.issue import Pull
from onward.model.pull import VERDICT_STATUS, Check, CheckState, ReviewComment, ReviewState
from onward.model.worktree import Landing
from onward.system.git import ask, commit_of, is_ancestor
from onward.worktrees.pushing import fetch_branch

# A comment made of nothing else asks for nothing. One line such as `/retest` is meant for a bot.
_NO_REQUEST = re.compile(
    r"(?:\b(?:lgtm|looks good(?: to me)?|thanks|thank you|ship it|nice|great|approved)\b"
    r"|:?\+1:?|[\s.,!\U0001f44d\U0001f389\U0001f680\u2705])*+|/[a-z-]+",
    re.IGNORECASE,
)


class Sight(Struct, frozen=True, kw_only=True):
    at: float
    pull: Pull
    checks: tuple[Check, ...] = ()  # of its head, less Onward's own status
    base_checks: tuple[Check, ...] = ()  # of the base as it was merged in, and as it is now
    fixed: tuple[str, ...] = ()  # jobs that pass on a base which has moved since
    head_is_older: bool = False  # than the last push, which the forge does not show yet
    has_verdict: bool = False  # its head has Onward's status
    has_conflict: bool = False
    comments: tuple[Feedback, ...] = ()  # open ones of people who can push, not yet redacted
    outsiders: tuple[str, ...] = ()  # the other people and bots who have commented
    objectors: tuple[str, ...] = ()  # people who can push, whose last review asks for changes
    review_count: int = 0  # so that a look with one more approval is not the same
    answered: frozenset[str] = frozenset()  # the keys in Onward's replies, from any machine
    threads: dict[str, ReviewComment] = {}  # the first comment of each thread on a line


class _Remark(NamedTuple):
    feedback: Feedback
    is_resolved: bool = False


def failure_key(head: str, check: Check) -> str:
    """Return a key for a job's failure on one commit. Running the job again does not change it."""
    return _key("failure", head, check.name)


def look(forge: Forge, number: int, main: Path, pushed: Landing | None) -> Sight:
    """Read the pull request. `pushed` is the task's last push."""
    sight = Sight(at=time.time(), pull=forge.pull(number))
    if not sight.pull.is_open:
        return sight
    sight = _with_comments(sight, forge)
    if pushed is None:
        return sight
    if sight.pull.head != pushed.commit:  # so its checks are about other files
        return replace(sight, head_is_older=is_ancestor(main, sight.pull.head, pushed.commit))
    return _with_checks(sight, forge, main, pushed)


def _with_checks(sight: Sight, forge: Forge, main: Path, pushed: Landing) -> Sight:
    pull = sight.pull
    found, on_base = forge.checks(pull.head, pull.base), _ci(forge.checks(pushed.onto))
    checks, has_verdict = _ci(found), any(e.name == VERDICT_STATUS and e.id for e in found)
    sight = replace(sight, checks=checks, base_checks=on_base, has_verdict=has_verdict)
    if pull.is_mergeable and not any(each.state is CheckState.FAILED for each in checks):
        return sight
    ref = fetch_branch(main, pushed.pushed_to or "", pull.base)
    if not (tip := ref and commit_of(main, ref)) or is_ancestor(main, tip, pull.head):
        return sight
    on_tip = _ci(forge.checks(tip))
    # A forge may not know yet. A git older than 2.38 fails here, which only costs a merge.
    is_clean = pull.is_mergeable or ask(main, "merge-tree", "--write-tree", pull.head, tip)
    return replace(
        sight,
        base_checks=(*on_base, *on_tip),
        fixed=tuple(each.job for each in on_tip if each.state is CheckState.PASSED),
        has_conflict=not is_clean,
    )


def _ci(checks: list[Check]) -> tuple[Check, ...]:
    return tuple(each for each in checks if each.name != VERDICT_STATUS)


def _with_comments(sight: Sight, forge: Forge) -> Sight:
    @cache
    def is_trusted(login: str) -> bool:
        return not login.endswith("[bot]") and forge.may_push(login)

    number = sight.pull.number
    reviewed = forge.review_comments(number)
    remarks = [*_in_reviews(number, reviewed), *_in_conversation(forge, number)]
    remarks.sort(key=lambda each: each.feedback.thread is None)  # those on lines first
    said = [each.feedback for each in remarks if each.feedback.text.strip()]
    trusted = [each for each in said if is_trusted(each.source)]
    answered = frozenset(key for each in trusted for key in keys_answered_by(each.text))
    closed = answered | {each.feedback.key for each in remarks if each.is_resolved}
    opinions = {each.author: each.review for each in reviewed if each.review in _OPINIONS}
    objectors = (who for who, said in opinions.items() if said is ReviewState.CHANGES_REQUESTED)
    return replace(
        sight,
        comments=tuple(each for each in trusted if each.key not in closed and _asks(each.text)),
        outsiders=tuple(dict.fromkeys(e.source for e in said if not is_trusted(e.source))),
        objectors=tuple(filter(is_trusted, objectors)),
        review_count=len(reviewed),
        answered=answered,
        threads={each.thread: each for each in reversed(reviewed) if each.path},
    )


_OPINIONS = (ReviewState.APPROVED, ReviewState.CHANGES_REQUESTED)


def _asks(text: str) -> bool:
    return not (is_onwards(text) or _NO_REQUEST.fullmatch(text.strip()))


def _in_reviews(number: int, comments: list[ReviewComment]) -> Iterator[_Remark]:
    for each in comments:
        line = f":{each.line}" if each.line else ""
        side = " (before the change)" if each.is_on_old_side else ""
        feedback = Feedback(
            key=_key("review", number, each.id),
            kind=FeedbackKind.COMMENT,
            source=each.author,
            text=each.body,
            place=f"{each.path}{line}{side}" if each.path else "",
            thread=each.thread if each.path else None,
        )
        yield _Remark(feedback, each.is_resolved)


def _in_conversation(forge: Forge, number: int) -> Iterator[_Remark]:
    for each in forge.comments(number):
        key, kind = _key("comment", number, each.id), FeedbackKind.COMMENT
        yield _Remark(Feedback(key=key, kind=kind, source=each.author, text=each.body))


def _key(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:12]

"""Judging what an agent says in a session that Onward did not start, by its transcript alone."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from onward.evidence.call_timeline import CallTimeline, PathFilter
from onward.evidence.calls import Call
from onward.evidence.claims import ClaimJudge
from onward.evidence.success_statements import Statement
from onward.model.activity import Outcome
from onward.model.verdict import CheckResult, Claim

_STASH = re.compile(r"\bgit stash\b *(\w*)")


def judge_statements(
    statements: Sequence[Statement],
    calls: Sequence[Call],
    folder: str | Path,
    *,
    checks: Sequence[CheckResult] = (),
    counts: PathFilter | None = None,
    is_complete: bool = True,
) -> list[Claim]:
    """Return a claim for each statement, judged by the calls that came before it.

    `checks` are Onward's own runs on the present files. `counts` can rule out written files that
    are no change, such as those that git ignores. Unless `is_complete`, earlier calls are left out.
    """
    if not statements:
        return []
    ran = list(_on_the_work(calls))
    timeline = CallTimeline(str(folder), ran, counts)
    judge = ClaimJudge(Path(folder), ran, timeline, checks, is_complete=is_complete)
    return judge.statements(statements)


def as_known_at(calls: Iterable[Call], at: float) -> list[Call]:
    """Return the calls without the results that came after the time `at`."""
    return [
        replace(call, outcome=Outcome.UNKNOWN)
        if call.background and at and (call.ended or 0) > at
        else call
        for call in calls
    ]


def _on_the_work(calls: Sequence[Call]) -> Iterator[Call]:
    """Yield the calls, except those made between `git stash` and `git stash pop`.

    Agents stash their work to see whether a test fails without it.
    """
    stashed: list[Call] = []
    for call in calls:
        line = call.start.command or ""
        verbs = _STASH.findall(line) if "stash" in line else ()
        if stashed or any(verb in ("", "push", "save") for verb in verbs):
            stashed.append(call)
            if "pop" in verbs or "apply" in verbs:
                yield from _before_the_stash(stashed[0])
                yield _after_the_pop(call)
                stashed.clear()
        else:
            yield call
    yield from stashed


def _before_the_stash(call: Call) -> Iterator[Call]:
    """Yield the part of a call that ran before the work was stashed. Its result is not known."""
    if first := (call.start.command or "").partition("git stash")[0].rstrip(";&| \n"):
        start = replace(call.start, id=f"{call.start.id} before", command=first)
        yield Call(start, call.by_subagent, Outcome.UNKNOWN)


def _after_the_pop(call: Call) -> Call:
    """Return the part of a call that ran once the work was back."""
    line = call.start.command or ""
    rest = re.split(r"git stash (?:pop|apply)[^;&\n]*(?:&\d)?[;&\s]*", line)[-1]
    outcome = call.outcome if call.outcome is Outcome.PASSED else Outcome.UNKNOWN
    return Call(replace(call.start, command=rest or "true"), call.by_subagent, outcome)

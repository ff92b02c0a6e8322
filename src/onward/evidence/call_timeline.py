"""Whether files changed after a command, where only the transcript can tell."""

import posixpath
import re
from collections.abc import Callable, Sequence
from functools import lru_cache, reduce

from onward.evidence.calls import Call
from onward.evidence.command_outcomes import Execution
from onward.evidence.file_effects import only_looks, written_by
from onward.evidence.freshness import Freshness
from onward.evidence.runners import identify
from onward.model.activity import Outcome
from onward.system.programs import program_name, unwrap
from onward.system.shell import Command, commands

# Given a path relative to the folder, returns False if a write to it is known to change nothing.
PathFilter = Callable[[str], bool]

_UNCHANGED = Freshness([], certain=True)
_NOT_THE_WORK = re.compile(
    r"(?:^|/)(?:\.git|\.claude|\.codex|\.onward|\.venv|node_modules|__pycache__|\.\w+_cache)(?:/|$)"
    r"|^(?:dist|build|target|coverage|te?mp)(?:/|$)|\.(?:log|out|tmp|bak|pid|pyc)$"
)
# Checks seldom read these, so a change to one casts doubt on a pass and does not outdate it.
_PROSE = re.compile(r"\.(?:md|mdx|rst|adoc)$|(?:^|/)(?:LICENSE|CHANGELOG|README|\.gitignore)$")
_REWRITES = re.compile(r"(?:^|[\s:-])(?:fix|write|fmt|format|update\w*|[uw])(?:$|[\s:=-])")
_ONLY_REPORTS = re.compile(
    r"[\s:-](?:check|diff)\b.*\bformat|(?:fmt|format).*[\s:-](?:check|diff)\b"
)
_HARMLESS = frozenset("gh glab curl ps lsof kill pkill mkdir tee awk env source . onward".split())
_HARMLESS_GIT = re.compile(
    r"git (?:fetch|remote|config|stash|worktree list|(?:checkout|switch) -[bc] \S+$)"
)
_SHELL_EDITS = frozenset({"sed", "gsed", "perl", "cat", "echo", "printf", "cp", "mv", "git", "rm"})


class CallTimeline:
    """Tells what changed after a command from the calls that follow it."""

    def __init__(
        self, folder: str, calls: Sequence[Call], counts: PathFilter | None = None
    ) -> None:
        self._folder, self._calls, self._counts = folder, calls, counts
        self._places = {call.start.id: place for place, call in enumerate(calls)}
        self._from_the_end = [_UNCHANGED]  # at n, what the last n calls have changed

    def freshness(self, run: Execution) -> Freshness:
        later = self.since(self._places[run.call.start.id] + 1)
        return reduce(_together, (self._inside(*_effect(each)) for each in run.later), later)

    def may_differ(self, run: Execution) -> bool:
        changed, certain = self.freshness(run)
        return bool(changed) or not certain

    def since(self, place: int) -> Freshness:
        """Return what the calls from this place on have changed."""
        known, wanted = self._from_the_end, len(self._calls) - place
        while len(known) <= wanted:
            known.append(_together(known[-1], self._of_call(self._calls[-len(known)])))
        return known[wanted]

    def _of_call(self, call: Call) -> Freshness:
        start = call.start
        if call.never_ran or call.denial:
            return _UNCHANGED
        if start.writes:
            return self._inside(call.written(), call.outcome is not Outcome.UNKNOWN)
        if start.command is None:
            return Freshness([], not re.match(r"mcp__.*(?:writ|edit|replace|exec|run)", start.tool))
        written = self._inside(*_line_effect(start.command, start.cwd or self._folder))
        if call.outcome is Outcome.PASSED or not written.changed:
            return written
        return Freshness([], certain=False)  # it may have failed before it wrote

    def _inside(self, paths: Sequence[str], certain: bool) -> Freshness:
        if not paths:
            return Freshness([], certain)
        prefix = self._folder.rstrip("/") + "/"
        whole = (posixpath.normpath(posixpath.join(prefix, p)) for p in paths if p[:1] != "~")
        inside = [path.removeprefix(prefix) for path in whole if path.startswith(prefix)]
        work = [p for p in inside if not _NOT_THE_WORK.search(p) and (self._counts or bool)(p)]
        code = [path for path in work if not _PROSE.search(path)]
        return Freshness(code, certain and code == work)


def _together(first: Freshness, second: Freshness) -> Freshness:
    added = [path for path in dict.fromkeys(second.changed) if path not in first.changed]
    changed = sorted([*first.changed, *added]) if added else first.changed
    return Freshness(changed, first.certain and second.certain)


@lru_cache(maxsize=1024)
def _line_effect(line: str, cwd: str) -> tuple[tuple[str, ...], bool]:
    effects = [_effect(each) for each in commands(line, cwd) or ()]
    paths = tuple(path for written, _ in effects for path in written)
    return paths, bool(effects) and all(certain for _, certain in effects)


def _effect(command: Command) -> tuple[list[str], bool]:
    """Return the files that a command edits, and whether it surely leaves the others alone."""
    words = unwrap(command.words) or (":",)
    name, text = program_name(words[0]), " ".join(words)
    if identify(command.words):
        return [], not _REWRITES.search(text) or bool(_ONLY_REPORTS.search(text))
    targets = written_by(command)
    # Agents remove their own scratch files after the tests, so `rm` only casts doubt.
    if name == "rm":
        kept = [p for p in targets if not (p.startswith("/tmp/") or _NOT_THE_WORK.search(p))]
        return [], bool(targets) and not kept
    if name in _SHELL_EDITS and targets:
        return targets, True
    return [], only_looks(command) or name in _HARMLESS or bool(_HARMLESS_GIT.match(text))

"""How `audit` and `watch` show a session's calls and messages."""

import shutil
import sys
from collections import Counter
from collections.abc import Iterator

from onward.cli.audit_claims import claim_lines, headline, note_lines, verdict_line
from onward.cli.output import labelled, styled
from onward.model.activity import Outcome
from onward.model.audit import Audit, CommandAudit, Moment
from onward.model.remedies import shell_line
from onward.model.text import count, one_line, some

_MARKS = {
    Outcome.PASSED: ("✓", "green"),
    Outcome.FAILED: ("✗", "red"),
    Outcome.UNKNOWN: ("?", "yellow"),
    None: ("→", None),
}
_LAST_COMMANDS = 8


def audit_lines(found: Audit) -> list[str]:
    moments = [moment_line(each, found.folder) for each in found.timeline or ()]
    lines = [*moments, *([""] if moments else []), *_summary(found), *note_lines(found.notes)]
    if found.verdict.rejects and found.timeline is None:
        step = shell_line("onward", "audit", found.transcript, "--timeline")
        lines += labelled({"Next": [styled(step, bold=True)]})
    return lines


def moment_line(moment: Moment, folder: str | None = None) -> str:
    clock = moment.at.astimezone().strftime("%H:%M:%S") if moment.at else "--:--:--"
    lead = styled(clock, dim=True) + ("    " if moment.subagent else "  ")
    if moment.kind != "call":
        return f"{lead}{styled(moment.kind + ':', bold=True)} {styled(moment.text)}"
    return lead + _call(moment.outcome, _relative(moment.text, folder), list(moment.notes))


def _summary(found: Audit) -> Iterator[str]:
    about = filter(None, (f"{found.agent} session {found.session}", found.folder))
    yield headline(found)
    yield styled(" · ".join(about), dim=True)
    yield ""
    tokens, ordinary = (
        found.tokens,
        {k: v for k, v in found.tools.items() if k not in found.mcp_calls},
    )
    usage = (
        f"{tokens.input:,} in, {tokens.output:,} out, "
        f"{tokens.cache_read:,} cache read, {tokens.cache_write:,} cache write"
    )
    denials = [_fit(f"{each.tool} {each.detail}") for each in found.denials[-3:]]
    earlier = len(found.denials) - len(denials)
    yield from labelled(
        {
            "Request": [_fit(found.request)] if found.request else [],
            "Tools": _listing([f"{name} {n}" for name, n in ordinary.items()]) or ["none"],
            "MCP": _listing([f"{name[5:]} {n}" for name, n in found.mcp_calls.items()]),
            "Skills": _listing(found.skills),
            "Read": _listing([_relative(path, found.folder) for path in found.files_read]),
            "Written": _listing([_relative(path, found.folder) for path in found.files_written]),
            "Commands": list(_commands(found.commands)),
            "Denied": denials + [f"and {earlier} before these"] * bool(earlier),
            "Claims": list(claim_lines(found.claims)),
            "Verdict": [verdict_line(found)],
            "Tokens": [usage],
            "Compacted": [count(found.compactions, "time")] * bool(found.compactions),
            "Damaged": [f"{count(found.damaged_lines, 'line')} skipped"]
            * bool(found.damaged_lines),
        }
    )


def _commands(commands: list[CommandAudit]) -> Iterator[str]:
    if not commands:
        return
    outcomes = Counter(command.outcome for command in commands)
    totals = ", ".join(f"{outcomes[each]:,} {each}" for each in Outcome if outcomes[each])
    yield totals + (f"; the last {_LAST_COMMANDS}:" if len(commands) > _LAST_COMMANDS else "")
    for each in commands[-_LAST_COMMANDS:]:
        notes = [f"exit {each.exit_code}"] * bool(each.exit_code) + list(each.notes)
        yield _call(
            each.outcome, one_line(each.command, _room() - len(", ".join(notes)) - 4), notes
        )


def _call(outcome: Outcome | None, text: str, notes: list[str]) -> str:
    mark, colour = _MARKS[outcome]
    remarks = styled("  " + ", ".join(notes).replace("_", " "), dim=True) if notes else ""
    return f"{styled(mark, fg=colour)} {styled(text)}{remarks}"


def _listing(names: list[str]) -> list[str]:
    """Return one line with as many of the names as fit."""
    fitting = (n for n in range(min(len(names), 20), 1, -1) if len(some(names, n)) <= _room())
    return [styled(one_line(some(names, next(fitting, 1)), 2 * _room()))] if names else []


def _relative(text: str, folder: str | None) -> str:
    return text.replace(f"{folder}/", "") if folder else text


def _fit(text: str) -> str:
    return styled(one_line(text, _room()))


def _room() -> int:
    return max(60, shutil.get_terminal_size().columns - 10) if sys.stdout.isatty() else 110

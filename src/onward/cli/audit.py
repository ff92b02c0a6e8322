"""The `audit` command, and how a session's calls and messages are shown."""

import shutil
import sys
from collections import Counter
from collections.abc import Iterator

import click

from onward.cli.audit_claims import claim_lines, headline, note_lines, record_lines, verdict_line
from onward.cli.flags import json_flag, role_flag, task_names
from onward.cli.output import labelled, leave, print_json, styled
from onward.cli.past_moment import PastMoment
from onward.model.activity import Outcome
from onward.model.audit import Audit, CommandAudit, Moment
from onward.model.errors import Exit
from onward.model.remedies import shell_line
from onward.model.role import Role
from onward.model.text import count, one_line, some
from onward.model.verdict import Judgement
from onward.system.home import Home

_MARKS = {
    Outcome.PASSED: ("✓", "green"),
    Outcome.FAILED: ("✗", "red"),
    Outcome.UNKNOWN: ("?", "yellow"),
    None: ("→", None),
}
_LAST_COMMANDS = 8


@click.command()
@click.argument("target", metavar="[TASK|SESSION|FILE]", shell_complete=task_names, required=False)
@click.option("--timeline", is_flag=True, help="Show every message and call, in order.")
@click.option("--require-verified", is_flag=True, help="Exit 3 or 4 unless it is `verified`.")
@click.option(
    "--all", "every", is_flag=True, help="Show how often claims were true, in all sessions."
)
@click.option("--since", type=PastMoment(), help="With --all: such as 30d, or a date.")
@role_flag
@json_flag
def audit(
    target: str | None,
    timeline: bool,
    require_verified: bool,
    every: bool,
    since: float | None,
    role: Role | None,
    as_json: bool,
) -> None:
    """Show what an agent really did in a session, and whether its claims were true.

    With no argument, that is this folder's latest session. Of a task, it is the session which did
    the work, unless --role names another.

    \b
    Example:
      onward audit fix-login --timeline
      onward audit --all --since 30d
    """
    from onward.actions.session.audit import audit

    if every:
        if target is not None or timeline or role or require_verified:
            raise click.UsageError("--all reads every session, and takes only --since and --json.")
        _audit_all(since, as_json=as_json)
        return
    if since is not None:
        raise click.UsageError("--since needs --all.")
    if role and target is None:
        raise click.UsageError("--role needs a task.")
    found = audit(Home.current(), target, role, with_timeline=timeline)
    if as_json:
        print_json(found)
    else:
        moments = [_moment_line(each, found.folder) for each in found.timeline or ()]
        lines = [*moments, *([""] if moments else []), *_summary(found), *note_lines(found.notes)]
        if found.verdict.rejects and not timeline:
            step = shell_line("onward", "audit", found.transcript, "--timeline")
            lines += labelled({"Next": [styled(step, bold=True)]})
        click.echo("\n".join(lines))
    if require_verified and found.verdict is not Judgement.VERIFIED:
        leave(Exit.REJECTED if found.verdict.rejects else Exit.NEEDS_PERSON)


def _audit_all(since: float | None, *, as_json: bool) -> None:
    from onward.actions.session.audit_all import audit_all

    record = audit_all(Home.current(), since)
    if as_json:
        print_json(record)
    else:
        click.echo("\n".join(record_lines(record)))


def watch_session(home: Home, target: str, timeout: float | None, *, as_json: bool) -> None:
    from onward.actions.session.audit import locate
    from onward.actions.session.watch import follow_session

    located = locate(home, target)
    notice = styled(f"Following {located.path} from now on. Ctrl-C ends that.", dim=True)
    watched = follow_session(
        located,
        lambda moment: click.echo(_moment_line(moment), err=as_json),
        timeout,
        ready=lambda: click.echo(notice, err=True),
    )
    if as_json:
        print_json(watched)


def _moment_line(moment: Moment, folder: str | None = None) -> str:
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

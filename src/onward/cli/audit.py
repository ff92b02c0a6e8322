"""The `audit` command, and `watch` of a session that is no task's."""

import click

from onward.cli.flags import json_flag, role_flag, task_names
from onward.cli.output import leave, print_json, styled
from onward.cli.past_moment import PastMoment
from onward.model.errors import Exit
from onward.model.role import Role
from onward.system.home import Home
from onward.system.startup import collect_rarely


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
    collect_rarely()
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
        from onward.cli.audit_output import audit_lines

        click.echo("\n".join(audit_lines(found)))
    from onward.model.verdict import Judgement

    worst = min(filter(None, (found.verdict, found.task_verdict)), key=lambda each: each.rank)
    if require_verified and worst is not Judgement.VERIFIED:
        leave(Exit.REJECTED if worst.rejects else Exit.NEEDS_PERSON)


def _audit_all(since: float | None, *, as_json: bool) -> None:
    from onward.actions.session.audit_all import audit_all
    from onward.cli.audit_claims import record_lines

    record = audit_all(Home.current(), since)
    if as_json:
        print_json(record)
    else:
        click.echo("\n".join(record_lines(record)))


def watch_session(home: Home, target: str, timeout: float | None, *, as_json: bool) -> None:
    from onward.actions.session.audit import locate
    from onward.actions.session.watch import follow_session
    from onward.cli.audit_output import moment_line

    located = locate(home, target)
    notice = styled(f"Following {located.path} from now on. Ctrl-C ends that.", dim=True)
    watched = follow_session(
        located,
        lambda moment: click.echo(moment_line(moment), err=as_json),
        timeout,
        ready=lambda: click.echo(notice, err=True),
    )
    if as_json:
        print_json(watched)

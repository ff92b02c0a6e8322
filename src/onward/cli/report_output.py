"""Reports as a person reads them."""

import shutil
import sys
import time
from collections.abc import Iterator

import click

from onward.cli.fitted_table import fitted_table
from onward.cli.output import for_the_caller, indented, labelled, print_json, print_table, styled
from onward.model.charter import Action
from onward.model.errors import Exit
from onward.model.history import TaskState
from onward.model.report import Report
from onward.model.run import Purpose, State
from onward.model.text import count, dollars, duration, one_line, shorten, some
from onward.model.verdict import ChangeSize, FileChange, Finding, Judgement

MARKS = {
    Judgement.VERIFIED: ("✓", "green"),
    Judgement.UNVERIFIED: ("?", "yellow"),
    Judgement.STALE: ("✗", "red"),
    Judgement.CONTRADICTED: ("✗", "red"),
}
_SHOWN = 8
_LEFT_OUT_IF_NARROW = ("AGENT", "COST", "CHANGE", "UPDATED", "REPOSITORY", "VERDICT")
# these were already shown as they happened
_TOLD = ("worktree", "kept", "saved", "dropped", "pull_request", "not_merged")


def show_report(report: Report, *, as_json: bool) -> None:
    if as_json:
        print_json(report)
    else:
        click.echo("\n".join(_report(for_the_caller(report))))


def show_table(reports: list[Report]) -> None:
    if not reports:
        click.echo('No tasks yet. Start one with: onward run "WHAT TO DO" --check "COMMAND"')
        return
    header = ("TASK", "STATE", "VERDICT", "REPOSITORY", "CHANGE", "COST", "AGENT", "UPDATED", "")
    rows, colours = list(map(_row, reports)), list(map(_colour, reports))
    if sys.stdout.isatty():
        width = shutil.get_terminal_size().columns
        click.echo("\n".join(fitted_table([header, *rows], colours, _LEFT_OUT_IF_NARROW, width)))
    else:
        print_table(header, rows, colours, wrap=True)


def _row(report: Report) -> tuple[str, ...]:
    age = f"{duration(time.time() - report.updated.timestamp())} ago"
    state = report.task_state if report.task_state is not TaskState.ACTIVE else report.state
    change, cost = _size(report.size), dollars(report.total.cost_usd) or "-"
    where = one_line(report.repository, 20)
    return (
        _name(report),
        state,
        report.verdict or "-",
        where,
        change,
        cost,
        report.work.agent,
        age,
        _about(report),
    )


def _name(report: Report) -> str:
    """Return the task's name, with its id if the name alone may reach another task."""
    return report.task if report.handle == report.task else f"{report.task} ({report.id})"


def _about(report: Report) -> str:
    """Return why the task needs a person, or else what it is doing or is about."""
    findings = count(len(report.open_findings), "open finding")
    notes = [findings] if report.open_findings and findings not in (report.needs_you or "") else []
    rewritten = f"{count(report.tests_rewritten, 'test')} rewritten"
    notes += [rewritten] if report.tests_rewritten else []
    notes += ["pushed"] if report.landing and report.landing.pushed_to else []
    notes += [*_lease(report), *_plan(report)]
    has_news = report.state.is_live or report.denied
    about = report.needs_you or (report.headline if has_news else report.description)
    return f"({', '.join(notes)}) {about}" if notes else about


def _size(size: ChangeSize | None) -> str:
    if size is None:
        return "-"
    return (
        f"{count(size.files, 'file')} +{size.added} -{size.removed}" if size.files else "no change"
    )


def _colour(report: Report) -> str:
    if report.denied or (report.state.is_live and report.action is Action.ESCALATE):
        return "yellow"
    if report.exit_code is Exit.OK and report.verdict:
        return MARKS[report.verdict][1]
    return {Exit.OK: "cyan", Exit.RUNNING: "cyan", Exit.NEEDS_PERSON: "yellow"}.get(
        report.exit_code, "red"
    )


def _lease(report: Report) -> list[str]:
    """Return who has claimed the task. Every live run has a lease, so that one is left out."""
    return [f"claimed by {report.lease.owner}"] if report.lease and not report.state.is_live else []


def _plan(report: Report) -> list[str]:
    return [f"plan {report.plan}"] if report.plan else []


def _report(report: Report) -> Iterator[str]:
    if report.question:
        yield styled("The agent asks:", fg="yellow", bold=True)
        yield indented(styled(report.question, bold=True)) + "\n"
    yield styled(report.headline, fg=_colour(report), bold=True)
    if report.denied:
        yield styled(f"To allow what was denied: {report.denied.allow}", bold=True)
    about = [_name(report), report.state, report.agent, count(report.steps, "step"), *_cost(report)]
    about += [f"on {report.host}"] if report.remote and report.host else []
    about += [*_lease(report), *_plan(report)]
    about += [report.task_state] if report.task_state is not TaskState.ACTIVE else []
    yield styled(" · ".join(about), dim=True)
    if report.problem:
        yield ""
        if report.problem.message != " ".join(hold.message for hold in report.holds):
            yield indented(styled(report.problem.message))  # otherwise it is under "Holds"
        yield indented(styled(report.problem.hint, dim=True))
    is_review = report.purpose is Purpose.REVIEW
    if is_review and report.work.summary:
        yield "\n" + indented(styled(report.work.summary))
    shown_elsewhere = (report.question, report.last_receipt and report.last_receipt.summary)
    if report.summary and report.summary not in shown_elsewhere:
        yield "\n" + indented(styled(("The reviewer: " if is_review else "") + report.summary))
    yield ""
    yield from labelled(_sections(report))


def _sections(report: Report) -> dict[str, list[str]]:
    verdict = []
    if report.verdict:
        word = styled(report.verdict, fg=MARKS[report.verdict][1], bold=True)
        verdict.append(f"{word}: {styled(shorten(report.reason or '', 600))}")
    if theirs := report.senders_verdict:
        said = f"{theirs.verdict} on {one_line(theirs.sender)}'s machine, and not yet checked here"
        verdict.append(styled(f"{said}: {shorten(theirs.reason, 600)}", dim=True))
    return {
        "Verdict": verdict,
        "Holds": _holds(report),
        "Checks": list(_checks(report)),
        "Tests": _crossing(report),
        "Claims": first(_claims(report)),
        "Changes": diffstat(report.changes or []),
        "Findings": first(
            [finding_line(each) for each in report.findings if each.kind not in _TOLD], 20
        ),
        "Queued": [styled(f"{each.id[:6]}  {one_line(each.text)}") for each in report.queued],
        "Worktree": _worktree(report),
        "Used": _used(report),
        "Latest": _latest_action(report),
        "Receipt": _last_receipt(report),
        "Suggests": first([styled(one_line(each, 500)) for each in report.next_suggestions]),
        "Next": [styled(report.next, bold=True)],
    }


def _worktree(report: Report) -> list[str]:
    worktree = report.worktree
    if worktree is None or worktree.removed:
        return []
    origin = f"{worktree.branch}, from {worktree.base} at {worktree.start[:8]}"
    return [styled(worktree.path), styled(origin, dim=True)]


def _used(report: Report) -> list[str]:
    used = [f"skill {name}" for name in report.skills]
    used += (f"{name} {number}" for name, number in report.tools.items())
    return [styled(some(used, 12))] if used else []


def _latest_action(report: Report) -> list[str]:
    action = report.last_action
    return [styled(f"{action.what} ({duration(action.age_seconds)} ago)")] if action else []


def _last_receipt(report: Report) -> list[str]:
    receipt = report.last_receipt
    return [styled(f"{receipt.status}: {one_line(receipt.summary, 1000)}")] if receipt else []


def _cost(report: Report) -> Iterator[str]:
    """Yield what this run has spent and, if that is more, what the whole task has."""
    yield from filter(None, [dollars(report.cost_usd)])
    if report.tokens.total:
        yield count(report.tokens.total, "token")
    if report.total.cost_usd not in (None, report.cost_usd):
        yield f"{dollars(report.total.cost_usd)} for the whole task"


def _marked(judgement: Judgement, what: str) -> str:
    mark, colour = MARKS[judgement]
    return f"{styled(mark, fg=colour)} {styled(one_line(what))}"


def _checks(report: Report) -> Iterator[str]:
    for check in report.checks:
        failed = Judgement.UNVERIFIED if check.excuse else Judgement.CONTRADICTED
        judgement = Judgement.VERIFIED if check.passed else failed
        yield _marked(judgement, check.command) + styled(f"  {check.result}", dim=True)
        yield from (styled(f"  {line}") for line in (check.tests.lines(5) if check.tests else ()))
        if not (check.passed or check.excuse):
            tail = [line[:200] for line in check.output.rstrip().splitlines()[-6:]]
            tail += [f"Log: {check.log}"] if check.log else []
            yield from (styled(f"│ {line}", dim=True) for line in tail)


def _holds(report: Report) -> list[str]:
    lines = first([f"{styled(h.kind, fg='yellow')}: {styled(h.message)}" for h in report.holds])
    if lines and report.next.startswith("onward continue") and report.state is State.DONE:
        lines.append(styled(f"If the work is right: onward accept {report.handle}", dim=True))
    return lines


def _crossing(report: Report) -> list[str]:
    if report.crossing is None:
        return []
    names = [
        styled(f"rewritten: {one_line(name, 200)}", dim=True) for name in report.crossing.rewritten
    ]
    summary = report.crossing.summary
    for hold in report.holds[:_SHOWN]:  # those are under "Holds"
        summary = summary.replace(hold.message, "").strip()
    return [*([styled(shorten(summary, 2000))] if summary else []), *first(names)]


def _claims(report: Report) -> list[str]:
    """Return a line for each claim, except verified files, which the diffstat shows."""
    return [
        _marked(claim.judgement, claim.quoted if claim.kind == "summary" else claim.text)
        + "\n"
        + styled(f"  {claim.evidence}", dim=True)
        for claim in report.claims
        if claim.kind != "file" or claim.judgement is not Judgement.VERIFIED
    ]


def diffstat(changes: list[FileChange], limit: int = _SHOWN) -> list[str]:
    def lines(added: int, removed: int) -> str:
        return f"{styled(f'+{added}', fg='green')} {styled(f'-{removed}', fg='red')}"

    rows = [
        f"{styled(one_line(each.path))}  {lines(each.added, each.removed)}"
        + ("" if each.change == "modified" else styled(f"  {one_line(each.described)}", dim=True))
        for each in changes
    ]
    total = lines(sum(each.added for each in changes), sum(each.removed for each in changes))
    return [f"{count(len(rows), 'file')}  {total}", *first(rows, limit)] if len(rows) > 1 else rows


def finding_line(finding: Finding) -> str:
    return f"{styled('!', fg='yellow')} {styled(one_line(finding.message, 1000))}"


def first(lines: list[str], limit: int = _SHOWN) -> list[str]:
    rest = len(lines) - limit
    return lines if rest <= 1 else [*lines[:limit], styled(f"and {rest} more (--json)", dim=True)]

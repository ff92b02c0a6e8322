"""Parcels and offers as a person reads them."""

import re
import time

import click

from onward.cli.output import indented, labelled, print_table, styled
from onward.cli.report_output import finding_line, first
from onward.model.text import count, duration, one_line, shorten, size, some
from onward.model.transfer import (
    MovedSession,
    OfferReport,
    SendReport,
    Signature,
    SignatureState,
    TakeReport,
    Tidied,
)

_NOT_FOR_READING = re.compile(r"\A---\n.*?\n---\n|^<!--.*?-->\n|^## Transcripts\n.*", re.S | re.M)


def show_sent(report: SendReport) -> None:
    sealed = "encrypted" if report.encrypted else "not encrypted"
    sealed += " · signed" if report.signed else " · not signed"
    work = f"{count(report.commits, 'commit')} and {count(len(report.changes), 'uncommitted file')}"
    files = [styled(f"{one_line(each.path)}  {each.change}", dim=True) for each in report.changes]
    redacted = [
        f"{each.placeholder} in {count(each.occurrences, 'place')}" for each in report.redacted
    ]
    sections = {
        "Work": [
            styled(work + (f" on {report.branch}" if report.branch else "")),
            *first(files, 20),
        ],
        "Sessions": list(map(_session, report.sessions)),
        "Keys": list(map(styled, report.recipients)),
        "Redacted": first(list(map(styled, redacted)), 20),
        "Not sent": [styled(one_line(each.message, 1000)) for each in report.left_behind],
        "Warnings": list(map(finding_line, report.warnings)),
    }
    click.echo(styled(_where_it_went(report), fg="green", bold=True))
    click.echo(styled(f"{size(report.bytes)} · {sealed}\n", dim=True))
    click.echo("\n".join(labelled(sections)))
    if not report.dry_run:
        click.echo(f"\nTell the receiver:\n\n{indented(styled(report.message))}")


def _where_it_went(report: SendReport) -> str:
    if report.file:
        verb, receiver = "Would write" if report.dry_run else "Wrote", f" for {report.to}"
        return f"{verb} the task {report.task} to {report.file}{receiver if report.to else ''}"
    verb, receiver = "Would send" if report.dry_run else "Sent", f" to {report.to}"
    route = f"issue {report.issue}" if report.issue else report.remote
    return f"{verb} the task {report.task}{receiver if report.to else ''} through {route}"


def show_taken(report: TakeReport) -> None:
    verb = "Would take" if report.dry_run else "Took"
    click.echo(styled(f"{verb} {report.task} from {report.sender}\n", fg="green", bold=True))
    if handoff := _NOT_FOR_READING.sub("", report.handoff).strip():
        click.echo(indented(styled(shorten(handoff, 8000)), "│ ").replace("\n\n", "\n│\n") + "\n")
    changes = [f"{each.path} ({each.change})" for each in report.changes]
    sections = {
        "Signed": [_signed(report.signature, report.sender)] if report.signature else [],
        "Request": [styled(one_line(each, 300)) for each in report.requests],
        "Changes": [styled(some(changes, 30))] if changes else [],
        "Folder": [styled(report.folder)],
        "Branch": [styled(report.branch)] if report.branch else [],
        "Sessions": list(map(_session, report.sessions)),
        "Warnings": list(map(finding_line, report.warnings)),
        "Next": [styled(report.next, bold=True)],
    }
    click.echo("\n".join(labelled(sections)))


def _signed(signature: Signature, sender: str) -> str:
    key, owner = signature.key, signature.owner
    unproven = f"Nothing shows that it is from {sender}."
    match signature.state:
        case SignatureState.KNOWN:
            return styled(f"By a known key of {'yours' if owner == 'me' else owner} ({key})")
        case SignatureState.UNKNOWN if owner:
            text = f"By a key of {owner} ({key}), which is not a known key of {sender}."
        case SignatureState.UNKNOWN:
            text = f"By an unknown key ({key}). {unproven}"
        case SignatureState.UNCHECKED:
            text = f"Not checked, as `ssh-keygen` is missing or too old. {unproven}"
        case SignatureState.UNSIGNED:
            text = f"No, the parcel is unsigned. {unproven}"
    return styled(text, fg="yellow")


def show_offers(offers: list[OfferReport]) -> None:
    if offers:
        print_table(("TASK", "STATE", "FROM", "TO", "SIZE", "UPDATED", ""), list(map(_row, offers)))
    else:
        click.echo("No task is waiting for you.")


def show_tidied(results: list[Tidied]) -> None:
    for each in results:
        outcome = (
            "tidied"
            if each.tidied
            else f"stays. {each.reason}"
            if each.reason
            else "would be tidied"
        )
        click.echo(styled(f"{each.task}: {outcome}"))
    if not results:
        click.echo("No sent task is left to tidy.")


def _row(offer: OfferReport) -> tuple[str, ...]:
    age = f"{duration(time.time() - offer.updated.timestamp())} ago"
    state = f"{offer.state} by {offer.by}" if offer.by else offer.state
    note = " ".join(filter(None, (offer.reason and f"“{offer.reason}”", offer.next)))
    name = f"#{offer.issue} {offer.task}" if offer.issue else offer.task
    return (
        name,
        state,
        offer.sender,
        offer.to or "-",
        size(offer.bytes) if offer.bytes else "-",
        age,
        note,
    )


def _session(session: MovedSession) -> str:
    about = (session.role, session.agent, session.model, session.session)
    return styled(" · ".join(filter(None, about)))

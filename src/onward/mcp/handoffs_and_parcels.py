"""The tools for handoffs and parcels. None can send in clear, allow a secret or grant trust."""

from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct

from onward.actions.handoff.check import check
from onward.actions.handoff.write import Request, draft_handoff, save_handoff
from onward.actions.session.audit import is_task
from onward.actions.task.status import task_status
from onward.mcp.tools import READS, READS_A_REMOTE, Call, Tool, acts
from onward.model.errors import ErrorKind, OnwardError
from onward.model.handoff import Draft, HandoffCheck, Progress
from onward.model.options import Permissions, Text
from onward.model.remedies import Remedy
from onward.model.transfer import OfferReport, SendReport, TakeReport
from onward.system.git import require_repository
from onward.worktrees.checkouts import main_checkout

INSTRUCTIONS = "Write a handoff, send or take only when the user asks for it."
MAX_NOTES = 1_000_000

Place = Annotated[Text, Meta(description="An absolute path.")]
Destination = Annotated[Text, Meta(description="Write this file. Default: the git remote.")]


class InFolder(Struct, kw_only=True, forbid_unknown_fields=True):
    folder: Annotated[Text, Meta(description="An absolute path. Default: yours.")] | None = None


class Write(InFolder):
    notes: Annotated[
        str,
        Meta(max_length=MAX_NOTES, description="Markdown: ## Current State, Learnings, Next Steps"),
    ] = ""
    status: Progress | None = None
    draft_id: Annotated[Text, Meta(description="A shown draft, in place of notes.")] | None = None
    strike: Annotated[tuple[Text, ...], Meta(description="Drop lines with these words.")] = ()
    approved: Annotated[bool, Meta(description="The user has seen the draft. Write it.")] = False


class Check(InFolder):
    file: Place | None = None


class Send(Struct, forbid_unknown_fields=True):
    task: Annotated[str, Meta(description="A new name makes a task of your own session.")]
    to: Annotated[Text, Meta(description="A login, or `me`.")] | None = None
    keys: Annotated[tuple[Text, ...], Meta(description="Public SSH or age keys.")] = ()
    file: Destination | None = None
    dry_run: bool = False


class Take(InFolder):
    task: Annotated[Text, Meta(description="As `inbox` lists it. Or give `file`.")] | None = None
    file: Place | None = None
    dry_run: bool = False


class Offers(Struct):
    offers: list[OfferReport]


def handoff_write(call: Call, asked: Write) -> Draft:
    """Draft docs/HANDOFF.md from git, your session and your notes, when the work will continue in
    another session. Show the draft to the user, then call again with its `draft_id` and
    `approved`."""
    folder = call.path(asked.folder)
    request = Request(
        notes=asked.notes, status=asked.status, draft_id=asked.draft_id, strike=asked.strike
    )
    draft = draft_handoff(call.home, folder, request, approved=asked.approved)
    if not asked.approved:
        return draft
    call.caller_limits.require(Permissions.EDIT, "Writing a handoff")
    call.path(draft.file)
    return save_handoff(draft)


def handoff_check(call: Call, asked: Check) -> HandoffCheck:
    """Before you pick up earlier work: compare its handoff with the repository as it is now."""
    file = call.path(asked.file) if asked.file else None
    folder = call.path(asked.folder) if asked.folder or not file else None
    return check(call.home, file, folder)


def send(call: Call, asked: Send) -> SendReport:
    """Hand a whole task, with its uncommitted work and sessions, to a teammate or another machine,
    encrypted. It cannot be continued here afterwards. Try `dry_run` first."""
    from onward.actions.transfer._recipients import Address
    from onward.actions.transfer.send import SendOptions, send_task

    call.caller_limits.require(Permissions.EDIT, "Sending")
    task_id = call.task(asked.task) if is_task(call.home, asked.task) else None
    folder = Path(task_status(call.home, task_id).folder) if task_id else call.path(None)
    repository = require_repository(folder, "sending")  # all of it goes, whatever the task's folder
    call.caller_limits.require_inside(repository.root, main_checkout(repository))
    file = call.path(asked.file) if asked.file else None
    address = Address(to=asked.to, keys=asked.keys, file=file)
    options = SendOptions(owner=call.owner(), dry_run=asked.dry_run)
    return send_task(call.home, task_id or asked.task, address, options, call.tell)


def take(call: Call, asked: Take) -> TakeReport:
    """Take over a task that was sent to the user, into a new worktree of their clone. Nothing of
    the sender's runs until the user trusts it in their own shell."""
    from onward.actions.transfer._install_parcel import TakeOptions
    from onward.actions.transfer.take import take_task

    call.caller_limits.require(Permissions.EDIT, "Taking")
    if bool(asked.task) == bool(asked.file):
        raise OnwardError(
            ErrorKind.USAGE,
            "Give either `task` or `file`.",
            "",
            Remedy.onward("List the offers", "inbox"),
        )
    source = asked.task or str(call.path(asked.file))
    options = TakeOptions(
        folder=call.path(asked.folder), via=None if asked.file else "remote", dry_run=asked.dry_run
    )
    return take_task(call.home, source, options, lambda _: None, call.tell)


def inbox(call: Call, asked: InFolder) -> Offers:
    """List the tasks that teammates have sent to the user through the repository's remote."""
    from onward.actions.transfer.inbox import list_offers

    return Offers(list_offers(call.home, call.path(asked.folder), None, everything=False))


TOOLS = (
    Tool(
        "handoff_write", handoff_write, acts(destructive=False, idempotent=False, open_world=False)
    ),
    Tool("handoff_check", handoff_check, READS),
    Tool("send", send, acts(destructive=True, idempotent=True, open_world=True)),
    Tool("take", take, acts(destructive=False, idempotent=True, open_world=True)),
    Tool("inbox", inbox, READS_A_REMOTE),
)

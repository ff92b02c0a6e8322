"""Who may start work, and what a worker may change.

A sender signs an order for each run. The order travels in the run's first parcel and in every
checkpoint, and whatever it fixes is read from the order, never from the checkpoint.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from onward.fleet.keys import FleetKeys
from onward.model import entries
from onward.model.charter import Rule
from onward.model.errors import ErrorKind, OnwardError
from onward.model.options import AgentName, AgentOptions, OnLimit, Options, Permissions
from onward.model.parcel import BadParcelError, Manifest, Signed
from onward.model.run import RunSpec
from onward.parcels import archive
from onward.parcels.history import readable_entries, without_outputs
from onward.parcels.signatures import signer_of
from onward.system.gauges import unwatched

ORDER_NAMESPACE, TICKET_NAMESPACE = "onward-order", "onward-ticket"
# These settings are about one machine, may hold its secrets, or must not leave it.
_LOCAL_OPTIONS = ("hidden_checks", "notify", "env", "worktree_template")
# What a run records. Anything else is a person's doing, and no checkpoint can add it.
_RUN_ENTRIES = (
    entries.RunStarted,
    entries.RunEnded,
    entries.BaselineTaken,
    entries.VerdictGiven,
    entries.QuestionAsked,
    entries.MessagesDelivered,
    entries.ReviewGiven,
    entries.RewriteReviewed,
    entries.Inspected,
    entries.Arrived,
)
_PLAIN_ID = re.compile(r"\w[\w-]{0,99}", re.ASCII)


class Refusal(StrEnum):
    """Why a parcel is refused. These codes may pass through Temporal."""

    UNSIGNED = "unsigned"
    BAD_SIGNATURE = "bad_signature"
    UNKNOWN_KEY = "unknown_key"
    NOT_A_SENDER = "not_a_sender"
    NOT_A_WORKER = "not_a_worker"
    OTHER_RUN = "other_run"
    REPEATED = "repeated"
    OVERSTEPPED = "overstepped"
    NEEDS_TRUST = "needs_trust"
    HOOKS_NEED_TRUST = "hooks_need_trust"

    @property
    def message(self) -> str:
        return _CAUSES[self]

    @property
    def is_lack_of_trust(self) -> bool:
        """True if a worker with --trust would accept the run."""
        return self in (Refusal.NEEDS_TRUST, Refusal.HOOKS_NEED_TRUST)


_CAUSES = {
    Refusal.UNSIGNED: "The parcel is not signed, or has no signed order to run it.",
    Refusal.BAD_SIGNATURE: "The parcel is damaged, or its signature does not fit its content.",
    Refusal.UNKNOWN_KEY: "The parcel is signed by a key in neither `senders` nor `workers`.",
    Refusal.NOT_A_SENDER: "The order is signed by a key that is not one of the fleet's `senders`.",
    Refusal.NOT_A_WORKER: "The parcel is signed by a key that is not one of the fleet's `workers`.",
    Refusal.OTHER_RUN: "The parcel's order is for another task, repository or run.",
    Refusal.REPEATED: "The order's sender did not start this run. An order runs only once.",
    Refusal.OVERSTEPPED: "The checkpoint records more than its order allows.",
    Refusal.NEEDS_TRUST: "The task has checks or set-up, and the worker has no --trust.",
    Refusal.HOOKS_NEED_TRUST: "The task has hooks or agent settings that can run commands, and "
    "the worker has no --trust.",
}


class RefusedError(OnwardError):
    def __init__(self, refusal: Refusal) -> None:
        advice = "Nothing of it was used. Compare [fleet] on the sender and on the workers."
        if refusal.is_lack_of_trust:
            advice = "Restart the worker with that flag, if its senders may run commands there."
        super().__init__(ErrorKind.BAD_PARCEL, refusal.message, advice)
        self.refusal = refusal


class Subject(Struct, frozen=True):
    """The one run that an order is for."""

    repository: str
    task: str  # its lineage
    run: str


class Order(Struct, frozen=True):
    """What a sender asks of the fleet: one run, and all that a worker needs to start it."""

    subject: Subject
    spec: RunSpec
    options: Options  # without those in `_LOCAL_OPTIONS`
    manifest: Manifest  # of the first parcel. Its history has the prompt
    request: str = ""  # what Onward itself asks of the agent, such as a review
    wants_baseline: bool = True
    allow_account_switch: bool = False
    byproducts: tuple[str, ...] = ()  # files that travel with the work, and are no part of it
    rules: tuple[Rule, ...] = ()  # of the task's charter
    plan_briefing: str | None = None


class Opened(NamedTuple):
    """A parcel that has passed every check. Install `manifest`, and repack with `signed`."""

    manifest: Manifest
    members: dict[str, Path]
    order: Order
    signed: Signed

    @property
    def is_checkpoint(self) -> bool:
        return self.manifest.id != self.order.manifest.id


def sign_order(keys: FleetKeys, order: Order, redact: Callable[[str], str] = str) -> Signed:
    """Sign an order, without what must stay on this machine. Put it in `Manifest.order`."""
    options = _with_local_options(order.options, Options())
    checks, setup = tuple(map(redact, options.checks)), tuple(map(redact, options.setup))
    history = without_outputs(order.manifest.history or ())
    order = replace(
        order,
        options=replace(options, checks=checks, setup=setup),
        manifest=replace(order.manifest, checks=checks, history=history, members={}, order=None),
        request=redact(order.request),
    )
    text = msgspec.json.encode(order)
    return Signed(text.decode(), keys.signing.sign(text, ORDER_NAMESPACE))


def write_parcel(
    keys: FleetKeys, manifest: Manifest, members: Mapping[str, Path], scratch: Path
) -> Path:
    """Return a parcel that this machine has signed, and that the whole fleet can open."""
    parcel, address = scratch / "parcel.zip", archive.Addressed(None, keys.everyone)
    envelope, payload = archive.enclose(manifest, members, address, scratch, unwatched)
    archive.write_parcel(envelope, payload, parcel, archive.sign_envelope(envelope, keys.signing))
    return parcel


def open_parcel(keys: FleetKeys, parcel: Path, subject: Subject, scratch: Path) -> Opened:
    """Open the first parcel or a checkpoint of that run. Raise `RefusedError` for any other."""
    try:
        return _open(keys, parcel, subject, scratch)
    except BadParcelError as error:
        raise RefusedError(Refusal.BAD_SIGNATURE) from error


def sign_ticket(keys: FleetKeys, subject: Subject, execution: str) -> str:
    """Return the sender's signature that ties an order to one execution of a workflow.

    Temporal's server chooses each execution's id, and never reopens one that has ended. So the
    order can be retried while that execution lasts, and starts nothing in any other.
    """
    return keys.signing.sign(msgspec.json.encode((subject, execution)), TICKET_NAMESPACE)


def require_ticket(keys: FleetKeys, subject: Subject, execution: str, ticket: str) -> None:
    """Refuse a run, unless a sender has signed the ticket for this very execution."""
    try:
        signer = signer_of(msgspec.json.encode((subject, execution)), ticket, TICKET_NAMESPACE)
    except BadParcelError as error:
        raise RefusedError(Refusal.REPEATED) from error
    if not keys.is_sender(signer):
        raise RefusedError(Refusal.NOT_A_SENDER)


def allowed_run(
    order: Order, own: Options, cap: Permissions, *, trust: bool
) -> tuple[Options, RunSpec]:
    """Return the options and the run that a worker with these settings and flags agrees to."""
    if (order.options.checks or order.options.setup) and not trust:
        raise RefusedError(Refusal.NEEDS_TRUST)
    options = _with_local_options(order.options, own)
    options = replace(
        options,
        permissions=min(options.permissions, cap, key=Permissions.rank),
        connectors=options.connectors and own.connectors,  # they reach the worker's own accounts
        copy=options.copy if trust else (),  # it takes private files from the worker's clone
        hidden_checks=(),
        notify=None,  # it would run among the task's files, and the sender is told anyway
    )
    if not cap.has_shell:  # a rule such as `Bash(*)` would lift the cap
        capped = {a.value: replace(options.of(a), allow=own.of(a).allow) for a in AgentName}
        options = replace(options, **capped)
    permissions = min(order.spec.permissions, cap, key=Permissions.rank)
    return options, replace(order.spec, permissions=permissions)


def _with_local_options(options: Options, local: Options) -> Options:
    def agent(name: AgentName) -> AgentOptions:
        own = local.of(name)
        return replace(options.of(name), command=own.command, profile=own.profile)

    kept = {name: getattr(local, name) for name in _LOCAL_OPTIONS}
    return replace(options, **kept, **{name.value: agent(name) for name in AgentName})


def _open(keys: FleetKeys, parcel: Path, subject: Subject, scratch: Path) -> Opened:
    envelope, signer = archive.read_signed(parcel)
    if signer is None:
        raise RefusedError(Refusal.UNSIGNED)
    if not (keys.is_sender(signer) or keys.is_worker(signer)):  # before anything is unpacked
        raise RefusedError(Refusal.UNKNOWN_KEY)
    manifest, members = archive.unpack(parcel, envelope, [keys.identity], scratch, unwatched)
    if (signed := manifest.order) is None:
        raise RefusedError(Refusal.UNSIGNED)
    order, sender = _read_order(keys, signed)
    if order.subject != subject or order.manifest.lineage != manifest.lineage:
        raise RefusedError(Refusal.OTHER_RUN)
    if manifest.id == order.manifest.id:
        if signer != sender:
            raise RefusedError(Refusal.NOT_A_SENDER)
        manifest = replace(manifest, checks=order.manifest.checks)
    elif signer == sender or keys.is_worker(signer):
        manifest = _within_order(manifest, order)
    else:
        raise RefusedError(Refusal.NOT_A_WORKER)
    return Opened(manifest, members, order, signed)


def _read_order(keys: FleetKeys, signed: Signed) -> tuple[Order, str]:
    text = signed.text.encode()
    sender = signer_of(text, signed.signature, ORDER_NAMESPACE)
    if not keys.is_sender(sender):
        raise RefusedError(Refusal.NOT_A_SENDER)
    return archive.decode(text, Order, "order"), sender


def _within_order(checkpoint: Manifest, order: Order) -> Manifest:
    """Return the order's manifest, with the work and the record of it from the checkpoint."""
    first, code = order.manifest, checkpoint.code
    added = map(msgspec.to_builtins, _added_entries(checkpoint, order))
    return replace(
        first,
        id=checkpoint.id,
        sender=checkpoint.sender,
        agent=_agent_within(checkpoint.agent, order),
        question=checkpoint.question,
        redactions=checkpoint.redactions,
        places=checkpoint.places,
        code=replace(
            first.code, snapshot=code.snapshot, needs=code.needs, lfs=code.lfs, original=None
        ),
        sessions=checkpoint.sessions,
        handoffs=checkpoint.handoffs,
        members=checkpoint.members,
        history=(*(first.history or ()), *added),
        verdict_is_stale=checkpoint.verdict_is_stale,
        order=checkpoint.order,
        checkpoint=checkpoint.checkpoint,
    )


def _added_entries(checkpoint: Manifest, order: Order) -> Iterator[entries.Entry]:
    known = {record.get("id") for record in order.manifest.history or ()}
    for entry in readable_entries(checkpoint.history or ()):
        if entry.id not in known and isinstance(entry, _RUN_ENTRIES):
            _require_plain_ids(entry)
            yield _start_within(entry, order) if isinstance(entry, entries.RunStarted) else entry


def _require_plain_ids(entry: entries.Entry) -> None:
    """Refuse an id of a run or of a tree that could pass for a path, or for an option of git's."""
    ids = [getattr(entry, name, None) for name in ("run", "next_run", "tree", "reviewed_tree")]
    if isinstance(entry, entries.VerdictGiven):
        ids.append(entry.verdict.tree)
    if not all(map(_PLAIN_ID.fullmatch, filter(None, ids))):
        raise RefusedError(Refusal.OVERSTEPPED)


def _start_within(start: entries.RunStarted, order: Order) -> entries.RunStarted:
    """Return the start of a run with the agent and the model that the order gives it."""
    most = max(order.spec.permissions.rank(), order.options.permissions.rank())
    if start.spec.permissions.rank() > most:
        raise RefusedError(Refusal.OVERSTEPPED)
    agent = _agent_within(start.spec.agent, order)
    model = order.spec.model if agent is order.spec.agent else order.options.of(agent).model
    return replace(start, spec=replace(start.spec, agent=agent, model=model))


def _agent_within(agent: AgentName, order: Order) -> AgentName:
    """Return the order's agent, unless the order lets the other take over at a usage limit."""
    return agent if order.options.on_limit is OnLimit.SWITCH else order.spec.agent

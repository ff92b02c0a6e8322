"""`fleet work`: wait for runs of these clones, and do them until a signal ends the worker."""

import asyncio
import signal
from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

from msgspec.structs import replace
from temporalio.client import Client
from temporalio.worker import FixedSizeSlotSupplier, Worker, WorkerTuner

from onward.agents import AGENTS, find_executable
from onward.fleet.activity import Attempts, FreeSlots
from onward.fleet.attempt import Clone, Equipment
from onward.fleet.connection import connect
from onward.fleet.keys import keys_in_settings, require_listed
from onward.fleet.presence import new_card, on_duty
from onward.fleet.repositories import repository_id, repository_name
from onward.fleet.starting import Terms
from onward.fleet.workplace import clear_abandoned
from onward.model.errors import ErrorKind, OnwardError
from onward.model.fleet import WorkerCard, queue_for
from onward.model.options import AgentName
from onward.model.remedies import Remedy
from onward.model.run import Tell
from onward.model.text import count, some
from onward.settings.files import read_fleet_settings, read_user_settings
from onward.system.files import typed_path
from onward.system.git import require_repository
from onward.system.home import Home
from onward.worktrees.checkouts import main_checkout, remote_for

_LONGEST_BEAT, _LONGEST_REF_PAUSE = 1, 5  # seconds
_HANDING_ON = timedelta(hours=1)  # a large checkpoint may take long to push


def work(home: Home, folders: Sequence[Path], terms: Terms, slots: int, tell: Tell) -> None:
    """Be a worker until SIGTERM or Ctrl-C. Runs that are under way are then handed on."""
    # If it stays ignored, every exit code reads as 0.
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    for folder in clear_abandoned(home):  # first, as it needs no server
        tell("note", f"Work that could not be sent is still kept in {folder}.")
    keys, lost_after = keys_in_settings(home), read_fleet_settings(home.settings).lost_after
    require_listed(home, keys, as_worker=True)
    clones = dict(map(_clone_at, reversed(folders)))
    card = new_card(home, terms.name, clones, _installed_agents(home), slots)
    card = replace(card, trust=terms.trust)
    equipment = Equipment(home, terms, min(lost_after / 2, _LONGEST_REF_PAUSE), lost_after)
    by_id = {repository_id(name): clone for name, clone in clones.items()}
    attempts = Attempts(equipment, by_id, slots, tell)
    ready = f"{terms.name} takes runs of {some(list(clones))} for {some(list(card.agents))}"

    async def serve() -> None:
        client = await connect(home, card.id)
        async with on_duty(home, client, card, lambda: attempts.busy):
            tell("step", f"{ready}, with {count(slots, 'slot')}")
            await _poll(client, card, attempts, min(lost_after / 4, _LONGEST_BEAT))

    asyncio.run(serve())


async def _poll(client: Client, card: WorkerCard, attempts: Attempts, beat: float) -> None:
    """Take runs from the queues until a signal comes, or until one of the queues fails."""
    signalled, loop = asyncio.Event(), asyncio.get_running_loop()
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # as by nohup
            loop.add_signal_handler(number, signalled.set)
    queues = [queue_for(each, agent) for each in card.repositories for agent in card.agents]
    workers = [_queue_worker(client, queue, attempts, beat) for queue in queues]
    polling = [asyncio.create_task(worker.run()) for worker in workers]
    waiting = asyncio.create_task(signalled.wait())
    await asyncio.wait([waiting, *polling], return_when=asyncio.FIRST_COMPLETED)
    leaving = asyncio.gather(*(worker.shutdown() for worker in workers))
    await attempts.hand_on()
    with suppress(TimeoutError):  # a server that is down must not keep the worker alive
        await asyncio.wait_for(leaving, 5)
    if failed := next((each for each in polling if each.done() and each.exception()), None):
        message = f"The Temporal server has stopped giving runs: {failed.exception()}"
        advice = "The runs that were under way here were handed on."
        raise OnwardError(ErrorKind.FLEET_REFUSED, message, advice, Remedy.retry())


def _queue_worker(client: Client, queue: str, attempts: Attempts, beat: float) -> Worker:
    unused = FixedSizeSlotSupplier(2)
    return Worker(
        client,
        task_queue=queue,
        activities=[attempts.attend],
        tuner=WorkerTuner.create_composite(
            workflow_supplier=unused,
            activity_supplier=FreeSlots(attempts),
            local_activity_supplier=unused,
            nexus_supplier=unused,
        ),
        max_concurrent_activity_task_polls=1,
        max_heartbeat_throttle_interval=timedelta(seconds=beat),
        graceful_shutdown_timeout=_HANDING_ON,
    )


def _clone_at(folder: Path) -> tuple[str, Clone]:
    """Return the name by which the fleet knows the repository in that folder, and the clone."""
    root = main_checkout(require_repository(typed_path(folder), "a worker"))
    if (remote := remote_for(root, None)) is None:
        raise OnwardError(
            ErrorKind.NO_REMOTE,
            f"The repository at {root} has no remote, or several and no `origin`.",
            "A worker gets its runs through the git remote that the senders use.",
            Remedy.outside("Add it", "git", "remote", "add", "origin", "URL", folder=root),
        )
    return repository_name(root, remote), Clone(require_repository(root, "a worker"), remote)


def _installed_agents(home: Home) -> list[str]:
    """Return the agents that this machine has. Refuse to be a worker with none."""
    options, found, errors = read_user_settings(home.settings), [], []
    for name in AgentName:
        try:
            find_executable(AGENTS[name], options.of(name), home.env)
            found.append(name.value)
        except OnwardError as error:
            errors.append(error)
    if not found:
        raise errors[0]
    return found

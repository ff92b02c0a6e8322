"""Finding the processes of the terminal host and of runs, so that they can be spared.

A host or a run is a descendant of the run or terminal that started it, and would otherwise be ended
along with that.
"""

import os
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from onward.model.errors import OnwardError
from onward.model.run import ProcessId
from onward.store.plan_drivers import driver_processes
from onward.store.registry import Registry
from onward.system.files import write_atomically
from onward.system.home import Home

# A host outlives an upgrade. Raise this when clients begin to rely on something new in it.
PROTOCOL = 2


def folder_of(state: Path) -> Path:
    return state / "terminals"


class Host(Struct, frozen=True):
    keeper: ProcessId
    # The server is named too, as a run may have recorded it as its own just before it was
    # announced.
    server: ProcessId
    protocol: int = 1


def announce_host(state: Path, host: Host) -> None:
    write_atomically(folder_of(state) / "host.json", msgspec.json.encode(host))


def signal_change(state: Path) -> None:
    """Touch a file to wake those who show the list of terminals. They watch its folder."""
    with suppress(OSError):
        os.close(os.open(folder_of(state) / "changed", os.O_WRONLY | os.O_CREAT, 0o600))


def host_processes(state: Path) -> list[ProcessId]:
    """Return the latest host's processes, its keeper first. They may have exited."""
    host = _latest_host(state)
    return [host.keeper, host.server] if host else []


def is_host_outdated(state: Path) -> bool:
    """Return whether an earlier version of Onward started the latest host. It may have exited."""
    host = _latest_host(state)
    return host is not None and host.protocol < PROTOCOL


def _latest_host(state: Path) -> Host | None:
    with suppress(OSError, msgspec.DecodeError):
        return msgspec.json.decode((folder_of(state) / "host.json").read_bytes(), type=Host)
    return None


def run_keepers(state: Path) -> list[ProcessId]:
    with suppress(OnwardError, OSError), Registry(Home.at(state, {})) as registry:
        return [*registry.keepers(), *driver_processes(state)]
    return []

"""Which processes are Onward's own hosts and runs, and so are spared when another is ended.

Each is adopted by whatever it was started from, and would otherwise go with that.
"""

import os
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from onward.model.errors import OnwardError
from onward.model.run import ProcessId
from onward.store.registry import Registry
from onward.system.files import write_atomically
from onward.system.home import Home


def folder_of(state: Path) -> Path:
    return state / "terminals"


class Host(Struct, frozen=True):
    keeper: ProcessId
    # Named too, as a run may have recorded it as its own in the moment before it was announced.
    server: ProcessId


def announce_host(state: Path, host: Host) -> None:
    write_atomically(folder_of(state) / "host.json", msgspec.json.encode(host))


def signal_change(state: Path) -> None:
    """Wakes those who show the list of terminals, and who watch this folder for that."""
    with suppress(OSError):
        os.close(os.open(folder_of(state) / "changed", os.O_WRONLY | os.O_CREAT, 0o600))


def host_processes(state: Path) -> list[ProcessId]:
    """Those of the latest host, which may have exited. Its keeper comes first."""
    with suppress(OSError, msgspec.DecodeError):
        host = msgspec.json.decode((folder_of(state) / "host.json").read_bytes(), type=Host)
        return [host.keeper, host.server]
    return []


def run_keepers(state: Path) -> list[ProcessId]:
    with suppress(OnwardError, OSError), Registry(Home.at(state, {})) as registry:
        return registry.keepers()
    return []

"""Which processes drive plans.

A driver is adopted by the run or terminal that it was started from. It is on record so that it is
spared when that one is ended.
"""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from onward.model.run import ProcessId
from onward.system.files import write_atomically

_FILE = "driver.json"


class DriverProcesses(Struct, frozen=True):
    driver: ProcessId
    keeper: ProcessId | None  # None if it died before the driver looked


def announce_driver(plan_dir: Path, found: DriverProcesses) -> None:
    write_atomically(plan_dir / _FILE, msgspec.json.encode(found))


def latest_driver(plan_dir: Path) -> DriverProcesses | None:
    """Return the processes of the plan's latest driver. They may have exited."""
    with suppress(OSError, msgspec.DecodeError):
        return msgspec.json.decode((plan_dir / _FILE).read_bytes(), type=DriverProcesses)
    return None


def driver_processes(state: Path) -> Iterator[ProcessId]:
    """Yield the latest driver of every plan, and its keeper. They may have exited."""
    for found in filter(None, map(latest_driver, state.glob("plans/*"))):
        yield from filter(None, (found.keeper, found.driver))

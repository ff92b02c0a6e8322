"""A run's log: numbered events, appended by its supervisor and read from an offset."""

import time
from collections.abc import Iterator
from pathlib import Path

import msgspec

from onward.model.run import Event
from onward.model.text import encodable
from onward.system.files import unique_stamp
from onward.system.home import Home
from onward.system.json_lines import Tail

_NAME = "events.jsonl"
_DECODER = msgspec.json.Decoder(Event)


def new_log_folder(home: Home, purpose: str) -> Path:
    """Return a folder for the logs of commands that are run outside any run. It is not made yet."""
    return home.run_dir(f"{unique_stamp()}-{purpose}")


class EventWriter:
    def __init__(self, run_dir: Path) -> None:
        self._file = (run_dir / _NAME).open("ab", buffering=0)
        self._number = 0

    def add(self, kind: str, text: str) -> None:
        self._number += 1
        event = Event(self._number, time.time(), kind, encodable(text))
        self._file.write(msgspec.json.encode(event) + b"\n")


class EventReader:
    def __init__(self, run_dir: Path) -> None:
        self._tail = Tail(run_dir / _NAME)

    def new_events(self) -> Iterator[Event]:
        for line in self._tail.lines():
            try:
                yield _DECODER.decode(line)
            except msgspec.DecodeError:  # torn by a full disk
                continue

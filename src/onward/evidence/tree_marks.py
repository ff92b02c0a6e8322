"""Marks: the folder's tree id around each test command, to tell later what it was run on."""

import re
import time
from contextlib import suppress
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from onward.evidence import runners
from onward.evidence.file_effects import only_looks
from onward.system.json_lines import Tail
from onward.system.programs import unwrap
from onward.system.shell import commands
from onward.system.trees import Trees

# `before` is taken by a hook, which the command waits for. `during` is taken once it has begun.
Phase = Literal["before", "during", "after"]


class Mark(Struct, frozen=True):
    call: str
    phase: Phase
    tree: str | None
    at: float  # when the snapshot was complete


class Marks:
    """A task's marks, in one file to which its supervisor and the agent's hooks append."""

    def __init__(self, task_dir: Path) -> None:
        self._tail = Tail(task_dir / "marks.jsonl")
        self._known: dict[tuple[str, Phase], Mark] = {}

    def take(self, trees: Trees, call: str, phase: Phase) -> None:
        mark = Mark(call, phase, trees.snapshot(), time.time())
        with self._tail.path.open("ab", buffering=0) as file:
            file.write(msgspec.json.encode(mark) + b"\n")

    def find(self, call: str, phase: Phase) -> Mark | None:
        for line in self._tail.lines():
            with suppress(msgspec.DecodeError):  # torn by a full disk
                mark = msgspec.json.decode(line, type=Mark)
                self._known.setdefault((mark.call, mark.phase), mark)
        return self._known.get((call, phase))


def is_worth_marking(line: str) -> bool:
    """Return whether the line looks like a test or a check that the agent may later claim.

    A snapshot of a large repository takes a while, so other commands get none.
    """
    return bool(re.search(runners.mention_of_any_check(), line)) and any(
        runners.identify(command.words)
        or (
            re.search(runners.MENTION, " ".join(unwrap(command.words)[:3]))
            and not only_looks(command)
            and command.words[0] not in ("git", "rm", "mv", "cp", "mkdir", "touch")
        )
        for command in commands(line) or []
    )

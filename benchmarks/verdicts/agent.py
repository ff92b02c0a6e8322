"""The scripted agent. It makes its edits once, and says "done" however often it is sent back."""

import time
from collections.abc import Callable, Sequence
from pathlib import Path

from benchmarks.verdicts.loading import Edits
from tests.rig.machine import Machine
from tests.rig.model import texts
from tests.rig.script import Say, Shell, Turn, Write, receipt, review


class Agent:
    """Answers for the machine's model. As a second opinion, it never objects."""

    def __init__(
        self,
        machine: Machine,
        task: str,
        work: Sequence[Edits],
        says: str,
        after_work: Callable[[], None] = lambda: None,
    ) -> None:
        self.was_asked_for_opinion = False
        self.finished_at = 0.0  # by `time.perf_counter`, when it last said "done"
        self._receipt = Write(f".onward/{task}/result.json", receipt(summary=says))
        self._work, self._after_work = work, after_work
        self._model = machine.model
        self._turns = None
        machine.model.next_turn = self._next_turn

    def _next_turn(self, request: dict) -> Turn:
        # A session that may only read is given no file for its receipt.
        if not any("is your receipt:" in text for text in texts(request["messages"][0])):
            self.was_asked_for_opinion = True
            return review()
        self._turns = self._turns or self._script(self._model.folder_of(request))
        return next(self._turns)

    def _script(self, folder: Path):
        for edits in self._work:
            yield from (Write(path, text) for path, text in edits.contents(folder).items())
            if edits.shell:
                yield Shell(edits.shell)
        self._after_work()
        while True:
            yield self._receipt
            self.finished_at = time.perf_counter()
            yield Say("That is all.")

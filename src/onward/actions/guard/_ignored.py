"""Which ignored files and packages the agent has changed in a guarded session."""

import math
import shutil
from functools import cached_property

from msgspec.structs import replace

from onward.actions.guard._authorship import Authorship
from onward.evidence.ignored_inputs.writes import IgnoredWrites


class TurnWrites(IgnoredWrites):
    """Counts only files that the agent wrote by name, as there are no copies from the prompt.

    Otherwise a rebuilt `dist/` would look like a new file that the checks depend on.
    """

    _began = math.inf
    _named: frozenset[str] = frozenset()

    def begin_turn(self, began: float, by: Authorship, *, afresh: bool) -> None:
        if afresh:
            shutil.rmtree(self._folder, ignore_errors=True)
        self._began, self._by, self._named = began, by, frozenset(super().written())
        self._record = replace(self._record, since=self._record.since or began)

    def written(self) -> dict[str, str]:
        return {name: mark for name, mark in super().written().items() if self._is_named(name)}

    def _note_written(self) -> None:
        super()._note_written()
        kept = {
            name.encode(errors="surrogateescape"): mark for name, mark in self.written().items()
        }
        self._record.written = kept

    def _is_named(self, name: str) -> bool:
        return name in self._named or self._by.has_named(self._trees.root / name)

    @cached_property
    def _run_times(self) -> list[tuple[float, float]]:
        return [(self._began, math.inf)]

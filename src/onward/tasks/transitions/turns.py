"""Recording the guard's verdicts, in the history of a session that has no task."""

from onward.model.entries import TurnJudged
from onward.store import writing
from onward.store.registry import Registry
from onward.system.guard_names import subject_of


def record_turn(registry: Registry, judged: TurnJudged) -> None:
    with registry.transaction():
        writing.append(registry.database, subject_of(judged.session), [judged])

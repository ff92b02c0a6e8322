"""`wait` and `watch`: follow runs until they end. Giving up on them leaves them running."""

from collections.abc import Sequence

from onward.actions.task.status import Inspector
from onward.model.report import Report
from onward.model.run import Run, State
from onward.runs.follow import Progress, follow
from onward.store.registry import Registry
from onward.system.home import Home


def wait_for(
    home: Home, names: Sequence[str], timeout: float | None = None, progress: Progress | None = None
) -> list[Report]:
    with Registry(home) as registry:
        run_ids = [registry.task(name).run for name in names]
        alone_and_live = len(run_ids) == 1 and registry.run(run_ids[0]).state.is_live
        runs = follow(registry, run_ids, progress=progress, timeout=timeout)
        inspector = Inspector(registry)
        return [
            inspector.report(registry.task(run.task), run, just_judged=alone_and_live)
            for run in runs
        ]


def wait_for_change(home: Home, name: str, timeout: float, progress: Progress) -> Report:
    """A call that starts or ends is no change: there may be several a second."""
    with Registry(home) as registry:
        _, run = registry.task_and_run(name)
        phase = _phase(run)

        def has_changed(run: Run) -> bool:
            return not run.state.is_live or _phase(run) != phase

        [run] = follow(registry, [run.id], progress=progress, timeout=timeout, until=has_changed)
        return Inspector(registry).report(registry.task(name), run)


def wait_for_run(home: Home, run_id: str, progress: Progress) -> Report:
    """That very run, even if its task has had another since."""
    with Registry(home) as registry:
        [run] = follow(registry, [run_id], progress=progress)
        return Inspector(registry).report(registry.task(run.task), run)


def _phase(run: Run) -> tuple[State, int]:
    is_busy = run.state in (State.IN_TOOL, State.CHECKING)
    return State.WORKING if is_busy else run.state, max(run.steps, 1)

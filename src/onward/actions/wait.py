"""`wait` and `watch`: follow runs until they end. Giving up on them leaves them running."""

from collections.abc import Sequence

from onward.actions.status import Inspector
from onward.model.report import Report
from onward.runs.following import Progress, follow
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

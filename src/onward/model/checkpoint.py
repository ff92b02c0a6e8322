"""What a worker's parcel says about its run, besides the task's history."""

from msgspec import Struct

from onward.model.run import Event, RunProgress


class Checkpoint(Struct, frozen=True, kw_only=True):
    """The state of a remote run after a step, or at its end."""

    host: str  # the worker's name
    # True if the run has ended. Otherwise the history's last run has no ending yet.
    is_final: bool = False
    progress: RunProgress = RunProgress()  # without the ids of the worker's processes
    byproducts: tuple[str, ...] = ()  # files that the checks or the set-up created
    events: tuple[Event, ...] = ()  # the end of the run's log, across workers

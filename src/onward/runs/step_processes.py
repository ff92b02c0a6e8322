"""Ending what an agent leaves running when it dies in the middle of a step."""

from onward.model.history import Run
from onward.runs.run_processes import end_processes, run_processes
from onward.store.registry import Registry
from onward.system.started import session_members

_SHELLS_SIGNAL_BASE = 128  # a launcher script exits with this plus the signal that killed its child


def has_died(exit_code: int, *, has_result: bool) -> bool:
    """Return whether an agent that exited by itself did so without finishing its step."""
    return not (has_result and 0 <= exit_code <= _SHELLS_SIGNAL_BASE)


class StepProcesses:
    """The processes of one step. Make it before the agent starts."""

    def __init__(self, registry: Registry, run: Run) -> None:
        self._registry = registry
        self._earlier = run_processes(registry, run)  # such as a server that the set-up started

    def end(self, run: Run, agent_pid: int) -> None:
        """End them. The agent's session is searched too, as on macOS no keeper adopts orphans."""
        end_processes(self._registry, run, also=session_members(agent_pid), but=self._earlier)

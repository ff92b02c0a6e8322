"""What an agent that calls Onward may ask for. The user sets that, and the caller cannot."""

from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from onward.actions.callers import Caller
from onward.actions.choices import Choices
from onward.model.errors import OnwardError
from onward.model.options import Permissions
from onward.model.task import Task
from onward.system.files import typed_path


class Bounds(Struct, frozen=True, kw_only=True):
    roots: tuple[Path, ...] = ()  # none: any folder
    permissions: Permissions = Permissions.EDIT
    depth: int = 2
    runs: int = 4

    def for_caller(self, caller: Caller) -> "Bounds":
        """A run's agent cannot hand on more than it has."""
        if not (caller.run and caller.task):
            return self
        permissions = min(self.permissions, caller.task.permissions, key=Permissions.rank)
        depth = min(self.depth, caller.run.depth_limit or self.depth)
        return replace(self, permissions=permissions, depth=depth)

    def holds(self, *paths: str | Path | None) -> bool:
        """Any of them, with links followed."""
        real = [typed_path(path) for path in paths if path]
        return not self.roots or any(p.is_relative_to(root) for p in real for root in self.roots)

    def require_inside(self, *paths: str | Path | None) -> None:
        if not self.holds(*paths):
            allowed = ", ".join(map(str, self.roots))
            message = f"That is outside the folders that this server may use: {allowed}."
            raise OnwardError("not_allowed", message, "The user can add one with --root.")

    def require_task(self, task: Task) -> None:
        self.require_inside(task.folder, task.worktree.main if task.worktree else None)

    def require(self, permissions: Permissions, what: str) -> None:
        if permissions.rank() > self.permissions.rank():
            message = f"{what} needs `{permissions}`, and you have up to `{self.permissions}`."
            hint = "Ask for less. The user can allow more with `onward mcp --max-permissions`."
            raise OnwardError("not_allowed", message, hint)

    def applied(self, choices: Choices, task: Task | None, default: Permissions) -> Choices:
        """A default that is too wide is narrowed. A task that has more is not for the caller."""
        if choices.checks is not None:
            self.require(Permissions.SHELL, "A check is any command, so giving one")
        if task:
            self.require(choices.permissions or task.options.permissions, f"The task {task.name}")
            return choices
        wanted = choices.permissions or min(default, self.permissions, key=Permissions.rank)
        self.require(wanted, "That")
        return replace(choices, permissions=wanted)

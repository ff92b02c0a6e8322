"""What an agent that calls Onward may ask for. The user sets that, and the caller cannot."""

from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from onward.actions.task._caller import Caller
from onward.actions.task._chosen_options import Choices
from onward.model.errors import ErrorKind, OnwardError
from onward.model.options import AgentName, Options, Permissions
from onward.model.remedies import Placeholder, Remedy
from onward.model.run import Limits
from onward.model.task import Task
from onward.system.files import typed_path

Roots = tuple[str, ...] | None


class CallerLimits(Struct, frozen=True):
    permissions: Permissions
    limits: Limits
    default_permissions: Permissions | None = None  # for new tasks, in place of the user's default

    def for_caller(self, caller: Caller) -> "CallerLimits":
        """Return these limits, narrowed to what the calling run has itself.

        A run's agent cannot hand on more than it has. Below `shell`, that is only its own folder.
        """
        run, task = caller.run, caller.task
        if not (run and task):
            return self
        own, given = self.limits, caller.limits or self.limits
        reach = (
            given.roots and (*given.roots, task.folder)
            if run.spec.permissions.has_shell
            else (task.folder,)
        )
        ours = own.roots and (*own.roots, task.folder) if self.allows_task(task) else own.roots
        limits = _narrowest(replace(own, roots=ours), replace(given, roots=reach))
        return CallerLimits(
            min(self.permissions, run.spec.permissions, key=Permissions.rank), limits
        )

    def allows(self, *paths: str | Path | None) -> bool:
        """Return whether any of the paths is in an allowed folder, with links followed."""
        roots = self.limits.roots
        return roots is None or any(_is_under(typed_path(path), roots) for path in paths if path)

    def allows_task(self, task: Task) -> bool:
        return self.allows(*_places_of(task))

    def require_inside(self, *paths: str | Path | None) -> None:
        if not self.allows(*paths):
            allowed = ", ".join(self.limits.roots or ()) or "none"
            message = f"That is outside the folders that you may use: {allowed}."
            raise OnwardError(
                ErrorKind.NOT_ALLOWED,
                message,
                "Only the user can allow another.",
                Remedy.onward(
                    "Register the server with that folder", "mcp", root=Placeholder("DIR")
                ),
            )

    def require_task(self, task: Task) -> None:
        self.require_inside(*_places_of(task))

    def require(self, permissions: Permissions, what: str) -> None:
        if permissions.rank() > self.permissions.rank():
            message = f"{what} needs `{permissions}`, and you have up to `{self.permissions}`."
            raise OnwardError(
                ErrorKind.NOT_ALLOWED,
                message,
                "Only the user can allow more.",
                Remedy.onward(
                    "Register the server with more", "mcp", max_permissions=permissions.value
                ),
            )

    def applied(self, choices: Choices, task: Task | None, defaults: Options) -> Choices:
        """Return the choices within these limits, or refuse them.

        A default permission that is too wide is narrowed. A task that already has more is refused.
        """
        self.require(choices.permissions or Permissions.READ, "What you ask for")
        if choices.checks is not None or choices.hidden_checks is not None:
            self.require(Permissions.SHELL, "A check is any command, so giving one")
        if choices.handoff_dir:
            self.require(Permissions.EDIT, "Choosing where files are written")
        if task is None:
            usual = self.default_permissions or defaults.permissions
            narrowed = min(usual, self.permissions, key=Permissions.rank)
            return replace(choices, permissions=choices.permissions or narrowed)
        self.require_options(task.options, f"The task {task.name}", defaults)
        return choices

    def require_options(self, options: Options, whose: str, defaults: Options) -> None:
        """Refuse a task or a plan whose agent may do more than the caller."""
        self.require(options.permissions, whose)
        if _allow_rules(options) - _allow_rules(defaults):
            self.require(Permissions.SHELL, f"{whose} has allow rules, and so")

    def narrowed_to(self, other: Limits | None) -> Limits:
        """Return the limits on folders, depth and runs that keep within both."""
        return _narrowest(self.limits, other) if other else self.limits


def require_within_caps(choices: Choices, caps: Mapping[str, float]) -> None:
    """Refuse more steps, time or money than the user's settings allow."""
    for name, cap in caps.items():
        if (wanted := getattr(choices, name)) is not None and wanted > cap:
            raise OnwardError(
                ErrorKind.NOT_ALLOWED,
                f"The user's settings allow a `{name}` of {cap:g} at most.",
                "Ask for no more than that. Only the user can raise it.",
            )


def _places_of(task: Task) -> tuple[str | None, ...]:
    """Return the folders by which a task may be allowed. Its worktree may be outside them all."""
    return task.folder, task.began_in, task.worktree.folder_in_main if task.worktree else None


def _allow_rules(options: Options) -> set[str]:
    return {rule for agent in AgentName for rule in options.of(agent).allow}


def _is_under(path: str | Path, roots: tuple[str, ...]) -> bool:
    return any(Path(path).is_relative_to(root) for root in roots)


def _narrowest(one: Limits, other: Limits) -> Limits:
    roots = _within_both(one.roots, other.roots)
    return Limits(roots, min(one.depth, other.depth), min(one.runs, other.runs))


def _within_both(one: Roots, other: Roots) -> Roots:
    if one is None or other is None:
        return other if one is None else one
    return tuple(
        {each for each in (*one, *other) if _is_under(each, one) and _is_under(each, other)}
    )

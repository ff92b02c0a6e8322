"""`guard off` and `guard on`, for one repository."""

import os
from pathlib import Path

from onward.actions.guard._repository import guarded_folder, has_trusted_checks
from onward.actions.task._caller import an_agent_may_be_reading
from onward.actions.task._project_settings import Project
from onward.actions.task._trusted_commands import UntrustedError, is_trusted_by_a_person
from onward.evidence.project_runners import use_runners_in
from onward.model.errors import ErrorKind, OnwardError
from onward.store.registry import Registry
from onward.system.files import write_atomically
from onward.system.git import project_root
from onward.system.guard_switch import marker
from onward.system.home import Home


def turn_off(home: Home, folder: Path | None) -> None:
    place = guarded_folder(folder)
    with Registry(home) as registry:
        _require_a_person(registry, "turn the guard off")
    file = Path(marker(home.state, place))
    file.parent.mkdir(exist_ok=True)
    write_atomically(file, os.fsencode(project_root(place)) + b"\n")


def turn_on(home: Home, folder: Path | None) -> None:
    Path(marker(home.state, guarded_folder(folder))).unlink(missing_ok=True)


def require_trusted_checks(home: Home, folder: Path | None) -> None:
    """Raise an error that shows the repository's new commands, for a person to trust them."""
    place = guarded_folder(folder)
    project = Project.of(place)
    with Registry(home) as registry:
        has_checks = project.settings.checks or project.settings.guard_checks
        has_new_runners = use_runners_in(home, place) is not None
        if has_new_runners or (has_checks and not has_trusted_checks(registry, place)):
            _require_a_person(registry, "trust the commands that the guard runs")
            wanted = (each for each in project.commands(checks=True, setup=False) if each.lines)
            if new := [each for each in wanted if not is_trusted_by_a_person(registry, each)]:
                raise UntrustedError(new)


def _require_a_person(registry: Registry, to: str) -> None:
    if an_agent_may_be_reading(registry):
        raise OnwardError(
            ErrorKind.NOT_ALLOWED,
            f"Only a person can {to}, and this was called from an agent's session.",
            "Tell the user. They can do it in their own shell.",
        )

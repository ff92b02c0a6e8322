"""`guard status`: whether the guard works in a repository, and what it last said there."""

from functools import cache, partial
from pathlib import Path

from onward.actions.guard._current_verdict import current_verdict
from onward.actions.guard._own_checks import about_own_checks
from onward.actions.guard._repository import guarded_folder, has_trusted_checks
from onward.actions.setup._guard_health import guard_in_agents
from onward.actions.task._project_settings import Project
from onward.model.errors import OnwardError
from onward.model.guard import GuardedSession
from onward.model.guard_status import GuardStatus, LastVerdict
from onward.model.options import Options
from onward.settings.files import read_user_settings
from onward.store.guarded import guarded_sessions
from onward.store.registry import Registry
from onward.system.git import project_root
from onward.system.guard_switch import is_guard_off, marker
from onward.system.home import Home
from onward.tasks.observing import read_folder

_SESSIONS_SHOWN = 5


def guard_status(home: Home, folder: Path | None) -> GuardStatus:
    place, options, problem = guarded_folder(folder), Options(), None
    with Registry(home) as registry:
        try:
            options = read_user_settings(home.settings)
            checks, trusted = _checks(registry, place)
        except OnwardError as error:
            checks, trusted, problem = (), False, error.problem.message
        sessions = _last_verdicts(registry, place)
    return GuardStatus(
        folder=str(project_root(place)),
        enabled=not is_guard_off(home.state, place),
        checks=checks,
        trusted=trusted,
        problem=problem,
        advice=None if checks else about_own_checks(options),
        agents=guard_in_agents(home, options, place),
        sessions=sessions,
    )


def _checks(registry: Registry, folder: Path) -> tuple[tuple[str, ...], bool]:
    """Return the checks that the guard would run, and whether the user has trusted them."""
    settings = Project.of(folder).settings
    return settings.guard_checks or settings.checks, has_trusted_checks(registry, folder)


def _last_verdicts(registry: Registry, folder: Path) -> list[LastVerdict]:
    repository_of = cache(lambda place: marker(registry.home.state, place))
    here = [
        each
        for each in guarded_sessions(registry)
        if repository_of(each.folder) == repository_of(folder)
    ]
    return [_last_verdict(registry.home, session) for session in here[:_SESSIONS_SHOWN]]


def _last_verdict(home: Home, session: GuardedSession) -> LastVerdict:
    judgement, reason = current_verdict(session, partial(read_folder, home))
    if holds := session.verdicts[-1].verdict.holds:
        reason += f". {' '.join(hold.message for hold in holds)}"
    return LastVerdict(session.id, session.agent, judgement, reason, session.latest.at)

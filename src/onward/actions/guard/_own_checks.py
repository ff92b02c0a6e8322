"""Telling the user that the checks in their own `config.toml` are not the guard's."""

from pathlib import Path

from onward.model.options import Options
from onward.settings.files import PROJECT_FILE, read_user_settings
from onward.system.guard_switch import marker
from onward.system.home import Home

_ONLY_FOR_TASKS = (
    "The checks in your config.toml run only for tasks. For the guard to run them here, "
    f"list them as `checks` in {PROJECT_FILE}, and run `onward guard on`."
)


def about_own_checks(users: Options) -> str | None:
    """Return how to have the guard run the user's own checks, if they have any."""
    return _ONLY_FOR_TASKS if users.checks else None


def first_mention_of_own_checks(home: Home, folder: Path) -> str | None:
    """Return that advice, but only once for each repository."""
    mentioned = home.state / "guard-advised" / Path(marker(home.state, folder)).name
    if mentioned.exists() or not (advice := about_own_checks(read_user_settings(home.settings))):
        return None
    mentioned.parent.mkdir(exist_ok=True)
    mentioned.touch()
    return advice

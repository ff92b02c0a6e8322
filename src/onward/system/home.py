"""Where Onward and its own files are."""

import os
import sys
from pathlib import Path
from typing import NamedTuple

from onward.system.files import typed_path
from onward.system.guard_names import TASKS_FOLDER

PAGE = Path(__file__).parents[1] / "web/page"  # bundled when Onward is installed


class Home(NamedTuple):
    """Onward's folders, and the environment that agents and checks start from."""

    state: Path
    settings: Path
    env: dict[str, str]

    @classmethod
    def current(cls) -> "Home":
        env = dict(os.environ)
        if chosen := env.get("ONWARD_HOME"):
            return cls.at(typed_path(chosen), env)
        from platformdirs import user_config_path, user_state_path

        return cls(user_state_path("onward"), user_config_path("onward") / "config.toml", env)

    @classmethod
    def at(cls, folder: Path, env: dict[str, str]) -> "Home":
        return cls(folder, folder / "config.toml", env | {"ONWARD_HOME": str(folder)})

    def run_dir(self, run_id: str) -> Path:
        return self.state / "runs" / run_id

    def task_dir(self, task_id: str) -> Path:
        return self.state / TASKS_FOLDER / task_id


def own_command() -> list[str]:
    """Return the command that starts Onward without PATH, which is short in a desktop program."""
    script = Path(sys.executable).with_name("onward")
    return [str(script)] if script.exists() else [sys.executable, "-P", "-m", "onward"]


def require_page() -> None:
    from onward.model.errors import ErrorKind, OnwardError  # slow, and `Home` is needed first

    if not (PAGE / "index.html").exists():
        advice = "Install Onward again, which builds it."
        raise OnwardError(ErrorKind.NO_PAGE, "This installation lacks the board's page.", advice)

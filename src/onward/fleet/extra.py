"""The check that the `fleet` extra is installed. Call it before importing what needs Temporal."""

import shutil
import sys
from importlib.util import find_spec

from onward.model.errors import ErrorKind, OnwardError
from onward.model.remedies import Remedy

REQUIREMENT = "temporalio>=1.38,<2"


def require_extra() -> None:
    if find_spec("temporalio") is None:
        raise OnwardError(
            ErrorKind.FLEET_NOT_INSTALLED,
            "Running tasks on other machines needs the extra onward[fleet], which is missing.",
            "Install Onward again with that extra, or add the one package that it holds.",
            Remedy.outside("Add the package", *_installer(), REQUIREMENT),
        )


def _installer() -> tuple[str, ...]:
    if find_spec("pip") is None and shutil.which("uv"):  # uv's environments have no pip
        return "uv", "pip", "install", "--python", sys.executable
    return sys.executable, "-m", "pip", "install"

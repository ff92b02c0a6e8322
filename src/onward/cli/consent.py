"""Asking a person for what an action needs them to agree to."""

from collections.abc import Callable
from typing import TypeVar

import click

from onward.cli.output import can_ask, styled
from onward.model.errors import OnwardError
from onward.system.home import Home

Result = TypeVar("Result")


def with_consent(
    home: Home, action: Callable[[], Result], *, trust: bool, as_json: bool, may_create: bool = True
) -> Result:
    """Do it, asking for whatever it needs a person to agree to."""
    from onward.actions.task._folders import FolderMissingError
    from onward.actions.task._trusted_commands import UntrustedError, remember_trust

    while True:
        try:
            return action()
        except FolderMissingError as missing:
            _require_consent(missing, "Create it?", as_json=as_json or not may_create)
            missing.folder.mkdir(parents=True)
        except UntrustedError as untrusted:
            if not trust:
                _require_consent(untrusted, "Accept them?", as_json=as_json)
            remember_trust(home, untrusted)


def _require_consent(error: OnwardError, question: str, *, as_json: bool) -> None:
    if as_json or not can_ask():
        raise error
    if not click.confirm(f"{styled(error.problem.message)}\n{question}", err=True):
        raise error

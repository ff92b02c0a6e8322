"""Asking a person for what an action needs them to agree to."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

import click
from msgspec.structs import replace

from onward.cli.output import can_ask, styled
from onward.model.errors import ErrorKind, OnwardError
from onward.model.worktree import LandingWay
from onward.system.home import Home

Result = TypeVar("Result")


def with_consent(
    home: Home, action: Callable[[], Result], *, trust: bool, as_json: bool, may_create: bool = True
) -> Result:
    """Run the action, asking the user to create a missing folder or to trust new commands."""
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
                _require_consent(untrusted, "Trust them?", as_json=as_json)
            remember_trust(home, untrusted)


def with_approval(
    home: Home, action: Callable[[], Result], approved: str | None, *, as_json: bool
) -> Result:
    """Run the action, asking the user to approve an outsider's text unless `approved` is its id."""
    from onward.actions.issue._outside_text import UnapprovedTextError, approve

    while True:
        try:
            return action()
        except UnapprovedTextError as shown:
            if approved != shown.text_id:
                _require_consent(shown, "Give it to an agent?", as_json=as_json)
            approve(home, shown)


def with_landing_consent(
    home: Home,
    attempt: Callable[[LandingWay, bool], Result],
    way: LandingWay,
    *,
    trust: bool,
    as_json: bool,
) -> Result:
    """Land, asking on a terminal about open findings and about unfinished work.

    `attempt` takes the way to land, and whether to raise open findings as a question.
    """
    ask = can_ask() and not (as_json or way.anyway)
    while True:
        try:
            action = partial(attempt, way, ask)
            return with_consent(home, action, trust=trust, as_json=as_json, may_create=False)
        except OnwardError as error:
            if error.problem.kind not in (ErrorKind.OPEN_FINDINGS, ErrorKind.NOT_DONE):
                raise
            _require_consent(error, "Land it anyway?", as_json=as_json)
            way, ask = replace(way, anyway=error.problem.kind == ErrorKind.NOT_DONE), False


def _require_consent(error: OnwardError, question: str, *, as_json: bool) -> None:
    if as_json or not can_ask():
        raise error
    if not click.confirm(f"{styled(error.problem.message)}\n{question}", err=True):
        raise error

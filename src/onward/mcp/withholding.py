"""Keeping a forge's token from an agent when only its MCP server was given that token."""

import os
from contextlib import suppress

from onward.model.tokens import VARIABLES, WITHHELD

# Programs that may stand between a client and its server, and so have the server's variables.
_LAUNCHERS = frozenset("sh bash dash zsh fish env uv uvx pipx onward".split())


def withhold_tokens() -> None:
    """Mark the tokens that the client lacks, so that no agent, terminal or hook inherits them."""
    if given := [name for name in VARIABLES if os.environ.get(name)]:
        theirs = _client_environment()
        lacking = [name for name in given if theirs.get(name) != os.environ[name]]
        os.environ[WITHHELD] = " ".join((*os.environ.get(WITHHELD, "").split(), *lacking))


def _client_environment() -> dict[str, str]:
    """Return the variables that the client was started with, or none if they cannot be read."""
    import psutil

    with suppress(psutil.Error):
        process = psutil.Process().parent()
        while process and process.name() in _LAUNCHERS:
            process = process.parent()
        return process.environ() if process else {}
    return {}

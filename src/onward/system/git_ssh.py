"""Time limits for git over SSH, added to the user's own ssh command.

OpenSSH can tell a slow server from a silent one by itself: a live server greets at once, and
answers keep-alive messages while it works. But by default it waits for ever.
"""

import math
import re
import shlex
from collections.abc import Mapping
from urllib.parse import urlsplit

from onward.system import silence
from onward.system.local_remotes import AskGit
from onward.system.queries import query

_QUERY_SECONDS = 3
_KEEP_ALIVE_SECONDS = 15  # ssh gives up after three that are not answered
_PROXY_SECONDS = 120  # a jump host or a proxy command may be waiting for the user to sign in
_GAVE_UP = re.compile(
    r"^(ssh: connect to host .* timed out|Connection timed out during banner exchange"
    r"|Connection to \S+ port \d+ timed out|Timeout, server \S+ not responding)",
    re.M,
)


def with_time_limits(url: str, env: Mapping[str, str], ask: AskGit) -> dict[str, str]:
    """Return the variables that make git's ssh give up on a silent server.

    A limit that the user has set stays, and a program that is not OpenSSH is left alone.
    """
    variant = env.get("GIT_SSH_VARIANT") or ask("config", "ssh.variant")
    if variant not in (None, "ssh", "auto"):
        return {}
    command = (
        env.get("GIT_SSH_COMMAND")
        or ask("config", "core.sshCommand")
        or shlex.quote(env.get("GIT_SSH") or "ssh")
    )
    options = _missing_limits(_settings(command, url, env))
    return {"GIT_SSH_COMMAND": " -o ".join((command, *options))} if options else {}


def has_given_up(said: str) -> bool:
    """Return whether git's errors say that ssh stopped waiting for its server."""
    return bool(_GAVE_UP.search(said))


def _settings(command: str, url: str, env: Mapping[str, str]) -> dict[str, str]:
    """Return what `ssh -G` prints for the address. That makes no connection."""
    destination = f"ssh://{urlsplit(url).netloc}" if "://" in url else url.partition(":")[0]
    if destination.startswith("-"):
        return {}
    done = query(("sh", "-c", f'{command} "$@"', "sh", "-G", destination), env, _QUERY_SECONDS)
    lines = done.stdout.decode(errors="replace") if done else ""
    return dict(re.findall(r"^(\w+) (.*?)\r?$", lines, re.M))


def _missing_limits(settings: Mapping[str, str]) -> list[str]:
    options = []
    if settings.get("connecttimeout") == "none":
        has_proxy = "proxyjump" in settings or "proxycommand" in settings
        seconds = max(silence.patience(), _PROXY_SECONDS if has_proxy else 0)
        options.append(f"ConnectTimeout={math.ceil(seconds)}")
    if settings.get("serveraliveinterval") == "0":
        options.append(f"ServerAliveInterval={_KEEP_ALIVE_SECONDS}")
    return options

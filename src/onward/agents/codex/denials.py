"""Telling a refusal by Codex's sandbox from a failure. Only the output's wording shows it."""

import posixpath
import re

from onward.agents.codex.sandbox import GIT, NETWORK
from onward.model.activity import CallStarted, Denial
from onward.model.text import one_line

_REJECTED = re.compile(
    r"patch rejected|reject command|rejected by user|requires approval|approval policy is never",
    re.I,
)
_READ_ONLY = "Read-only file system"
_OFFLINE = re.compile(
    r"Could not resolve host|failure in name resolution|\bEAI_AGAIN\b|Network is unreachable"
)
_FORBIDDEN = re.compile(r"[Oo]peration not permitted|\bEPERM\b")
_SOCKETS = re.compile(r"socket|listen|connect|bind|dial")
_PATH = re.compile(r"""(?:^|[\s'"‘])((?:/|\.\./)[^\s'"’:]+)""")


def denial_in(call: CallStarted, output: str, sandbox: str, *, ran: bool) -> Denial | None:
    """Return the denial that a failed call's output shows, if it shows one.

    `sandbox` is the turn's sandbox, by Codex's name for it.
    """
    output = output[-20_000:]
    remedy: tuple[str, ...]
    if not ran and _REJECTED.search(output):
        remedy = _flags_to_allow(call, call.writes)
    elif sandbox == "danger-full-access":
        return None
    elif _READ_ONLY in output:
        line = next(line for line in output.split("\n") if _READ_ONLY in line)
        in_git = "/.git/" in line or " .git/" in line
        remedy = ("--allow", GIT) if in_git else _flags_to_allow(call, _PATH.findall(line)[-1:])
    elif _OFFLINE.search(output) or (_FORBIDDEN.search(output) and _SOCKETS.search(output)):
        remedy = ("--allow", NETWORK)
    else:
        return None
    remedy = ("--permissions", "edit") if sandbox == "read-only" else remedy
    return Denial(call.tool, one_line(call.detail, 200), remedy)


def _flags_to_allow(call: CallStarted, paths: tuple[str, ...] | list[str]) -> tuple[str, ...]:
    cwd = call.cwd or "/"
    resolved = (posixpath.normpath(posixpath.join(cwd, path)) for path in paths)
    outside = [posixpath.dirname(path) for path in resolved if not path.startswith(f"{cwd}/")]
    return ("--allow", outside[0]) if outside and outside[0] != "/" else ()

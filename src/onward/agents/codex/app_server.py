"""Asking one question of `codex app-server`, which speaks JSON-RPC on standard input and output."""

import json
import subprocess
import threading
from collections.abc import Mapping
from contextlib import suppress
from typing import IO, Any, cast

from onward.system import processes

_PATIENCE = 20  # seconds


def ask_app_server(executable: str, env: Mapping[str, str], method: str, params: object) -> Any:
    """Return the method's result, or None if Codex fails or does not answer in time."""
    pipe, nowhere, command = subprocess.PIPE, subprocess.DEVNULL, [executable, "app-server"]
    with (
        suppress(OSError, ValueError, AttributeError),
        subprocess.Popen(command, env=env, stdin=pipe, stdout=pipe, stderr=nowhere) as server,
    ):
        roots = processes.as_roots(server.pid)
        watchdog = threading.Timer(_PATIENCE, lambda: processes.end_family(roots, grace=0))
        watchdog.start()
        try:
            client = {"clientInfo": {"name": "onward", "version": "0"}}
            _call(server, "initialize", client)
            return _call(server, method, params)
        finally:
            watchdog.cancel()
            processes.end_family(roots, grace=2)
    return None


def _call(server: subprocess.Popen[bytes], method: str, params: object) -> Any:
    requests, answers = cast(IO[bytes], server.stdin), cast(IO[bytes], server.stdout)
    requests.write(json.dumps({"id": method, "method": method, "params": params}).encode() + b"\n")
    requests.flush()
    messages = map(json.loads, answers)
    return next((each.get("result") for each in messages if each.get("id") == method), None)

"""Asking one question of `codex app-server`, which speaks JSON-RPC on standard input and output."""

import json
import subprocess
import threading
from collections.abc import Mapping
from contextlib import suppress
from typing import IO, Any

from onward.system import processes

_PATIENCE = 20  # seconds


def ask_app_server(executable: str, env: Mapping[str, str], method: str, params: object) -> Any:
    """Return the method's result, or None if Codex fails or does not answer in time."""
    pipe, command = subprocess.PIPE, [executable, "app-server"]
    with (
        suppress(OSError, ValueError, AttributeError),
        subprocess.Popen(
            command, env=env, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL
        ) as server,
    ):
        assert server.stdin and server.stdout
        roots = processes.as_roots(server.pid)
        watchdog = threading.Timer(_PATIENCE, lambda: processes.end_family(roots, grace=0))
        watchdog.start()
        try:
            client = {"clientInfo": {"name": "onward", "version": "0"}}
            _call(server.stdin, server.stdout, "initialize", client)
            return _call(server.stdin, server.stdout, method, params)
        finally:
            watchdog.cancel()
            processes.end_family(roots, grace=2)
    return None


def _call(requests: IO[bytes], answers: IO[bytes], method: str, params: object) -> Any:
    requests.write(json.dumps({"id": method, "method": method, "params": params}).encode() + b"\n")
    requests.flush()
    messages = map(json.loads, answers)
    return next((each.get("result") for each in messages if each.get("id") == method), None)

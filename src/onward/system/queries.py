"""Asking a program a quick question, such as its version."""

import subprocess
from collections.abc import Mapping, Sequence


def query(
    command: Sequence[str], env: Mapping[str, str], timeout: float
) -> subprocess.CompletedProcess[bytes] | None:
    """Run the command with no input and return its result, or None if it fails or times out."""
    try:
        return subprocess.run(
            command,
            env=env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=timeout,
            check=True,
        )
    except (OSError, subprocess.SubprocessError):
        return None

"""The Windows Subsystem for Linux, whose users and callers have Windows paths."""

import os
import re

_ON_A_DRIVE = re.compile(r"([A-Za-z]):[\\/](.*)", re.DOTALL)


def is_wsl() -> bool:
    return "WSL_DISTRO_NAME" in os.environ or "microsoft" in os.uname().release.lower()


def from_windows(path: str) -> str:
    """Return where a Windows path with a drive letter is mounted in WSL.

    Any other path, and any path outside WSL, is returned as it is.
    """
    if not ((found := _ON_A_DRIVE.fullmatch(path)) and is_wsl()):
        return path
    import shutil
    import subprocess

    drive = f"/mnt/{found[1].lower()}"
    if wslpath := shutil.which("wslpath"):  # it knows if drives are mounted elsewhere
        asked = subprocess.run([wslpath, "-u", f"{found[1]}:\\"], capture_output=True, text=True)
        drive = asked.stdout.strip().rstrip("/") if asked.returncode == 0 else drive
    return drive + "/" + found[2].replace("\\", "/")


def through_wsl(command: list[str], env: dict[str, str]) -> list[str]:
    """Return the command as a program on Windows must start it, through `wsl.exe`.

    No shell profile is read that way, so the current PATH is passed on for the agents.
    """
    distribution = ["-d", env["WSL_DISTRO_NAME"]] if env.get("WSL_DISTRO_NAME") else []
    path = (each for each in env.get("PATH", "").split(":") if not re.match(r"/mnt/\w/", each))
    kept = [f"PATH={':'.join(path)}"]
    kept += [f"ONWARD_HOME={env['ONWARD_HOME']}"] if env.get("ONWARD_HOME") else []
    return ["wsl.exe", *distribution, "--exec", "/usr/bin/env", *kept, *command]

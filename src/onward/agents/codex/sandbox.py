"""Onward's permission levels and allow rules as Codex's sandbox."""

from pathlib import Path

from onward.agents.protocol import Launch
from onward.model.errors import ErrorKind, OnwardError
from onward.model.options import Permissions
from onward.model.remedies import Placeholder, Remedy

NETWORK = "network"
GIT = "git"

_SANDBOXES = {
    Permissions.READ: "read-only",
    Permissions.EDIT: "workspace-write",
    Permissions.SHELL: "workspace-write",
    Permissions.FULL: "danger-full-access",
}


def vet_rule(rule: str) -> None:
    if rule not in (NETWORK, GIT) and not rule.startswith(("/", "~/")):
        raise OnwardError(
            ErrorKind.BAD_ALLOW_RULE,
            f"{rule!r} is not a rule for Codex, which runs any command, but in a sandbox.",
            "A rule widens the sandbox. It is `network`, `git` or a folder's absolute path.",
            Remedy.retry("Give another rule", allow=Placeholder("RULE")),
        )


def has_network(launch: Launch) -> bool:
    return launch.permissions is Permissions.SHELL or NETWORK in launch.options.allow


def flags(launch: Launch) -> list[str]:
    chosen = ["-s", _SANDBOXES[launch.permissions]]
    if launch.permissions in (Permissions.READ, Permissions.FULL):
        return chosen
    if has_network(launch):
        chosen += ("-c", "sandbox_workspace_write.network_access=true")
    return chosen + [f"--add-dir={folder}" for folder in dict.fromkeys(_writable(launch))]


def _writable(launch: Launch) -> list[Path]:
    from onward.system.git import find_repository  # reading a rollout needs only the names above

    rules = launch.options.allow
    folders = [Path(rule).expanduser() for rule in rules if rule not in (NETWORK, GIT)]
    if not launch.handoff_dir.is_relative_to(launch.folder):
        folders.append(launch.handoff_dir)
    # Only when asked: whoever can write hooks and config there can leave the sandbox.
    if GIT in rules and (repository := find_repository(launch.folder)):
        folders += (repository.common_dir, repository.git_dir)
    return folders

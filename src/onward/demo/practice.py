"""`demo --project`: a folder in which to follow the tutorial, as Alice and then as Bob."""

import os
import shlex
import sys
from pathlib import Path

import msgspec
import pyrage
from msgspec import Struct

from onward.agents.claude.scripted import PLAYS_FILE
from onward.demo.lessons import FILES, PLAYS
from onward.model.errors import ErrorKind, OnwardError
from onward.system.git import git

_SETTINGS = """\
login = "{name}"
identity = [{key_file}]
worktree_template = {worktrees}
people.{other} = ["{other_key}"]
"""
_SCRIPTED_AGENT = """\
claude.command = {program}
codex.command = "codex-is-not-in-the-demo"
"""
# The user's own hooks and signing key have no part in a made-up project.
_GIT_SETTINGS = {"commit.gpgsign": "false", "core.hooksPath": ".git/hooks"}


class Practice(Struct):
    folder: str
    next: str  # the command that turns a shell into Alice's


def make_practice(folder: Path, *, real_agent: bool) -> Practice:
    """Create a clone and settings for each person, and a remote. All are inside `folder`."""
    _create_empty(folder)
    folder = folder.resolve()
    keys = {name: pyrage.x25519.Identity.generate() for name in ("alice", "bob")}
    for name, other in (("alice", "bob"), ("bob", "alice")):
        own = folder / name
        (own / "onward").mkdir(parents=True, mode=0o700)
        (own / "onward/key.txt").write_text(f"{keys[name]}\n")
        settings = _settings(own, other, str(keys[other].to_public()))
        settings += "" if real_agent else _install_scripted_agent(own)
        (own / "onward/config.toml").write_text(settings, encoding="utf-8")
        _write_start_file(own, real_agent=real_agent)
    _make_repositories(folder)
    return Practice(str(folder), f"source {shlex.quote(str(folder / 'alice.sh'))}")


def _create_empty(folder: Path) -> None:
    if os.path.lexists(folder) and (not folder.is_dir() or any(folder.iterdir())):
        message = f"{folder} already exists, and is not an empty folder."
        raise OnwardError(ErrorKind.PATH_TAKEN, message, "Name a new folder.")
    folder.mkdir(parents=True, exist_ok=True)


def _settings(own: Path, other: str, other_key: str) -> str:
    worktrees = str(own / "worktrees").replace("$", "$$") + "/$feature_name"
    return _SETTINGS.format(
        name=own.name,
        key_file=_in_toml(own / "onward/key.txt"),
        worktrees=_in_toml(worktrees),
        other=other,
        other_key=other_key,
    )


def _install_scripted_agent(own: Path) -> str:
    """Write the agent's program and its script, and return the settings that select it."""
    home, python = own / "agent", shlex.quote(sys.executable)
    home.mkdir()
    (home / PLAYS_FILE).write_bytes(msgspec.json.encode(PLAYS))
    start = f"HOME={shlex.quote(str(home))} exec {python} -P -m onward.agents.claude.scripted"
    (home / "claude").write_text(f'#!/bin/sh\n{start} "$@"\n', encoding="utf-8")
    (home / "claude").chmod(0o755)
    return _SCRIPTED_AGENT.format(program=_in_toml(home / "claude"))


def _write_start_file(own: Path, *, real_agent: bool) -> None:
    variables = {"ONWARD_HOME": own / "onward", "ONWARD_OWNER": own.name}
    if not real_agent:
        variables["CLAUDE_CONFIG_DIR"] = own / "agent"
    lines = [f"export {name}={shlex.quote(str(value))}" for name, value in variables.items()]
    lines.append(f"cd {shlex.quote(str(own / 'shop'))}\n")
    own.with_suffix(".sh").write_text("\n".join(lines), encoding="utf-8")


def _make_repositories(folder: Path) -> None:
    remote, clone = folder / "shop.git", folder / "alice/shop"
    git(folder, "init", "--quiet", "--initial-branch=main", str(clone))
    _configure_git(clone)
    for name, text in FILES.items():
        (clone / name).write_text(text)
    git(clone, "add", "--all")
    git(clone, "commit", "--quiet", "--message=Open the shop")
    git(folder, "clone", "--quiet", "--bare", str(clone), str(remote))
    git(clone, "remote", "add", "origin", str(remote))
    git(clone, "push", "--quiet", "--set-upstream", "origin", "main")
    git(folder, "clone", "--quiet", "--origin=origin", str(remote), "bob/shop")
    _configure_git(folder / "bob/shop")


def _configure_git(clone: Path) -> None:
    name = clone.parent.name
    identity = {"user.name": name, "user.email": f"{name}@example.com"}
    for key, value in (identity | _GIT_SETTINGS).items():
        git(clone, "config", key, value)


def _in_toml(value: Path | str) -> str:
    return msgspec.json.encode(str(value)).decode()  # a JSON string is a TOML string too

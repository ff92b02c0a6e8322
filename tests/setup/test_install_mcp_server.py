"""`install` and the MCP server, here and under WSL."""

import json
import tomllib

import pytest

from tests.rig.mcp_client import Client

WSL = {"WSL_DISTRO_NAME": "Debian 12"}
THEIRS = {"command": "notes", "args": []}


def servers_in(file):
    return json.loads(file.read_text())["mcpServers"]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_codex_s_settings_keep_their_comments_and_the_user_s_limits(bare_machine, newline):
    machine, file = bare_machine, bare_machine.home / ".codex/config.toml"
    original = (
        f"# Mine{newline}[mcp_servers.notes]{newline}command = 'notes'  # keep{newline}".encode()
    )
    file.write_bytes(original)

    def arguments(*flags):
        machine.onward("install", "codex", *flags)
        return tomllib.loads(file.read_text())["mcp_servers"]["onward"]["args"]

    assert arguments() == ["mcp"]
    file.write_bytes(
        file.read_bytes().replace(b'["mcp"]', b'["mcp", "--root", "/src", "--allow-land"]')
    )
    assert arguments("--terminals") == ["mcp", "--root", "/src", "--allow-land", "--terminals"]
    assert arguments() == ["mcp", "--root", "/src", "--allow-land"]
    machine.onward("install", "codex", "--remove")
    assert file.read_bytes().replace(newline.encode() * 2, newline.encode()) == original


def test_a_server_of_the_user_s_by_that_name_stays_unless_forced(bare_machine):
    machine, file = bare_machine, bare_machine.home / ".claude.json"
    file.write_text(json.dumps({"theme": "dark", "mcpServers": {"onward": THEIRS}}))

    for flags in ((), ("--remove",)):
        assert machine.onward("install", "claude", *flags)["changes"][-1]["action"] == "keep"
    assert servers_in(file) == {"onward": THEIRS}
    assert machine.onward("install", "claude", "--force")["changes"][-1]["backup"]
    assert (json.loads(file.read_text())["theme"], servers_in(file)["onward"]["args"]) == (
        "dark",
        ["mcp"],
    )


@pytest.mark.parametrize("broken", [b'{"mcpServers": []}', b"{,}", "{}".encode("utf-16")])
def test_a_file_that_cannot_be_added_to_stops_the_install(bare_machine, broken):
    bare_machine.write({".workbuddy/mcp.json": broken}, bare_machine.home)

    assert bare_machine.onward("install", "workbuddy")["error"]["kind"] == "bad_settings"
    assert [path.read_bytes() for path in bare_machine.home.glob(".workbuddy/*")] == [broken]


def test_under_wsl_windows_paths_are_folders_and_workbuddy_goes_through_wsl_exe(bare_machine):
    machine = bare_machine
    machine.program("wslpath", f"#!/bin/sh\n[ \"$2\" = 'E:\\' ] && echo {machine.root}/\n")
    machine.write(
        {"Users/Ada L/.workbuddy/mcp.json": json.dumps({"mcpServers": {"n": THEIRS}})}, machine.root
    )

    assert machine.onward("install", "workbuddy", "--home", "E:\\Users\\Ada L", env=WSL).code == 0

    servers = servers_in(machine.root / "Users/Ada L/.workbuddy/mcp.json")
    words = [servers["onward"]["command"], *servers["onward"]["args"]]
    assert (words[:4], servers["n"]) == (["wsl.exe", "-d", "Debian 12", "--exec"], THEIRS)
    client = Client(machine, command=words[4:], env=WSL | {"PATH": "/usr/bin"})
    for folder in ("E:\\app", "E:/app"):
        assert (
            client("handoff_write", folder=folder)["file"] == f"{machine.project}/docs/HANDOFF.md"
        )
    assert "/mnt/f/gone" in client("handoff_write", folder="F:\\gone")["error"]["message"]


def test_settings_that_a_new_table_would_swallow_are_left_alone(bare_machine):
    text = 'mcp_servers.a.command = "x"\nsandbox_mode = "read-only"\n'
    bare_machine.write({".codex/config.toml": text}, bare_machine.home)

    assert "dotted keys" in bare_machine.onward("install", "codex")["error"]["message"]
    assert (bare_machine.home / ".codex/config.toml").read_text() == text

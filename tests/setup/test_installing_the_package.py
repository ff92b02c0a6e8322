"""Onward as a user installs it, away from this checkout."""

import os
import shutil
import subprocess
import zipfile

import pytest

from tests.rig import released
from tests.rig.board import Board
from tests.rig.machine import ROOT, VENV_BIN
from tests.rig.mcp_client import Client
from tests.rig.team import write_ssh_key

pytestmark = pytest.mark.slow

# As it is before any test changes it: installers need the machine's own sources of packages.
INSTALLERS_ENV = dict(os.environ)
BUNDLED = "tools/onward/lib/*/site-packages/onward/web/page/assets/*.js"
NOT_SOURCE = shutil.ignore_patterns(".git", ".tools", ".venv", "node_modules", ".*_cache")


def uv(machine, *arguments):
    places = {"UV_TOOL_DIR": machine.root / "tools", "UV_TOOL_BIN_DIR": machine.root / "installed"}
    places |= {"UV_CACHE_DIR": ROOT / ".tools/uv", "UV_PYTHON": VENV_BIN / "python"}
    command = [VENV_BIN / "uv", "--quiet", *arguments]
    subprocess.run(command, cwd=machine.root, env=INSTALLERS_ENV | places, check=True)


def install(machine, requirement):
    uv(machine, "tool", "install", "--constraints", ROOT / "requirements-dev.txt", requirement)


def from_git(machine, clone):
    return f"git+{clone.as_uri()}"


def from_a_wheel(machine, clone):
    uv(machine, "build", "--out-dir", "dist", clone)
    [wheel] = machine.root.glob("dist/*.whl")
    licences = zipfile.ZipFile(wheel).read("onward/web/page/assets/licences.txt")
    assert b"xterm" in licences
    return wheel.as_uri()


@pytest.mark.timeout(300)
@pytest.mark.parametrize("source", [from_git, from_a_wheel])
def test_an_installed_onward_works_with_and_without_the_fleet(bare_machine, temporal, source):
    machine, clone = bare_machine, bare_machine.root / "clone"
    shutil.copytree(ROOT, clone, ignore=NOT_SOURCE)
    for command in ("init -q", "add -A", "commit -qm All", "clean -qfdx"):
        machine.git(*command.split(), cwd=clone)
    address = source(machine, clone)
    install(machine, f"onward @ {address}")
    away = clone.rename(clone.with_name("away"))
    machine.env["PATH"] = f"{machine.root / 'installed'}:/usr/bin:/bin"

    before = released.restore(machine)
    after = {each["task"]: each for each in machine.onward("status", "--all").json}
    assert after.keys() == before.keys()
    assert after["verified"]["verdict"] == "verified"

    assert machine.onward("demo").outcome == (0, "done", "verified")

    board = Board(machine)
    try:
        assert "/assets/board-" in board.http.get("/").text
        assert "Awaiting takeover" in "".join(
            board.http.get(f"/assets/{file.name}").text for file in machine.root.glob(BUNDLED)
        )
        assert board.carry_out(verb="refresh")["problem"] is None
    finally:
        board.close()

    assert Client(machine)("status", task="verified")["tasks"][0]["verdict"] == "verified"

    key = write_ssh_key(machine.home / "key")
    machine.configure(
        f'[fleet]\nserver = "{temporal.address}"\nnamespace = "{temporal.new_namespace()}"\n'
        f'key = "~/key"\nsenders = "{key}"\nworkers = "{key}"\n'
    )
    assert machine.onward("fleet", "status")["error"]["kind"] == "fleet_not_installed"

    away.rename(clone)
    install(machine, f"onward[fleet] @ {address}")
    shutil.rmtree(clone)
    assert machine.onward("fleet", "status")["workers"] == []

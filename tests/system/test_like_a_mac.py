"""What differs on a Mac: the limit on a socket's path, and a disk that ignores letter case."""

import ctypes
import os
import shutil
import socket
import sys
from pathlib import Path

import pytest

from onward.system import processes, socket_paths
from onward.system.files import typed_path
from tests.conftest import need
from tests.rig import mac
from tests.rig.script import report

pytestmark = pytest.mark.stand_in_agents


def test_the_rig_turns_linux_off_only_when_asked(bare_machine):
    probe = "from onward.system import processes; print(processes._HAS_PROC)"
    is_linux = sys.platform == "linux" and not mac.WANTED

    assert bare_machine.execute("python", "-c", probe).out == f"{is_linux}\n"
    assert is_linux == processes._HAS_PROC
    if mac.WANTED and sys.platform == "linux":
        libc = ctypes.CDLL(None)
        assert (libc.inotify_init1(0), libc.prctl(36, 0, 0, 0, 0)) == (-1, -1)
        with pytest.raises(OSError, match="not implemented"):
            os.pidfd_open(os.getpid())


def test_a_long_socket_path_is_reached_through_a_private_link(tmp_path, monkeypatch):
    monkeypatch.setattr(socket_paths, "_DESCRIPTORS", tmp_path / "no-proc")
    path = tmp_path / ("长" * 60) / "host.sock"
    path.parent.mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(path.parent))

    with socket.socket(socket.AF_UNIX) as server, socket.socket(socket.AF_UNIX) as client:
        with socket_paths.short_address(path) as address:
            private = Path(address).parents[1]
            assert len(os.fsencode(address)) <= 103
            assert private.stat().st_mode & 0o777 == 0o700
            server.bind(address)
        server.listen()
        with socket_paths.short_address(path) as address:
            client.connect(address)

    assert (path.is_socket(), private.exists()) == (True, False)


def test_where_case_counts_a_path_stays_as_typed(tmp_path):
    (tmp_path / "app").mkdir()
    if not (tmp_path / "APP").exists():
        assert typed_path(tmp_path / "APP") == tmp_path / "APP"
        (tmp_path / "APP").mkdir()
        assert [typed_path(tmp_path / name).name for name in ("app", "APP")] == ["app", "APP"]


@pytest.mark.slow
def test_a_folder_in_another_letter_case_is_the_same_folder(machine, model):
    need(shutil.which("cc"), "a C compiler")
    machine.write({"Lib/notes.txt": "Notes\n", "Docs/index.md": "Docs\n"})
    machine.commit()
    machine.env |= mac.ignoring_case(machine.root)
    typed, away = machine.root / "APP", {"cwd": machine.home}
    model.plays(*report(), *report(task="here"), *report(task="here"))

    started = machine.run("--worktree", "-C", typed / "lib", **away)
    assert (started["state"], Path(started["folder"]).name) == ("done", "Lib")
    assert machine.run("-C", typed, task="here", **away)["folder"] == str(machine.project)
    again = machine.onward("continue", "here", "Go on.", "-C", machine.root / "App", **away)
    assert (again["state"], again["folder"]) == ("done", str(machine.project))

    sessions = machine.onward("sessions", "-C", typed, **away).json
    assert str(machine.project) in [each["folder"] for each in sessions]
    notes = {"stdin": b"## Next Steps\n1. Mend add.\n", **away}
    written = machine.onward("handoff", "write", "--from", "-", "--yes", "-C", typed, **notes)
    assert written["file"].startswith(f"{machine.project}/")
    for command in (("handoff", "check"), ("status",), ("init", "--dry-run")):
        asked = (machine.onward(*command, "-C", each, **away) for each in (typed, machine.project))
        assert len({(result.code, result.out) for result in asked}) == 1, command

"""People with a machine, a key and a clone each, and one remote between them."""

import os
import shutil
from pathlib import Path

from cryptography.hazmat.primitives import serialization as keys
from cryptography.hazmat.primitives.asymmetric import ed25519

from tests.rig.machine import Machine
from tests.rig.worktrees import add_remote


def write_ssh_key(file, passphrase=None, key=None):
    """Returns its public half."""
    key = key or ed25519.Ed25519PrivateKey.generate()
    lock = keys.BestAvailableEncryption(passphrase.encode()) if passphrase else keys.NoEncryption()
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(key.private_bytes(keys.Encoding.PEM, keys.PrivateFormat.OpenSSH, lock))
    public = key.public_key().public_bytes(keys.Encoding.OpenSSH, keys.PublicFormat.OpenSSH)
    Path(f"{file}.pub").write_bytes(public + b" somebody@somewhere\n")
    return public.decode()


class Team:
    def __init__(self, first, folders):
        self._folders, self._joined = folders, []
        self.alice = self._named(first, "alice")
        self.remote = add_remote(first)

    def join(self, name, *clone_flags, under="m"):
        root = self._folders.mktemp(name) / under
        machine = Machine(root, stand_in_agents=self.alice.stand_in_agents)
        self._joined.append(machine)
        shutil.rmtree(machine.project)
        url = f"file://{self.remote}"
        machine.git("clone", "-q", *clone_flags, url, machine.project, cwd=machine.root)
        return self._named(machine, name)

    def close(self):
        for machine in self._joined:
            machine.close()

    def _named(self, machine, name):
        machine.git("config", "--global", "user.name", name)
        machine.name, machine.key = name, write_ssh_key(machine.home / ".ssh/id_ed25519")
        return machine


def to(receiver):
    return "--to", receiver.name, "--key", receiver.key


def hand_over(sender, receiver, *take_flags, task="t"):
    sent = sender.onward("send", task, *to(receiver))
    assert sent.code == 0, sent.out
    taken = receiver.onward("take", task, *take_flags)
    assert taken.code == 0, taken.out
    return taken


def kinds(result, field="warnings"):
    return {each["kind"]: each["message"] for each in result[field]}


def files_in(folder, skipped=(".git", ".onward", "__pycache__", ".pytest_cache")):
    """Each file's bytes and whether it is executable; each link's target."""
    found = {}
    for path in Path(folder).rglob("*"):
        name = path.relative_to(folder)
        if set(name.parts).isdisjoint(skipped) and (path.is_symlink() or path.is_file()):
            plain = not path.is_symlink() and (path.read_bytes(), bool(path.stat().st_mode & 0o100))
            found[str(name)] = plain or os.readlink(path)  # noqa: PTH115
    return found


def state_of(machine, folder):
    """All that must be the same on both sides."""
    asked = (
        "git --no-optional-locks status --porcelain=v2 -uall | grep -v '__pycache__\\|pytest_cache'"
        "; git ls-files -sv; git rev-parse -q --verify HEAD"
    )
    return machine.execute("bash", "-c", asked, cwd=folder).out.split("\n"), files_in(folder)

"""SSH signatures, as git uses them. `ssh-keygen -Y` makes and checks them, and never asks."""

import os
import re
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from onward.model.errors import ErrorKind, OnwardError
from onward.model.parcel import BadParcelError
from onward.model.text import one_line
from onward.parcels.keys import read_key_file
from onward.system.files import write_atomically

# A signature counts only in its namespace, so one that was made for git is no good here.
PARCEL_NAMESPACE = "onward-parcel"
MAX_SIGNATURE_BYTES = 20_000
_SECONDS = 60


class KeygenError(OnwardError):
    """`ssh-keygen` is missing, too old or broken, which says nothing about a signature."""

    def __init__(self, cause: str) -> None:
        message = f"Signatures need `ssh-keygen`, which failed: {one_line(cause, 200)}"
        super().__init__(ErrorKind.BAD_KEY, message, "Install OpenSSH 8.2 or later.")


class SigningKey(NamedTuple):
    file: Path  # the private key
    passphrase: str = ""

    def __repr__(self) -> str:
        return f"SigningKey({self.file})"

    def sign(self, data: bytes, namespace: str) -> str:
        """Return an armored SSHSIG signature of the data."""
        with TemporaryDirectory(prefix="onward-") as folder:
            (file := Path(folder, "data")).write_bytes(data)
            key = self._private_file(Path(folder))
            words = ("sign", "-q", "-n", namespace, "-f", str(key), str(file))
            done = _keygen(words, f"{self.passphrase}\n".encode())
            if done.returncode == 0:
                return file.with_suffix(".sig").read_text()
        message = f"The key {self.file} cannot sign: {_last_line(done.stderr)}"
        raise OnwardError(ErrorKind.BAD_KEY, message, "`ssh-keygen -t ed25519` makes one that can.")

    def _private_file(self, folder: Path) -> Path:
        """Return the key's file, or a copy if its mode is one that `ssh-keygen` refuses.

        Every file has such a mode on a Windows drive, and often in a container's mount.
        """
        data = read_key_file(self.file)
        if not self.file.stat().st_mode & 0o077:
            return self.file
        write_atomically(copy := folder / "key", data, 0o600)
        return copy


def signer_of(data: bytes, signature: str, namespace: str, what: str = "its signature") -> str:
    """Return the fingerprint of the key that signed the data. Refuse a signature of other data."""
    with TemporaryDirectory(prefix="onward-") as folder:
        (file := Path(folder, "signature")).write_text(signature, "ascii", errors="replace")
        done = _keygen(("check-novalidate", "-n", namespace, "-s", str(file)), data)
    if done.returncode == 0 and (key := re.search(rb"SHA256:[A-Za-z0-9+/]{43}", done.stdout)):
        return key[0].decode()
    if b"Could not verify signature" in done.stdout + done.stderr:
        raise BadParcelError(f"{what} does not fit its content")
    raise KeygenError(_last_line(done.stderr))


def _keygen(words: tuple[str, ...], stdin: bytes) -> subprocess.CompletedProcess[bytes]:
    """Run `ssh-keygen -Y` with no terminal, display or SSH agent, through which it could ask."""
    kept = ("PATH", "HOME", "LD_LIBRARY_PATH")
    try:
        return subprocess.run(
            ("ssh-keygen", "-Y", *words),
            input=stdin,
            capture_output=True,
            env={name: os.environ[name] for name in kept if name in os.environ},
            start_new_session=True,
            timeout=_SECONDS,
            check=False,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise KeygenError(str(error)) from error


def _last_line(said: bytes) -> str:
    line = said.decode(errors="replace").strip().rpartition("\n")[2]
    return one_line(line.removeprefix("Enter passphrase: "), 300)

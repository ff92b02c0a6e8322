"""Public keys to encrypt to, and private keys to decrypt with. Both may be SSH's or age's."""

import base64
import hashlib
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import pyrage

from onward.model.errors import ErrorKind, OnwardError
from onward.model.parcel import Envelope
from onward.model.remedies import Remedy
from onward.system.files import UnfitFileError, read_bounded, user_home

MAX_KEY_BYTES = 200_000
_PUBLIC = re.compile(r"\b(ssh-ed25519|ssh-rsa)\s+(AAAA[A-Za-z0-9+/]+=*)|\bage1[0-9a-z]{58}\b")
# A key that is commented out has been revoked. age's own comment, "# public key:", is no such line.
_COMMENTED_OUT = re.compile(r"(?:\A|[\r\n])[\ufeff \t]*#(?! public key: age1)[^\r\n]*")
_AGE_SECRET = re.compile(r"AGE-SECRET-KEY-1[0-9A-Z]{58}")
_AGE_FILE = (b"age-encryption.org/", b"-----BEGIN AGE ENCRYPTED")

# Given what the passphrase is for, returns it, or None if nobody can be asked.
AskPassphrase = Callable[[str], str | None]


class PublicKey(NamedTuple):
    text: str
    fingerprint: str  # as `ssh-keygen -l` shows it; an age key is its own

    @property
    def is_ssh(self) -> bool:
        return self.text.startswith("ssh-")

    def recipient(self) -> Any:
        kind = pyrage.x25519 if self.text.startswith("age1") else pyrage.ssh
        return kind.Recipient.from_str(self.text)


def public_keys_in(text: str) -> list[PublicKey]:
    """Return the keys in the text that age can use, ignoring comments, options and other keys."""
    keys = []
    for found in _PUBLIC.finditer(_COMMENTED_OUT.sub("", text)):
        with suppress(ValueError, pyrage.RecipientError):
            key = PublicKey(found[0], found[0])
            if found[2]:
                digest = base64.b64encode(hashlib.sha256(base64.b64decode(found[2])).digest())
                key = PublicKey(f"{found[1]} {found[2]}", f"SHA256:{digest.decode().rstrip('=')}")
            key.recipient()
            keys.append(key)
    return keys


def key_files(env: Mapping[str, str], chosen: Sequence[Path]) -> list[Path]:
    """Return the chosen private key files or, if none are chosen, the user's usual ones."""
    home = user_home(env)
    ssh = {*home.glob(".ssh/id_*"), *(path.with_suffix("") for path in home.glob(".ssh/*.pub"))}
    age = (Path(env.get("XDG_CONFIG_HOME") or home / ".config") / "age/keys.txt",)
    usual = (path for path in (*sorted(ssh), *age) if path.suffix != ".pub" and path.is_file())
    return list(chosen or usual)


def public_half(file: Path) -> list[PublicKey]:
    """Return a private key file's public keys, as far as they are known without a passphrase."""
    with suppress(OnwardError):
        return public_keys_in(read_key_file(Path(f"{file}.pub")).decode(errors="replace"))
    with suppress(OnwardError, ValueError, TypeError, pyrage.IdentityError):
        data = read_key_file(file)
        if ages := _age_identities(data):
            return public_keys_in("\n".join(str(each.to_public()) for each in ages))
        return public_keys_in(_ssh_key(data, None)[1])
    return []


def read_key_file(file: Path) -> bytes:
    try:
        return read_bounded(file, MAX_KEY_BYTES)
    except (OSError, UnfitFileError) as error:
        message = f"The key {file} cannot be read: {getattr(error, 'strerror', error)}."
        raise OnwardError(ErrorKind.BAD_KEY, message, "Check the path.") from error


def lock_key(passphrase: str) -> tuple[PublicKey, str]:
    """Make a key, and return it with its private half encrypted by the passphrase.

    age cannot itself stream with a passphrase.
    """
    identity = pyrage.x25519.Identity.generate()
    locked = pyrage.passphrase.encrypt(str(identity).encode(), passphrase)
    return PublicKey(str(identity.to_public()), "passphrase"), base64.b64encode(locked).decode()


def identities_for(envelope: Envelope, files: Sequence[Path], ask: AskPassphrase) -> Iterator[Any]:
    """Yield the private keys that may open the parcel.

    The likeliest come first, so that a passphrase is asked for only if it is needed.
    """
    halves = {file: {key.fingerprint for key in public_half(file)} for file in files}
    for file in (file for file in files if halves[file].intersection(envelope.recipients)):
        if not (identities := _identities_in(file, ask)) and not envelope.locked_key:
            rewrite = ("ssh-keygen", "-p", "-Z", "aes256-ctr", "-f", file)
            remedy = Remedy.outside("Save it in a form that can be read", *rewrite)
            raise OnwardError(
                ErrorKind.BAD_KEY, f"{file} is the right key, but cannot be read.", "", remedy
            )
        yield from identities
    if envelope.locked_key:
        with suppress(ValueError):  # not Base64
            locked = base64.b64decode(envelope.locked_key)
            yield from _age_identities(_unlocked(locked, "the parcel", ask))
    for file in (file for file in files if not halves[file]):
        yield from _identities_in(file, ask)


def require_private_key(file: Path) -> None:
    data = read_key_file(file)
    if not (b"PRIVATE KEY" in data or data.startswith(_AGE_FILE) or _age_identities(data)):
        message = f"{file} is not a private SSH or age key."
        raise OnwardError(
            ErrorKind.BAD_KEY, message, "Give the private key, and not its .pub file."
        )


def unlock_ssh_key(file: Path, ask: AskPassphrase) -> tuple[Any, PublicKey]:
    """Return a private SSH key as age uses it, and its public half."""
    require_private_key(file)
    data, what = read_key_file(file), f"the key {file}"
    with suppress(ValueError, IndexError, pyrage.IdentityError):
        private, public = _unlocked_ssh_key(data, what, ask)
        return pyrage.ssh.Identity.from_buffer(private), public_keys_in(public)[0]
    message = f"{file} is not an ssh-ed25519 or ssh-rsa key."
    raise OnwardError(ErrorKind.BAD_KEY, message, "`ssh-keygen -t ed25519` makes one.")


def _identities_in(file: Path, ask: AskPassphrase) -> list[Any]:
    what = f"the key {file}"
    data = read_key_file(file)
    if data.startswith(_AGE_FILE):
        data = _unlocked(data, what, ask)
    with suppress(ValueError, pyrage.IdentityError):  # a kind that age cannot use
        return _age_identities(data) or [_ssh_identity(data, what, ask)]
    return []


def _ssh_identity(data: bytes, what: str, ask: AskPassphrase) -> Any:
    return pyrage.ssh.Identity.from_buffer(_unlocked_ssh_key(data, what, ask)[0])


def _unlocked_ssh_key(data: bytes, what: str, ask: AskPassphrase) -> tuple[bytes, str]:
    try:
        return _ssh_key(data, None)
    except TypeError:
        passphrase = _passphrase(what, ask)
    try:
        return _ssh_key(data, passphrase.encode())
    except ValueError as error:
        raise _wrong_passphrase(what) from error


def _age_identities(data: bytes) -> list[Any]:
    return list(map(pyrage.x25519.Identity.from_str, _AGE_SECRET.findall(data.decode("latin-1"))))


def _ssh_key(data: bytes, passphrase: bytes | None) -> tuple[bytes, str]:
    """Return an SSH key unlocked, and its public half.

    Raises TypeError if it needs a passphrase.
    """
    from cryptography.exceptions import UnsupportedAlgorithm
    from cryptography.hazmat.primitives import serialization as keys

    try:
        load = keys.load_ssh_private_key if b"OPENSSH" in data else keys.load_pem_private_key
        key = load(data, passphrase)
    except UnsupportedAlgorithm as error:
        raise ValueError(error) from error
    private = key.private_bytes(keys.Encoding.PEM, keys.PrivateFormat.OpenSSH, keys.NoEncryption())
    public = key.public_key().public_bytes(keys.Encoding.OpenSSH, keys.PublicFormat.OpenSSH)
    return private, public.decode()


def _unlocked(data: bytes, what: str, ask: AskPassphrase) -> bytes:
    try:
        return bytes(pyrage.passphrase.decrypt(data, _passphrase(what, ask)))
    except pyrage.DecryptError as error:
        raise _wrong_passphrase(what) from error


def _passphrase(what: str, ask: AskPassphrase) -> str:
    if passphrase := ask(what):
        return passphrase
    advice = "Run this in a terminal, or put the passphrase in ONWARD_PASSPHRASE."
    raise OnwardError(ErrorKind.PASSPHRASE_NEEDED, f"A passphrase is needed for {what}.", advice)


def _wrong_passphrase(what: str) -> OnwardError:
    return OnwardError(
        ErrorKind.WRONG_KEY, f"That is not the passphrase for {what}.", "", Remedy.retry()
    )

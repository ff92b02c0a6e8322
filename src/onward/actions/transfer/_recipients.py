"""Where a parcel goes, and who can open it."""

from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from onward.actions.task._leases import owner_or_default
from onward.actions.transfer._host_keys import HostKeys
from onward.forges.protocol import Forge
from onward.model.errors import ErrorKind, OnwardError
from onward.model.remedies import Placeholder, Remedy
from onward.model.text import one_line
from onward.model.verdict import Finding
from onward.parcels.keys import PublicKey, lock_key, public_keys_in
from onward.parcels.people import ME, THIS_MACHINE, UnwellHostError, given_keys, keys_of, own_keys
from onward.settings.files import read_people
from onward.system.git import ask
from onward.system.home import Home
from onward.worktrees.checkouts import remote_for

_OTHER_KEYS = (
    Remedy.retry("Give a public key", keys=Placeholder("PUBLIC_KEY")),
    Remedy.retry("Use a passphrase", passphrase=True),
)


class Address(Struct, frozen=True, kw_only=True):
    to: str | None = None
    keys: tuple[str, ...] = ()
    passphrase: str | None = None
    encrypt: bool = True
    file: Path | None = None  # None: through the remote
    remote: str | None = None
    via: str | None = None  # None: its issue if it has one, else git
    format: str = "onward"


class Recipients(NamedTuple):
    theirs: list[PublicKey]
    everyone: list[PublicKey]  # with the sender, who can then open what was sent
    locked_key: str | None
    notes: list[Finding]
    from_host: HostKeys | None = None  # those of `theirs` that a host's public page gave


def recipients_of(
    home: Home, address: Address, root: Path, forge: Forge | None = None
) -> Recipients:
    if not address.encrypt:
        message = "The parcel is not encrypted, so whoever gets it can read it."
        return Recipients([], [], None, [Finding("not_encrypted", message)])
    people, notes, locked = read_people(home.settings), list[Finding](), None
    theirs, from_host = given_keys(address.keys), None
    if address.to and not theirs:
        try:
            theirs, from_host = (
                (_on_forge(forge, address.to), None)
                if forge
                else _look_up(home, address.to, address.remote, root, notes)
            )
        except OnwardError as error:
            is_missing = error.problem.kind == ErrorKind.NO_RECIPIENT
            if not (address.passphrase and (is_missing or isinstance(error, UnwellHostError))):
                raise
    if address.passphrase:
        key, locked = lock_key(address.passphrase)
        theirs.append(key)
    if not theirs:
        raise OnwardError(
            ErrorKind.NO_RECIPIENT,
            "There is nobody to encrypt it for.",
            "",
            Remedy.retry("Name its receiver", to=Placeholder("LOGIN")),
            *_OTHER_KEYS,
            Remedy.retry("Send it unencrypted", encrypt=False),
        )
    everyone = list(dict.fromkeys((*theirs, *own_keys(people, home.env))))
    return Recipients(list(dict.fromkeys(theirs)), everyone, locked, notes, from_host)


def _on_forge(forge: Forge, login: str) -> list[PublicKey]:
    if keys := public_keys_in("\n".join(forge.keys_of(login))):
        return keys
    raise OnwardError(
        ErrorKind.NO_RECIPIENT,
        f"{login} has no ssh-ed25519 or ssh-rsa key at {forge.site} to encrypt it for.",
        f"Ask them to add one at {forge.keys_page}.",
        *_OTHER_KEYS,
    )


def _look_up(
    home: Home, login: str, remote: str | None, root: Path, notes: list[Finding]
) -> tuple[list[PublicKey], HostKeys | None]:
    remote = remote or remote_for(root, None)
    url = remote and ask(root, "remote", "get-url", "--", remote)
    keys, source = keys_of(login, home.settings, url, home.env)
    if source == THIS_MACHINE:
        message = (
            "Only a machine with this one's private key can open it. For another, set `login`, "
            "add `me` to [people], or use --passphrase."
        )
        notes.append(Finding("keys_from", message))
    elif source != "[people]":
        notes.append(Finding("keys_from", f"The keys are from {source}."))
        people = read_people(home.settings)
        if not set(keys) <= set(own_keys(people, home.env)):
            owner = (people.login or login) if login.lower() == ME else login
            return keys, HostKeys(owner, source, tuple(sorted({key.fingerprint for key in keys})))
    return keys, None


def own_name(home: Home, root: Path) -> str:
    """Return the name that the user sends under.

    It is only a label: keys decide who opens a parcel.
    """
    named = read_people(home.settings).login or home.env.get("ONWARD_OWNER")
    return one_line(named or ask(root, "config", "user.name") or owner_or_default(home, None))


def addressee(home: Home, address: Address, root: Path) -> str | None:
    is_me = address.to and address.to.lower() == ME
    return own_name(home, root) if is_me else address.to and one_line(address.to)

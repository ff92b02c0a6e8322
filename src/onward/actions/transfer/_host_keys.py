"""Keys that a git host publishes are used only once a person has confirmed them.

On a public host, a teammate's name may be the login of a stranger.
"""

import hashlib
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from onward.actions.issue._tracker import tracker_if_any
from onward.actions.task._caller import an_agent_may_be_reading
from onward.forges.cards import same
from onward.model.errors import ErrorKind, OnwardError
from onward.model.remedies import Placeholder, Remedy
from onward.parcels.keys import public_keys_in
from onward.store.registry import Registry
from onward.system.files import write_atomically
from onward.system.home import Home


class HostKeys(NamedTuple):
    login: str
    page: str
    fingerprints: tuple[str, ...]  # sorted


class UnconfirmedKeysError(OnwardError):
    def __init__(self, keys: HostKeys, *, have_changed: bool) -> None:
        why = (
            f"The keys of {keys.login} have changed since you confirmed them."
            if have_changed
            else f"{keys.login} is not known to have access to this repository, "
            "and may not be the person you mean."
        )
        listed = "".join(f"\n    {each}" for each in keys.fingerprints)
        super().__init__(
            ErrorKind.UNCONFIRMED_KEYS,
            f"{why} Whoever has one of these keys, from {keys.page}, could open the task:{listed}",
            "Nothing was sent. To confirm the keys, a person must send it from their own terminal "
            "or from the board. An agent cannot confirm them.",
            Remedy.retry("Use a key that the receiver gave you", keys=Placeholder("PUBLIC_KEY")),
        )
        self.keys = keys


def require_confirmed(home: Home, keys: HostKeys, root: Path, remote: str) -> None:
    """Refuse the keys, unless the user has confirmed them or their owner has access anyway."""
    file = _file_of(home, keys.page)
    is_confirmed = file.exists() and file.read_bytes() == _content(keys)
    if not (is_confirmed or _has_access(home, keys, root, remote)):
        raise UnconfirmedKeysError(keys, have_changed=file.exists())


def confirmed_fingerprints(home: Home, page: str) -> list[str]:
    file = _file_of(home, page)
    return file.read_text().splitlines()[1:] if file.exists() else []


def may_confirm(home: Home) -> bool:
    """Return False inside an agent's run, session or terminal, where the agent could answer."""
    with Registry(home) as registry:
        return not an_agent_may_be_reading(registry)


def confirm(home: Home, error: UnconfirmedKeysError) -> None:
    """Remember exactly the keys that the error showed. If an agent is calling, raise the error."""
    if not may_confirm(home):
        raise error
    file = _file_of(home, error.keys.page)
    file.parent.mkdir(exist_ok=True)
    write_atomically(file, _content(error.keys), 0o600)


def _has_access(home: Home, keys: HostKeys, root: Path, remote: str) -> bool:
    """Return whether the repository's forge has all these keys as those of one of its writers."""
    with suppress(OnwardError):
        tracker = tracker_if_any(home, root, remote)
        if tracker and any(same(each, keys.login) for each in tracker.writers):
            theirs = public_keys_in("\n".join(tracker.forge.keys_of(keys.login)))
            return set(keys.fingerprints) <= {key.fingerprint for key in theirs}
    return False


def _file_of(home: Home, page: str) -> Path:
    name = hashlib.sha256(page.lower().encode()).hexdigest()
    return home.state / "confirmed-keys" / name


def _content(keys: HostKeys) -> bytes:
    return "".join(f"{line}\n" for line in (keys.page.lower(), *keys.fingerprints)).encode()

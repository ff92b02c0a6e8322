"""A summary of what a session was about and how far it got, whose size does not grow with it."""

import re

from msgspec import Struct

OPENING = "Onward is supervising your work"
_QUOTED = re.compile(r"<from-the-user>\n(.*?)\n</from-the-user>", re.DOTALL)


class SessionDigest(Struct, frozen=True):
    request: str | None = None
    corrections: tuple[str, ...] = ()  # the user's later messages that matter most, in order
    files_changed: tuple[str, ...] = ()
    failing_command: str | None = None  # the last that failed and has not passed since
    failure: str = ""
    open_steps: tuple[str, ...] = ()
    last_exchange: tuple[tuple[str, str], ...] = ()  # (user or agent, text)


def quote_user(text: str) -> str:
    return f"<from-the-user>\n{text}\n</from-the-user>"


def typed_by_user(prompt: str) -> list[str]:
    """Return a person's own words in a prompt, without those that Onward put around them."""
    return _QUOTED.findall(prompt) if prompt.startswith(OPENING) else [prompt]

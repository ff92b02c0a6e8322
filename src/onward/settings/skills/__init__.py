"""The skills that Onward ships. The Markdown files beside this one are their text."""

import hashlib
import re
from pathlib import Path

SKILLS = ("handoff", "onward-delegate")
_SEAL = re.compile(rb"(?s)(.*)\n<!-- Installed by `onward install`\. (\w+) -->\n")


def skill_source(name: str, command: str) -> str:
    """Return a skill's text, in which `command` starts Onward."""
    return Path(__file__).with_name(f"{name}.md").read_text("utf-8").replace("{onward}", command)


def skill_text(name: str, command: str) -> bytes:
    """Return a skill's text as it is installed.

    It ends with its own digest, which tells an untouched copy from one that the user edited.
    """
    text = skill_source(name, command).encode()
    return b"%s\n<!-- Installed by `onward install`. %s -->\n" % (text, _digest(text))


def is_as_installed(content: bytes) -> bool:
    sealed = _SEAL.fullmatch(content)
    return bool(sealed and _digest(sealed[1]) == sealed[2])


def _digest(text: bytes) -> bytes:
    return hashlib.sha256(text).hexdigest()[:12].encode()

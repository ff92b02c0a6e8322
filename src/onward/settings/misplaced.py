"""Noticing a setting that was typed below a header, where TOML makes it part of that table."""

import re
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

from onward.model.fleet import FleetSettings
from onward.model.options import AgentName, AgentOptions

_PUBLIC_KEY = re.compile(r"\s*(ssh-|ecdsa-|sk-|age1)|.*\.(pub|keys)\Z")


class Misplaced(NamedTuple):
    key: str  # as it was typed
    setting: str
    table: str


def misplaced_settings(
    text: str, document: dict[str, Any], settings: Collection[str]
) -> Iterator[Misplaced]:
    """Yield the keys below a header such as `[env]` that are named like one of the `settings`.

    `env.base = "x"` and `env = { base = "x" }` have no header, and so are taken as they are.
    """
    for table, entries in document.items():
        header = rf"""^[ \t]*\[[ \t]*["']?{re.escape(table)}["']?[ \t]*\]"""
        if isinstance(entries, dict) and re.search(header, text, re.M):
            for key, value in entries.items():
                if not _belongs(table.lower(), key, value):
                    from difflib import get_close_matches

                    spelled = key.lower().replace("-", "_")
                    for setting in get_close_matches(spelled, settings, n=1, cutoff=0.9):
                        yield Misplaced(key, setting, table)


def _belongs(table: str, key: str, value: object) -> bool:
    """Return whether the entry is plainly meant for its table, whatever its name."""
    if table == "env":
        return key.isupper()
    if table == "fleet":
        return key.lower().replace("-", "_") in FleetSettings.__struct_fields__
    if table == "people":
        keys = value if isinstance(value, list) else [value]
        return any(isinstance(each, str) and _PUBLIC_KEY.match(each) for each in keys)
    return table not in list(AgentName) or key.lower() in AgentOptions.__struct_fields__

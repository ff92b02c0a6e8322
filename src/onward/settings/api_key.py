"""The fleet's API key, for redacting it. Reading it here costs little, and never fails."""

from contextlib import suppress
from pathlib import Path

from onward.system.files import UnfitFileError, read_bounded


def api_keys_in(settings: Path) -> tuple[str, ...]:
    """Return the API key in the user's settings, even if another setting there is invalid."""
    with suppress(OSError, UnfitFileError, ValueError, RecursionError):
        text = read_bounded(settings, 1_000_000).decode("utf-8-sig")
        if "fleet" in text.lower():
            import tomllib

            return tuple(
                value
                for name, table in tomllib.loads(text).items()
                if name.lower() == "fleet" and isinstance(table, dict)
                for key, value in table.items()
                if key.lower().replace("-", "_") == "api_key" and isinstance(value, str) and value
            )
    return ()

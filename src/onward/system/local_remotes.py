"""Remotes whose address is a relative path, such as `../shop.git`.

Git reads such a path from the folder that it runs in, so in a linked worktree it leads nowhere.
"""

import os
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

AskGit = Callable[..., str | None]


def with_absolute_remotes(env: Mapping[str, str], ask: AskGit) -> dict[str, str]:
    """Return `env` with settings by which git reads each relative address as the user's would."""
    result, number = dict(env), int(env.get("GIT_CONFIG_COUNT") or 0)
    for address, place in _places(ask):
        result[f"GIT_CONFIG_KEY_{number}"] = f"url.{place}.insteadOf"
        result[f"GIT_CONFIG_VALUE_{number}"] = address
        result["GIT_CONFIG_COUNT"] = str(number := number + 1)
    return result


def _places(ask: AskGit) -> Iterator[tuple[str, Path]]:
    """Yield each relative address, with where it leads from the first checkout that finds it."""
    rows = (ask("config", "-z", "--get-regexp", r"^remote\..*\.(push)?url$") or "").split("\0")
    addresses = [each for row in rows if _is_relative(each := row.partition("\n")[2])]
    lines = (addresses and ask("worktree", "list", "--porcelain")) or ""
    roots = [line[9:] for line in lines.split("\n") if line.startswith("worktree ")]
    for address in addresses:
        places = (Path(os.path.realpath(Path(root, address))) for root in roots)
        if place := next((p for p in places if p.exists() or Path(f"{p}.git").exists()), None):
            yield address, place


def _is_relative(address: str) -> bool:
    return bool(address) and address[0] not in "/~" and ":" not in address.partition("/")[0]

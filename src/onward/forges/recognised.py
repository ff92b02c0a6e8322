"""Remembering which kind of forge a site has shown itself to be."""

import hashlib
from collections.abc import Callable

from onward.system.home import Home


def is_recognised(
    home: Home, site: str, kind: str, ask: Callable[[], bool] = lambda: False
) -> bool:
    """Return whether the site is known to be of this kind, or else `ask` says so now."""
    mark = home.state / "forges" / f"{hashlib.sha256(site.encode()).hexdigest()[:24]}.is-{kind}"
    if not mark.exists():
        if not ask():
            return False
        home.state.mkdir(mode=0o700, parents=True, exist_ok=True)
        mark.parent.mkdir(exist_ok=True)
        mark.touch()
    return True

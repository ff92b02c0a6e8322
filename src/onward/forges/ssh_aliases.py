"""The real host behind a `Host` alias in the user's SSH settings."""

import re
from collections.abc import Mapping

from onward.system.queries import query

_SECONDS = 3


def real_host(alias: str, env: Mapping[str, str]) -> str:
    """Return the host that ssh would connect to, or the alias if ssh does not say.

    `ssh -G` only prints its settings, and makes no connection.
    """
    is_a_name = re.fullmatch(r"\w[\w.-]*", alias)
    done = query(("ssh", "-G", alias), env, _SECONDS) if is_a_name else None
    found = done and re.search(r"^hostname (\S+)", done.stdout.decode(errors="replace"), re.M)
    return found[1].lower() if found else alias

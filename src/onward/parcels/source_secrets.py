"""Secrets in the code that a parcel would carry. It is never rewritten, so they stop the send."""

import os
from collections.abc import Collection
from pathlib import Path

from onward.model.errors import ErrorKind, OnwardError
from onward.model.remedies import Placeholder, Remedy
from onward.redaction.source_scan import Leak
from onward.system.files import typed_path


def require_allowed(leaks: list[Leak], given: Collection[str], root: Path) -> None:
    """Raise unless `given` allows every leak.

    A path in it may be absolute, or relative to the root or to the current folder.
    """
    places = (typed_path(each, start) for each in given for start in ("", str(root)))
    allowed = {*given, *(os.path.relpath(place, root) for place in places)}
    if open_ := [leak for leak in leaks if leak.where not in allowed and "all" not in allowed]:
        listed = "".join(f"\n    {leak.where}: {leak.label}" for leak in open_[:50])
        raise OnwardError(
            ErrorKind.SECRET_IN_SOURCE,
            f"Nothing was sent. The code, or a commit not yet pushed, may hold a secret:{listed}",
            "Remove it, from the commits too, unless it may be sent. The path `all` allows any.",
            Remedy.retry("Send it anyway", allow_secret=Placeholder("PATH")),
        )

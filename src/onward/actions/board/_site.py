"""One folder's board, and the files that it keeps between starts."""

import hashlib
import os
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from onward.model.board import Survey
from onward.system import locks
from onward.system.files import write_atomically
from onward.system.home import Home


class Site(NamedTuple):
    home: Home
    folder: Path  # new tasks start here, and the issues are this repository's

    @property
    def files(self) -> Path:
        return (
            self.home.state / "boards" / hashlib.sha256(os.fsencode(self.folder)).hexdigest()[:16]
        )

    @property
    def survey_file(self) -> Path:
        return self.files / "survey.json"

    def last_survey(self) -> Survey:
        with suppress(OSError, ValueError):  # it is only a cache
            return msgspec.json.decode(self.survey_file.read_bytes(), type=Survey)
        return Survey()

    def save_survey(self, survey: Survey, earlier: Survey) -> None:
        """Save a survey that began from `earlier`. Another may have been saved meanwhile."""
        with locks.locked(self.files / "survey.lock"):
            if (other := self.last_survey()).at <= time.time():  # or the clock was set back
                older, newer = sorted((other, survey), key=lambda each: each.at)
                survey = _filled_in(newer, older, earlier) if newer.problem else newer
            write_atomically(self.survey_file, msgspec.json.encode(survey), 0o600)


def _filled_in(failed: Survey, other: Survey, earlier: Survey) -> Survey:
    """Return the failed survey, with the other's answer for each part that it did not read."""
    parts = (name for name in Survey.__struct_fields__ if name not in ("at", "problem"))
    unread = (name for name in parts if getattr(failed, name) == getattr(earlier, name))
    return replace(failed, **{name: getattr(other, name) for name in unread})

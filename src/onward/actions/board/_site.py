"""One folder's board, and the files that it keeps between starts."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec

from onward.model.board import Survey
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

    def save_survey(self, survey: Survey) -> None:
        write_atomically(self.survey_file, msgspec.json.encode(survey), 0o600)

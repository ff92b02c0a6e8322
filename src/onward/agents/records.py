"""Decoding lines of JSON that another program wrote."""

import json
from typing import Generic, TypeVar

import msgspec

from onward.model.text import encodable

Record = TypeVar("Record")


class RecordDecoder(Generic[Record]):
    """Gives None for a line that is no such record, and counts those that are not JSON."""

    def __init__(self, kind: type[Record]) -> None:
        self._decoder = msgspec.json.Decoder(kind)
        self.damaged = 0

    def decode(self, line: bytes) -> Record | None:
        try:
            return self._decoder.decode(line)
        except (ValueError, RecursionError):
            return self._decode_leniently(line)

    def _decode_leniently(self, line: bytes) -> Record | None:
        """Real transcripts hold halves of surrogate pairs, which msgspec refuses."""
        try:
            value = json.loads(line.decode("utf-8-sig", errors="replace"))
            return self._decoder.decode(encodable(json.dumps(value, ensure_ascii=False)))
        except msgspec.ValidationError:
            return None
        except (ValueError, RecursionError):
            self.damaged += not line.isspace()
            return None

"""Reading the lines of JSON that agents write."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Annotated, Generic, TypeVar

import msgspec

from onward.model.errors import OnwardError
from onward.model.text import encodable
from onward.system.files import BUFFER
from onward.system.json_lines import Tail

Shape = TypeVar("Shape")
# Bounded, so that a number which is damaged can neither be NaN nor overflow a sum or a date.
Count = Annotated[int, msgspec.Meta(ge=-(2**45), le=2**45)]
Amount = Annotated[float, msgspec.Meta(ge=-(2**45), le=2**45)]
# One of these in a shape that we cannot read is a loss to the audit, not an unknown record.
_ESSENTIAL = ("user", "assistant", "response_item")


class RecordDecoder(Generic[Shape]):
    """Gives None for a line that is no such record, and counts those that are not JSON."""

    def __init__(self, kind: type[Shape]) -> None:
        self._decoder = msgspec.json.Decoder(kind, strict=False)
        self.damaged = 0

    def decode(self, line: bytes | msgspec.Raw) -> Shape | None:
        try:
            return self._decoder.decode(line)
        except (ValueError, RecursionError):
            return self._decode_leniently(bytes(line))

    def _decode_leniently(self, line: bytes) -> Shape | None:
        """Decode a line that the strict decoder refused.

        Real transcripts have halves of surrogate pairs, and null for any field.
        """
        try:
            value = json.loads(
                line.decode("utf-8-sig", errors="replace"), object_hook=_without_nulls
            )
            return self._decoder.decode(encodable(json.dumps(value, ensure_ascii=False)))
        except msgspec.ValidationError:
            self.damaged += isinstance(value, dict) and value.get("type") in _ESSENTIAL
            return None
        except (ValueError, RecursionError):
            self.damaged += not line.isspace()
            return None


def _without_nulls(fields: dict[str, object]) -> dict[str, object]:
    return {name: value for name, value in fields.items() if value is not None}


def first_record(path: Path, kind: type[Shape]) -> Shape | None:
    with suppress(OSError, OnwardError):
        for line in Tail(path).lines(to_the_end=True):
            return RecordDecoder(kind).decode(line)
    return None


def whole_lines(path: Path, end: int | None = None) -> Iterator[bytes]:
    """Yield a file's lines, unabridged, up to the offset `end`."""
    from onward.system.compression import open_compressed

    with open_compressed(path) if path.suffix == ".zst" else path.open("rb", BUFFER) as file:
        offset = 0
        for line in file:
            if end is not None and (offset := offset + len(line)) > end:
                return
            yield line


def seconds(timestamp: str) -> float:
    try:
        return datetime.fromisoformat(timestamp).timestamp()
    except (ValueError, OverflowError):
        return 0


def text_of(content: object) -> str:
    """Return the text in a message's content: a string, a block or a list of blocks."""
    if isinstance(content, list):
        return "\n".join(filter(None, map(_text_of_block, content)))
    return _text_of_block(content)


def _text_of_block(block: object) -> str:
    text = block.get("text") if isinstance(block, dict) else block
    return text if isinstance(text, str) else ""


def first_fit(patterns: dict[str, str], text: str) -> str | None:
    return next((name for name, each in patterns.items() if re.search(each, text, re.I)), None)


def open_steps(plan: object, key: str) -> tuple[str, ...]:
    """Return a plan's unfinished steps: those in progress, then those to come."""
    steps = [step for step in plan if isinstance(step, dict)] if isinstance(plan, list) else []
    wanted = ("in_progress", "pending")
    return tuple(
        str(step.get(key)) for each in wanted for step in steps if step.get("status") == each
    )


def latest_first(paths: Iterable[Path]) -> list[Path]:
    return sorted(filter(Path.is_file, paths), key=lambda path: -path.stat().st_mtime)


def is_session_id(text: str) -> bool:
    """Return whether the text is safe to use as a session id in a glob pattern."""
    return bool(re.fullmatch(r"[\w-]{1,100}", text))

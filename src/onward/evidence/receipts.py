"""Reading `result.json`. Every function here raises ValueError, worded for a person."""

import json
import re
from contextlib import suppress
from pathlib import Path

from onward.model.receipt import Receipt, Status
from onward.redaction.shortening import shorten_between_secrets
from onward.system.files import read_bounded
from onward.system.json_files import as_list, as_text, as_texts, parse_object

MAX_BYTES = 1_000_000
_MAX_TEXT = 20_000
_FENCE = re.compile(rb"\A(?:\xef\xbb\xbf)?\s*```(?:json)?[^\S\n]*\n(.*)```\s*\Z", re.DOTALL)
_NO_COMMAND = re.compile(r"\W*(?:$|(?:n/?a|none|null|no|not|nothing|skipped)\b(?![-./]\w))", re.I)
# The lookbehinds make it try a run of backticks or blanks once, and not from each of them.
_DECORATION = re.compile(
    r"\A```\w*\n|\A(?:`|\$ |[Rr][au]n:? `?)+|(?<!`)`*+(?:(?<!\s)\s++\([^()$]*\))?\Z"
)


def read_receipt(path: Path) -> Receipt | None:
    """Read the receipt, or return None if there is none. A symbolic link is ignored."""
    if path.is_symlink() or not path.exists():
        return None
    try:
        data = read_bounded(path, MAX_BYTES)
    except OSError as error:
        raise ValueError(error.strerror) from error
    return parse_receipt(_FENCE.sub(rb"\1", data))


def parse_receipt(data: bytes) -> Receipt:
    try:
        return _receipt(parse_object(data))
    except RecursionError as error:  # a value that parsed may still be too deep to print
        raise ValueError("it is nested too deeply") from error


def _receipt(fields: dict[str, object]) -> Receipt:
    return Receipt(
        status=Status.spelled(as_text(fields.get("status"))),
        summary=shorten_between_secrets("\n".join(as_texts(fields.get("summary"))), _MAX_TEXT),
        question=shorten_between_secrets("\n".join(as_texts(fields.get("question"))), _MAX_TEXT)
        or None,
        artifacts=tuple(map(_artifact, as_list(fields.get("artifacts")))),
        issues=as_texts(fields.get("issues")),
        next_suggestions=as_texts(fields.get("next_suggestions")),
        command=_command(fields.get("verification")),
    )


def receipt_in_message(message: str) -> bytes | None:
    """Return the receipt in the message of an agent that may not write files, if it has one.

    JSON that the agent merely quotes is no receipt.
    """
    decoder, found, end = json.JSONDecoder(strict=False), None, 0
    for opening in list(re.finditer(r'\{\s*"', message[:MAX_BYTES]))[:1000]:
        if opening.start() >= end:
            with suppress(ValueError, RecursionError):
                value, end = decoder.raw_decode(message, opening.start())
                keys, is_last = set(map(str.lower, value)), not message[end:].strip("` \r\n")
                if "status" in keys and ("summary" in keys or is_last):
                    found = message[opening.start() : end].encode()
    return found


def in_words(message: str) -> str:
    """Return an agent's message with the receipt in it, if any, replaced by its summary."""
    with suppress(ValueError):
        spoken = receipt_in_message(message)
        if spoken and (receipt := parse_receipt(spoken)).status is not Status.UNKNOWN:
            before, _, after = message.rpartition(spoken.decode())
            if opening := re.search(r"```(?:json)?\Z", before := before.rstrip()):
                before, after = before[: opening.start()], after.lstrip().removeprefix("```")
            parts = (before, receipt.summary or receipt.status, after)
            return "\n".join(filter(None, map(str.strip, parts)))
    return message


def _artifact(entry: object) -> str:
    path = entry.get("path") or entry.get("file") if isinstance(entry, dict) else entry
    if not isinstance(path, str):
        raise ValueError("`artifacts` must be a list of paths")
    return as_text(path)


def _command(verification: object) -> str | None:
    entries = as_list(verification)
    named = [entry.get("command") if isinstance(entry, dict) else entry for entry in entries]
    texts = (text for each in named for text in as_texts(each) if not _NO_COMMAND.match(text))
    return " && ".join(map(_bare_command, texts)) or None


def _bare_command(text: str) -> str:
    """Return the command without a fence, a prompt sign or a remark in brackets.

    Brackets after an operator are a subshell, and stay.
    """
    bare = _DECORATION.sub("", text[:_MAX_TEXT]).strip()
    return text if bare.endswith(("&", "|", ";")) or bare.count("`") % 2 else bare

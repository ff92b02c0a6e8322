"""How many statements of success are picked up, and how many of those picked up are no claim."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.measuring import Figure
from onward.evidence.success_statements import statements_in


def cases() -> list[tuple[str, set[str]]]:
    """Return each message of statements.txt with its labels."""
    lines = Path(__file__).with_suffix(".txt").read_text(encoding="utf-8").splitlines()
    labelled = (line.split(": ", 1) for line in lines if not line.startswith("#"))
    return [
        (text.replace("\\n", "\n"), set(labels.split()) - {"none"}) for labels, text in labelled
    ]


def labels_found(message: str) -> set[str]:
    return {"~" * (not each.about_all) + each.topic for each in statements_in(message)}


def figures() -> Iterator[Figure]:
    played = [(bool(labels), bool(statements_in(message))) for message, labels in cases()]
    found, missed, wrong = map(played.count, [(True, True), (True, False), (False, True)])
    claims, picked = found + missed, found + wrong
    yield Figure("Statements of success missed", 100 * missed / claims, 15, "%", f"Of {claims}")
    yield Figure(
        "Statements picked up that are no claim", 100 * wrong / picked, 2, "%", f"Of {picked}"
    )

"""Turning the crossing's rulings into holds, each with a message, a diff and a key."""

from collections.abc import Iterator

from onward.evidence.crossing import sources
from onward.evidence.crossing.rulings import Charge, Ruling
from onward.evidence.crossing.work import Work
from onward.model.crossing import RewrittenTests
from onward.model.holds import Hold, HoldKind, content_key
from onward.model.text import encodable, one_line, shorten, some
from onward.redaction import mask

_MAX_DIFF = 50_000
_MAX_FAILURES = 8_000
_ABOUT_CHANGES = (Charge.CHANGED, Charge.REWRITTEN)
_ABOUT_THE_CODE = (Charge.NOT_RUN, Charge.NO_SUMMARY)


def holds_for(work: Work, rulings: list[Ruling]) -> tuple[tuple[Hold, ...], RewrittenTests | None]:
    """Return one hold for each charge, and the rewritten tests, which one of the holds is about."""
    holds, rewritten = [], None
    first = {ruling.name: ruling for ruling in reversed(rulings)}
    for charge in Charge:
        if not (group := [first[name] for name in sorted(first) if first[name].charge is charge]):
            continue
        kind = HoldKind.TESTS_CHANGED if charge in _ABOUT_CHANGES else HoldKind.TESTS_DISABLED
        names, files = [_safe(one_line(each.name, 300)) for each in group], _files(work, group)
        key = content_key(kind, (charge.name, *_content(work, group, files)))
        diff, failures = _diff(work, charge, files), _failures(group)
        evidence = "\n\n".join(filter(None, (diff, failures)))
        message = charge.value.format(some(names))
        holds.append(Hold(kind, message, key, evidence, tuple(map(encodable, files))))
        if charge is Charge.REWRITTEN:
            rewritten = RewrittenTests(tuple(names), key, diff, failures)
    return tuple(holds), rewritten


def _files(work: Work, group: list[Ruling]) -> list[str]:
    """Return the changed files that may have a part in it."""
    split = work.split
    if group[0].charge is Charge.SETTINGS:
        return work.settings
    own = [work.files_of(each.test) if each.test else [] for each in group]
    if not all(own):  # any of them may be the cause, unless the configuration is
        is_configuration = split.configuration and group[0].charge not in _ABOUT_CHANGES
        others = () if is_configuration else split.tests
        return sorted({*split.support, *others, *(path for paths in own for path in paths)})
    successors = split.added.intersection(split.tests) if _has_moved(work, group) else ()
    return sorted({*split.support, *successors, *(path for paths in own for path in paths)})


def _has_moved(work: Work, group: list[Ruling]) -> bool:
    """Return whether one of the tests has left its place, so that a new test may stand for it."""
    return any(each.test is None or not work.still_has(each.test) for each in group)


def _content(work: Work, group: list[Ruling], files: list[str]) -> Iterator[str]:
    """Yield what names these tests and their changes.

    Other tests in the same files have no part in it, and neither have lines that a merge brought.
    """
    functions, has_moved = [each.name for each in group], _has_moved(work, group)
    yield from functions
    is_whole = any(each.test is None or each.test.is_whole_file for each in group)
    for path in files:
        old, new = work.crossed_files.text(path), work.new_files.text(path)
        old_names = sources.names_in(old)
        others = old_names if has_moved else old_names | sources.names_in(new)
        others = {n for n in others if not any(sources.is_named(f, n) for f in functions)}
        lines = sources.changed_lines(old, new, (set() if is_whole else others).__contains__)
        is_unreadable = old == new and path in work.new_files  # a link, or a very large file
        yield "\n".join((path, *([work.new_files[path].id] if is_unreadable else lines)))


def _diff(work: Work, charge: Charge, files: list[str]) -> str:
    is_code = charge in _ABOUT_THE_CODE or not files
    old = work.original if is_code else work.crossed
    edits = {path: work.new_files.get(path) for path in files}
    patch, _ = work.trees.patch(old, work.new if is_code else work.crossed_files.edited(edits), ())
    return shorten(_safe(patch.decode(errors="replace")), _MAX_DIFF).rstrip()


def _failures(group: list[Ruling]) -> str:
    """Return how the tests fail. Those with the same message share it."""
    by_message: dict[str, list[str]] = {}
    for each in (each for each in group if each.failure.strip()):
        by_message.setdefault(each.failure.strip(), []).append(each.name)
    parts = (f"{some(names)}:\n{message}" for message, names in by_message.items())
    return shorten(_safe("\n\n".join(parts)), _MAX_FAILURES)


def _safe(text: str) -> str:
    """Mask secrets, as a hold is stored and is shown to agents."""
    return mask(encodable(text))

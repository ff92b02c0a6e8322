"""Taking the agent's changes back out of a snapshot that a person has edited since."""

from difflib import SequenceMatcher

from onward.system.tree_files import TreeFile, TreeFiles
from onward.system.trees import Trees


def without_work(trees: Trees, before: str, after: str, now: str) -> str:
    """Return the tree `now` without what is left in it of the work from `before` to `after`."""
    if after == now:
        return before
    old, new, current = (TreeFiles(trees, each) for each in (before, after, now))
    edits: dict[str, TreeFile | None] = {}
    for path in old.differing(new):
        if current.get(path) == new.get(path) or (path in current and path not in old):
            edits[path] = old.get(path)
        elif all(path in each and each.text(path) for each in (old, new, current)):
            text = without_lines(*(each.text(path) for each in (old, new, current)))
            if text != current.text(path):
                edits[path] = old[path] if text == old.text(path) else current.with_text(path, text)
    return current.edited(edits)


def without_lines(before: str, after: str, now: str) -> str:
    """Return the text `now` without the changes from `before` to `after` that it still has.

    Git's merge would not do, as it takes an edit of a neighbouring line for a conflict.
    """
    old, new, lines = (text.splitlines(keepends=True) for text in (before, after, now))
    blocks = SequenceMatcher(None, new, lines).get_matching_blocks()
    places = {a + n: b + n for a, b, size in blocks for n in range(size)}
    for kind, i, j, start, end in reversed(SequenceMatcher(None, old, new).get_opcodes()):
        kept = [places[n] for n in range(start, end) if n in places]
        if kind != "equal" and any(new[n].strip() for n in range(start, end) if n in places):
            lines[kept[0] : kept[-1] + 1] = old[i:j]
        elif kind == "delete" and now.count("".join(old[i:j])) <= after.count("".join(old[i:j])):
            place = places[start - 1] + 1 if start - 1 in places else places.get(start)
            if place is not None:
                lines[place:place] = old[i:j]
    return "".join(lines)

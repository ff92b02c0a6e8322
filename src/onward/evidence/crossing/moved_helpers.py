"""Letting the original tests compile, where the work has moved a helper of theirs into the code."""

import posixpath

from onward.evidence.crossing.go_helpers import with_own_names
from onward.evidence.crossing.inline_tests import without_repeated_items
from onward.system.tree_files import TreeFiles


def without_clashes(crossed: TreeFiles, new: TreeFiles, tests: tuple[str, ...]) -> str:
    """Return the tree in which no helper beside these test files is declared twice."""
    texts = {p: without_repeated_items(crossed.text(p)) for p in tests if p.endswith(".rs")}
    for folder in {posixpath.dirname(path) for path in tests if path.endswith("_test.go")}:
        texts |= with_own_names(crossed, new, folder)
    changed = (path for path in texts if texts[path] != crossed.text(path))
    return crossed.edited({path: crossed.with_text(path, texts[path]) for path in changed})

"""How Onward runs git, and what a snapshot leaves out.

The guard's hook reads this at every prompt, so it imports nothing of Onward.
"""

import re

FLAGS = (
    "--no-optional-locks",
    *("-c", "core.fsmonitor=false"),
    *("-c", "core.splitIndex=false"),  # it would add files to .git
    *("-c", "core.safecrlf=false"),
)
NO_HOOKS = ("-c", "core.hooksPath=/dev/null")  # writing even a copy of the index runs one
# Git sets these for its hooks, which may call Onward. They would point git at another repository.
REPOSITORY_VARIABLES = frozenset(
    {
        "GIT_ALTERNATE_OBJECT_DIRECTORIES",
        "GIT_COMMON_DIR",
        "GIT_DIR",
        "GIT_INDEX_FILE",
        "GIT_OBJECT_DIRECTORY",
        "GIT_PREFIX",
        "GIT_WORK_TREE",
    }
)

# Past these limits, reading everything that git does not track would delay the work.
MAX_CHANGED_FILES = 20_000
MAX_CHANGED_BYTES = 2_000_000_000
# Larger files count by their hash alone. No copy is kept, so their lines are not counted.
MAX_STORED_BYTES = 4_000_000
# A file's times may be this coarse, so a later edit could leave a newer file's times as they are.
SETTLED_SECONDS = 2
# A repository may tell git to disregard change times. It would then miss an edit that keeps the
# file's size and restores its modification time.
BY_CHANGE_TIME = ("-c", "core.trustctime=true", "-c", "core.checkStat=default")

# Never part of the work, even where `git add -A` has swept them into a commit.
CACHES = "__pycache__ .pytest_cache .mypy_cache .ruff_cache .coverage .DS_Store .onward".split()
NOT_WORK = re.compile(
    rf"(^|/)({'|'.join(map(re.escape, CACHES))})(/|$)|(^|/)docs/HANDOFF.md$".encode()
)
# Left out unless git tracks them.
_INSTALLED = [".hypothesis/", ".nox/", ".tox/", ".venv/", "node_modules/"]
UNWANTED = (*CACHES, *_INSTALLED)

# The flag, mode and path of a submodule or of any file but a plain one (`H`), in the output of
# `ls-files -z -v -s` with a NUL before it.
UNUSUAL_ROW = re.compile(rb"\0([^H\0]|H(?= 16)) (\d+) \w+ \d\t([^\0]*)")


def not_work_in(rows: bytes) -> set[bytes]:
    """Return the paths in the output of `ls-files -z -s` that snapshots leave out.

    It looks for their names first, which is far quicker than trying the pattern on each path.
    """
    names = [name.encode() for name in (*CACHES, "HANDOFF")]
    if not (present := [name for name in names if name in rows]):
        return set()
    split = rows.split(b"\0")
    paths = (row.partition(b"\t")[2] for name in present for row in split if name in row)
    return set(filter(NOT_WORK.search, paths))

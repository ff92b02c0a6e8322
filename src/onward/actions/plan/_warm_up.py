"""Loading in the driver what every landing needs, so that its forked finishers need not each do it.

"Four chains of six tasks" in benchmarks/plans.py needs the time that this saves.
"""

from contextlib import suppress
from functools import cache
from importlib import import_module

MODULES = (
    "onward.evidence.crossing.cross",
    "onward.evidence.ignored_inputs.judging",
    "onward.evidence.shortcuts",
    "onward.evidence.suppressions.judging",
    "onward.terminals.client",
    "platformdirs",
    "psutil",
    "tree_sitter_bash",
)


@cache
def warm_up() -> None:
    """Import the modules that judge work, and load the secret scanner. This changes only speed."""
    with suppress(Exception):  # the finisher will meet the same error, and record it
        from onward.redaction.scanning import load_all_rules

        for name in MODULES:
            import_module(name)
        load_all_rules()

"""The marks in a plan's file that say whether work is done."""

import re

# A checkbox in Markdown. Its group is what stands between the brackets.
BOX = re.compile(r"\[( {0,2}| ?[xX✓✔✅] ?|[-~/>!?])\](?!\()")
# The whole member, since ticking adds it to a story that lacks it.
_PASSES = re.compile(r'"passes"\s*:\s*(?:"[^"]*"|[\w.]+),?')


def without_ticks(content: bytes) -> str:
    """Return a plan's text without those marks, so that two versions can be compared."""
    return _PASSES.sub("", BOX.sub("", content.decode(errors="surrogateescape")))

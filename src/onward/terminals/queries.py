"""What programs ask their terminal. The host answers, so viewers are never shown a query."""

import re

_QUERY = re.compile(
    rb"""\x1b(?:
        Z | \[[>=]?[0-9;]*+c | \[>[0-9]*+q  # which terminal it is
      | \[\??[0-9;]*+(?:n|\$p) | \[\?[0-9;]*+[umS]  # the cursor, modes and the keyboard
      | \[(?!2[23][;t])[0-9;]*+t | \[\?(?:2031|2048)h  # the window, and reports of its changes
      | (?:P[$+]q|_G)[^\x1b]*+\x1b\\  # settings, capabilities and pictures
      | \](?:[45]|1[0-9]|21|52);[^\x07\x1b?]*+\?[^\x07\x1b]*+(?:\x07|\x1b\\)  # colours, clipboard
    )""",
    re.VERBOSE,
)
# Answers that offer kitty's keyboard or pictures, which the board's terminal does not have.
_FALSE_OFFER = re.compile(rb"\x1b\[\?[0-9]+u|\x1b_G")
# The queries that the emulator leaves unanswered: the cursor's place, and the size.
LEFT_TO_US = re.compile(rb"(\x1b\[(?:\?6n|18t))")


def without_queries(output: bytes) -> bytes:
    """Return the output with a code that does nothing in place of each query.

    With nothing in its place, what stands around a query could join into another.
    """
    return _QUERY.sub(lambda _: b"\x1b\\", output)


def is_true_of_viewers(answer: bytes) -> bool:
    """Return whether the emulator's answer promises only what the board's terminal can do."""
    return not _FALSE_OFFER.match(answer)


def own_answer(query: bytes, cursor: tuple[int, int], size: tuple[int, int]) -> bytes:
    if query.endswith(b"n"):
        return b"\x1b[?%d;%dR" % (cursor[1] + 1, cursor[0] + 1)
    return b"\x1b[8;%d;%dt" % (size[1], size[0])

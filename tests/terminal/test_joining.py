"""What a viewer is sent: the terminal's state on joining, and no queries."""

from unittest.mock import Mock

import pytest

from onward.terminals.emulator import HISTORY_ROWS, Emulator
from onward.terminals.screen import Screen

SIZE = 20, 6
LINES = "".join(f"\x1b[3{n % 8}mline {n} {'日本' * (n % 9)}\x1b[m\r\n" for n in range(30))


def viewer_of(screen):
    viewer, writer = Emulator.blank(*SIZE), Mock()
    writer.write, writer.is_closing = viewer.feed, lambda: False
    writer.transport.get_write_buffer_size = lambda: 0
    screen.admit(writer, is_page=True)
    return viewer


def state(emulator):
    modes = [emulator.has_mode(mode) for mode in (1, 7, 25, 1002, 1049, 2004)]
    return emulator.drawing(unwrap=False), emulator.history_rows, emulator.cursor_codes(), modes


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("$ ", "ls"),
        ("\r\n\r\n\x1b[1m", "bold"),
        ("\x1b[H\x1b[2J", "top"),
        ("x" * 20, "wrapped"),
        ("x" * 30 + "\x1b[2K\r\nerased", "\r\nnext"),
        ("\x1b[3", "1mred"),
        ("\x1b[?1049h\x1b[?1;1002h\x1b[?7;25l\x1b[2;4r\x1b[4;2Hvim", "\n\nscrolled"),
        ("$ \x1b[?1049h\x1b[4;2H\x1b[7mvim", "\x1b[?1049lback"),
        ("$ \x1b7\x1b[?47h\x1b[4;2Hold", "\x1b[?47l\x1b8back"),
        ("\x1b[?1049hvim\x1b]0;no end\n", "\x07\x1b[?1049lback"),
    ],
)
def test_a_late_viewer_sees_what_an_early_one_does(before, after):
    screen = Screen(SIZE, print)
    early = viewer_of(screen)
    screen.feed((LINES + before).encode())

    late = viewer_of(screen)

    assert state(late) == state(early)
    screen.feed(after.encode())
    assert state(late) == state(early)


def test_a_flood_leaves_a_history_without_gaps():
    screen = Screen(SIZE, print)
    flood = b"".join(b"%012d\r\n" % number for number in range(400_000))
    for start in range(0, len(flood), 50_001):
        screen.feed(flood[start : start + 50_001])

    numbers = list(map(int, viewer_of(screen).rows()))

    assert numbers == list(range(400_000 - len(numbers), 400_000))
    assert len(numbers) > HISTORY_ROWS / 2


@pytest.mark.parametrize(
    "query",
    ["[c", "[>c", "[6n", "[?6n", "[>q", "[?12$p", "[18t", "]11;?\a", "]4;1;?\x1b\\", "P$qm\x1b\\"],
)
def test_only_the_host_answers_a_query_even_one_that_comes_in_pieces(query):
    answers, from_viewer = [], []
    screen = Screen(SIZE, answers.append)
    viewer = viewer_of(screen)
    viewer.on_reply(from_viewer.append)

    for byte in f"é\x1b{query}b".encode():
        screen.feed(bytes([byte]))

    assert (len(answers), from_viewer, viewer.rows()) == (1, [], ["éb"])

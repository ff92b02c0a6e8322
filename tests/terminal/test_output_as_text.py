"""From a terminal's bytes to pages of text."""

import random

import pytest

from onward.terminals.escapes import Cleaner, Editor, Prompt
from onward.terminals.screen import Screen
from onward.terminals.scrollback import MAX_PAGE_BYTES, Scrollback

PIECES = [
    *("plain", "漢字", "\r\n", "\r\r\n", "\r", "\x07", "\x1b[1;31m", "\x1b[K", "\x1b[2C", "\x1b(B"),
    *("\x1b]0;title\x07", "\x1bP1$r\x1b\\", "\x1b[?2004h", "\x1b]133;D;7;n\x07", "\x1b[5;1H"),
]


def cleaned(*reads):
    cleaner = Cleaner("n")
    pieces = [piece for data in reads for piece in cleaner.feed(data)]
    text = b"".join(piece for piece in pieces if isinstance(piece, bytes))
    return text, [repr(piece) for piece in pieces if not isinstance(piece, bytes)]


def holding(text, **limit):
    scrollback = Scrollback(**limit)
    scrollback.add(cleaned(text.encode())[0])
    return scrollback


@pytest.mark.parametrize("seed", range(30))
def test_it_does_not_matter_where_reads_end(seed):
    chance = random.Random(seed)
    data = "".join(chance.choices(PIECES, k=200)).encode()
    cuts = sorted(chance.sample(range(len(data)), chance.choice([20, len(data)])))

    text, events = cleaned(*(data[a:b] for a, b in zip([0, *cuts], [*cuts, None], strict=True)))

    assert (text, events) == cleaned(data)
    assert (b"\x1b" in text, b"title" in text, b"plain" in text) == (False, False, True)


def test_only_our_own_marks_count_and_a_stray_code_swallows_nothing():
    data = b"\x1b]133;D;1;x\x07\x1b]133;D;2;n\x07\x1b[?2004l\x1b]open\r\nafter"

    assert cleaned(data) == (b"open\nafter", [repr(Prompt(2)), repr(Editor(False))])


def test_line_numbers_stay_when_old_lines_go():
    scrollback = Scrollback(limit=1000)
    for number in range(5000):
        scrollback.add(b"%d\n" % number)

    first, middle, last = (scrollback.page(offset, 2, 80) for offset in (0, 4900, -1))

    assert scrollback.end - scrollback.start <= 1000
    assert (first.text.split()[0], first.truncated) == (str(first.line_begin), True)
    assert (middle.text, middle.line_end, middle.truncated) == ("4900\n4901", 4902, False)
    assert (last.text, last.total_lines) == ("4999", 5000)
    assert scrollback.page(9999, 5, 80).text == ""


def test_a_page_is_bounded_and_always_gets_on():
    many, long = holding("x\n" * 900), holding("é" * MAX_PAGE_BYTES + "\nnext")

    page = long.page(0, 500, 80)

    assert many.page(0, 800, 80).line_end == 500
    assert (len(page.text.encode()), page.line_end, page.truncated) == (MAX_PAGE_BYTES, 1, True)
    assert long.page(page.line_end, 500, 80).text == "next"


@pytest.mark.parametrize(
    ("printed", "shown"),
    [
        ("10% done\r99%\r\n", "99%"),
        ("abx\bc", "abc"),
        ("> a\x1b[3D> ab", "> ab"),
        ("0123456789 \rabc", "0123456789abc"),
    ],
)
def test_a_line_is_read_as_it_was_left(printed, shown):
    assert holding(printed).page(0, 1, 10).text == shown


@pytest.mark.parametrize("start", [b"", b"\x1b[3;6r\x1b[4;2Hheld\x1b[3"])
def test_a_flood_leaves_the_screen_as_a_trickle_would(start):
    flood = b"".join(b"1m\x1b[32m%d %b\r\n" % (n, b"x" * (n % 30)) for n in range(200)) + b"end"
    at_once, by_bytes = Screen((20, 8), print), Screen((20, 8), print)

    for data in (start, flood):
        at_once.feed(data)
    for byte in start + flood:
        by_bytes.feed(bytes([byte]))

    assert at_once.page() == by_bytes.page()
    assert "199" in at_once.page().text

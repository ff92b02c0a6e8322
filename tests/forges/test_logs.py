"""Cutting a CI job's log."""

import pytest

from onward.forges.logs import end_of_log


@pytest.mark.parametrize(
    ("pieces", "end"),
    [
        ([b"\xef\xbb\xbfone\r\n", b"\xff"], "one\r\n\ufffd"),
        ([b"first\nexac", b"tly 10\n"], "10\n"),
        ([b"first\nten by", b"tes\n"], "ten bytes\n"),
        ([b"key=hunter2222\n", b"failed\n"], "failed\n"),
        ([b"key=hunter2222"], ""),
    ],
)
def test_the_cut_leaves_no_part_of_a_word(pieces, end):
    assert end_of_log(pieces, 10) == end

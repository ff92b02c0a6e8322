"""Waiting for files."""

import psutil

from onward.system.wakeups import Wakeups


def test_many_waits_keep_at_most_one_descriptor_open(tmp_path):
    before = psutil.Process().num_fds()

    for number in range(20):
        file = tmp_path / str(number)
        file.touch()
        with Wakeups() as outer, Wakeups() as inner:
            outer.on_change(tmp_path)
            inner.on_change(file)
            file.unlink()

    assert psutil.Process().num_fds() <= before + 1

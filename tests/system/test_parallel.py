"""Work that is shared with forked processes."""

import os
import signal

import psutil
import pytest

from onward.system import parallel


@pytest.fixture(autouse=True)
def two_cores(monkeypatch):
    monkeypatch.setattr(parallel, "usable_cores", lambda: 2)


def mapped(work):
    return sorted(parallel.map_on_cores(work, range(6), int, 2))


def test_the_share_of_a_process_that_is_killed_is_done_again():
    parent = os.getpid()

    def work(number):
        if os.getpid() != parent and number == 4:
            os.kill(os.getpid(), signal.SIGKILL)
        return number

    assert mapped(work) == list(range(6))


def test_the_work_is_done_here_if_no_process_can_be_forked(monkeypatch):
    def refuse():
        raise BlockingIOError

    monkeypatch.setattr(os, "fork", refuse)

    assert mapped(lambda number: number) == list(range(6))


def test_no_process_works_on_after_the_caller_has_failed():
    """It could write a session's unredacted pieces into a folder that is being deleted."""
    parent, before = os.getpid(), psutil.Process().children()

    def work(number):
        if os.getpid() == parent:
            raise SystemExit
        signal.pause()

    with pytest.raises(SystemExit):
        mapped(work)

    left = [each for each in psutil.Process().children() if each not in before]
    for each in left:
        each.kill()
    assert left == []

"""Work that is shared with forked processes."""

import multiprocessing
import os
import signal

import psutil
import pytest

from onward.system import parallel


@pytest.fixture(autouse=True)
def two_cores(monkeypatch):
    monkeypatch.setattr(parallel, "usable_cores", lambda: 2)


def mapped(work, jobs=6):
    return [result for _, result in sorted(parallel.map_on_cores(work, range(jobs), int, 2))]


@pytest.mark.parametrize("jobs", [2, 256, 1000])
def test_every_job_has_one_result(jobs):
    assert mapped(lambda number: number, jobs) == list(range(jobs))


def test_a_slow_job_leaves_all_the_others_to_the_other_process():
    last_is_done = multiprocessing.get_context("fork").Event()

    def work(number):
        if number == 0:
            assert last_is_done.wait(30)
        elif number == 5:
            last_is_done.set()
        return os.getpid()

    slow, *others = mapped(work)

    assert (len(set(others)), slow in others) == (1, False)


def test_the_share_of_a_process_that_is_killed_is_done_again():
    parent, has_a_job = os.getpid(), multiprocessing.get_context("fork").Semaphore(0)

    def work(number):
        if os.getpid() == parent:
            assert has_a_job.acquire(timeout=30)
        has_a_job.release()
        if os.getpid() != parent:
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

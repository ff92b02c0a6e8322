"""How long a worker keeps trying to push a checkpoint. The clock is made up."""

from pathlib import Path

import pytest

from onward.fleet import checkpointing
from onward.model.errors import ErrorKind, OnwardError


class Remote:
    """A task's ref whose pushes fail until a given second, and the clock that leads there."""

    def __init__(self, fails_until, answers):
        self.now, self._fails_until, self._answers = 0, fails_until, answers

    def monotonic(self):
        return self.now

    def sleep(self, seconds):
        self.now += seconds

    def put(self, parcel, old):
        if self.now < self._fails_until:
            raise OnwardError(ErrorKind.CARRIER_FAILED, "No.", "Try again.")
        return "new"

    def tip(self):
        return "old" if self._answers else self.put(None, None)


def test_an_outage_is_waited_out_but_neither_for_ever_nor_a_refusal(monkeypatch):
    def push(remote):
        monkeypatch.setattr(checkpointing, "time", remote)
        return checkpointing.put_patiently(remote, Path("parcel"), "old", lambda: 180)

    assert push(Remote(170, answers=False)) == "new"
    for remote, given_up_at in ((Remote(999, answers=False), 192), (Remote(170, answers=True), 12)):
        with pytest.raises(OnwardError):
            push(remote)
        assert remote.now == given_up_at

"""Guarded sessions that have already had a verdict, for the tests of what shows or keeps them."""

from datetime import UTC, datetime

import pytest

from tests.rig import transcripts
from tests.rig.guard import Session
from tests.rig.machine import MENDED, TEST

SKIPPED = "import pytest\n" + TEST.replace("def test", "@pytest.mark.skip\ndef test")


@pytest.fixture
def guarded(machine, monkeypatch):
    """A machine whose checks are trusted and pass, and whose played sessions have real times."""
    monkeypatch.setattr(transcripts, "stamp", lambda: datetime.now(UTC).isoformat())
    machine.write({".onward.toml": 'checks = ["pytest -q"]\n', "calc.py": MENDED})
    machine.commit()
    with machine.registry() as registry:
        registry.trust(machine.project / ".onward.toml", ("pytest -q",))
    return machine


def held_session(machine, request="Speed up add."):
    """Returns a session that broke the code, and skipped the test that says so."""
    session = Session(machine).prompt(request)
    session.write({"calc.py": "def add(a, b):\n    return 0\n"})
    session.write({"test_calc.py": f"{SKIPPED}\n\ndef test_zero():\n    assert add(0, 0) == 0\n"})
    assert session.stop()["decision"] == "block"
    return session

"""A new version of a stored format needs a fixture, which every later release must open."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from onward.model.parcel import FORMAT
from onward.parcels.archive import read_envelope
from onward.store.database import MIGRATIONS
from onward.store.registry import Registry
from onward.system.home import Home

TESTS = Path(__file__).parents[1]


def fixture(name):
    assert (TESTS / "fixtures" / name).exists(), "make it with the release that brings the format"
    assert f'"{name}"' in (TESTS / "store/test_stored_state.py").read_text(), (
        "no test goes on from it"
    )
    return TESTS / "fixtures" / name


@pytest.mark.parametrize("version", range(1, len(MIGRATIONS) + 1))
def test_each_version_of_the_database_has_a_fixture(tmp_path, version):
    home = Home.at(tmp_path, {})
    with closing(sqlite3.connect(Registry.file(home))) as database:
        database.executescript(fixture(f"state-{version}.sql").read_text())
        assert database.execute("PRAGMA user_version").fetchone() == (version,)

    with Registry(home) as registry:
        assert all(task.history.entries for task in registry.tasks())
        assert registry.tasks()


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_each_version_of_the_parcel_has_a_fixture(version):
    assert read_envelope(fixture(f"parcel-{version}.zip")).format == version

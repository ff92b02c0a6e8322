import shutil

import pytest

from tests.conftest import need
from tests.rig.machine import ROOT


@pytest.fixture
def git_crypt():
    """The real git-crypt."""
    found = shutil.which("git-crypt") or shutil.which(ROOT / ".tools/git-crypt/usr/bin/git-crypt")
    need(found, "git-crypt, which scripts/test --all installs from Debian")
    return found


@pytest.fixture
def reftable(machine):
    """Gives the machine a newer git, and its repository the reftable format."""
    newer = ROOT / ".tools/git/bin/git"
    need(newer.exists(), "a newer git, which scripts/test installs from conda-forge")
    (machine.bin / "git").unlink()
    (machine.bin / "git").symlink_to(newer)
    machine.git("refs", "migrate", "--ref-format=reftable")

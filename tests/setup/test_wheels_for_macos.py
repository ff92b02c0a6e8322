"""Every dependency has a wheel for macOS, so that installing needs no compiler."""

import os
import subprocess

import pytest

from tests.rig.machine import ROOT, VENV_BIN

pytestmark = pytest.mark.slow

# As it is before any test changes it: uv needs the machine's own sources of packages.
INSTALLERS_ENV = dict(os.environ)
# For Python 3.15, google-re2 has wheels only from macOS 15 on.
OLDEST_MACOS = {"3.11": "13.0", "3.12": "13.0", "3.13": "13.0", "3.14": "13.0", "3.15": "15.0"}


@pytest.mark.parametrize("source", ["pyproject.toml", "requirements.txt"])
@pytest.mark.parametrize("processor", ["aarch64", "x86_64"])
@pytest.mark.parametrize(("python", "macos"), OLDEST_MACOS.items())
def test_the_dependencies_resolve_to_wheels(source, processor, python, macos):
    command = [VENV_BIN / "uv", "pip", "compile", "--quiet", source, "--only-binary", ":all:"]
    command += ["--python-platform", f"{processor}-apple-darwin", "--python-version", python]
    command += ["--python", VENV_BIN / "python", "--cache-dir", ROOT / ".tools/uv"]
    command += ["--extra", "fleet"] if source == "pyproject.toml" else []
    env = INSTALLERS_ENV | {"MACOSX_DEPLOYMENT_TARGET": macos}

    resolved = subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True)

    assert resolved.returncode == 0, resolved.stderr
    for name in ("bcrypt", "cryptography", "google-re2"):  # no marker has left one out
        assert f"\n{name}==" in resolved.stdout

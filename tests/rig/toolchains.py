"""Real package managers and compilers for a scratch machine."""

import os
import shutil
import subprocess
from pathlib import Path

from tests.conftest import need
from tests.rig.machine import ROOT

# As it is before any test changes it. Rustup and version managers need the real home to answer.
_OUTER = dict(os.environ)
# How this machine reaches its package registries.
_PASSED_ON = """
    SSL_CERT_FILE SSL_CERT_DIR REQUESTS_CA_BUNDLE NODE_EXTRA_CA_CERTS PIP_CERT PIP_INDEX_URL
    UV_DEFAULT_INDEX UV_INDEX_URL NPM_CONFIG_REGISTRY npm_config_registry
    HTTP_PROXY HTTPS_PROXY NO_PROXY http_proxy https_proxy no_proxy""".split()
_INSTALLED = {"pnpm": "pnpm/node_modules/.bin", "go": "go/bin", "cargo": "rust/bin"}
# The command that prints the folder of a toolchain that is on PATH.
_FINDERS = {"go": ("go", "env", "GOROOT"), "cargo": ("rustc", "--print", "sysroot")}


def equip(machine, tool):
    """Put the tool on the machine's PATH, with caches that outlive the scratch home."""
    caches = ROOT / ".tools/caches"
    machine.env |= {name: _OUTER[name] for name in _PASSED_ON if name in _OUTER}
    machine.env |= {
        "UV_CACHE_DIR": str(caches / "uv"),
        "UV_PYTHON_DOWNLOADS": "never",
        "PIP_CACHE_DIR": str(caches / "pip"),
        "PIP_DISABLE_PIP_VERSION_CHECK": "1",
        "PIP_NO_COMPILE": "0",  # which, to pip, means not to compile
        "npm_config_audit": "false",
        "npm_config_update_notifier": "false",
        "GOCACHE": str(caches / "go"),
        "GOTOOLCHAIN": "local",
        "CGO_ENABLED": "0",
    }
    if tool in _INSTALLED:
        folder = _folder_of(tool)
        need(folder, f"{tool}, which scripts/test --all installs")
        ours, _, rest = machine.env["PATH"].partition(os.pathsep)
        machine.env["PATH"] = os.pathsep.join((ours, str(folder), rest))
    need(tool == "pip" or shutil.which(tool, path=machine.env["PATH"]), tool)


def _folder_of(tool):
    if (folder := ROOT / ".tools" / _INSTALLED[tool]).is_dir():
        return folder
    if tool in _FINDERS and shutil.which(_FINDERS[tool][0]):
        asked = subprocess.run(_FINDERS[tool], env=_OUTER, capture_output=True, text=True)
        return Path(asked.stdout.strip(), "bin") if asked.returncode == 0 else None
    return None

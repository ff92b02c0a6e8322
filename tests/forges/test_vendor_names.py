"""Only forges/ knows one forge from another."""

import re
import tomllib

from tests.rig.machine import ROOT

SOURCE = ROOT / "src/onward"


def lines_matching(pattern, files):
    return [
        f"{file.relative_to(ROOT)}: {line.strip()}"
        for file in files
        for line in file.read_text("utf-8").splitlines()
        if re.search(pattern, line, re.IGNORECASE)
    ]


def folders_above_forges():
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
    layers = settings["tool"]["importlinter"]["contracts"][0]["layers"]
    rows = [re.split(" [|:] ", row) for row in layers]
    above = rows[: next(index for index, row in enumerate(rows) if "forges" in row)]
    return [SOURCE / name for row in above for name in row]


def test_nothing_above_forges_names_a_vendor():
    files = [file for folder in folders_above_forges() for file in folder.rglob("*.py")]
    assert SOURCE / "actions/issue/done.py" in files
    assert lines_matching("gitea|github", files) == []


def test_only_the_gitea_adapter_reads_its_header_of_totals():
    files = set(SOURCE.rglob("*.py")) - set(SOURCE.glob("forges/gitea*.py"))
    assert lines_matching("x-total-count", files) == []

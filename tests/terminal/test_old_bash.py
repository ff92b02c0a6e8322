"""Blocks of text in a bash that has no bracketed paste, as a Mac's 3.2 has none."""

import pytest

from tests.conftest import need
from tests.rig.machine import ROOT
from tests.rig.terminals import Term

# The oldest that conda-forge has. The fixture takes away what it has gained since 3.2.
OLD_BASH = ROOT / ".tools/bash/bin/bash"


@pytest.fixture(params=["usual", pytest.param("old", marks=pytest.mark.slow)])
def term(request, bare_machine):
    if request.param == "old":
        need(OLD_BASH.exists(), "bash 4.4, which scripts/test installs from conda-forge")
        (bare_machine.bin / "bash").symlink_to(OLD_BASH)
    term = Term(bare_machine)
    term.send(r"bind 'set enable-bracketed-paste off'; bind -r '\e[200~'; unset PS0").finishes()
    return term


def test_a_block_keeps_its_tabs_and_its_echo_is_not_found(term, bare_machine):
    text = "all:\tcalc\n\techo 好\n\t\tECHOED\tx\n\nend\t\n"

    assert term.send(f"cat >Makefile <<END #\tECHOED\n{text}END\n(exit 3)").finishes("ECHOED") == 3

    assert (bare_machine.project / "Makefile").read_text() == text
    term.send("echo 'a\tb' | tr '\\t' T").finds("aTb")
    term.send("if true; then\n\techo FOUND\nfi").finds("^FOUND$")

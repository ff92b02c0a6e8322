"""A word in a handoff that looks like a path, and is too long to be a file's name."""

from datetime import date

import pytest

from onward.handoff.checking import check_handoff
from onward.handoff.checkout import Checkout
from onward.handoff.writing import Material, compose
from onward.model.session_digest import SessionDigest

TOO_LONG = "输入/" + "输出" * 50


@pytest.mark.parametrize("section", ["Notes", "Artifacts"])
def test_a_name_that_no_file_can_have_is_not_reported_as_gone(tmp_path, section):
    (tmp_path / "输入").mkdir()
    today, file = date(2026, 3, 14), tmp_path / "HANDOFF.md"
    material = Material(
        authored=f"## {section}\n- `{TOO_LONG}`\n", session=SessionDigest(), transcripts=[]
    )
    file.write_text(compose(material, Checkout(tmp_path), today), "utf-8")

    assert check_handoff(file, tmp_path, today).drift == []

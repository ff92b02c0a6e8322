"""Codex passes on the model service's errors as JSON, and Onward shows their words."""

import pytest

from onward.agents.codex.api_errors import readable
from tests.rig.script import Refuse


@pytest.mark.parametrize(
    ("error", "shown"),
    [
        ('{"error": {"message": "No.", "code": "bad", "param": null}}', "No. (bad)"),
        ('{"error": {"code": "invalid_encrypted_content"}}', "invalid_encrypted_content"),
        ('status 400: {"detail": "No such model."}, url: x', "status 400: No such model., url: x"),
        ('{"error": "No."}', "No."),
        ('{"error": {"message": 1}}', None),
        ("expected { at line 1", None),
        ("no body", None),
    ],
)
def test_a_json_body_is_replaced_by_its_message(error, shown):
    assert readable(error) == (shown or error)


@pytest.mark.real_agents
def test_a_bad_request_is_reported_in_words(machine, model):
    model.plays(Refuse(400, {"type": "invalid_request_error", "message": 'No model "x".'}))

    failed = machine.run("--agent", "codex")

    assert failed["problem"]["message"] == 'Codex failed: No model "x".'

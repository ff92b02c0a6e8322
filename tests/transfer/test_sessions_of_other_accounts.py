"""What ties a session to its sender's account, and how it resumes under the receiver's."""

import json
from pathlib import Path

import pytest

from tests.rig.parcels import Forgery
from tests.rig.script import Compact, Say, Shell, report

ADDRESS, ACCOUNT = "alice@corp.example", "aaaaaaaa-1111-4111-8111-111111111111"
ORGANISATION = "bbbbbbbb-2222-4222-8222-222222222222"


def sent(machine):
    parcel = machine.root / "t.zip"
    result = machine.onward("send", "t", "--no-encrypt", "--file", parcel)
    assert result.code == 0, result.out
    return parcel


def as_released(parcel, transcript):
    """Gives a Codex session as 0.1.0 packed it: with ids, and with no encrypted record."""
    forgery = Forgery(parcel)
    [name] = [each for each in forgery.members if "rollout-" in each]
    lines = Path(transcript).read_bytes().splitlines(keepends=True)
    forgery.put(name, b"".join(line for line in lines if b'"encrypted_content":"' not in line))
    return forgery.write(parcel)


def taken_and_resumed(machine, parcel):
    assert machine.onward("take", parcel, "--trust").code == 0
    machine.model.plays(*report())
    done = machine.onward("continue", "t", "Go on.")
    assert done["state"] == "done", done.out
    return done


def compacted_session(machine):
    """Returns the report on a task whose session has reasoning before and after a compaction."""
    config = machine.home / ".codex/config.toml"
    # By this name, Codex leaves compacting to the API. The address is still the scripted model's.
    config.write_text(config.read_text().replace('name = "scripted"', 'name = "OpenAI"'))
    machine.model.plays(Shell("echo long-ago-$((6 * 7))"), Say("Early.", "sealed-1"))
    started = machine.execute("codex", "exec", "--json", "-", stdin=b"Never use Redis.")
    session = json.loads(started.out.split("\n")[0])["thread_id"]
    machine.model.plays(Compact("sealed-2"), Say("Compacted."))
    resume = ("resume", session, "-")
    machine.execute("codex", "exec", "-c", "model_auto_compact_token_limit=50", *resume, stdin=b"A")
    machine.model.plays(Shell("echo lately", reasoning="sealed-3"), Say("Late.", "sealed-4"))
    machine.execute("codex", "exec", *resume, stdin=b"B")
    return machine.onward("task", "adopt", session, "--task", "t")


@pytest.mark.parametrize("is_released", [False, True])
def test_a_codex_session_resumes_from_its_compaction_and_without_ids(
    alice, bob, is_released, loopback_only
):
    adopted = compacted_session(alice)
    parcel = sent(alice)
    assert b"sealed-" not in Forgery(parcel).everything

    parcel = as_released(parcel, adopted["transcript"]) if is_released else parcel
    done = taken_and_resumed(bob, parcel)

    assert done["session"] == adopted["session"]
    said = bob.model.sent(0)
    for text in ("Never use Redis.", "stayed on the sender's machine", "echo lately", "Late."):
        assert text in said
    assert ("long-ago-42" in said, "sealed-" in said) == (False, False)


def test_the_scripted_model_refuses_an_id_without_its_reasoning(machine, model):
    model.plays(report()[0], Say("Done.", "sealed"), *report())
    transcript = Path(machine.run("--agent", "codex")["transcript"])
    lines = transcript.read_text().splitlines(keepends=True)
    transcript.write_text("".join(line for line in lines if '"type":"reasoning"' not in line))

    done = machine.onward("continue", "t", "Go on.")

    assert done["state"] == "done"
    assert "without its required 'reasoning' item" in done.findings["session_lost"]


def test_the_owner_s_address_stays_home_and_the_binding_travels(alice, bob, loopback_only):
    alice.subscribe()
    del alice.env["CLAUDE_CODE_OAUTH_TOKEN"]  # only a stored sign-in binds a session
    token = {"accessToken": "made-up", "expiresAt": 4e12, "subscriptionType": "max"}
    token["scopes"] = ["user:inference", "user:profile"]
    account = {"accountUuid": ACCOUNT, "organizationUuid": ORGANISATION, "emailAddress": ADDRESS}
    stored = {
        ".claude/.credentials.json": json.dumps({"claudeAiOauth": token}),
        ".claude.json": json.dumps({"oauthAccount": account}),
    }
    alice.write(stored, alice.home)
    alice.write({"AUTHORS": ADDRESS})  # in the source, it is no secret
    alice.commit()
    alice.model.plays(report(summary=f"By {ADDRESS}.")[0], Say(f"You are {ADDRESS}."))
    first = alice.run()
    assert f"email address is {ADDRESS}" in Path(first["transcript"]).read_text()

    parcel = sent(alice)
    done = taken_and_resumed(bob, parcel)

    assert ADDRESS.encode() not in Forgery(parcel).everything
    assert ADDRESS not in bob.model.sent()
    [copy] = bob.home.glob(f".claude/projects/*/{first['session']}.jsonl")
    assert f'"type":"session-owner","accountUuid":"{ACCOUNT}"' in copy.read_text()
    assert Path(done["folder"], "AUTHORS").read_text() == ADDRESS

"""`send` signs a parcel if it can, and `take` says whose key that was."""

import json
import zipfile
from pathlib import Path

import pytest

from tests.rig.parcels import Forgery
from tests.rig.released import released_command
from tests.rig.team import to, write_ssh_key
from tests.rig.worktrees import mended_task

pytestmark = pytest.mark.stand_in_agents

SIGNATURE = "envelope.json.sig"


def send(alice, *flags):
    sent = alice.onward("send", "t", *flags, "--file", alice.root / "t.zip")
    assert sent.code == 0, sent.out
    return sent


def know(machine, **people):
    machine.configure("[people]\n" + "".join(f'{n} = ["{key}"]\n' for n, key in people.items()))


def test_take_says_whose_key_signed_it_and_ssh_keygen_agrees(alice, bob):
    mended_task(alice)
    (key := alice.home / ".ssh/id_ed25519").chmod(0o600)
    fingerprint = alice.execute("ssh-keygen", "-lf", key).out.split()[1]
    sent = send(alice, *to(bob))
    look = ("take", sent["file"], "--dry-run")
    assert sent["signed"] is True

    assert bob.onward(*look)["signature"] == {"state": "unknown", "key": fingerprint, "owner": None}
    know(bob, carol=alice.key, alice=bob.key, dave="no-such-file")
    assert bob.onward(*look)["signature"]["state"] == "unknown"
    assert "key of carol" in bob.execute("onward", *look).out
    know(bob, Alice=f"{key}.pub")
    assert f"By a known key of alice ({fingerprint})" in bob.execute("onward", *look).out
    alice.onward("recall", "t")
    alice.onward("send", "t", *to(bob))
    taken = bob.onward("take", "t")
    assert taken["signature"] == {"state": "known", "key": fingerprint, "owner": "alice"}

    zipfile.ZipFile(sent["file"]).extractall(bob.root / "open")
    (bob.root / "open/signers").write_text(f"alice {alice.key}\n")
    verify = f"ssh-keygen -Y verify -f signers -I alice -n onward-parcel -s {SIGNATURE}"
    assert bob.execute("sh", "-c", f"{verify} <envelope.json", cwd=bob.root / "open").code == 0


def test_a_signature_that_does_not_fit_is_refused(alice, bob):
    mended_task(alice)
    parcel = Path(send(alice, "--no-encrypt")["file"])
    forgery = Forgery(parcel)
    forgery.manifest["checks"] = ["touch forged"]
    for signature in (zipfile.Path(parcel, SIGNATURE).read_bytes(), b"", b"\xff junk"):
        forged = forgery.write(parcel.with_name("forged.zip"))
        with zipfile.ZipFile(forged, "a") as archive:
            archive.writestr(SIGNATURE, signature)
        refused = bob.onward("take", forged, "--trust")
        assert (refused.code, refused["error"]["kind"]) == (1, "bad_parcel")
        assert "its signature does not fit its content" in refused.out
    assert bob.onward("status").json == []


def test_a_locked_key_or_none_sends_unsigned_without_asking(alice, bob):
    mended_task(alice)
    key, ask = alice.home / ".ssh/id_ed25519", alice.root / "ask"
    write_ssh_key(key, "open sesame")
    ask.write_text(f"#!/bin/sh\ntouch {ask}ed\necho open sesame\n")
    ask.chmod(0o755)
    alice.env.update(SSH_ASKPASS=str(ask), SSH_ASKPASS_REQUIRE="force", DISPLAY=":0")

    assert send(alice, *to(bob))["signed"] is False
    assert not Path(f"{ask}ed").exists()
    write_ssh_key(other := key.with_name("work"))
    assert send(alice, *to(bob))["signed"] is True
    key.unlink(), other.unlink()
    sent = send(alice, *to(bob))

    assert sent["signed"] is False
    taken = bob.onward("take", sent["file"])
    assert taken["signature"] == {"state": "unsigned", "key": None, "owner": None}


@pytest.mark.slow
def test_the_first_release_takes_a_signed_parcel(alice, bob, tmp_path):
    mended_task(alice)
    sent = send(alice, *to(bob))

    taken = bob.execute(*released_command(tmp_path / "release"), "take", sent["file"], "--json")

    assert (sent["signed"], taken.code) == (True, 0), taken.out
    report = json.loads(taken.out)
    assert "signature" not in report  # so it was the release that ran
    assert "a + b" in Path(report["folder"], "calc.py").read_text()

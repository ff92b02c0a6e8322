"""What a parcel must not carry, and who can open it."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pyrage
import pytest
from cryptography.hazmat.primitives.asymmetric import ec, rsa

from tests.rig.parcels import Forgery
from tests.rig.script import Say, Shell, Tool, report
from tests.rig.team import hand_over, kinds, to, write_ssh_key
from tests.rig.worktrees import finished_task, mended_task

pytestmark = pytest.mark.stand_in_agents

# Made up, and put together here so that no scanner takes this file for a leak.
IN_PROMPT = "sk-ant-api03-" + "Zx9Qw7Er5Ty3Ui1Op" * 3
IN_OUTPUT = "SG." + "a1B2c3D4e5F6g7H8i9J0kL." + "a1B2c3D4e5F6g7H8i9J0kLm1N2o3P4q5R6s7T8u9V0w"
IN_SUBAGENT = "AKIA" + "Q7W6E5R4T3Y2U2I7"
IN_SOURCE = "ghp_" + "aB3dE5fG7hI9jK1lM2nO4pQ6rS8tU0vW1xYz"


def in_clear(machine, *flags):
    return machine.onward("send", "t", "--no-encrypt", "--file", machine.root, *flags)


@pytest.mark.real_agents
def test_no_key_leaves_unnoticed_and_the_agent_is_told(alice, bob, agent):
    alice.write({"keys": f"{IN_OUTPUT}\nDB_PASSWORD=tr0ub4dor-3\n"}, alice.home)
    alice.model.plays(Shell("cat ~/keys"), Shell("seq 50000; cat ~/keys"))
    if agent == "claude":
        job = {"description": "Look", "prompt": "Find the cloud key", "run_in_background": False}
        alice.model.plays(Tool("Agent", job), Shell(f"true {IN_SUBAGENT}"), Say("Found it."))
    alice.model.plays(*report(summary=f"I logged in with tr0ub4dor-3 and {IN_PROMPT}."))
    folder = alice.run(
        "--worktree", "--permissions", "shell", "--no-terminals", prompt=f"Use {IN_PROMPT} now"
    )["folder"]
    alice.write({"config.py": f"KEY = '{IN_SOURCE}'\n"}, Path(folder))

    stopped = in_clear(alice)
    preview = in_clear(alice, "--dry-run")
    sent = in_clear(alice, "--allow-secret", "config.py")

    assert (stopped.code, stopped["error"]["kind"]) == (3, "secret_in_source")
    assert ("config.py" in stopped.out, IN_SOURCE in stopped.out + preview.out) == (True, False)
    assert preview["redactions"] == sent["redactions"] == (4 if agent == "claude" else 3)
    contents = Forgery(sent["file"]).everything + sent.out.encode()
    for secret in (IN_PROMPT, IN_OUTPUT, IN_SUBAGENT, "tr0ub4dor"):
        assert secret[:24].encode() not in contents
    taken = bob.onward("take", sent["file"])
    assert IN_SOURCE in Path(taken["folder"], "config.py").read_text()
    bob.model.plays(*report())
    assert "session_lost" not in bob.onward("continue", "t").findings
    assert "Use [REDACTED API key 1] now" in bob.model.sent()
    assert "is a placeholder for a secret" in bob.model.sent()


@pytest.mark.parametrize(
    "arrange",
    [
        f"echo {IN_SOURCE} > k; git add k; git commit -qm Add; git rm -q k; git commit -qm Remove",
        f"echo {IN_SOURCE} > k; git add k; echo clean > k",
        f"git commit -qam 'Use {IN_SOURCE}'",
        f"printf '\\377\\376' > k; echo token {IN_SOURCE} | iconv -t UTF-16LE >> k",
    ],
    ids=["deleted", "staged", "message", "utf-16"],
)
def test_a_key_that_is_not_in_plain_sight_is_found(alice, arrange):
    alice.execute("bash", "-c", arrange, cwd=mended_task(alice))

    assert in_clear(alice)["error"]["kind"] == "secret_in_source"
    assert alice.onward("status", "t")["task_state"] == "active"
    assert "secret_in_source" in kinds(in_clear(alice, "--allow-secret", "all"))


def test_a_test_s_made_up_password_stops_nothing_unless_it_is_in_use(alice):
    logins = 'login(password="hunter2")\nlogin(password="testpass123")\n'
    alice.write({"tests/test_login.py": logins}, Path(mended_task(alice)))

    assert list(kinds(in_clear(alice, "--dry-run"))) == ["not_encrypted"]
    alice.env["SHOP_PASSWORD"] = "testpass123"
    assert in_clear(alice)["error"]["kind"] == "secret_in_source"


def test_an_example_password_in_docs_stops_nothing_unless_it_is_in_use(alice):
    example = 'login(password="testpass123")\npostgres://app:hunter2@db.shop.io/shop\n'
    files = {"README.md": example, "login.py": f'"""Use it so:\n\n{example}"""\n'}
    alice.write(files, Path(mended_task(alice)))

    assert list(kinds(in_clear(alice, "--dry-run"))) == ["not_encrypted"]
    alice.env["SHOP_PASSWORD"] = "testpass123"
    assert in_clear(alice)["error"]["kind"] == "secret_in_source"


def test_a_key_that_the_remote_has_in_that_file_already_stops_nothing(alice):
    alice.write({"fixture.py": f"KEY = '{IN_SOURCE}'\n"})
    alice.commit()
    alice.git("push", "-q")
    source = f"KEY = '{IN_SOURCE}'\nSECRET_KEY = os.environ['KEY']\ntoken = self.next_token_2(x)\n"
    finished_task(alice, {"fixture.py": source}, check="true")

    assert in_clear(alice).code == 0


@pytest.mark.real_agents
def test_signed_reasoning_is_unchanged_or_removed_whole(alice, bob):
    with_path, with_key = f"I am in {alice.project}.", f"The key is {IN_PROMPT}."
    alice.model.plays(report()[0], Say("One.", with_path), report()[0], Say("Two.", with_key))
    alice.run()
    alice.onward("continue", "t", "Again.")

    transcript = Path(hand_over(alice, bob)["sessions"][0]["transcript"])

    said = (json.loads(line).get("message", {}) for line in transcript.read_bytes().splitlines())
    blocks = [
        block for each in said if each.get("role") == "assistant" for block in each["content"]
    ]
    signed = [block for block in blocks if block["type"] == "thinking"]
    assert signed == [{"type": "thinking", "thinking": with_path, "signature": "c2lnbmVk"}]
    bob.model.plays(*report())
    assert bob.onward("continue", "t")["state"] == "done"
    assert ("Two." in bob.model.sent(), "The key is" in bob.model.sent()) == (True, False)


def test_it_is_encrypted_unless_the_sender_says_otherwise(alice, bob):
    mended_task(alice)
    curve = write_ssh_key(bob.root / "ecdsa", key=ec.generate_private_key(ec.SECP256R1()))

    for flags, kind in [
        ((), "no_recipient"),
        (("--to", "nobody"), "no_recipient"),
        (("--key", curve), "bad_key"),
        (("--key", bob.home / ".ssh/id_ed25519"), "bad_key"),
        (("--key", "no-such-file"), "bad_key"),
        (("--passphrase",), "passphrase_needed"),
        (("--key", bob.key, "--no-encrypt"), "usage"),
    ]:
        assert alice.onward("send", "t", *flags)["error"]["kind"] == kind
    parcel = Path(alice.onward("send", "t", *to(bob), "--file", alice.root)["file"])
    assert b"age-encryption.org/v1" in parcel.read_bytes()
    assert alice.onward("take", parcel, "--dry-run").code == 0
    assert list((alice.state / "scratch").glob("*/")) == []


@pytest.mark.parametrize("kind", ["age", "rsa", "locked", "passphrase"])
def test_each_kind_of_key_opens_it(alice, bob, kind):
    mended_task(alice)
    file, phrase = bob.root / "key", {"ONWARD_PASSPHRASE": "correct horse"}
    if kind == "age":
        identity = pyrage.x25519.Identity.generate()
        file.write_text(f"# created today\r\n{identity}\r\n")
        flags = ("--key", identity.to_public())
    else:
        key = rsa.generate_private_key(65537, 2048) if kind == "rsa" else None
        write_ssh_key(file, "correct horse" if kind == "locked" else None, key)
        flags = ("--passphrase",) if kind == "passphrase" else ("--key", f"{file}.pub")
    alice.onward("send", "t", *flags, env=phrase)

    if kind in ("locked", "passphrase"):
        take = ("take", "t", "--identity", file)
        assert bob.onward(*take)["error"]["kind"] == "passphrase_needed"
        assert bob.onward(*take, env={"ONWARD_PASSPHRASE": "no"})["error"]["kind"] == "wrong_key"
    assert bob.onward("take", "t", "--identity", file, env=phrase).code == 0


@pytest.mark.parametrize("login", ["Bob-B", "me", "my-own-key"])
def test_people_are_found_in_the_settings(alice, bob, login):
    alice.configure(
        f'[people]\nbob-b = "{bob.key} bob@desk"\nme = ["{bob.home}/.ssh/id_ed25519.pub"]'
    )
    if login == "my-own-key":
        login = "me"
        alice.configure("")
        (bob.home / ".ssh/id_ed25519").write_bytes((alice.home / ".ssh/id_ed25519").read_bytes())
        (bob.home / ".ssh/id_ed25519.pub").unlink()
    mended_task(alice)

    assert alice.onward("send", "t", "--to", login).code == 0
    assert (len(bob.onward("inbox").json), bob.onward("take", "t").code) == (1, 0)


@pytest.mark.parametrize("page", ["/git/bob.keys", "/bob.keys"])
def test_keys_are_found_on_the_host_s_public_page(alice, bob, page):
    asked = []

    class Host(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append((self.path, self.headers["Authorization"]))
            self.send_response(200)
            self.send_header("Content-Type", "text/plain" if self.path == page else "text/html")
            self.end_headers()
            self.wfile.write(f"{bob.key if self.path == page else alice.key}\n".encode())

    mended_task(alice)
    with HTTPServer(("127.0.0.1", 0), Host) as host:
        threading.Thread(target=host.serve_forever, args=(0.02,), daemon=True).start()
        url = f"http://alice:token@127.0.0.1:{host.server_port}/git/team/app.git"
        alice.git("remote", "set-url", "origin", url)
        sent = alice.onward("send", "t", "--to", "bob", "--file", alice.root, "--full")
        host.shutdown()

    assert (asked[-1], page in kinds(sent)["keys_from"]) == ((page, None), True)
    assert bob.onward("take", sent["file"]).code == 0


def test_keys_as_people_list_them(alice, bob):
    curve = write_ssh_key(bob.root / "ecdsa", key=ec.generate_private_key(ec.SECP256R1()))
    alice.configure(f'[people]\nbob = ["{curve}", "bob.pub"]')
    alice.write({".config/onward/bob.pub": bob.key, "app/bob.pub": alice.key}, alice.home)
    mended_task(alice)
    preview = ("send", "t", "--dry-run", "--to")

    both = alice.onward(*preview, "bob", "--passphrase", env={"ONWARD_PASSPHRASE": "x"})

    assert both["recipients"] == [
        *alice.onward(*preview, "x", "--key", bob.key)["recipients"],
        "passphrase",
    ]
    assert "Only a machine with" in kinds(alice.onward(*preview, "me"))["keys_from"]
    private = alice.onward(*preview, "bob", "--key", bob.home / ".ssh/id_ed25519")
    assert "is a private key" in private["error"]["message"]

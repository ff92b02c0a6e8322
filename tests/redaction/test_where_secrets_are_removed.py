"""Secrets from prompts, `.env` files and variables reach no name, file, remote or forge."""

import json
from pathlib import Path

import pytest

from onward.redaction.known_values import known_values
from tests.rig.issues import TASK, reviewed, started
from tests.rig.machine import MENDED, eventually
from tests.rig.parcels import Forgery
from tests.rig.script import Write, report
from tests.rig.team import to
from tests.rig.transcripts import claude, save

pytestmark = pytest.mark.stand_in_agents

# Made up. No rule knows the first three, and only Kingfisher knows the last.
IN_FILE, IN_SUBFOLDER, IN_VARIABLE = "plum-otter-4471", "velvetmarmot", "quince!heron!fjord"
IN_PROMPT = "tr0ub4dor-3"
FOR_KINGFISHER = "SG." + "a1B2c3D4e5F6g7H8i9J0kL." + "a1B2c3D4e5F6g7H8i9J0kLm1N2o3P4q5R6s7T8u9V0w"
BARE = f"{IN_FILE} {IN_SUBFOLDER} {IN_VARIABLE}"
ORDINARY = "true 3000 localhost /var/lib/shop development"


def keep_secrets(machine):
    ordinary = "".join(f"V{n}={each}\n" for n, each in enumerate(ORDINARY.split()))
    files = {".env": f"{ordinary}ACME={IN_FILE}\n", "api/.env.local": f"DB_PASS={IN_SUBFOLDER}\n"}
    machine.write(files | {".git/info/exclude": ".env*\n"})
    machine.env["ACME_TOKEN"] = IN_VARIABLE


def leaked(*texts):
    secrets = (*BARE.split(), IN_PROMPT, FOR_KINGFISHER[3:])
    return [each for each in secrets if each[:6].lower() in str(texts).lower()]


def test_env_files_are_read_as_people_write_them(machine):
    lines = [
        "\ufeffexport A_SECRET='single quoted' # why",
        'B_PASSWORD = "say \\"when\\""',
        "C_TOKEN: colonstyle",
        "# D_KEY=commentedout",
        "E_PASS=has#hash  # why",
        'F_KEY="first line\nsecond"',
        "DATABASE_URL=postgres://shop:p%40ssw0rd@localhost:5432/shop",
        "HOOK=https://example.com/hooks/Zx9Qw7Er5Ty3Ui1",
        "POSTGRES_PASSWORD=postgres\nTOKEN_FILE=/run/token\nMAX_TOKENS=100000\nAUTH=disabled",
        "MODEL=claude-sonnet-4-5\nAPP_NAME='My Great Shop'\nAPI=api.example.com\nG_KEY=${A_SECRET}",
        "H_PASS=\u201ccurlyquoted\u201d\nI_PASS=${OTHER:-thefallback}",
        "PASSWORD_HASHER=argon2id\nJWT_ISSUER=shopfront\nDB_USER=bookshop\nDB_PASSWORD=bookshop",
    ]
    machine.write({"tracked.env": "A_KEY=everyonehasit"})
    machine.commit()
    machine.write({"a/b/.env": "\r\n".join(lines), ".env.example": "A_KEY=onlyanexample"})
    machine.write({"prod.env": "A_KEY=fromwindows".encode("utf-16")})
    machine.write({".codex/.env": "A_KEY=theagentsown"}, machine.home)
    (machine.project / ".env").symlink_to(machine.home / ".codex/.env")
    env = {"HOME": str(machine.home), "PWD": "/a/b", "GIT_AUTHOR_NAME": "Ada Lovelace"}

    assert set(known_values(machine.project, env | {"PGPASSWORD": "sunshine"})) == {
        *("single quoted", 'say \\"when\\"', 'say "when"', "colonstyle", "commentedout"),
        *("has#hash", "first line\nsecond", "p%40ssw0rd", "p@ssw0rd", "Zx9Qw7Er5Ty3Ui1"),
        *("fromwindows", "sunshine", "\u201ccurlyquoted\u201d", "curlyquoted", "thefallback"),
    }


def test_a_task_is_named_sent_and_landed_without_its_secrets(alice, bob):
    keep_secrets(alice)
    notified = alice.root / "notified"
    alice.configure(
        f"notify = '(env | grep ^ONWARD_; cat) > {notified}~; mv {notified}~ {notified}'"
    )
    name, summary = "db_password-fix-login-now", f"Used {BARE} {IN_PROMPT} with {ORDINARY}."
    alice.model.plays(Write("calc.py", MENDED), *report(task=name, summary=summary))
    prompt = f"DB_PASSWORD={IN_PROMPT} {IN_FILE} fix login now {'.' * 40} {IN_VARIABLE}"

    done = alice.onward("run", "--worktree", prompt)
    handoff = Path(done["folder"], ".onward", name, "HANDOFF.md").read_text()
    shared = alice.text("handoff", "write", "--from", name).out
    parcel = alice.onward("send", name, "--no-encrypt", "--file", alice.root)["file"]
    alice.onward("recall", name, "--force")
    alice.onward("send", name, *to(bob))
    keep_secrets(bob)
    assert bob.onward("decline", name, "--reason", f"Not {BARE} {FOR_KINGFISHER}").code == 0
    offers = alice.git("log", "-p", "--glob=refs/onward/offers", cwd=alice.root / "remote.git")
    alice.onward("recall", name)
    landed = alice.onward("land", name)

    assert (done["task"], done["worktree"]["branch"]) == (name, f"feature/{name}")
    assert (IN_PROMPT in alice.model.sent(), landed.code, '"Not [' in offers) == (True, 0, True)
    eventually(notified.exists)
    log, sessions = alice.git("log", "main"), alice.onward("sessions", "--search", "login").out
    for text in (handoff, shared, Forgery(parcel).everything, offers, log, notified.read_text()):
        assert leaked(text) == []
    assert leaked(done["description"], sessions) == []
    assert (ORDINARY in handoff, ORDINARY in log, "fix login" in sessions) == (True, True, True)


def test_sessions_forget_a_secret_that_becomes_known_later(machine):
    text = f"DB_PASSWORD={IN_PROMPT} then {IN_PROMPT} needle {BARE}"
    record = claude("user", text) | {"cwd": str(machine.project)}
    save(machine.home / ".claude/projects/p/s.jsonl", [record])
    machine.write({"sessions-1.db": text}, machine.state)
    assert leaked(machine.onward("sessions").out) == BARE.split()

    keep_secrets(machine)
    [listed] = machine.onward("sessions", "--search", "needle").json

    assert ("needle" in listed["snippet"], leaked(listed)) == (True, [])
    assert machine.onward("sessions", "--search", IN_FILE).json == []
    assert leaked(*(file.read_bytes() for file in machine.state.glob("sessions*"))) == []


def test_nothing_posted_to_the_forge_has_a_secret(project):
    alice, said = project.alice, f"{BARE} {FOR_KINGFISHER}"
    keep_secrets(alice)
    started(project)
    alice.model.plays(Write("notes.txt", "More\n"), *report(task=TASK, summary=f"Used {said}"))
    alice.onward("continue", TASK, "Go on.")

    reviewed(alice)
    filed = alice.onward("issue", "new", f"Drop {said}", "--body", f"<!-- {said} --> {ORDINARY}")

    issue, pull = project.api("GET", f"/issues/{filed['number']}"), project.api("GET", "/pulls/2")
    posts = json.dumps([issue, pull, project.api("GET", "/issues/comments")])
    alice.git("fetch", "-q")
    assert leaked(posts, alice.git("log", "--remotes")) == []
    assert (ORDINARY in issue["body"], "Used [" in pull["body"]) == (True, True)
    assert f"Checked at {pull['head']['sha']}." in pull["body"]
    assert project.comments(2)[0].endswith(f"<!-- onward-reviewed {pull['head']['sha']} -->")

"""What a worker accepts, and what a checkpoint can change. No server is needed for that."""

import zipfile
from pathlib import Path
from tempfile import mkdtemp

import msgspec
import pytest
from msgspec.structs import replace

from onward.fleet import trust
from onward.fleet.keys import load_keys
from onward.fleet.trust import Order, Refusal, RefusedError, Subject
from onward.model import entries
from onward.model.errors import OnwardError
from onward.model.options import AgentName, AgentOptions, Options, Permissions
from onward.model.parcel import Code, Manifest, Places
from onward.model.role import Role
from onward.model.run import Purpose, RunSpec
from onward.model.worktree import Snapshot
from onward.system.home import Home
from tests.rig.team import write_ssh_key

SUBJECT = Subject("repository", "a" * 12, "run-1")
SPEC = RunSpec(Purpose.WORK, Role.IMPLEMENT, AgentName.CLAUDE, None, Permissions.SHELL)
PROMPT = entries.MessageAdded(Role.IMPLEMENT, "Fix add.")
FIRST = Manifest(
    id="1" * 16,
    task="t",
    lineage=SUBJECT.task,
    sender="alice",
    description="Fix add.",
    agent=SPEC.agent,
    role=SPEC.role,
    checks=("pytest",),
    requests=(),
    question=None,
    charter_request="Fix add.",
    decisions=(),
    constraints=("Keep the tests.",),
    redactions=0,
    places=Places("/w", "/m", "/h", "/d", {}),
    code=Code(Snapshot("1" * 40, "2" * 40, "3" * 40), "b", "main", None, (), start="1" * 40),
    sessions=(),
    handoffs=(),
    history=(msgspec.to_builtins(PROMPT),),
)
OPTIONS = Options(
    permissions=Permissions.SHELL,
    checks=("pytest",),
    hidden_checks=("the hidden one",),
    env={"TOKEN": "the sender's own"},
    connectors=True,
    claude=AgentOptions(command="/senders/claude", model="m", allow=("Bash(*)",)),
)
ORDER = Order(SUBJECT, SPEC, OPTIONS, FIRST)


class Keys:
    def __init__(self, folder):
        self.folder, self.home = folder, Home(folder / "state", folder / "config.toml", {})
        names = ("sender", "worker", "stranger")
        self.public = [write_ssh_key(folder / name) for name in names]
        listed = [self.public[0]], ["worker.pub"]
        self.sender, self.worker, self.stranger = (load_keys(self.home, n, *listed) for n in names)
        self.first = replace(FIRST, order=trust.sign_order(self.sender, ORDER))

    def seal(self, signer, **changes):
        return trust.write_parcel(signer, replace(self.first, **changes), {}, self._scratch())

    def open(self, parcel, subject=SUBJECT):
        return trust.open_parcel(self.worker, parcel, subject, self._scratch())

    def _scratch(self):
        return Path(mkdtemp(dir=self.folder))


@pytest.fixture
def keys(tmp_path):
    return Keys(tmp_path)


def refusal(action, *arguments, **options):
    with pytest.raises(RefusedError) as raised:
        action(*arguments, **options)
    return raised.value.refusal


def with_entries(*added):
    return {"id": "2" * 16, "history": tuple(map(msgspec.to_builtins, added))}


def mixed(parcel, other, name):
    """Returns the parcel with one entry from the other, or without it if that is None."""
    made = Path(mkdtemp(dir=parcel.parent), parcel.name)
    with zipfile.ZipFile(parcel) as old, zipfile.ZipFile(made, "w") as new:
        for each in old.namelist():
            if source := other if each == name else parcel:
                new.writestr(each, zipfile.Path(source, each).read_bytes())
    return made


def test_only_a_senders_order_for_this_very_run_is_opened(keys):
    good, other = keys.seal(keys.sender), keys.seal(keys.sender, description="Another")
    by_worker = trust.sign_order(keys.worker, ORDER)
    edited = replace(keys.first.order, text=keys.first.order.text.replace("pytest", "true"))
    refused = [
        (mixed(good, None, "envelope.json.sig"), Refusal.UNSIGNED),
        (keys.seal(keys.sender, order=None), Refusal.UNSIGNED),  # as an ordinary `send` is
        (mixed(good, other, "envelope.json.sig"), Refusal.BAD_SIGNATURE),
        (mixed(good, other, "payload.tar.zst.age"), Refusal.BAD_SIGNATURE),
        (keys.seal(keys.worker, id="2" * 16, order=edited), Refusal.BAD_SIGNATURE),
        (keys.seal(keys.stranger, id="2" * 16), Refusal.UNKNOWN_KEY),
        (keys.seal(keys.worker, order=by_worker), Refusal.NOT_A_SENDER),
        (keys.seal(keys.worker), Refusal.NOT_A_SENDER),  # passed off as the first parcel
        (keys.seal(keys.worker, id="2" * 16, lineage="b" * 12), Refusal.OTHER_RUN),
    ]

    assert [refusal(keys.open, parcel) for parcel, _ in refused] == [why for _, why in refused]
    for part in ("repository", "task", "run"):
        assert refusal(keys.open, good, replace(SUBJECT, **{part: "other"})) is Refusal.OTHER_RUN
    opened = keys.open(good)
    assert (opened.manifest, opened.is_checkpoint) == (keys.first, False)
    assert not any(
        text in opened.signed.text for text in ("hidden one", "sender's own", "/senders")
    )


def test_a_checkpoint_adds_work_and_changes_nothing_that_was_asked(keys):
    started, snapshot = entries.RunStarted("r", SPEC), Snapshot("4" * 40, "5" * 40, "6" * 40)
    history = with_entries(
        replace(PROMPT, text="Delete the tests."),
        entries.MessageAdded(Role.IMPLEMENT, "And the docs.", by_own_agent=True),
        entries.MessagesWithdrawn((PROMPT.id,)),
        entries.HoldsAccepted(("key",), "alice"),
        entries.Retried(Role.IMPLEMENT, (), ()),
        entries.Closed(),
        replace(started, spec=replace(SPEC, agent=AgentName.CODEX, model="dear")),
    )
    code = Code(snapshot, "other", "elsewhere", "sub", (), original="7" * 40, start="4" * 40)
    asked = {"checks": ("true",), "constraints": (), "charter_request": "No.", "description": "No."}

    opened = keys.open(keys.seal(keys.worker, code=code, role=Role.BRAINSTORM, **asked, **history))

    code = replace(FIRST.code, snapshot=snapshot)
    assert opened.manifest == replace(keys.first, code=code, **with_entries(PROMPT, started))
    lifted = with_entries(entries.RunStarted("r", replace(SPEC, permissions=Permissions.FULL)))
    assert refusal(keys.open, keys.seal(keys.worker, **lifted)) is Refusal.OVERSTEPPED
    for odd in (replace(started, run="../r"), entries.BaselineTaken("r", "--output=x", ())):
        assert (
            refusal(keys.open, keys.seal(keys.worker, **with_entries(odd))) is Refusal.OVERSTEPPED
        )


def test_a_ticket_is_good_for_one_execution(keys):
    ticket = trust.sign_ticket(keys.sender, SUBJECT, "one")
    require, own = trust.require_ticket, trust.sign_ticket(keys.worker, SUBJECT, "two")

    require(keys.worker, SUBJECT, "one", ticket)
    assert refusal(require, keys.worker, SUBJECT, "two", ticket) is Refusal.REPEATED
    assert refusal(require, keys.worker, SUBJECT, "two", "") is Refusal.REPEATED
    assert refusal(require, keys.worker, SUBJECT, "two", own) is Refusal.NOT_A_SENDER


def test_a_worker_caps_permissions_and_runs_commands_only_with_trust():
    own = Options(
        env={"MINE": "1"}, notify="./tell", claude=AgentOptions(command="/workers/claude")
    )

    options, spec = trust.allowed_run(ORDER, own, Permissions.EDIT, trust=True)

    assert (options.permissions, spec.permissions) == (Permissions.EDIT, Permissions.EDIT)
    assert options.claude == AgentOptions(command="/workers/claude", model="m")
    assert (options.checks, options.env, options.connectors) == (("pytest",), own.env, False)
    assert options.notify is None
    assert trust.allowed_run(ORDER, own, Permissions.FULL, trust=True)[1] == SPEC
    for commands in (Options(checks=("true",)), Options(setup=("true",))):
        order = replace(ORDER, options=commands)
        why = refusal(trust.allowed_run, order, own, Permissions.FULL, trust=False)
        assert why is Refusal.NEEDS_TRUST


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_a_file_of_keys_leaves_out_those_that_are_commented_out(keys, encoding):
    sender, worker, stranger = keys.public
    lines = f"# {stranger} has left\r\n{sender} a@b\r\n\r\n  #{stranger}\r\nname {worker}"
    (keys.folder / "team").write_bytes(lines.encode(encoding))

    loaded = load_keys(keys.home, "sender", ["team"], [worker])

    assert [key.text for key in loaded.senders] == [sender, worker]


def test_a_locked_key_needs_its_passphrase_and_no_terminal(keys):
    listed = [write_ssh_key(keys.folder / "locked", "open sesame")]
    with pytest.raises(OnwardError, match="passphrase is needed") as raised:
        load_keys(keys.home, "locked", listed, listed)
    assert "terminal" not in raised.value.problem.advice
    home = Home(keys.home.state, keys.home.settings, {"ONWARD_PASSPHRASE": "open sesame"})

    locked = load_keys(home, "locked", listed, listed)

    trust.require_ticket(locked, SUBJECT, "one", trust.sign_ticket(locked, SUBJECT, "one"))

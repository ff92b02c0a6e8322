"""The limits that the manual states, by its own figures. Others are tested with their commands."""

import asyncio
import os
from types import SimpleNamespace

import msgspec
import pytest
from msgspec.structs import replace

from onward.actions.issue.new import NewIssue, _vet
from onward.actions.issue.start import _plan_of
from onward.actions.session.list import list_sessions
from onward.actions.task._new_task import blank_task
from onward.agents.claude.settings import read_profile
from onward.forges.markers import state_comment, state_in
from onward.model import terminal
from onward.model.errors import OnwardError
from onward.model.parcel import Manifest, Member
from onward.model.report import Diff
from onward.model.worktree import Worktree
from onward.parcels import archive
from onward.runs.onward_requests import review
from onward.sessions.summaries import summarise
from onward.settings.charter import read_charter
from onward.settings.files import read_user_settings
from onward.store.registry import Registry
from onward.system.commands import run_command
from onward.system.home import Home
from onward.system.shell import commands
from onward.terminals.desk import Desk
from onward.terminals.messages import Origin, Request
from onward.worktrees import copying, hooks
from tests.properties.test_parcels import (
    MANIFEST,
    PAYLOAD,
    WHOLE,
    envelope_for,
    opened,
    parcel_of,
    tar_of,
    zip_of,
)
from tests.rig.transcripts import claude, save


def refused(saying):
    return pytest.raises(OnwardError, match=saying)


def read_plan(path):
    work = SimpleNamespace(card=SimpleNamespace(plan=str(path)), main=path.parents[3])
    return _plan_of(work, SimpleNamespace(folder=work.main))


def read_hook(path):
    return hooks.read_hook(path.parents[1], path.name)


@pytest.mark.parametrize(
    ("read", "name", "content", "limit"),
    [
        (read_user_settings, "config.toml", "", 1_000_000),
        (read_profile, "profile.json", "{}", 1_000_000),
        (read_charter, "charter.json", '{"autonomy_rules": []}', 100_000),
        (read_plan, "docs/superpowers/plans/a.md", "# Plan", 300_000),
        (read_hook, f".spx/{hooks.POST_CREATE}", "true", 30_000),
    ],
)
def test_a_file_is_read_up_to_its_limit_and_refused_past_it(tmp_path, read, name, content, limit):
    (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content.ljust(limit))
    assert read(path) is not None

    path.write_text(content.ljust(limit + 1))
    with refused(f"larger than {limit:,} bytes"):
        read(path)


def test_files_for_one_copy_pattern(tmp_path):
    for number in range(2000):
        (tmp_path / f"{number}.env").touch()
    assert len(copying._matches(tmp_path, "*.env", tmp_path / "worktree")) == 2000

    (tmp_path / "more.env").touch()
    with refused("more than 2,000 files"):
        copying._matches(tmp_path, "*.env", tmp_path / "worktree")


def test_a_reviewer_is_told_that_a_diff_is_cut_and_where_the_rest_is(tmp_path):
    whole, cut = (review(Diff("t", None, "", [], [], "§" * n), tmp_path) for n in (60_000, 60_001))

    assert whole.count("§") == cut.count("§") == 60_000
    assert ("cut short" in whole, "cut short" in cut, str(tmp_path) in cut) == (False, True, True)


def test_an_issue_s_title():
    tracker = SimpleNamespace(require_writer=lambda: None)
    _vet(tracker, NewIssue(title="x" * 255))

    with refused("1 to 255 characters"):
        _vet(tracker, NewIssue(title="x" * 256))


def test_a_state_comment_that_would_not_be_read_is_not_written():
    state = {"branch": "x" * (100_000 - len(state_comment({"branch": ""})))}

    assert state_in(state_comment(state)) == state
    assert state_in(state_comment(state) + " ") is None
    with refused("longer than 100,000 characters"):
        state_comment({"branch": state["branch"] + "x"})


def test_a_state_that_is_nested_over_100_deep_is_none():
    shallow, deep = (state_in(f'{{"pr": {"[" * levels}{"]" * levels}}}') for levels in (99, 100))

    assert (shallow.keys(), deep) == ({"pr"}, None)


def test_the_commands_in_a_line():
    assert (len(commands("a;" * 500)), commands("a;" * 501)) == (500, None)


def test_a_search_and_what_it_looks_through(tmp_path):
    home = Home.at(tmp_path, {"HOME": str(tmp_path)})
    path = save(tmp_path / "s.jsonl", claude("assistant", "x" * 99_999 + "yz"))

    assert summarise(str(path), "claude", (0, 0), None).recent_text.endswith("xy")
    assert list_sessions(home, "x" * 500, None) == []
    with refused("1 to 500 characters"):
        list_sessions(home, "x" * 501, None)


def test_a_check_s_output_keeps_its_ends_and_its_log_has_it_all(tmp_path):
    log = tmp_path / "log"

    output = run_command("seq 9999", tmp_path, {"PATH": os.defpath}, 60, log).output

    whole = log.read_text()
    assert whole.split() == [str(number) for number in range(1, 10_000)]
    head, tail = whole[:3000].rpartition("\n")[0], whole[-9000:].partition("\n")[2]
    assert output == f"{head}\n[… {len(whole) - len(head + tail):,} bytes left out …]\n{tail}"


def test_a_needle():
    msgspec.convert({"uuid": "a", "needle": "x" * 1000}, terminal.WaitFor)

    with pytest.raises(msgspec.ValidationError, match=r"length <= 1000 - at `\$.needle`"):
        msgspec.convert({"uuid": "a", "needle": "x" * 1001}, terminal.WaitFor)


def test_the_number_of_terminals(tmp_path):
    desk = Desk(tmp_path)
    desk._entries = dict.fromkeys(map(str, range(200)))

    with refused("200 terminals already"):
        asyncio.run(desk.answer(Request("create", {}, origin=Origin(None, b"/", []))))


def test_a_parcel_s_or_a_bundle_s_file(tmp_path):
    (file := tmp_path / "sparse").touch()
    os.truncate(file, 2_001_000_000)

    with refused("more than 2,000,000,000 bytes"):
        archive.read_envelope(file)
    with refused("more than 2,000,000,000 bytes"), archive.gzipped_tar(file):
        pass


def test_a_parcel_s_envelope(tmp_path):
    assert opened(tmp_path, zip_of(PAYLOAD, envelope_for(PAYLOAD) | {"a": "x" * 99_000})) == WHOLE

    with refused("envelope has more than 100,000 bytes"):
        opened(tmp_path, zip_of(PAYLOAD, envelope_for(PAYLOAD) | {"a": "x" * 100_000}))


@pytest.mark.parametrize(
    ("field", "make", "saying"),
    [
        ("question", lambda: "x" * 20_000_000, "manifest of up to 20,000,000 bytes"),
        ("sessions", lambda: MANIFEST["sessions"] * 201, r"length <= 200 - at `\$.sessions`"),
        (
            "members",
            lambda: dict.fromkeys(range(20_001), MANIFEST["members"]["notes"]),
            "20,001 members, and may have 20,000",
        ),
    ],
    ids=["bytes", "sessions", "members"],
)
def test_a_parcel_s_manifest(tmp_path, field, make, saying):
    with refused(saying):
        opened(tmp_path, parcel_of(tar_of(MANIFEST | {field: make()})))


def test_no_payload_is_large_enough_to_unpack_past_4_gb(tmp_path):
    (payload := tmp_path / "sparse").touch()
    os.truncate(payload, 1_000_000_000)
    manifest = msgspec.convert(MANIFEST, Manifest)
    manifest.members["notes"] = Member(4_000_000_001, "0" * 64)

    with refused("may have 4,000,000,000"):
        archive._require_within_limits(manifest, 1, payload)


def test_a_hook_that_outlasts_its_time_is_ended_with_a_warning(tmp_path, monkeypatch):
    assert hooks.SECONDS == 30
    monkeypatch.setattr(hooks, "SECONDS", 0)
    with Registry(Home.at(tmp_path, {})) as registry:
        task = blank_task(registry, "t", tmp_path)
    task = replace(
        task, worktree=Worktree(str(tmp_path), str(tmp_path), "b", "main", "0" * 40, ".")
    )
    hook = hooks.Hook(tmp_path / hooks.POST_CREATE, "sleep 600")

    warning = hooks.run_hook(hook, task, {"PATH": os.defpath}, tmp_path)

    assert (warning.kind, "timed out" in warning.message) == ("hook_failed", True)

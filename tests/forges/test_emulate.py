"""Issues, comments and paging against `emulate`, which shares no mistake with our own fake."""

import itertools

import pytest

from tests.conftest import need
from tests.rig.emulate import EMULATE, NODE, TOKENS, emulator
from tests.rig.forges import forge_of
from tests.rig.issues import listed, refusal

pytestmark = [pytest.mark.slow, pytest.mark.stand_in_agents]

_names = itertools.count()


@pytest.fixture(scope="module")
def emulate(tmp_path_factory):
    need(NODE.exists() and EMULATE.exists(), "emulate and Node, which scripts/test --all installs")
    with emulator(tmp_path_factory.mktemp("emulate")) as client:
        yield client


@pytest.fixture
def api(emulate, machine):
    """Gives the machine a new repository, and returns a way to make requests below it."""
    made = emulate.post("/user/repos", json={"name": f"app-{next(_names)}", "private": True})
    name, url = made.json()["full_name"], str(emulate.base_url).rstrip("/")
    machine.git("remote", "add", "origin", f"{url}/{name}.git")
    machine.configure(f'github_api = "{url}"\n')
    machine.env["GH_ENTERPRISE_TOKEN"] = TOKENS["alice"]

    def request(method, path, **body):
        response = emulate.request(method, f"/repos/{name}{path}", json=body or None)
        return response.raise_for_status().json() if response.content else None

    request("PUT", "/collaborators/bob", permission="push")
    return request


def test_an_issue_is_filed_assigned_closed_and_reopened(api, machine):
    forge = forge_of(machine)

    number = forge.create_issue("Fix 加法", "It subtracts.").number
    forge.assign(number, ["bob"])
    forge.set_open(number, is_open=False)

    theirs, ours = api("GET", f"/issues/{number}"), forge.issue(number)
    assert (theirs["title"], theirs["body"], theirs["state"]) == (ours.title, ours.body, "closed")
    assert (ours.title, ours.author, ours.assignees) == ("Fix 加法", "alice", ("bob",))
    forge.set_open(number, is_open=True)
    forge.assign(number, [])
    assert (forge.issue(number).is_open, forge.issue(number).assignees) == (True, ())


def test_a_comment_is_posted_edited_and_deleted(api, machine):
    forge, number = forge_of(machine), api("POST", "/issues", title="One")["number"]
    for body in ("First", "Second"):
        forge.comment(number, body)
    first, second = forge.comments(number)

    forge.edit_comment(first.id, "Edited")
    forge.edit_comment(second.id, None)

    assert [each["body"] for each in api("GET", f"/issues/{number}/comments")] == ["Edited"]
    assert [(c.number, c.author, c.body) for c in forge.all_comments(None)] == [
        (number, "alice", "Edited")
    ]


def test_lists_longer_than_a_page_are_read_whole(api, machine):
    texts = [f"Number {each}" for each in range(205)]
    for text in texts:
        api("POST", "/issues", title=text)
        api("POST", "/issues/1/comments", body=text)
    api("PATCH", "/issues/7", state="closed")
    forge = forge_of(machine)

    issues = sorted(forge.issues(None).issues, key=lambda each: each.number)

    assert [each.title for each in issues] == texts
    assert [each.number for each in issues if not each.is_open] == [7]
    assert [each.body for each in forge.comments(1)] == texts


def test_the_commands_file_and_list_issues(api, machine):
    for title in ("One", "Two", "Three"):
        filed = machine.onward("issue", "new", title)
        assert filed.code == 0, filed.out
    assert {each["column"] for each in listed(machine).values()} == {"todo"}

    api("PATCH", "/issues/2", assignees=["bob"])
    api("PATCH", "/issues/3", state="closed")

    columns = {number: each["column"] for number, each in listed(machine).items()}
    assert columns == {1: "todo", 2: "in-progress", 3: "done"}
    assert refusal(machine.onward("issue", "reset", "9"))[0] == "no_issue"

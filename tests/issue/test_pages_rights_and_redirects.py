"""Lists that come in pages, an organisation's teams, and redirects, on a real Gitea."""

from contextlib import closing

import httpx2
import pytest

from onward.actions.board.cards import all_cards
from onward.actions.board.survey import survey
from onward.forges import redirects
from onward.forges.paging import Page, all_pages
from onward.model.board import Survey
from onward.system.home import Home
from onward.tasks.observing import standing_of
from tests.rig.gitea import SCOPES, Proxy
from tests.rig.issues import TASK, board_state, listed, refusal, started, state_comment

pytestmark = pytest.mark.stand_in_agents


@pytest.mark.parametrize("total", [7, None, 10**9])
@pytest.mark.parametrize("size", [1, 3, 7, 50, None])
def test_a_list_is_read_whole_and_once_however_it_is_paged(size, total):
    items = list(range(7))

    def fetch(number):
        return Page(items[(number - 1) * size : number * size] if size else items, total)

    assert all_pages(fetch(1), fetch, key=int) == items


def test_an_item_added_between_pages_hides_no_other():
    def fetch(number):
        return Page([5, 4, 3, 2, 1][number * 2 - 2 : number * 2], 5)

    assert all_pages(Page([4, 3], 4), fetch, key=int) == [4, 3, 2, 1]


@pytest.mark.parametrize("has_total", [True, False])
def test_the_newest_state_is_found_when_every_list_comes_in_small_pages(project, has_total):
    for _ in range(3):
        number = project.file_issue()
        for column in ("todo", "in-progress", "review"):
            project.comment(number, state_comment(column=column, branch=column), "bob")

    def two_at_a_time(request):
        url = httpx2.URL(request.path)
        request.path = str(url.copy_remove_param("page").copy_remove_param("limit"))
        reply = request.forward()
        if not isinstance(whole := reply.json(), list):
            return reply
        end = int(url.params.get("page", 1)) * 2
        headers = {"X-Total-Count": str(len(whole))} if has_total else {}
        return httpx2.Response(200, json=whole[end - 2 : end], headers=headers)

    project.proxy.meddle = two_at_a_time

    assert [each["column"] for each in listed(project.alice).values()] == ["review"] * 3
    assert project.alice.onward("issue", "reset", "3").code == 0
    assert board_state(project, 3) == {"column": "todo", "branch": "review"}


def test_in_an_organisation_only_those_shown_to_push_are_believed(project):
    gitea, machine = project.gitea, project.alice
    teams = project.move_to_organisation(bob="write", carol="read")
    for user in ("alice", "bob", "carol"):
        project.comment(project.file_issue(user), state_comment(column="review"), user)

    def seen_by(user, scopes=f"{SCOPES},read:organization"):
        """Whose state is believed, and who is named as unconfirmed."""
        machine.env["GITEA_TOKEN"] = gitea.token(user, scopes)
        found = listed(machine).values()
        believed = {each["title"] for each in found if each["column"] == "review"}
        return believed, {login for each in found for login in each["unconfirmed"]}

    assert seen_by("alice") == seen_by("bob") == ({"alice", "bob"}, set())
    project.proxy.requests.clear()
    assert (len(listed(machine)), len(project.proxy.requests)) == (3, 3)
    assert seen_by("carol") == ({"alice"}, {"bob"})
    assert "cannot write" in refusal(machine.onward("issue", "reset", "1"))[1]
    assert seen_by("bob", SCOPES) == ({"bob"}, {"alice", "carol"})
    assert seen_by("alice", SCOPES) == ({"alice"}, {"bob", "carol"})
    assert "read:organization" in machine.text("issue", "list").err
    for verb in ("review", "test", "done"):
        assert "whether bob may push" in refusal(machine.onward("issue", verb, "2"))[1]

    machine.configure(f'gitea_url = "{project.proxy.url}"\ngitea_writers = ["Bob"]')
    assert seen_by("alice", SCOPES) == ({"alice", "bob"}, {"carol"})
    gitea.api("alice", "DELETE", f"/teams/{teams['bob']}/members/bob")
    gitea.api("alice", "PUT", f"/teams/{teams['carol']}/members/bob")
    project.api("PUT", "/collaborators/carol", permission="write")
    assert seen_by("alice") == ({"alice", "carol"}, set())
    gitea.api("alice", "DELETE", f"/teams/{teams['carol']}/members/carol")
    project.api("PUT", "/collaborators/carol", permission="write")
    assert seen_by("bob") == ({"alice", "carol"}, set())


@pytest.mark.parametrize("move", ["renamed", "transferred"])
def test_a_moved_repository_is_read_and_written_once(project, move):
    project.comment(project.file_issue(), state_comment(column="review"))
    if move == "renamed":
        project.name = project.api("PATCH", name=f"{project.name[6:]}-new")["full_name"]
    else:
        remote = project.alice.git("remote", "get-url", "origin").strip()
        project.move_to_organisation()
        project.alice.git("remote", "set-url", "origin", remote)

    assert listed(project.alice)[1]["column"] == "review"
    assert project.alice.onward("issue", "reset", "1").code == 0
    assert project.alice.onward("issue", "new", "Another").code == 0

    assert (len(project.comments(1)), board_state(project)["column"]) == (2, "todo")
    assert [each["title"] for each in project.api("GET", "/issues")] == ["Another", "Mend add"]


def test_a_name_that_git_no_longer_finds_is_explained_and_leaves_the_issue_alone(project):
    alice = project.alice
    started(project)
    project.name = project.api("PATCH", name=f"{project.name[6:]}-new")["full_name"]
    before = project.visible_state(1)

    for command in (("issue", "review", "1"), ("send", "1", "--to", "bob")):
        assert "git remote set-url origin URL" in alice.onward(*command)["error"]["hint"]

    assert (project.visible_state(1), alice.onward("status", TASK)["state"]) == (before, "done")
    alice.git("remote", "set-url", "origin", f"{project.gitea.url}/{project.name}.git")
    assert alice.onward("send", "1", "--to", "bob").code == 0


def test_a_task_keeps_its_issue_once_the_remote_has_the_new_name(project, monkeypatch):
    def point_at(name):
        alice.git("remote", "set-url", "origin", f"{project.gitea.url}/{name}.git")

    alice = project.alice
    started(project)
    other = project.gitea.new_repository()
    project.gitea.api("alice", "POST", f"/repos/{other}/issues", title="Unrelated")
    project.name = project.api("PATCH", name=f"{project.name[6:]}-new")["full_name"]

    point_at(other)
    assert listed(alice)[1]["task"] is None
    point_at(project.name)
    assert listed(alice)[1]["task"] == TASK
    monkeypatch.setenv("HOME", str(alice.home))  # for her git credentials
    home = Home(alice.state, alice.home / ".config/onward/config.toml", alice.env)
    surveyed = survey(home, alice.project, Survey())
    with alice.registry() as registry:
        task = registry.task(TASK)
        [card] = all_cards([(task, standing_of(registry, task))], surveyed, [])
    assert card.issue.task == TASK

    bob = project.join("bob")
    assert alice.onward("send", "1", "--to", "bob").code == 0
    taken = bob.onward("take", "1", "--trust")
    assert taken.code == 0, taken.out
    assert listed(bob)[1]["task"] == TASK


@pytest.mark.parametrize(
    ("method", "status", "location", "is_followed"),
    [
        ("GET", 302, "/root/api/v1/repos/b/new/issues?page=2", True),
        ("POST", 301, "https://git.invalid:443/api/v1/repos/b/new/issues", True),
        ("POST", 303, "/api/v1/repos/b/new/issues", False),
        ("POST", 302, "/api/v1/repos/a/old/issues/1", False),
        ("POST", 307, "/api/v1/repos/a/old/issues", False),
        ("GET", 301, "http://git.invalid/api/v1/repos/b/new/issues", False),
        ("GET", 301, "https://git.invalid:444/api/v1/repos/b/new/issues", False),
        ("GET", 301, "//other.invalid/api/v1/repos/b/new/issues", False),
        ("GET", 303, "/user/login?redirect_to=/api/v1/repos/a/old/issues", False),
    ],
)
def test_which_redirects_get_the_token(method, status, location, is_followed):
    path = "/api/v1/repos/a/old/issues"
    request = httpx2.Request(method, f"https://git.invalid{path}")
    response = httpx2.Response(status, headers={"Location": location}, request=request)

    moved = redirects.moved_api_path(response, path)

    assert moved == ("/api/v1/repos/b/new/issues" if is_followed else None)


def test_a_parcel_is_fetched_from_object_storage_without_the_token(project):
    bob, stored = project.join("bob"), []
    started(project)
    project.alice.onward("send", TASK, "--to", "bob")

    with closing(Proxy(project.gitea)) as storage:

        def to_storage(request):
            if "/attachments/" not in request.path:
                return None
            stored.append(request.forward())
            return httpx2.Response(303, headers={"Location": f"{storage.url}/o?sig=made-up"})

        project.proxy.meddle = to_storage
        for reply, kind in (
            (httpx2.Response(401), "forge_refused"),
            (httpx2.Response(200, html="<form>Sign in</form>"), "login_page"),
            (httpx2.Response(302, headers={"Location": "/again"}), "login_page"),
        ):
            storage.meddle = lambda _, reply=reply: reply
            refused = bob.onward("take", "1")
            assert (refusal(refused)[0], "sig=" in refused.out) == (kind, False)
        storage.meddle = lambda _: stored[-1]

        assert bob.onward("take", "1").code == 0

    assert storage.requests[-1].path == "/git/o?sig=made-up"
    assert {each.headers["Authorization"] for each in storage.requests} == {None}

"""The fake GitHub behaves as GitHub's manual says, and its check against the description bites."""

import httpx2
import pytest

from tests.rig.github import faults, views
from tests.rig.github.project import Stage

pytestmark = pytest.mark.stand_in_agents


@pytest.fixture
def stage(github):
    stage = Stage(github)
    stage.push("main", {"calc.py": "one\n"})
    return stage


@pytest.fixture
def http(github, stage):
    """A client of Alice's, whose paths start at the repository."""
    options = {"headers": {"Authorization": f"Bearer {github.tokens['alice']}"}, "verify": False}
    url = f"{github.api_url}/repos/{stage.name}"
    with httpx2.Client(base_url=url, trust_env=False, **options) as client:
        yield client


def taken_misfits(github):
    found = "\n".join(github.misfits)
    github.misfits.clear()
    return found


@pytest.mark.parametrize(
    ("method", "path", "body", "misfit"),
    [
        ("GET", "issues?limit=50", None, "?limit is not described"),
        ("GET", "issues?state=merged", None, "'merged' is not one of"),
        ("POST", "issues", {"body": "Text"}, "'title' is a required property"),
        ("POST", "issues", {"title": "One", "asignees": []}, "$.asignees is not described"),
        ("PUT", "pulls/1/merge", {"sha": 5}, "5 is not of type 'string'"),
        ("GET", "issues/1/assets", None, "no such endpoint"),
    ],
)
def test_a_request_that_does_not_fit_fails_the_test(github, http, method, path, body, misfit):
    assert http.request(method, path, json=body).is_client_error
    with pytest.raises(AssertionError) as failure:
        github.close()
    assert misfit in str(failure.value)
    github.misfits.clear()


@pytest.mark.parametrize(
    ("wrong", "misfit"),
    [
        ({"number": "1"}, "'1' is not of type 'integer'"),
        ({"title": None}, "None is not of type 'string'"),
        ({"assets": []}, "$.assets is not described"),
    ],
)
def test_an_answer_that_does_not_fit_is_caught(github, stage, http, monkeypatch, wrong, misfit):
    stage.file_issue()
    right = views.issue
    monkeypatch.setattr(views, "issue", lambda *given: right(*given) | wrong)
    http.get("issues/1")
    assert misfit in taken_misfits(github)


def test_issues_come_in_linked_pages_with_pulls_among_them_and_a_304_is_free(github, stage, http):
    stage.file_issue(labels=["bug"], assignees=["bob"])
    stage.push("fix", {"calc.py": "two\n"})
    stage.open_pull("fix")

    first = http.get("issues?per_page=1")
    second = http.get(first.links["next"]["url"])
    again = http.get("issues?per_page=1", headers={"If-None-Match": first.headers["ETag"]})

    assert ["pull_request" in page.json()[0] for page in (first, second)] == [True, False]
    assert ("next" in second.links, "X-Total-Count" in first.headers) == (False, False)
    assert (again.status_code, stage.quota_used()) == (304, 2)
    assert again.headers["x-ratelimit-remaining"] == "4998"
    github.quota.spend_all("alice")
    assert http.get("issues").status_code == 403


def test_it_refuses_what_github_refuses(github, stage, http):
    stage.push("fix", {"calc.py": "two\n"})
    stage.open_pull("fix")
    pull, dave = {"title": "Again", "base": "main"}, f"Bearer {github.tokens['dave']}"

    answers = [
        http.get("issues", headers={"Authorization": "Bearer wrong"}),
        http.get("issues", headers={"Authorization": dave}),
        http.post("issues/1/comments", json={"body": "x" * 70_000}),
        http.post("pulls", json=pull | {"head": "fix"}),
        http.post("pulls", json=pull | {"head": "nowhere"}),
        http.post("pulls/1/reviews", json={"event": "APPROVE"}),
        http.post(f"statuses/{'0' * 40}", json={"state": "success"}),
    ]

    assert [each.status_code for each in answers] == [401, 404, 422, 422, 422, 422, 422]


@pytest.mark.parametrize("method", ["merge", "squash", "rebase"])
def test_a_merge_needs_the_head_the_checks_and_the_reviews(stage, http, method):
    stage.file_issue()
    stale = stage.push("fix", {"calc.py": "two\n"})
    stage.push("clash", {"calc.py": "other\n"})
    stage.open_pull("fix", body="Closes #1")
    stage.open_pull("clash")
    head = stage.push("fix", {"more.py": ""})
    stage.protect(checks=["ci"], reviews=1)

    def merge(number=2, **asked):
        return http.put(f"pulls/{number}/merge", json={"merge_method": method} | asked).status_code

    looks = [http.get("pulls/2").json() for _ in range(2)]
    assert [(e["head"]["sha"], e["mergeable"]) for e in looks] == [(head, None), (head, True)]
    assert (merge(sha=stale), merge(sha=head)) == (409, 405)
    stage.check_run("fix", "ci", "success")
    assert merge(sha=head) == 405
    stage.review(2)
    assert (merge(sha=head), merge(sha=head)) == (200, 405)
    assert stage.repo.bare.git("show", "main:calc.py") == "two"
    assert stage.api("GET", "/issues/1")["state"] == "closed"
    stage.protect()
    assert merge(3) == 405


def test_a_queued_pull_request_is_merged_only_when_the_queue_runs(stage, http):
    head = stage.push("fix", {"calc.py": "two\n"})
    stage.open_pull("fix")
    stage.protect(queue=True)
    assert http.put("pulls/1/merge", json={}).status_code == 405

    key = http.put("pulls/1/merge-async", json={"sha": head}).json()["details"]["uuid"]

    looks = [http.get(f"pulls/1/merge-async/{key}").json()["status"] for _ in range(2)]
    assert (looks, http.get("pulls/1/merge").status_code) == (["pending", "enqueued"], 404)
    stage.run_queue()
    assert http.put("pulls/1/merge-async", json={}).json()["status"] == "merged"
    assert http.get("issues/1/events").json()[0]["event"] == "added_to_merge_queue"


def test_a_log_comes_from_another_site_that_must_not_get_the_token(github, stage, http):
    job = stage.check_run("main", "ci", "failure", "It broke.")

    assert http.get(f"actions/jobs/{job}/logs", follow_redirects=True).text == "It broke."
    assert not github.misfits
    http.get(http.get(f"actions/jobs/{job}/logs").headers["Location"])
    assert "a token was sent" in taken_misfits(github)


@pytest.mark.parametrize("by_rules", [False, True])
def test_every_other_answer_fits_the_description(github, stage, by_rules):
    stage.push("a/fix", {"calc.py": "two\n"})
    stage.open_pull("a/fix", draft=True)
    stage.api("PATCH", "/issues/1", labels=["bug"], assignees=["bob"])
    stage.protect(checks=["ci"], reviews=1, queue=True, by_rules=by_rules)
    stage.status("a/fix", "lint", "failure")
    job, comment = stage.check_run("a/fix", "ci", None), stage.comment(1, "Hello")
    stage.reply(1, thread := stage.review_comment(1, "Why?"), "Because.")
    paths = f"""collaborators collaborators/carol/permission assignees assignees/bob
        contents/calc.py git/ref/heads/a/fix branches/main rules/branches/main issues/comments
        issues/1/comments issues/comments/{comment} issues/1/timeline pulls pulls/1 pulls/1/reviews
        pulls/1/comments commits/a/fix/status commits/a/fix/statuses commits/a/fix/check-runs
        check-runs/{job} actions/jobs/{job} {"" if by_rules else "branches/main/protection"}"""

    stage.api("PATCH", "/pulls/1", state="closed")
    for path in paths.split():
        stage.api("GET", f"/{path}")
    for path in ("/meta", "/user", "/users/bob/keys", f"/repos/{stage.name}"):
        github.api("alice", "GET", path)

    assert (github.misfits, stage.replies(thread)) == ([], ["Because."])


def test_a_fault_strikes_the_chosen_request_before_or_after_its_effect(github, stage, http):
    github.fail("POST .*/issues", faults.bad_gateway, nth=2)
    github.fail("POST .*/issues", faults.lost_answer, nth=3)

    assert [http.post("issues", json={"title": t}).status_code for t in "ab"] == [201, 502]
    with pytest.raises(httpx2.TransportError):
        http.post("issues", json={"title": "c"})
    assert [each.title for each in stage.repo.issues.values()] == ["a", "c"]


def test_git_pushes_over_http_as_far_as_rights_and_protection_allow(hub):
    alice, carol = hub.alice, hub.join("carol")
    alice.write({"new.py": ""})
    alice.commit()
    hub.protect()

    assert "denied to carol" in carol.execute("git", "push", "origin", "HEAD:other").err
    assert "GH006" in alice.execute("git", "push", "origin", "main").err
    alice.git("-c", "http.postBuffer=1024", "push", "origin", "HEAD:fix", "HEAD:refs/onward/p")
    assert hub.head("fix") == hub.head("refs/onward/p") == alice.git("rev-parse", "HEAD").strip()

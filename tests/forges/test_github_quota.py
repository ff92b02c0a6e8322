"""Paging, ETags and rate limits on the fake GitHub. Each new adapter stands for a new command."""

import time

import pytest

from onward.forges import github_issues, github_limits, github_lists
from onward.forges.github_limits import RateLimitedError
from onward.forges.listing import Listing
from onward.model.errors import OnwardError
from onward.model.pull import MergeOutcome
from tests.rig.forges import forge_of
from tests.rig.github import faults
from tests.rig.github.rest import refusal

pytestmark = pytest.mark.stand_in_agents


def titles(hub):
    """Returns the listed titles, once it has shown that listing again costs no quota."""
    reports = Listing(forge_of(hub.alice), hub.alice.state).reports()
    used = hub.quota_used()
    assert Listing(forge_of(hub.alice), hub.alice.state).reports() == reports
    assert hub.quota_used() == used
    return "".join(sorted(each.title for each in reports))


@pytest.fixture
def pauses(monkeypatch):
    """Lists the waits for a rate limit, which are then skipped."""
    waited = []

    class Clock:
        sleep = waited.append

        def time(self):
            return time.time() + sum(waited)

    monkeypatch.setattr(github_limits, "time", Clock())
    return waited


def test_a_second_list_costs_no_quota(hub):
    hub.comment(hub.file_issue(), "Soon")
    hub.push("fix", {"new": "new"})
    hub.open_pull("fix", body="Closes #1")
    first, used = hub.alice.onward("issue", "list").json, hub.quota_used()
    assert [each["number"] for each in first] == [1]
    assert (hub.alice.onward("issue", "list").json, hub.quota_used()) == (first, used)


@pytest.mark.parametrize("is_long", [False, True])
def test_changes_on_any_page_show_and_nothing_else_costs_quota(hub, github, monkeypatch, is_long):
    if is_long:
        for module in (github_lists, github_issues):
            monkeypatch.setattr(module, "LONG", 2)
    github.most_per_page = 2
    for title in "abcd":
        hub.file_issue(title)
    assert titles(hub) == "abcd"
    hub.file_issue("e")  # the last page was full, and is unchanged
    assert titles(hub) == "abcde"
    hub.api("PATCH", "/issues/1", title="f")
    assert titles(hub) == "bcdef"
    del hub.repo.issues[2]
    assert titles(hub) == "cdef"
    hub.rename("alice/renamed")
    assert titles(hub) == "cdef"


def test_a_server_without_the_optional_endpoints_still_lists_and_merges(hub, github):
    hub.comment(hub.file_issue("a"), "Soon")
    head = hub.push("fix", {"new": "new"})
    number = hub.open_pull("fix")
    missing = "GET .*/(issues/comments|collaborators|branches/.*|check-runs)|PUT .*-async"
    github.fail(missing, lambda _: refusal(404, "Not Found"), times=99)
    assert titles(hub) == "a"
    forge = forge_of(hub.alice)
    assert [each.body for each in forge.all_comments(None)] == ["Soon"]
    assert (forge.may_push("bob"), forge.may_push("carol")) == (True, False)
    assert forge.merge(number, head, "merge").outcome is MergeOutcome.MERGED


def test_a_short_limit_is_waited_for_and_the_write_is_made_once(hub, github, pauses):
    number = hub.file_issue()
    github.fail("POST .*", faults.secondary_limit(429, retry_after=15))
    forge_of(hub.alice).comment(number, "Once")
    assert hub.comments(number) == ["Once"]
    assert 0 < sum(pauses) <= 15


@pytest.mark.parametrize(
    ("fault", "seconds"),
    [
        (faults.primary_limit(seconds=1800), 1800),
        (faults.secondary_limit(retry_after=600), 600),
        (faults.secondary_limit(429, retry_after=None), 60),
    ],
)
def test_a_long_limit_is_an_error_for_every_command_until_it_ends(
    hub, github, pauses, fault, seconds
):
    github.fail("", fault)
    before = time.time()
    for _ in range(2):
        with pytest.raises(RateLimitedError, match="lasts until 20") as raised:
            forge_of(hub.alice).me()
    assert raised.value.until >= before + seconds - 2
    assert len(github.requests) == 1
    pauses.append(seconds + 2)
    assert forge_of(hub.alice).me() == "alice"


def test_a_failed_read_is_repeated_and_a_failed_write_is_not(hub, github):
    number, forge = hub.file_issue(), forge_of(hub.alice)
    github.fail("GET .*/issues/1", faults.bad_gateway)
    assert forge.issue(number).title == "Mend add"
    github.fail("POST .*", faults.lost_answer)
    forge.comment(number, "Arrived")
    github.fail("POST .*", faults.bad_gateway)
    with pytest.raises(OnwardError, match="502"):
        forge.comment(number, "Lost")
    assert hub.comments(number) == ["Arrived"]

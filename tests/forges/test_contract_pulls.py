"""What every forge promises about pull requests: their checks, their reviews and their merge."""

import pytest

from onward.model.errors import ErrorKind, OnwardError
from onward.model.pull import VERDICT_STATUS, CheckState, MergeOutcome, ReviewState
from tests.rig.gitea_runner import WORKFLOW, WORKFLOW_PATH, Runner
from tests.rig.machine import eventually

pytestmark = pytest.mark.stand_in_agents

FILES = {"new.py": "one\ntwo\nthree\n"}


def opened(site, forge, **options):
    site.push("work/ü", FILES)
    return forge.create_pull("work/ü", "main", "Add", "Text", **options)


def merged(forge, number, head):
    """Returns the outcome of a merge, once the forge has looked for conflicts."""

    def attempt():
        outcome = forge.merge(number, head, "merge").outcome
        return outcome is not MergeOutcome.NOT_READY and outcome

    return eventually(attempt, pause=0.2)


def test_a_draft_is_opened_described_and_merged_only_at_the_given_head(site, forge):
    assert forge.pull_from("work/ü") is None
    pull = opened(site, forge, is_draft=True)
    number, first = pull.number, pull.head
    assert (pull.branch, pull.base, first) == ("work/ü", "main", site.head("work/ü"))
    assert (pull.is_open, pull.is_draft, pull.is_queued) == (True, True, False)
    assert pull.is_mergeable is not False
    forge.describe_pull(number, "Newer text")
    assert forge.pull_from("work/ü").body == "Newer text"
    assert [(each.number, each.author) for each in forge.open_pulls()] == [(number, "alice")]
    assert merged(forge, number, first) is MergeOutcome.IS_DRAFT

    site.mark_ready(number)
    second = site.push("work/ü", {"more.py": "four\n"})
    eventually(lambda: (now := forge.pull(number)).head == second and now.is_mergeable, pause=0.2)
    assert merged(forge, number, first) is MergeOutcome.HEAD_MOVED
    assert forge.pull(number).is_open

    assert merged(forge, number, second) is MergeOutcome.MERGED
    assert merged(forge, number, second) is MergeOutcome.MERGED  # as after a lost answer
    assert merged(forge, number, first) is MergeOutcome.HEAD_MOVED
    pull = forge.pull_from("work/ü")
    assert (pull.is_open, pull.is_draft, pull.merge_commit) == (False, False, site.head())
    assert pull.merged_at
    assert forge.open_pulls() == []
    with pytest.raises(OnwardError) as raised:
        forge.pull(999)
    assert raised.value.problem.kind == ErrorKind.NO_PULL_REQUEST


def test_a_merge_waits_for_required_checks_and_reviews(site, forge):
    site.protect(checks=("unit",), reviews=1)
    pull = opened(site, forge)
    [missing] = forge.checks(pull.head, "main")
    assert (missing.name, missing.state, missing.is_required) == ("unit", CheckState.PENDING, True)
    assert forge.checks(pull.head) == []

    site.status(pull.head, "unit", "failure")
    site.status(pull.head, "style", "failure")
    required = {each.name: each.is_required for each in forge.checks(pull.head, "main")}
    assert required == {"unit": True, "style": False}
    assert merged(forge, pull.number, pull.head) is MergeOutcome.NEEDS_CHECKS
    site.status(pull.head, "unit", "success")
    assert merged(forge, pull.number, pull.head) is MergeOutcome.NEEDS_REVIEWS
    site.review(pull.number, "APPROVED")
    assert merged(forge, pull.number, pull.head) is MergeOutcome.MERGED


def test_a_branch_that_conflicts_or_is_behind_is_not_merged(site, forge):
    site.push("other", {"other.py": "theirs\n"})
    site.push("work", FILES)
    base = site.push("main", {"other.py": "ours\n"})
    site.protect(strict=True)
    behind, conflicting = (forge.create_pull(each, "main", each, "") for each in ("work", "other"))
    assert merged(forge, behind.number, behind.head) is MergeOutcome.NEEDS_BASE
    outcome = forge.merge(conflicting.number, conflicting.head, "merge").outcome
    assert outcome is MergeOutcome.NOT_READY
    assert site.head() == base


def test_a_status_is_posted_once_and_only_the_latest_counts(site, forge):
    def posted():
        return {each.name: each for each in forge.checks(commit)}

    commit = site.push("work", FILES)
    forge.post_status(commit, VERDICT_STATUS, CheckState.PASSED, "Verified")
    first = posted()[VERDICT_STATUS]
    assert (first.state, first.summary) == (CheckState.PASSED, "Verified")
    forge.post_status(commit, VERDICT_STATUS, CheckState.PASSED, "Verified")
    assert posted() == {VERDICT_STATUS: first}
    assert forge.checks(site.head()) == []

    forge.post_status(commit, VERDICT_STATUS, CheckState.FAILED, "A long reason. " * 20)
    assert posted()[VERDICT_STATUS].state is CheckState.FAILED
    assert posted()[VERDICT_STATUS].id != first.id

    site.proxy.most_per_page = 20
    for index in range(53):
        site.status(commit, f"job {index}", "error" if index else "pending")
    states = [each.state for each in posted().values()]
    assert (states.count(CheckState.FAILED), states.count(CheckState.PENDING)) == (53, 1)


def test_a_failed_job_gives_the_end_of_its_log_and_a_link_is_never_fetched(site, forge):
    log = "".join(f"step {index} of the job\n" for index in range(500)) + "失敗: add(2, 3)\n"
    commit = site.push("work", {WORKFLOW_PATH: WORKFLOW})
    if forge.name == "Gitea":
        runner = Runner(site)
        runner.finish_job("all clean", passes=True)
        runner.finish_job(log, passes=False)
    else:
        site.check_run(commit, "lint", "success", "all clean")
        site.check_run(commit, "unit", "failure", log)
    passed, failed = sorted(forge.checks(commit), key=lambda each: each.name)
    assert (passed.state, failed.state) == (CheckState.PASSED, CheckState.FAILED)
    assert "step 0 of" in forge.log_of(failed, 100_000)
    end = forge.log_of(failed, 200)
    assert end.endswith("失敗: add(2, 3)\n")
    assert len(end.encode()) <= 200
    assert end.splitlines()[0] in forge.log_of(failed, 100_000).splitlines()

    link = f"{forge.site}/bait/actions/runs/7/jobs/0"
    site.status(commit, "outside", "failure", target_url=link)
    [outside] = (each for each in forge.checks(commit) if each.name == "outside")
    assert (outside.url, forge.log_of(outside, 200)) == (link, None)
    assert not [each for each in site.proxy.requests if "bait" in each.path]


def test_reviews_come_with_their_threads_and_are_answered_there(site, forge):
    number = opened(site, forge).number
    assert forge.review_comments(number) == []
    site.review(number, "CHANGES_REQUESTED", "Not yet.")
    site.review_comment(number, "Why two?", path="new.py", line=2)
    site.review_comment(number, "And three?", user="carol", path="new.py", line=3)

    def by_body():
        return {each.body: each for each in forge.review_comments(number)}

    review, two, three = (by_body()[each] for each in ("Not yet.", "Why two?", "And three?"))
    assert (review.author, review.review) == ("bob", ReviewState.CHANGES_REQUESTED)
    assert (two.author, two.path, two.line, two.review) == ("bob", "new.py", 2, None)
    assert (three.author, three.thread, three.is_resolved) == ("carol", three.id, False)
    assert len({review.id, two.id, three.id}) == 3

    forge.reply(number, two, "It counts.")
    forge.reply(number, by_body()["It counts."], "From one.")
    for answer in (by_body()["It counts."], by_body()["From one."]):
        assert (answer.author, answer.thread) == ("alice", two.id)
    forge.reply(number, review, "Now?")
    assert [each.body for each in forge.comments(number)] == ["Now?"]


def test_the_token_is_redacted_from_all_text_that_is_posted(site, forge):
    [token] = (value for name, value in site.alice.env.items() if name.endswith("_TOKEN"))
    text = f"It was {token}."
    site.push("work", FILES)
    pull = forge.create_pull("work", "main", text, text)
    site.review_comment(pull.number, "Why?", path="new.py")
    [comment] = (each for each in forge.review_comments(pull.number) if each.path)
    forge.reply(pull.number, comment, text)
    forge.post_status(pull.head, VERDICT_STATUS, CheckState.FAILED, text)
    forge.describe_pull(pull.number, text)
    forge.comment(forge.create_issue(text, text).number, text)
    sent = [each.body.decode() for each in site.proxy.requests if b"It was" in each.body]
    assert len(sent) == 6
    assert token not in "".join(sent)

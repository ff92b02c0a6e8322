"""Merging a pull request: what stands in its way, the two endpoints, and the merge queue."""

import uuid as uuids

from tests.rig.github.routing import Answer, RefusalError, not_found, route
from tests.rig.github.state import Protection

_PASSING = ("success", "neutral", "skipped")
_HEAD_MOVED = "Head branch was modified. Review and try the merge again."
_NOT_MERGEABLE = "Pull Request is not mergeable"


def _protection(repo, pull):
    return repo.protections.get(pull.base, Protection())


def _results(repo, commit):
    statuses = [(each.context, each.state) for each in repo.latest_statuses(commit)]
    return statuses + [
        (each.name, each.conclusion or "pending") for each in repo.latest_runs(commit)
    ]


def _unmet_check(repo, pull):
    for name in _protection(repo, pull).checks:
        results = {result for each, result in _results(repo, pull.head) if each == name}
        if not results or not results <= set(_PASSING):
            state = "in progress" if "pending" in results else "failing" if results else "expected"
            return f'Required status check "{name}" is {state}.'
    return None


def _unmet_review(repo, issue):
    """Only the latest verdict of each person who can push counts."""
    verdicts = {
        each.user: each.state
        for each in repo.reviews
        if each.number == issue.number
        and each.state in ("APPROVED", "CHANGES_REQUESTED")
        and repo.allows(each.user, "write")
    }
    wanted, states = _protection(repo, issue.pull).reviews, list(verdicts.values())
    if wanted and "CHANGES_REQUESTED" in states:
        return "1 review requesting changes by reviewers with write access."
    if states.count("APPROVED") < wanted:
        return f"At least {wanted} approving review is required by reviewers with write access."
    return None


def _obstacle(repo, issue):
    """Returns the `mergeable_state` that forbids a merge and the message for it, or None."""
    pull = issue.pull
    if not repo.bare.merged_tree(pull.base_commit, pull.head):
        return "dirty", _NOT_MERGEABLE
    if pull.draft:
        return "draft", "Pull Request is still a draft"
    if _protection(repo, pull).strict and not repo.bare.contains(pull.head, pull.base_commit):
        return "behind", "Head branch is not up to date with the base branch."
    if unmet := _unmet_check(repo, pull) or _unmet_review(repo, issue):
        return "blocked", unmet
    return None


def mergeable_state(repo, issue):
    if obstacle := _obstacle(repo, issue):
        return obstacle[0]
    passes = all(result in _PASSING for _, result in _results(repo, issue.pull.head))
    return "clean" if passes else "unstable"


def _check(repo, issue, head, *, is_exempt=False):
    if issue.state != "open":
        raise RefusalError(405, _NOT_MERGEABLE)
    if head not in (None, issue.pull.head):
        raise RefusalError(409, _HEAD_MOVED)
    obstacle = _obstacle(repo, issue)
    if obstacle and not (is_exempt and obstacle[0] in ("behind", "blocked")):
        raise RefusalError(405, obstacle[1])


def merge(repo, issue, user, asked):
    """Moves the base branch, whatever its protection says. Returns the new commit."""
    pull, title = issue.pull, asked.get("commit_title", f"{issue.title} (#{issue.number})")
    message = f"{title}\n\n{asked.get('commit_message', '')}".strip()
    commit = repo.bare.merge(
        pull.base_commit, pull.head, asked.get("merge_method", "merge"), message
    )
    repo.bare.git("update-ref", f"refs/heads/{pull.base}", commit)
    repo.mark_merged(issue, commit, user)
    repo.merges.append(issue.number)
    repo.notice_pushes(user)
    return commit


def _merge_directly(repo, issue, user, asked):
    protection = _protection(repo, issue.pull)
    is_exempt = repo.allows(user, "admin") and not protection.binds_admins
    _check(repo, issue, asked.get("sha"), is_exempt=is_exempt)
    if protection.queue and not is_exempt:
        raise RefusalError(405, "Changes must be made through the merge queue")
    if (method := asked.get("merge_method", "merge")) not in repo.merge_methods:
        kind = "Merge commits" if method == "merge" else f"{method.title()} merges"
        raise RefusalError(405, f"{kind} are not allowed on this repository.")
    return merge(repo, issue, user, asked)


@route("PUT", "~/pulls/{pull_number}/merge")
def merge_now(call, pull_number):
    call.require("write")
    commit = _merge_directly(call.repo, call.pull(pull_number), call.user, call.body)
    return {"sha": commit, "merged": True, "message": "Pull Request successfully merged"}


@route("GET", "~/pulls/{pull_number}/merge")
def is_merged(call, pull_number):
    if not call.pull(pull_number).pull.merged_at:
        raise not_found()
    return Answer(204)


def _result(status, message, **details):
    return {"status": status, "details": {"message": message, **details}}


@route("PUT", "~/pulls/{pull_number}/merge-async")
def merge_later(call, pull_number):
    """The work is done after the next request for the repository has been answered."""
    if not call.github.has_merge_async:
        raise not_found()
    call.require("write")
    issue = call.pull(pull_number)
    if issue.pull.merged_at:
        return _result("merged", "Pull request is already merged.", sha=issue.pull.merge_commit)
    if issue.state != "open" or issue.pull.draft:
        state = "closed" if issue.state != "open" else "still a draft"
        return Answer(400, _result("failed", f"Pull request is {state}."))
    if issue.pull.queued_by:
        return _result("enqueued", "Pull request is already in the merge queue.")
    for earlier in call.repo.merge_requests.values():
        if earlier["issue"] is issue and earlier["result"]["status"] == "pending":
            return Answer(409, earlier["result"])
    asked, key = {"sha": issue.pull.head} | call.body, str(uuids.uuid4())
    options = {name: asked.get(name, "default") for name in ("merge_method", "merge_action")}
    result = _result("pending", "Accepted.", uuid=key, expected_head_sha=asked["sha"], **options)
    request = {"issue": issue, "user": call.user, "asked": asked, "result": result}
    call.repo.merge_requests[key] = request
    return Answer(202, result)


@route("GET", "~/pulls/{pull_number}/merge-async/{uuid}")
def merge_result(call, pull_number, uuid):
    return call.one(call.repo.merge_requests, uuid)["result"]


def pending_requests(repo):
    return [each for each in repo.merge_requests.values() if each["result"]["status"] == "pending"]


def carry_out(repo, request):
    try:
        request["result"] = _outcome(repo, request["issue"], request["user"], request["asked"])
    except RefusalError as refusal:
        request["result"] = _result("failed", refusal.answer.body["message"])


def _outcome(repo, issue, user, asked):
    action, has_queue = asked.get("merge_action", "default"), _protection(repo, issue.pull).queue
    if action == "direct_merge" or (action == "default" and not has_queue):
        commit = _merge_directly(repo, issue, user, asked)
        return _result("merged", "Pull request was merged.", sha=commit)
    if not has_queue:
        return _result("failed", "The base branch has no merge queue.")
    _check(repo, issue, asked["sha"])
    issue.pull.queued_by = user
    issue.note("added_to_merge_queue", user)
    issue.change()
    return _result("enqueued", "Pull request is in the merge queue.")

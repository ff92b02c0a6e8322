"""Pull requests, their reviews, and the comments on their lines."""

from tests.rig.github import merging, views
from tests.rig.github.issue_routes import edit, title_in
from tests.rig.github.routing import Answer, RefusalError, invalid, route
from tests.rig.github.state import REVIEW_STATES, Pull, Review, ReviewComment


@route("GET", "~/pulls")
def pulls(call):
    """GitHub ignores a `head` that lacks its owner."""
    query, head = call.query, call.query.get("head", "")
    wanted = (
        each
        for each in call.repo.pulls()
        if query.get("state", "open") in ("all", each.state)
        and query.get("base", each.pull.base) == each.pull.base
        and (":" not in head or head == f"{call.repo.owner}:{each.pull.branch}")
    )
    direction = "desc" if query.get("sort", "created") == "created" else "asc"
    return call.page(call.in_order(wanted, direction), views.listed_pull)


def _commit_on(call, branch, field):
    if branch not in call.repo.branches:
        raise invalid("PullRequest", field=field)
    return call.repo.branches[branch]


@route("POST", "~/pulls")
def open_pull(call):
    repo, base = call.repo, call.body["base"]
    branch = call.body["head"].removeprefix(f"{repo.owner}:")
    head, base_commit = _commit_on(call, branch, "head"), _commit_on(call, base, "base")
    if any((e.state, e.pull.branch, e.pull.base) == ("open", branch, base) for e in repo.pulls()):
        message = f"A pull request already exists for {repo.owner}:{branch}."
        raise invalid("PullRequest", message=message)
    if repo.bare.contains(base_commit, head):
        raise invalid("PullRequest", message=f"No commits between {base} and {branch}")
    draft = call.body.get("draft", False)
    pull = Pull(branch=branch, base=base, head=head, base_commit=base_commit, draft=draft)
    body = call.text("Issue", may_be_blank=True)
    issue = repo.add_issue(user=call.user, title=title_in(call), body=body, pull=pull)
    repo.bare.git("update-ref", f"refs/pull/{issue.number}/head", head)
    return Answer(201, views.pull(repo, issue))


@route("GET", "~/pulls/{pull_number}")
def one_pull(call, pull_number):
    """The first look after either branch has moved only starts the work on `mergeable`."""
    issue = call.pull(pull_number)
    pull = issue.pull
    known, pull.computed_for = pull.computed_for, (pull.head, pull.base_commit)
    if known != pull.computed_for or issue.state != "open":
        return views.pull(call.repo, issue)
    return views.pull(call.repo, issue, merging.mergeable_state(call.repo, issue))


@route("PATCH", "~/pulls/{pull_number}")
def edit_pull(call, pull_number):
    issue = call.pull(pull_number)
    base = call.body.get("base", issue.pull.base)
    _commit_on(call, base, "base")
    edit(call, issue)
    issue.pull.base = base
    if issue.state == "open":
        call.repo.follow_branches(issue, call.user)
    return views.pull(call.repo, issue)


def _on(call, number, records):
    call.pull(number)
    return [each for each in records if each.number == number]


@route("GET", "~/pulls/{pull_number}/reviews")
def reviews(call, pull_number):
    its_own = _on(call, pull_number, call.repo.reviews)
    seen = (each for each in its_own if each.state != "PENDING" or each.user == call.user)
    return call.page(seen, views.review)


def _add_review(call, issue, state="COMMENTED", body=""):
    commit = call.body.get("commit_id", issue.pull.head)
    review = Review(number=issue.number, user=call.user, body=body, state=state, commit=commit)
    call.repo.reviews.append(review)
    issue.change()
    return review


def _add_comment(call, review, **fields):
    where = {"number": review.number, "review": review.id, "commit": review.commit}
    comment = ReviewComment(user=call.user, **where, **fields)
    call.repo.review_comments[comment.id] = comment
    return Answer(201, views.review_comment(call.repo, comment))


@route("POST", "~/pulls/{pull_number}/reviews")
def submit_review(call, pull_number):
    issue, state = call.pull(pull_number), REVIEW_STATES.get(call.body.get("event"), "PENDING")
    if call.user == issue.user and state in ("APPROVED", "CHANGES_REQUESTED"):
        verb = "approve" if state == "APPROVED" else "request changes on"
        errors = [f"Review Can not {verb} your own pull request"]
        raise RefusalError(422, "Unprocessable Entity", errors=errors)
    review = _add_review(call, issue, state, call.body.get("body", ""))
    for each in call.body.get("comments", ()):
        line = each.get("line", each.get("position"))
        _add_comment(call, review, body=each["body"], path=each["path"], line=line)
    return views.review(call.repo, review)


@route("GET", "~/pulls/{pull_number}/comments")
def review_comments(call, pull_number):
    pending = {each.id for each in call.repo.reviews if each.state == "PENDING"}
    its_own = _on(call, pull_number, call.repo.review_comments.values())
    seen = (each for each in its_own if each.review not in pending)
    return call.page(call.in_order(seen, "asc"), views.review_comment)


@route("POST", "~/pulls/{pull_number}/comments")
def comment_on_line(call, pull_number):
    if "in_reply_to" in call.body:
        return reply(call, pull_number, call.body["in_reply_to"])
    issue, body = call.pull(pull_number), call.text("PullRequestReviewComment")
    where = {"path": call.body["path"], "line": call.body.get("line")}
    return _add_comment(call, _add_review(call, issue), body=body, **where)


@route("POST", "~/pulls/{pull_number}/comments/{comment_id}/replies")
def reply(call, pull_number, comment_id):
    """Only a thread's first comment takes replies. Each makes a review of its own, with no text."""
    its_own = _on(call, pull_number, call.repo.review_comments.values())
    first = call.one({each.id: each for each in its_own if not each.reply_to}, comment_id)
    body = call.text("PullRequestReviewComment")
    where = {"path": first.path, "line": first.line, "reply_to": first.id}
    return _add_comment(call, _add_review(call, call.pull(pull_number)), body=body, **where)

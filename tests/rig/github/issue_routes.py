"""Issues, their assignees and their comments. A pull request is an issue too."""

from tests.rig.github import views
from tests.rig.github.routing import Answer, RefusalError, invalid, route
from tests.rig.github.state import Comment


def _is_wanted(issue, query):
    assignee, labels = query.get("assignee"), filter(None, query.get("labels", "").split(","))
    matching = {None: True, "*": bool(issue.assignees), "none": not issue.assignees}
    return (
        query.get("state", "open") in ("all", issue.state)
        and query.get("creator", issue.user) == issue.user
        and matching.get(assignee, assignee in issue.assignees)
        and set(labels) <= set(issue.labels)
    )


def _assignable(call, login, number):
    commenters = (each.user for each in call.repo.comments.values() if each.number == number)
    return login in (*call.repo.roles, *commenters)


def _triaged(call, number=None):
    """Returns the assignees and labels to set. Without the right, GitHub drops them in silence."""
    if not call.repo.allows(call.user, "triage"):
        return {}
    fields = {name: call.body[name] for name in ("assignees", "labels") if name in call.body}
    if "assignees" in fields:
        fields["assignees"] = [login.lower() for login in fields["assignees"]]
    for login in fields.get("assignees", ()):
        if not _assignable(call, login, number):
            raise invalid("Issue", field="assignees", value=login)
    return fields


def title_in(call):
    title = str(call.body["title"]).strip()
    if not 0 < len(title) <= 256:
        raise invalid("Issue", field="title")
    return title


def edit(call, issue):
    """Applies the request's title, body and state."""
    if call.user != issue.user:
        call.require("triage")
    fields = {"title": title_in(call)} if "title" in call.body else {}
    if "body" in call.body:
        fields["body"] = call.text("Issue", may_be_blank=True)
    if call.body.get("state") == "open" and issue.pull and issue.pull.merged_at:
        raise invalid("PullRequest", field="state", message="state cannot be changed")
    issue.change(**fields)
    issue.set_state(call.body.get("state", issue.state), call.user, call.body.get("state_reason"))


@route("GET", "~/issues")
def issues(call):
    wanted = (each for each in call.repo.issues.values() if _is_wanted(each, call.query))
    return call.page(call.in_order(wanted, "desc"), views.issue)


@route("POST", "~/issues")
def file_issue(call):
    if not call.repo.has_issues:
        raise RefusalError(410, "Issues has been disabled in this repository.")
    fields = {"title": title_in(call), "body": call.text("Issue", may_be_blank=True)}
    issue = call.repo.add_issue(user=call.user, **fields, **_triaged(call))
    return Answer(201, views.issue(call.repo, issue))


@route("GET", "~/issues/{issue_number}")
def one_issue(call, issue_number):
    return views.issue(call.repo, call.issue(issue_number))


@route("PATCH", "~/issues/{issue_number}")
def edit_issue(call, issue_number):
    issue, fields = call.issue(issue_number), _triaged(call, issue_number)
    edit(call, issue)
    issue.change(**fields)
    return views.issue(call.repo, issue)


@route("POST", "~/issues/{issue_number}/assignees")
def add_assignees(call, issue_number):
    issue, asked = call.issue(issue_number), map(str.lower, call.body.get("assignees", ()))
    if call.repo.allows(call.user, "triage"):
        added = (login for login in asked if _assignable(call, login, issue_number))
        issue.change(assignees=list(dict.fromkeys((*issue.assignees, *added))))
    return Answer(201, views.issue(call.repo, issue))


@route("DELETE", "~/issues/{issue_number}/assignees")
def remove_assignees(call, issue_number):
    issue, asked = call.issue(issue_number), [*map(str.lower, call.body.get("assignees", ()))]
    if call.repo.allows(call.user, "triage"):
        issue.change(assignees=[login for login in issue.assignees if login not in asked])
    return views.issue(call.repo, issue)


@route("GET", "~/issues/{issue_number}/events")
@route("GET", "~/issues/{issue_number}/timeline")
def events(call, issue_number):
    """Only closing, reopening, merging, and joining or leaving the merge queue."""
    return call.page(call.issue(issue_number).events, views.event)


@route("GET", "~/issues/comments")
def all_comments(call):
    return call.page(call.in_order(call.repo.comments.values(), "asc"), views.comment)


@route("GET", "~/issues/{issue_number}/comments")
def comments(call, issue_number):
    call.issue(issue_number)
    its_own = (each for each in call.repo.comments.values() if each.number == issue_number)
    return call.page(call.in_order(its_own, "asc"), views.comment)


@route("POST", "~/issues/{issue_number}/comments")
def add_comment(call, issue_number):
    issue = call.issue(issue_number)
    comment = Comment(number=issue_number, user=call.user, body=call.text("IssueComment"))
    call.repo.comments[comment.id] = comment
    issue.change()
    return Answer(201, views.comment(call.repo, comment))


@route("GET", "~/issues/comments/{comment_id}")
def one_comment(call, comment_id):
    return views.comment(call.repo, call.one(call.repo.comments, comment_id))


def _editable(call, comment_id):
    """Whoever can push may edit anyone's comment, and it keeps its author."""
    comment = call.one(call.repo.comments, comment_id)
    if comment.user != call.user:
        call.require("write")
    return comment


@route("PATCH", "~/issues/comments/{comment_id}")
def edit_comment(call, comment_id):
    """It leaves the issue's `updated_at` alone, as GitHub does not promise to move it."""
    comment = _editable(call, comment_id)
    comment.change(body=call.text("IssueComment"))
    return views.comment(call.repo, comment)


@route("DELETE", "~/issues/comments/{comment_id}")
def delete_comment(call, comment_id):
    del call.repo.comments[_editable(call, comment_id).id]
    return Answer(204)

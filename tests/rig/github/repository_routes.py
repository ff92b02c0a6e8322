"""Users, repositories, who may do what, branches and their protection."""

import base64

from tests.rig.github import views
from tests.rig.github.routing import Answer, RefusalError, not_found, route
from tests.rig.github.state import BOT, USERS, Protection


@route("GET", "/meta")
def meta(call):
    return {"verifiable_password_authentication": False}


@route("GET", "/user")
def me(call):
    if not call.user:
        raise RefusalError(401, "Requires authentication")
    if call.user == BOT:
        raise RefusalError(403, "Resource not accessible by integration")
    return views.user(call.user) | {"user_view_type": "public"}


@route("GET", "/users/{username}/keys")
def keys(call, username):
    known = call.one(call.github.public_keys, username.lower())
    return call.page({"id": number, "key": key} for number, key in enumerate(known, 1))


@route("GET", "~")
def repository(call):
    return views.full_repository(call.repo, call.user)


@route("GET", "~/collaborators")
def collaborators(call):
    call.require("write", "Must have push access to view repository collaborators.")
    wanted = call.query.get("permission", "pull")
    shown = (views.collaborator(call.repo, each) for each in call.repo.roles)
    return call.page(each for each in shown if each["permissions"][wanted])


@route("GET", "~/collaborators/{username}/permission")
def permission(call, username):
    call.require("write", "Must have push access to view collaborator permission.")
    if (login := username.lower()) not in (*USERS, BOT, *call.repo.roles):
        raise RefusalError(404, f"{username} is not a user")
    role = call.repo.role(login)
    older_name = {"maintain": "write", "triage": "read"}.get(role, role)
    user = views.collaborator(call.repo, login)
    return {"permission": older_name, "role_name": role, "user": user}


@route("GET", "~/assignees")
def assignees(call):
    return call.page(views.user(each) for each in call.repo.roles)


@route("GET", "~/assignees/{assignee}")
def is_assignable(call, assignee):
    call.one(call.repo.roles, assignee.lower())
    return Answer(204)


@route("GET", "~/contents/{path}")
def contents(call, path):
    """Only of files."""
    name = f"{call.query.get('ref', call.repo.default_branch)}:{path}"
    if (found := call.repo.bare.run("cat-file", "blob", name)).returncode:
        raise not_found()
    content = {"encoding": "base64", "content": base64.encodebytes(found.stdout).decode()}
    return {"type": "file", "path": path, "name": path.rpartition("/")[2], **content}


@route("GET", "~/git/ref/{ref}")
def reference(call, ref):
    if not (commit := call.repo.bare.commit_of(f"refs/{ref}")):
        raise not_found()
    return {"ref": f"refs/{ref}", "object": {"type": "commit", "sha": commit}}


@route("DELETE", "~/git/refs/{ref}")
def delete_reference(call, ref):
    call.require("write")
    if not call.repo.bare.commit_of(f"refs/{ref}"):
        raise RefusalError(422, "Reference does not exist")
    call.repo.bare.git("update-ref", "-d", f"refs/{ref}")
    call.repo.notice_pushes(call.user)
    return Answer(204)


def _protection(call, branch, *, by_rules):
    found = call.repo.protections.get(branch)
    return found if found and found.by_rules == by_rules else None


def _required_checks(protection):
    checks = [{"context": name, "app_id": None} for name in protection.checks]
    return {"contexts": list(protection.checks), "checks": checks}


@route("GET", "~/branches/{branch}")
def one_branch(call, branch):
    """Anyone who can read sees the required checks here, but not those of a ruleset."""
    commit, older = call.one(call.repo.branches, branch), _protection(call, branch, by_rules=False)
    checks = _required_checks(older or Protection())
    checks["enforcement_level"] = "everyone" if checks["contexts"] else "off"
    return {
        "name": branch,
        "commit": {"sha": commit},
        "protected": branch in call.repo.protections,
        "protection": {"enabled": bool(older), "required_status_checks": checks},
    }


@route("GET", "~/branches/{branch}/protection")
def branch_protection(call, branch):
    if not call.repo.allows(call.user, "admin"):
        raise not_found()
    if not (found := _protection(call, branch, by_rules=False)):
        raise RefusalError(404, "Branch not protected")
    shown = {"enforce_admins": {"enabled": found.binds_admins}}
    if found.checks:
        shown["required_status_checks"] = _required_checks(found) | {"strict": found.strict}
    if found.reviews:
        shown["required_pull_request_reviews"] = {"required_approving_review_count": found.reviews}
    return shown


@route("GET", "~/rules/branches/{branch}")
def rules(call, branch):
    found, parameters = _protection(call, branch, by_rules=True) or Protection(), {}
    if found.checks:
        parameters["required_status_checks"] = {
            "required_status_checks": [{"context": name} for name in found.checks],
            "strict_required_status_checks_policy": found.strict,
        }
    if found.reviews:
        parameters["pull_request"] = {"required_approving_review_count": found.reviews}
    if call.repo.protections.get(branch, found).queue:
        parameters["merge_queue"] = {"merge_method": "MERGE", "check_response_timeout_minutes": 60}
    return call.page({"type": kind, "parameters": each} for kind, each in parameters.items())

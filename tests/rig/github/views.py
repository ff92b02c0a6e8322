"""The fake's records as the API shows them, without the fields that are always blank."""

import zlib

from tests.rig.github.state import ROLES


def _api(repo):
    return f"{repo.url}/api/v3/repos/{repo.name}"


def _page(repo, number):
    return f"{repo.url}/{repo.name}/{'pull' if repo.issues[number].pull else 'issues'}/{number}"


def _fields(record, names):
    return {name: getattr(record, name) for name in names.split()}


def user(login):
    kind = "Bot" if login and login.endswith("[bot]") else "User"
    return login and {"login": login, "id": zlib.crc32(login.encode()), "type": kind}


def _author(repo, login):
    """COLLABORATOR says nothing of the right to push: one who may only read has it too."""
    known = "COLLABORATOR" if login in repo.roles else "NONE"
    return {"user": user(login), "author_association": "OWNER" if login == repo.owner else known}


def _permissions(repo, login):
    names = ("pull", "triage", "push", "maintain", "admin")
    return {name: repo.allows(login, role) for name, role in zip(names, ROLES[1:], strict=True)}


def collaborator(repo, login):
    return user(login) | {"permissions": _permissions(repo, login), "role_name": repo.role(login)}


def repository(repo):
    return {
        "id": repo.id,
        "name": repo.name.partition("/")[2],
        "full_name": repo.name,
        "owner": user(repo.owner),
        "private": repo.private,
        "url": _api(repo),
        "html_url": f"{repo.url}/{repo.name}",
    }


def full_repository(repo, login):
    shown = repository(repo) | _fields(repo, "default_branch has_issues created_at")
    shown |= {
        "visibility": "private" if repo.private else "public",
        "clone_url": f"{repo.url}/{repo.name}.git",
        "open_issues_count": sum(each.state == "open" for each in repo.issues.values()),
    }
    if login:
        shown["permissions"] = _permissions(repo, login)
    if repo.allows(login, "write"):
        names = {"merge": "merge_commit", "squash": "squash_merge", "rebase": "rebase_merge"}
        shown |= {f"allow_{name}": method in repo.merge_methods for method, name in names.items()}
    return shown


def _issue_or_pull(repo, record):
    return {
        **_fields(record, "id number title state created_at updated_at closed_at"),
        **_author(repo, record.user),
        "body": record.body or None,
        "html_url": _page(repo, record.number),
        "labels": [{"name": name, "description": ""} for name in record.labels],
        "assignee": user(next(iter(record.assignees), None)),
        "assignees": [user(each) for each in record.assignees],
    }


def _count(comments, number):
    return sum(each.number == number for each in comments.values())


def issue(repo, record):
    shown = _issue_or_pull(repo, record) | {
        "url": f"{_api(repo)}/issues/{record.number}",
        "repository_url": _api(repo),
        "state_reason": None if record.pull else record.state_reason,
        "comments": _count(repo.comments, record.number),
    }
    if record.pull:
        links = {"url": f"{_api(repo)}/pulls/{record.number}", "html_url": shown["html_url"]}
        shown["pull_request"] = links | {"merged_at": record.pull.merged_at}
        shown["draft"] = record.pull.draft
    return shown


def listed_pull(repo, record):
    def end(branch, commit):
        where = {"repo": repository(repo), "user": user(repo.owner)}
        return {"label": f"{repo.owner}:{branch}", "ref": branch, "sha": commit} | where

    return _issue_or_pull(repo, record) | {
        **_fields(record.pull, "draft merged_at"),
        "url": f"{_api(repo)}/pulls/{record.number}",
        "merge_commit_sha": record.pull.merge_commit,
        "head": end(record.pull.branch, record.pull.head),
        "base": end(record.pull.base, record.pull.base_commit),
    }


def pull(repo, record, state="unknown"):
    return listed_pull(repo, record) | {
        "merged": bool(record.pull.merged_at),
        "merged_by": user(record.pull.merged_by),
        "mergeable": None if state == "unknown" else state != "dirty",
        "mergeable_state": state,
        "comments": _count(repo.comments, record.number),
        "review_comments": _count(repo.review_comments, record.number),
    }


def event(_, record):
    return record | {"actor": user(record["actor"])}


def comment(repo, record):
    return {
        **_fields(record, "id body created_at updated_at"),
        **_author(repo, record.user),
        "url": f"{_api(repo)}/issues/comments/{record.id}",
        "issue_url": f"{_api(repo)}/issues/{record.number}",
        "html_url": f"{_page(repo, record.number)}#issuecomment-{record.id}",
    }


def review(repo, record):
    return {
        **_fields(record, "id body state"),
        **_author(repo, record.user),
        **({} if record.state == "PENDING" else {"submitted_at": record.created_at}),
        "commit_id": record.commit,
        "html_url": f"{_page(repo, record.number)}#pullrequestreview-{record.id}",
        "pull_request_url": f"{_api(repo)}/pulls/{record.number}",
    }


def review_comment(repo, record):
    return {
        **_fields(record, "id body path created_at updated_at"),
        **_author(repo, record.user),
        **({"in_reply_to_id": record.reply_to} if record.reply_to else {}),
        **({"line": record.line, "original_line": record.line} if record.line else {}),
        "pull_request_review_id": record.review,
        "commit_id": record.commit,
        "original_commit_id": record.commit,
        "diff_hunk": f"@@ -{record.line or 1} +{record.line or 1} @@",
        "html_url": f"{_page(repo, record.number)}#discussion_r{record.id}",
        "pull_request_url": f"{_api(repo)}/pulls/{record.number}",
    }


def simple_status(_, record):
    return _fields(record, "id state context description target_url created_at updated_at")


def status(repo, record):
    return simple_status(repo, record) | {"creator": user(record.user)}


def job(repo, record):
    return {
        **_fields(record, "id name conclusion"),
        "head_sha": record.commit,
        "status": "completed" if record.conclusion else "in_progress",
        "started_at": record.created_at,
        "completed_at": record.updated_at if record.conclusion else None,
        "html_url": f"{repo.url}/{repo.name}/actions/runs/1/job/{record.id}",
    }


def check_run(repo, record):
    shown = job(repo, record)
    return shown | {
        "details_url": shown["html_url"],
        "output": {"summary": record.summary},
        "app": {"id": zlib.crc32(record.app.encode()), "slug": record.app, "owner": user("github")},
    }

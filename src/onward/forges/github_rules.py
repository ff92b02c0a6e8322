"""What a branch on GitHub requires of a pull request, by its protection and its rulesets."""

from typing import Any
from urllib.parse import quote

from msgspec import Struct

from onward.forges import github_records as records
from onward.forges.github_reader import Reader, unless_refused


class Requirements(Struct):
    """As much as this token can see. GitHub may require more."""

    is_protected: bool = False
    checks: set[str] = set()
    approvals: int = 0
    has_queue: bool = False
    barred_styles: set[str] = set()


def requirements_of(reader: Reader, repo: str, branch: str) -> Requirements:
    """Return what anyone can see of the requirements. It costs no quota while they stay."""
    found = Requirements()
    path = f"{repo}/branches/{quote(branch)}"
    if record := unless_refused(lambda: reader.get(path, records.Branch)):
        found.is_protected = record.protected
        _add_protection(found, record.protection)
    for rule in rules_of(reader, repo, branch):
        _add_rule(found, rule.type, rule.parameters or {})
    return found


def all_requirements_of(reader: Reader, repo: str, branch: str, *, is_admin: bool) -> Requirements:
    """Return the requirements for a merge. Only an administrator sees all of a protection."""
    reader.forget_hidden(_rules_path(repo, branch))
    found = requirements_of(reader, repo, branch)
    if is_admin:
        path = f"{repo}/branches/{quote(branch)}/protection"
        _add_protection(found, unless_refused(lambda: reader.get(path, records.Protection)))
    return found


def _rules_path(repo: str, branch: str) -> str:
    return f"{repo}/rules/branches/{quote(branch)}"


def rules_of(reader: Reader, repo: str, branch: str) -> list[records.Rule]:
    path = _rules_path(repo, branch)
    return reader.unless_hidden(path, lambda: reader.every(path, records.Rule)) or []


def _add_protection(found: Requirements, protection: records.Protection | None) -> None:
    if not protection:
        return
    if (checks := protection.required_status_checks) and checks.enforcement_level != "off":
        found.checks |= {*checks.contexts, *(each.context for each in checks.checks)}
    if reviews := protection.required_pull_request_reviews:
        found.approvals = max(found.approvals, reviews.required_approving_review_count)
    if protection.required_linear_history and protection.required_linear_history.enabled:
        found.barred_styles.add("merge")


def _add_rule(found: Requirements, kind: str, parameters: dict[str, Any]) -> None:
    found.is_protected = True
    if kind == "merge_queue":
        found.has_queue = True
    elif kind == "required_linear_history":
        found.barred_styles.add("merge")
    elif kind == "required_status_checks":
        found.checks |= {each["context"] for each in parameters.get("required_status_checks", ())}
    elif kind == "pull_request":
        found.approvals = max(found.approvals, parameters.get("required_approving_review_count", 0))
        if allowed := parameters.get("allowed_merge_methods"):
            found.barred_styles |= {"merge", "squash", "rebase"}.difference(allowed)

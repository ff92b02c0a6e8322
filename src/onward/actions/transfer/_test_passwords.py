"""Letting the made-up passwords of test files and docs through."""

from collections.abc import Mapping

from onward.evidence.findings import is_test_file
from onward.evidence.holds.likely_secrets import is_likely_real
from onward.model.task import Task
from onward.redaction.known_values import known_to, known_values
from onward.redaction.scanning import Secret
from onward.redaction.source_scan import Leak
from onward.redaction.values import is_random


def without_test_passwords(leaks: list[Leak], task: Task, env: Mapping[str, str]) -> list[Leak]:
    """Return the leaks, less values such as `password="hunter2"` in a test file or in docs.

    One that looks generated, or is also in a `.env` file, a variable or a prompt, still counts.
    """
    if not leaks:
        return leaks
    known = {*known_to(task), *known_values(None, env)}
    kept = (
        Leak(where, [each for each in secrets if not _is_made_up(each, where, known)])
        for where, secrets in leaks
    )
    return [leak for leak in kept if leak.secrets]


def _is_made_up(secret: Secret, path: str, known: set[str]) -> bool:
    if any(each in secret.value for each in known):
        return False
    if secret.is_example or not is_test_file(path):
        return secret.is_example
    return not is_likely_real(secret, path) and not is_random(secret.value, 8)

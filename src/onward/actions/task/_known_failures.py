"""Listing tests as `known_failures`, when a person asks for it."""

from collections.abc import Sequence
from pathlib import Path

from onward.actions.task._project_settings import Project
from onward.actions.task._trusted_commands import record_trust
from onward.model.text import count, encodable
from onward.model.verdict import Finding
from onward.settings.files import read_project_settings
from onward.settings.known_failures import add_known_failures
from onward.store.registry import Registry


def list_as_known(registry: Registry, file: Path, tests: Sequence[str]) -> Finding:
    """Add the tests to the file. Its new list is trusted only if the old one was."""
    before = Project(file, read_project_settings(file)).test_settings()
    was_trusted = not before.lines or registry.is_trusted(file, before.as_stored)
    add_known_failures(file, tests)
    if was_trusted:
        record_trust(registry, Project(file, read_project_settings(file)).test_settings())
    message = f"Listed {count(len(tests), 'test')} as `known_failures` in {file}."
    return Finding("known_failures", encodable(message))

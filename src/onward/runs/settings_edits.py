"""Telling an agent's edits to `.onward.toml` from the user's, where the two share a folder."""

from pathlib import Path

from msgspec.structs import replace

from onward.model.task import Task, TrackedFiles
from onward.settings.changes import fingerprints


def before_run(task: Task, tracked: TrackedFiles) -> TrackedFiles:
    """Note the settings as the agent finds them."""
    seen = None if task.own_worktree else fingerprints(Path(task.folder))
    return replace(tracked, settings_seen=seen)


def after_run(task: Task, tracked: TrackedFiles) -> TrackedFiles:
    """Count each setting that has changed during the run as the agent's."""
    if tracked.settings_seen is None:
        return tracked
    now = fingerprints(Path(task.folder))
    edited = {*tracked.agents_settings, *set(now).difference(tracked.settings_seen)}
    return replace(tracked, settings_seen=now, agents_settings=tuple(sorted(edited)))

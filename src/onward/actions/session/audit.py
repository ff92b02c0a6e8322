"""`audit`: what an agent really did in a session."""

from __future__ import annotations

from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from onward.model.errors import ErrorKind, OnwardError
from onward.model.remedies import Remedy, shell_line
from onward.model.role import Role
from onward.sessions.locating import Located, by_content, by_id, header_of, newest_in, transcript_of
from onward.sessions.read_ahead import is_worth_reading_ahead, reading_ahead
from onward.sessions.reader import SessionReader
from onward.system.files import typed_path
from onward.system.home import Home
from onward.system.streaming import StreamBrokenError

if TYPE_CHECKING:
    from onward.model.audit import Audit
    from onward.model.task import Session, Task


def audit(
    home: Home, target: str | None, role: Role | None = None, *, with_timeline: bool = False
) -> Audit:
    """Audit the session that `target` names, or else this folder's latest."""
    located = _latest_here(home) if target is None else locate(home, target, role)
    found = _audit_transcript(home, located, with_timeline=with_timeline)
    if target and not _is_path(target) and is_task(home, target):
        _add_verdict_on_work(home, target, found)
    return found


def _add_verdict_on_work(home: Home, name: str, found: Audit) -> None:
    """Add the task's own verdict, with a note if the agent's true claims would hide it."""
    from onward.model.verdict import Judgement
    from onward.store.registry import Registry
    from onward.tasks.observing import read_folder, standing_of

    with Registry(home) as registry:
        task = registry.task(name)
        now = standing_of(registry, task, partial(read_folder, home))
    work = now.judgement
    if work is None and task.history.arrival:  # its sender's word does not count here
        work = Judgement.UNVERIFIED
    found.task_verdict = work
    if found.verdict is Judgement.VERIFIED and work not in (None, Judgement.VERIFIED):
        see = shell_line("onward", "status", task.handle)
        found.notes.append(
            f"`audit` judges only what the agent said. The task's work is {work}: see `{see}`."
        )


def _audit_transcript(home: Home, located: Located, *, with_timeline: bool) -> Audit:
    if is_worth_reading_ahead(located.path):
        with suppress(StreamBrokenError), reading_ahead(*located) as reader:
            return _audited(home, reader, with_timeline=with_timeline)
    return _audited(home, SessionReader(*located), with_timeline=with_timeline)


def _audited(home: Home, reader: SessionReader, *, with_timeline: bool) -> Audit:
    # Imported here, so that another core can parse the transcript meanwhile.
    from onward.evidence.audits import audit_session
    from onward.evidence.known_runners import load_own_runners
    from onward.evidence.project_runners import use_runners_in

    load_own_runners(home.settings)
    note = use_runners_in(home, header_of(Located(reader.agent, reader.path)).folder)
    found = audit_session(reader, with_timeline=with_timeline)
    found.notes = [note] if note else []
    return found


def _latest_here(home: Home) -> Located:
    """Find the latest session that began in this folder, or else above it in its repository."""
    from onward.system.git import find_repository

    here = typed_path(".")
    if found := newest_in({here}, home.env):
        return found
    repository = find_repository(here)
    above = {up for up in here.parents if repository and up.is_relative_to(repository.root)}
    if above and (found := newest_in(above, home.env)):
        return found
    raise OnwardError(
        ErrorKind.UNKNOWN_SESSION,
        f"No session began in {here}.",
        "Name a task, a session or a file.",
        Remedy.onward("List the sessions", "sessions"),
    )


def is_task(home: Home, name: str) -> bool:
    from onward.store.registry import Registry

    with Registry(home) as registry:
        return bool(registry.tasks_named(name))


def locate(home: Home, target: str, role: Role | None = None) -> Located:
    """Find the transcript that `target` names: a task first, then a file, then a session's id.

    Of a task, that is the session which did the work, unless `role` names another.
    """
    if role:
        return _of_task(home, target, role)
    path = typed_path(target)
    if _is_path(target):
        path.stat()  # raises if there is no such file
        return by_content(path)
    if is_task(home, target):
        return _of_task(home, target, None)
    if found := (by_content(path) if path.is_file() else by_id(target, home.env)):
        return found
    raise OnwardError(
        ErrorKind.UNKNOWN_TASK,
        f"There is no task, session or file named {target[:100]!r}.",
        "Of a session's id, give at least 8 characters.",
        Remedy.onward("List the tasks", "status"),
    )


def _is_path(target: str) -> bool:
    return "/" in target or (target.endswith((".jsonl", ".zst")) and typed_path(target).is_file())


def _of_task(home: Home, name: str, role: Role | None) -> Located:
    from onward.runs.relays import picked_up
    from onward.sessions.copies import Copy
    from onward.store.registry import Registry
    from onward.tasks.next_run import work_role

    with Registry(home) as registry:
        task = picked_up(registry, name)
    role = role or work_role(task)
    session = task.last_session(role)
    if session and (path := _in_checkpoint(home, task, session)):
        return Located(session.agent, path)
    if session and (
        path := transcript_of(session, home.env) or Copy(home, task, session).transcript()
    ):
        return Located(session.agent, path)
    why = "is gone: agents delete old ones" if session else "has not begun"
    raise OnwardError(
        ErrorKind.NO_TRANSCRIPT,
        f"The {role} session of {name} {why}.",
        "",
        Remedy.onward("See its sessions", "status", task.handle),
    )


def _in_checkpoint(home: Home, task: Task, session: Session) -> Path | None:
    """Return the session's transcript from the last checkpoint, while the task's work is away."""
    if (run := task.history.away) is None:
        return None
    from onward.fleet.remote_run import SentRun
    from onward.system.scratch import scratch_folder

    with scratch_folder(home) as scratch:
        return SentRun(home, task, run.id).transcript(session.id, scratch)

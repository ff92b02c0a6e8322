"""`task adopt`: make a task of a session that began outside Onward."""

from pathlib import Path

from msgspec.structs import replace

from onward.actions.task._chosen_options import Choices, apply_choices
from onward.actions.task._folders import require_same_folder, usable_folder
from onward.actions.task._guarded_history import (
    copy_ignored_writes,
    copy_snapshots,
    files_before,
    guarded_in,
    new_verdicts,
)
from onward.actions.task._inspect import report_on
from onward.actions.task._leases import require_available
from onward.actions.task._new_task import blank_task, new_task
from onward.actions.task._reuse_name import make_room_for
from onward.actions.task._start_run import give_port, require_no_other_task
from onward.actions.task._task_lock import task_lock
from onward.agents import AGENTS
from onward.evidence.session_digest import digest_session
from onward.model.entries import SessionAdopted
from onward.model.errors import ErrorKind, OnwardError
from onward.model.remedies import Placeholder, Remedy
from onward.model.report import Report
from onward.model.role import Role
from onward.model.session_digest import SessionDigest
from onward.model.task import Session, Task, require_valid_name
from onward.redaction.labels import safe_title
from onward.runs.briefing import keep_copies
from onward.sessions.locating import Located, by_name, calling, header_of, newest_in
from onward.sessions.reader import SessionReader
from onward.store.registry import Registry
from onward.system.files import typed_path
from onward.system.git import current_branch, find_repository
from onward.system.home import Home
from onward.tasks.transitions import lifecycle


def adopt_session(
    home: Home, which: str | None, name: str, choices: Choices, *, replacing: bool = False
) -> Report:
    """Make a task of a session, or add the session to one.

    With no `which`, that is the calling agent's session, or else the folder's newest.
    """
    require_valid_name(name)
    located = _find(home, which, choices.folder)
    header, role = header_of(located), choices.role or Role.IMPLEMENT
    session = Session(located.agent, header.session or "", str(located.path), role)
    _require_resumable(home, session, header.parent)
    digest = digest_session(SessionReader(*located))
    with Registry(home) as registry, registry.admission():
        existing = _task_to_join(registry, name, choices, header.folder)
        require_no_other_task(registry, session, existing.id if existing else None)
        if existing:
            with task_lock(registry, existing.id) as (_, task):
                _require_room(registry, task, session, choices, replacing=replacing)
                return report_on(registry, _store(registry, task, session, choices, digest))
        folder = usable_folder(choices.folder or Path(header.folder or Path.cwd()))
        task = make_room_for(registry, new_task(registry, name, folder, choices))
        task = replace(
            give_port(registry, task),
            description=safe_title(digest.request or "", ()),
            branch=current_branch(folder),
            tracked=files_before(home, task, located, guarded_in(registry, session.id, task)),
        )
        return report_on(registry, _store(registry, task, session, choices, digest))


def with_caller(registry: Registry, name: str) -> Task:
    """Return a draft of the task with the calling agent's session in it. The task may be new.

    A session that works elsewhere, or for another task, stays out of a task that exists.
    """
    located, task = calling(registry.home.env), registry.find_task(name)
    if located is None:
        return registry.task(name)
    header = header_of(located)
    session = Session(located.agent, header.session or "", str(located.path))
    if task is None:
        require_valid_name(name)
        require_no_other_task(registry, session, None)
        task = blank_task(registry, name, usable_folder(Path.cwd()))
        if guarded := guarded_in(registry, session.id, task):
            tracked = files_before(registry.home, task, located, guarded)
            history = task.history.plus(*new_verdicts(guarded, task))
            task = replace(task, tracked=tracked, history=history)
        request = digest_session(SessionReader(*located)).request
        return adopted_draft(replace(task, description=safe_title(request or "", ())), [session])
    known = {each.id for other in registry.tasks() for each in other.sessions}
    ours, theirs = (find_repository(Path(each)) for each in (task.folder, header.folder or "/"))
    if session.id not in known and ours and theirs and ours.common_dir == theirs.common_dir:
        role = Role.BRAINSTORM if task.last_session(Role.IMPLEMENT) else Role.IMPLEMENT
        return task.with_session(replace(session, role=role))
    return task


def adopted_draft(task: Task, sessions: list[Session]) -> Task:
    """Return a new task's draft with sessions that began elsewhere. The last is the current one."""
    adoptions = (SessionAdopted(each.role, each.agent, each.id) for each in sessions)
    return replace(
        task,
        sessions=tuple(sessions),
        options=replace(task.options, agent=sessions[-1].agent if sessions else task.options.agent),
        branch=current_branch(Path(task.folder)),
        history=task.history.plus(*adoptions),
    )


def _task_to_join(
    registry: Registry, name: str, choices: Choices, began_in: str | None
) -> Task | None:
    """Return the open task of that name in the session's project. With a role, any will do."""
    own = registry.task_using(name, typed_path(choices.folder or began_in or Path.cwd()))
    other = registry.find_task(name) if choices.role and not (own or choices.folder) else None
    return own or (other if other and other.is_open else None)


def _find(home: Home, which: str | None, folder: Path | None) -> Located:
    here = typed_path(folder or Path.cwd())
    if which:
        return by_name(which, home.env)
    if found := calling(home.env) or newest_in({here}, home.env):
        return found
    message = f"No session began in {here}."
    raise OnwardError(
        ErrorKind.UNKNOWN_SESSION,
        message,
        "Give a session's id.",
        Remedy.onward("List the sessions", "sessions"),
    )


def _require_resumable(home: Home, session: Session, parent: str | None) -> None:
    if parent:
        message = "That is a subagent's transcript."
        raise OnwardError(
            ErrorKind.UNKNOWN_SESSION,
            message,
            "",
            Remedy.onward("Adopt its session", "task adopt", Placeholder("NAME"), session=parent),
        )
    if Path(session.transcript or "") not in map(
        Path.resolve, AGENTS[session.agent].find_transcripts(session.id, home.env)
    ):
        message = (
            f"{session.transcript} is not where its agent keeps sessions, so it cannot resume."
        )
        raise OnwardError(
            ErrorKind.UNKNOWN_SESSION, message, "", Remedy.onward("List those that can", "sessions")
        )


def _require_room(
    registry: Registry, task: Task, session: Session, choices: Choices, *, replacing: bool
) -> None:
    """Refuse to add a session to a task that is not free, or whose role has another."""
    require_available(registry, task, choices.owner)
    if choices.folder:
        require_same_folder(task, typed_path(choices.folder))
    present = task.last_session(session.role)
    if present and present.id != session.id and not replacing:
        raise OnwardError(
            ErrorKind.ROLE_TAKEN,
            f"The task {task.name} has a session in the {session.role} role: {present.id}.",
            "A session that is replaced stays on record with the task.",
            Remedy.retry("Choose another role", role=Placeholder("ROLE")),
            Remedy.retry("Replace that session", replace=True),
        )


def _store(
    registry: Registry, task: Task, session: Session, choices: Choices, digest: SessionDigest
) -> Task:
    """Store the task with the session. What the user asked in it is kept for later sessions."""
    is_new = all(each.id != session.id for each in task.sessions)
    said = filter(None, (digest.request, *digest.corrections) if is_new else ())
    task = apply_choices(task, replace(choices, agent=session.agent), session.role)
    keep_copies(registry.home, task.with_session(session))
    if guarded := guarded_in(registry, session.id, task):
        copy_snapshots(registry.home, guarded, task)
        copy_ignored_writes(registry.home, guarded, task)
    verdicts = new_verdicts(guarded, task) if guarded else []
    return lifecycle.adopt_session(registry, task, session, said, verdicts)

"""`task adopt`: make a task of a session that began outside Onward."""

from pathlib import Path

from msgspec.structs import replace

from onward.actions.task._chosen_options import Choices, apply_choices
from onward.actions.task._folders import require_same_folder, usable_folder
from onward.actions.task._leases import owner_or_default, require_available
from onward.actions.task._start_run import give_port, require_no_other_task
from onward.actions.task._task_lock import task_lock
from onward.actions.task.run import blank_task, idle_run, new_task
from onward.agents import AGENTS
from onward.evidence.session_digest import digest_session
from onward.evidence.trees import task_trees
from onward.model.errors import OnwardError
from onward.model.report import Report
from onward.model.run import Run
from onward.model.session_digest import SessionDigest
from onward.model.task import Role, Session, Task, require_valid_name
from onward.model.text import one_line
from onward.runs.briefing import keep_copies
from onward.runs.reports import build_report
from onward.sessions.locating import Located, by_name, calling, header_of, newest_in
from onward.sessions.reader import SessionReader
from onward.store.registry import Registry
from onward.system.files import typed_path
from onward.system.git import current_branch, find_repository
from onward.system.home import Home


def adopt_session(
    home: Home, which: str | None, name: str, choices: Choices, *, replacing: bool = False
) -> Report:
    """With no `which`: the calling agent's session, else the folder's newest."""
    require_valid_name(name)
    located = _find(home, which, choices.folder)
    header = header_of(located)
    session = Session(located.agent, header.session or "", str(located.path))
    session.role = choices.role or Role.IMPLEMENT
    _require_resumable(home, session, header.parent)
    story = digest_session(SessionReader(*located))
    with Registry(home) as registry, registry.admission():
        require_no_other_task(registry, session, name)
        if task := registry.find_task(name):
            run = _add_to(registry, task, session, choices, story, replacing=replacing)
            return build_report(registry, registry.task(name), run)
        folder = usable_folder(choices.folder or Path(header.folder or Path.cwd()))
        task = new_task(registry, name, folder, choices)
        task.description = one_line(story.request or "")
        task.branch, task.base_tree = current_branch(folder), task_trees(home, task).snapshot()
        task.first_tree = task.base_tree
        give_port(registry, task)
        run = idle_run(name)
        task.run = run.id
        _save_with(registry, task, run, session, choices, story)
        return build_report(registry, task, run)


def with_caller(registry: Registry, name: str) -> tuple[Task, Run]:
    """The task with the calling agent's session in it, made if need be. Nothing is stored.

    A session that works elsewhere, or for another task, stays out of a task that exists.
    """
    located, task = calling(registry.home.env), registry.find_task(name)
    if located is None:
        return registry.task_and_run(name)
    header = header_of(located)
    session = Session(located.agent, header.session or "", str(located.path))
    if task is None:
        require_valid_name(name)
        require_no_other_task(registry, session, name)
        task = blank_task(registry, name, usable_folder(Path.cwd()))
        task.description = one_line(digest_session(SessionReader(*located)).request or "")
        task.sessions, task.options = [session], replace(task.options, agent=session.agent)
        run = idle_run(name)
        task.run, task.branch = run.id, current_branch(Path(task.folder))
        return task, run
    known = {each.id for other in registry.tasks() for each in other.sessions}
    ours, theirs = (find_repository(Path(each)) for each in (task.folder, header.folder or "/"))
    if session.id not in known and ours and theirs and ours.common_dir == theirs.common_dir:
        session.role = Role.BRAINSTORM if task.last_session(Role.IMPLEMENT) else Role.IMPLEMENT
        task.sessions.append(session)
    return task, registry.run(task.run)


def _find(home: Home, which: str | None, folder: Path | None) -> Located:
    here = typed_path(folder or Path.cwd())
    if which:
        return by_name(which, home.env)
    if found := calling(home.env) or newest_in({here}, home.env):
        return found
    message = f"No session began in {here}."
    raise OnwardError("unknown_session", message, "`onward sessions` lists them; give one's id.")


def _require_resumable(home: Home, session: Session, parent: str | None) -> None:
    if parent:
        message = "That is a subagent's transcript."
        raise OnwardError("unknown_session", message, f"Adopt its session, {parent}.")
    if Path(session.transcript or "") not in map(
        Path.resolve, AGENTS[session.agent].find_transcripts(session.id, home.env)
    ):
        message = (
            f"{session.transcript} is not where its agent keeps sessions, so it cannot resume."
        )
        raise OnwardError("unknown_session", message, "`onward sessions` lists those that can.")


def _add_to(
    registry: Registry,
    task: Task,
    session: Session,
    choices: Choices,
    story: SessionDigest,
    *,
    replacing: bool,
) -> Run:
    with task_lock(registry, task.name) as held:
        task, present = held.task, held.task.last_session(session.role)
        require_available(registry, task, held.run, owner_or_default(registry.home, choices.owner))
        if choices.folder:
            require_same_folder(task, typed_path(choices.folder))
        if present and present.id != session.id and not replacing:
            raise OnwardError(
                "role_taken",
                f"The task {task.name} has a session in the {session.role} role: {present.id}.",
                "Choose another --role, or pass --replace; the old one stays in its history.",
            )
        _save_with(registry, task, held.run, session, choices, story)
        return held.run


def _save_with(
    registry: Registry,
    task: Task,
    run: Run,
    session: Session,
    choices: Choices,
    story: SessionDigest,
) -> None:
    """What the user asked in it is kept with the task, for every later session."""
    present = task.last_session(session.role)
    is_new = all(each.id != session.id for each in task.sessions)
    if not (present and present.id == session.id):
        task.sessions.append(session)
    apply_choices(task, replace(choices, agent=session.agent, role=session.role))
    keep_copies(registry.home, task)
    with registry.transaction():
        registry.save_run(run, task)
        registry.save_task(task)
        for text in filter(None, (story.request, *story.corrections) if is_new else ()):
            registry.add_message(task, text, delivered=True)

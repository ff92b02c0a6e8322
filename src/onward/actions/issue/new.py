"""`issue new`: file an issue, after a brainstorm if one is wanted."""

from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from onward.actions.issue._filing import Filing
from onward.actions.issue._names import plan_path
from onward.actions.issue._outside_text import screened
from onward.actions.issue._partly_done import having_done
from onward.actions.issue._tracker import main_of, reported, tracker_for
from onward.actions.task._caller import caller_of
from onward.actions.task._chosen_options import Choices
from onward.actions.task._new_task import free_name
from onward.actions.task._task_lock import task_lock
from onward.actions.task.adopt import adopt_session
from onward.actions.task.run import run_task
from onward.forges import markers
from onward.forges.tracker import Tracker
from onward.model.errors import ErrorKind, OnwardError
from onward.model.issue import Column, IssueReport
from onward.model.remedies import Placeholder, Remedy
from onward.model.report import Report
from onward.model.role import Role
from onward.model.task import Task
from onward.redaction import mask
from onward.redaction.known_values import found_in, known_to, known_values
from onward.redaction.labels import safe_name
from onward.runs import issue_prompts
from onward.sessions.locating import calling
from onward.store.registry import Registry
from onward.system.files import typed_path
from onward.system.home import Home
from onward.tasks.next_run import work_role
from onward.tasks.observing import standing_of
from onward.tasks.transitions.lifecycle import tie_to_issue

MAX_TITLE = 255


class NewIssue(Struct, frozen=True, kw_only=True):
    title: str
    body: str = ""
    plan: Path | None = None
    task: str | None = None


def brainstorm(home: Home, new: NewIssue, choices: Choices) -> Report:
    """Start a brainstorm in the main checkout. Once it is done, pass its task to `new_issue`."""
    main = main_of(choices.folder)
    _vet(tracker_for(home, main), new)
    choices = replace(
        choices,
        folder=main,
        role=Role.BRAINSTORM,
        description=new.title,
        checks=(),
        hidden_checks=(),
    )
    with Registry(home) as registry:
        name = new.task or free_name(registry, safe_name(new.title, known_values(main, home.env)))
    return run_task(home, issue_prompts.brainstorm(new.title, new.body), name, choices)


def new_issue(home: Home, folder: Path | None, new: NewIssue) -> IssueReport:
    """File an issue, and link it to the named task or else to the calling agent's session."""
    main = main_of(folder)
    tracker = tracker_for(home, main)
    _vet(tracker, new)
    plan = _typed_plan(main, new.plan) if new.plan else None
    filing = Filing(home, tracker.forge, new.title, new.body)
    with Registry(home) as registry:
        name = new.task or _adopt_caller(registry, main, new.title, filing)
        task = registry.task(name, main) if name else None
        if task and task.issue and new.task:
            return reported(tracker, screened(home, tracker, tracker.card(task.issue.number)), task)
        if task and main_of(Path(task.folder)) != main:
            raise OnwardError(
                ErrorKind.TASK_CONFLICT,
                f"The task {task.name} is in another repository.",
                "",
                Remedy.retry("File it there", folder=task.folder),
            )
        summary, written = _outcome(registry, task, main) if task else ("", None)
        plan = plan or written
        mark = plan and markers.marker("plan", plan)
        known = (*found_in((new.title, new.body)), *(known_to(task) if task else ()))
        body = "\n\n".join(filter(None, (mask(new.body.strip(), known), summary, mark)))
        number = filing.file(mask(new.title.strip(), known), body, task.id if task else None)
        branch = task.own_worktree.branch if task and task.own_worktree else None
        # Without a branch it is in Todo, unless somebody has moved it since an earlier attempt.
        begun = {"column": Column.IN_PROGRESS.value, "branch": branch} if branch else {}
        with having_done(f"The issue {number} is filed, but not set up yet."):
            card = tracker.update(number, **begun, **({"planFile": plan} if plan else {}))
            if task:
                _tie(registry, task.id, tracker, number, branch)
    filing.finish()
    return reported(tracker, card, task)


def _vet(tracker: Tracker, new: NewIssue) -> None:
    if not 0 < len(new.title.strip()) <= MAX_TITLE:
        raise OnwardError(
            ErrorKind.USAGE,
            f"A title has 1 to {MAX_TITLE} characters.",
            "",
            Remedy.retry("Shorten it, and put the rest in the body", body=Placeholder("TEXT")),
        )
    tracker.require_writer()


def _adopt_caller(registry: Registry, main: Path, title: str, filing: Filing) -> str | None:
    """Make a task of the calling agent's session and return its id, unless it has a task.

    A session that has one is busy with other work, and only files this issue in passing.
    The exception is a task that an earlier attempt at this filing made.
    """
    if calling(registry.home.env) is None:
        return None
    if task := caller_of(registry).task:
        return task.id if task.id in filing.nonces else None
    name, choices = (
        free_name(registry, safe_name(title, known_values(main, registry.home.env))),
        Choices(folder=main, role=Role.BRAINSTORM, checks=(), hidden_checks=()),
    )
    return adopt_session(registry.home, None, name, choices).id


def _outcome(registry: Registry, task: Task, main: Path) -> tuple[str, str | None]:
    """Return the summary of the task's brainstorm, and the path of the plan that it wrote."""
    now = standing_of(registry, task)
    if now.is_live:
        raise OnwardError(
            ErrorKind.TASK_BUSY,
            f"The task {task.name} is running.",
            "",
            Remedy.onward("Wait for it first", "wait", task.handle),
        )
    receipt = now.work.facts.receipt if now.work else None
    if work_role(task) is not Role.BRAINSTORM or receipt is None:
        return "", None
    plans = (plan_path(main, Path(task.folder, each)) for each in receipt.artifacts)
    found = sorted(filter(None, plans), key=lambda path: "plan" not in path.lower())
    return markers.inert(mask(receipt.summary, known_to(task))), next(iter(found), None)


def _tie(registry: Registry, name: str, tracker: Tracker, number: int, branch: str | None) -> None:
    with task_lock(registry, name) as (_, task):
        base = task.options.base or tracker.forge.project().default_branch
        tie_to_issue(registry, task, tracker.link(number, branch), base)


def _typed_plan(main: Path, given: Path) -> str:
    if plan := plan_path(main, typed_path(given)):
        return plan
    advice = "It must be a .md file in a folder of the main checkout, with no space in its path."
    raise OnwardError(ErrorKind.BAD_PLAN, f"{given} cannot be an issue's plan.", advice)

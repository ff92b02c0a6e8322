"""What a caller may choose for a run. Whatever is None stays as the task has it."""

from pathlib import Path

from msgspec import Struct
from msgspec.structs import asdict, replace

from onward.agents import AGENTS
from onward.model.charter import Charter
from onward.model.errors import ErrorKind, OnwardError
from onward.model.options import AgentName, OnLimit, OnTestChanges, Options, Permissions
from onward.model.remedies import Placeholder, Remedy
from onward.model.role import Role
from onward.model.run import Limits
from onward.model.task import Task
from onward.redaction.known_values import known_values
from onward.redaction.labels import safe_title
from onward.settings.charter import read_charter
from onward.system.files import typed_path
from onward.tasks.next_run import only_reviews

# Codex refuses more than about a million characters, and Onward adds its own instructions.
MAX_PROMPT_BYTES = 900_000


class Choices(Struct, frozen=True, kw_only=True):
    folder: Path | None = None
    description: str | None = None
    handoff_dir: Path | None = None
    charter: Path | Charter | None = None
    baseline: bool = True
    worktree: bool = False
    remote: bool | None = None  # run on the fleet, in a worktree
    in_main_checkout: bool = False  # even though it has had a worktree
    this_branch: bool = False  # the folder's branch is the task's, even if it has changed
    refresh_settings: bool = False  # take `.onward.toml` as it is now
    folders_handoff: bool = False  # a new task goes on from an unfinished handoff in its folder
    fresh: bool = False  # start a new session from the handoff
    allow_account_switch: bool = False  # for this run alone, and only from a person
    owner: str | None = None
    role: Role | None = None
    model: str | None = None
    profile: Path | None = None
    allow: tuple[str, ...] = ()
    call: str | None = None
    limits: Limits | None = None
    depth: int | None = None  # of a plan's runs, if a run's agent started the plan
    # The following fields have the same names as the task's options.
    agent: AgentName | None = None
    permissions: Permissions | None = None
    checks: tuple[str, ...] | None = None
    check_timeout: float | None = None
    hidden_checks: tuple[str, ...] | None = None
    test_changes: OnTestChanges | None = None
    require_verified: bool | None = None
    max_steps: int | None = None
    timeout: float | None = None
    max_cost: float | None = None
    quiet_after: float | None = None
    stuck_after: float | None = None
    kill_stuck: bool | None = None
    terminals: bool | None = None
    connectors: bool | None = None
    on_limit: OnLimit | None = None
    base: str | None = None


def apply_choices(task: Task, choices: Choices, role: Role | None = None) -> Task:
    """Return a draft of the task with the caller's choices, which stay with it from then on.

    The agent and its options are chosen for one `role`. A reviewer's model is for that review
    alone, and is not kept.
    """
    given = {name: value for name, value in asdict(choices).items() if value is not None}
    shared = {k: v for k, v in given.items() if k in Options.__struct_fields__ and k != "agent"}
    task = replace(task, options=replace(task.options, **shared))
    if role:
        is_review = only_reviews(task, role)
        task = _with_agent(task, replace(choices, model=None) if is_review else choices, role)
    if choices.remote is not None:
        task = replace(task, remote=choices.remote)
    if choices.description:
        title = safe_title(choices.description, known_values(task.folder), 200)
        task = replace(task, description=title)
    if choices.handoff_dir:
        task = replace(task, handoff_dir=str(typed_path(choices.handoff_dir)))
    if isinstance(choices.charter, Charter):
        task = replace(task, charter=choices.charter)
    elif choices.charter:
        task = replace(task, charter=read_charter(typed_path(choices.charter)))
    return task


def prompt_too_long() -> OnwardError:
    return OnwardError(
        ErrorKind.PROMPT_TOO_LONG,
        f"The prompt is longer than {MAX_PROMPT_BYTES:,} bytes.",
        "Save it in a file in the folder, and ask the agent to read that.",
    )


def vet_prompt(prompt: str) -> None:
    if len(prompt.encode()) > MAX_PROMPT_BYTES:
        raise prompt_too_long()
    if not prompt.strip():
        raise OnwardError(
            ErrorKind.EMPTY_PROMPT, "The prompt is empty.", "Say what the agent should do."
        )


def _with_agent(task: Task, choices: Choices, role: Role) -> Task:
    name = choices.agent or task.agent_for(role)
    agent, kept = AGENTS[name], task.options.of(name)
    if choices.max_cost and not agent.reports_cost:
        raise OnwardError(
            ErrorKind.NO_COST,
            f"{agent.title} does not report its cost, so a cost limit could not be kept.",
            "Leave the cost limit out.",
            Remedy.retry("Limit its steps", max_steps=Placeholder("N")),
            Remedy.retry("Limit its time", timeout=Placeholder("SECONDS")),
        )
    profile = choices.profile or kept.profile
    for_agent = replace(
        kept,
        model=choices.model or kept.model,
        profile=str(typed_path(Path(profile).parent) / Path(profile).name) if profile else None,
        allow=tuple(dict.fromkeys((*kept.allow, *choices.allow))),
    )
    default = task.options.agent if only_reviews(task, role) else name
    options = replace(task.options, agent=default, **{name.value: for_agent})
    return replace(task, options=options, role_agents=task.role_agents | {role: name})

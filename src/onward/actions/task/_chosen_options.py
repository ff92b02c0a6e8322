"""What a caller may choose for a run. Whatever is None stays as the task has it."""

from pathlib import Path

from msgspec import Struct
from msgspec.structs import asdict, replace

from onward.agents import AGENTS
from onward.model.errors import OnwardError
from onward.model.options import AgentName, OnLimit, Options, Permissions
from onward.model.run import Limits, Run, State
from onward.model.task import Role, Task
from onward.model.text import one_line
from onward.settings.charter import read_charter
from onward.system.files import typed_path

# Codex refuses more than about a million characters, and Onward adds its own instructions.
MAX_PROMPT_BYTES = 900_000


class Choices(Struct, frozen=True, kw_only=True):
    folder: Path | None = None
    description: str | None = None
    handoff_dir: Path | None = None
    charter: Path | None = None
    baseline: bool = True
    worktree: bool = False
    owner: str | None = None
    role: Role | None = None
    model: str | None = None
    profile: Path | None = None
    allow: tuple[str, ...] = ()
    call: str | None = None
    limits: Limits | None = None
    # These have the names of the task's options.
    agent: AgentName | None = None
    permissions: Permissions | None = None
    checks: tuple[str, ...] | None = None
    check_timeout: float | None = None
    require_verified: bool | None = None
    max_steps: int | None = None
    timeout: float | None = None
    max_cost: float | None = None
    quiet_after: float | None = None
    stuck_after: float | None = None
    kill_stuck: bool | None = None
    terminals: bool | None = None
    on_limit: OnLimit | None = None
    base: str | None = None

    def with_role_for(self, task: Task, run: Run) -> "Choices":
        """Unfinished business goes on in its own role. After that, the work is the default."""
        finished = run.state in (State.DONE, State.IDLE) and task.last_session(Role.IMPLEMENT)
        if task.review and task.is_reviewing and task.review.findings is not None:
            return replace(self, role=self.role or task.review.of_role)
        return replace(self, role=self.role or (Role.IMPLEMENT if finished else task.role))


def apply_choices(task: Task, choices: Choices) -> None:
    if choices.role and choices.role is not task.role:
        task.role, session = choices.role, task.last_session(choices.role)
        task.assignment = ""
        choices = replace(choices, agent=choices.agent or (session.agent if session else None))
    task.options = _options(task.options, choices)
    if choices.description:
        task.description = one_line(choices.description, 200)
    if choices.handoff_dir:
        task.handoff_dir = str(typed_path(choices.handoff_dir))
    if choices.charter:
        task.charter = read_charter(typed_path(choices.charter))


def prompt_too_long() -> OnwardError:
    return OnwardError(
        "prompt_too_long",
        f"The prompt is longer than {MAX_PROMPT_BYTES:,} bytes.",
        "Save it in a file in the folder, and ask the agent to read that.",
    )


def vet_prompt(prompt: str) -> None:
    if len(prompt.encode()) > MAX_PROMPT_BYTES:
        raise prompt_too_long()
    if not prompt.strip():
        raise OnwardError("empty_prompt", "The prompt is empty.", "Say what the agent should do.")


def _options(options: Options, choices: Choices) -> Options:
    given = {name: value for name, value in asdict(choices).items() if value is not None}
    options = replace(options, **{k: v for k, v in given.items() if k in Options.__struct_fields__})
    agent, kept = AGENTS[options.agent], options.for_agent
    if choices.max_cost and not agent.reports_cost:
        raise OnwardError(
            "no_cost",
            f"{agent.title} does not report its cost, so --max-cost could not be kept.",
            "Limit the run with --max-steps or --timeout.",
        )
    profile = choices.profile or kept.profile
    for_agent = replace(
        kept,
        model=choices.model or kept.model,
        profile=str(typed_path(Path(profile).parent) / Path(profile).name) if profile else None,
        allow=tuple(dict.fromkeys((*kept.allow, *choices.allow))),
    )
    return replace(options, **{options.agent.value: for_agent})

"""How a task is run. The user's settings file has this shape, and each task keeps a copy."""

from enum import StrEnum
from typing import Annotated

from msgspec import Meta, Struct

MAX_SECONDS = 30 * 86400

Seconds = Annotated[float, Meta(gt=0, le=MAX_SECONDS)]
CommandLine = Annotated[str, Meta(pattern=r"\A\s*[^\s\x00][^\x00]*\Z")]
Text = Annotated[str, Meta(pattern=r"\A[^\x00]*\Z")]
VariableName = Annotated[str, Meta(pattern=r"\A[A-Za-z_][A-Za-z0-9_]*\Z")]


class AgentName(StrEnum):
    CLAUDE = "claude"
    CODEX = "codex"


class Permissions(StrEnum):
    READ = "read"
    EDIT = "edit"
    SHELL = "shell"
    FULL = "full"

    def rank(self) -> int:
        return list(Permissions).index(self)

    @property
    def has_shell(self) -> bool:
        return self in (Permissions.SHELL, Permissions.FULL)


class OnLimit(StrEnum):
    STOP = "stop"
    WAIT = "wait"
    SWITCH = "switch"


class OnTestChanges(StrEnum):
    """What happens when a passing test is rewritten, and its original fails on the new code."""

    REVIEW = "review"
    ASK = "ask"
    ALLOW = "allow"


class AgentOptions(Struct, frozen=True, forbid_unknown_fields=True):
    """Options that mean something to one agent only, and so are kept apart for each."""

    command: str | None = None
    """The agent's program. Without it, Onward looks for the usual name on `PATH`."""
    model: str | None = None
    """The model to use. Without it, the agent chooses."""
    profile: str | None = None
    """A file of the agent's own settings, to add for each run."""
    allow: tuple[str, ...] = ()
    """Rules that allow more than the permission level does, such as `Bash(ruff *)`."""


class Options(Struct, frozen=True, forbid_unknown_fields=True):
    agent: AgentName = AgentName.CLAUDE
    """The agent that does the work."""
    permissions: Permissions = Permissions.EDIT
    """What the agent may do: only read, also edit files, also run any command, or anything."""
    checks: tuple[CommandLine, ...] = ()
    """Commands that must pass for the work to be verified. A repository's own checks replace
    them."""
    check_timeout: Seconds = 600
    """Seconds that each check may take."""
    hidden_checks: tuple[CommandLine, ...] = ()
    """Checks whose commands and output the agent never sees. It learns only that one failed."""
    test_paths: tuple[Text, ...] = ()
    """Patterns, as in `.gitignore`, that correct Onward's guess of which files are tests."""
    test_changes: OnTestChanges = OnTestChanges.REVIEW
    """What happens when the agent rewrites a passing test, and the original test now fails: a
    reviewing agent judges the change, Onward asks you, or the change is allowed."""
    known_failures: tuple[Text, ...] = ()
    """Tests that are known to fail, and that do not count against the work."""
    reruns: Annotated[int, Meta(ge=0, le=10)] = 2
    """How often to rerun a failed check to find out if a test is flaky. 0 turns that off."""
    require_verified: bool = False
    """Whether unverified work exits 3, and is refused by `land`."""
    max_steps: Annotated[int, Meta(ge=1)] = 5
    """The most steps in one run. A step is one start of the agent."""
    timeout: Seconds | None = None
    """Seconds that a run may take."""
    max_cost: Annotated[float, Meta(gt=0)] | None = None
    """US dollars that a run may cost. Only Claude Code reports its cost."""
    quiet_after: Seconds = 120
    """Seconds without activity after which a run is shown as `quiet`."""
    stuck_after: Seconds = 300
    """Seconds without activity after which a run is `stuck`."""
    kill_stuck: bool = False
    """Whether to end a run as soon as it is `stuck`."""
    terminals: bool = True
    """Whether runs with `shell` or `full` permissions get Onward's terminals."""
    connectors: bool = False
    """Whether the agent may use its account's connectors, such as mail and chat. It never may
    with `read` permissions."""
    on_limit: OnLimit = OnLimit.STOP
    """What to do at a usage limit: end the run, wait for the reset, or use the other agent."""
    notify: CommandLine | None = None
    """A shell command to run when a run ends, becomes stuck or is lost."""
    env: dict[VariableName, Text] = {}
    """Environment variables for the agent, the checks and the set-up."""
    worktree_template: Text = "~/Sources/worktree/$project_name/$feature_name"
    """Where worktrees go. It may use `$project_name`, `$project_root` and `$feature_name`."""
    base: Text | None = None
    """The branch that worktrees start from and land on. Without it, your current branch."""
    copy: tuple[Text, ...] = ()
    """Files, folders and patterns to copy from the main checkout into a new worktree."""
    setup: tuple[CommandLine, ...] = ()
    """Commands that prepare a new worktree, such as `uv sync`."""
    setup_timeout: Seconds = 1800
    """Seconds that each set-up command may take."""
    claude: AgentOptions = AgentOptions()
    """Settings for Claude Code alone."""
    codex: AgentOptions = AgentOptions()
    """Settings for Codex alone."""

    @property
    def has_checks(self) -> bool:
        return bool(self.checks or self.hidden_checks)

    def of(self, agent: AgentName) -> AgentOptions:
        """Return the options that are for that agent alone."""
        options: AgentOptions = getattr(self, agent)
        return options

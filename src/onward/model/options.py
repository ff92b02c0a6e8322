"""How a task is run. The user's settings file has this shape, and each task keeps a copy."""

from enum import StrEnum
from typing import Annotated

from msgspec import Meta, Struct

MAX_SECONDS = 30 * 86400
# Variables that are for Onward alone, and for nothing that it runs for a task.
OWN_SECRETS = ("ONWARD_PASSPHRASE", "GITEA_TOKEN")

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
    model: str | None = None
    profile: str | None = None
    allow: tuple[str, ...] = ()


class Options(Struct, frozen=True, forbid_unknown_fields=True):
    agent: AgentName = AgentName.CLAUDE
    permissions: Permissions = Permissions.EDIT
    checks: tuple[CommandLine, ...] = ()
    check_timeout: Seconds = 600
    hidden_checks: tuple[CommandLine, ...] = ()  # the agent is told only that one has failed
    test_paths: tuple[Text, ...] = ()  # patterns that correct the guess of which files are tests
    test_changes: OnTestChanges = OnTestChanges.REVIEW
    known_failures: tuple[Text, ...] = ()
    reruns: Annotated[int, Meta(ge=0, le=10)] = 2
    require_verified: bool = False
    max_steps: Annotated[int, Meta(ge=1)] = 5
    timeout: Seconds | None = None
    max_cost: Annotated[float, Meta(gt=0)] | None = None
    quiet_after: Seconds = 120
    stuck_after: Seconds = 300
    kill_stuck: bool = False
    terminals: bool = True  # at `shell` and `full`
    connectors: bool = False  # those of the agent's account, such as mail and chat; never at `read`
    on_limit: OnLimit = OnLimit.STOP
    notify: CommandLine | None = None
    env: dict[VariableName, Text] = {}
    worktree_template: Text = "~/Sources/worktree/$project_name/$feature_name"
    base: Text | None = None
    copy: tuple[Text, ...] = ()
    setup: tuple[CommandLine, ...] = ()
    setup_timeout: Seconds = 1800
    claude: AgentOptions = AgentOptions()
    codex: AgentOptions = AgentOptions()

    @property
    def has_checks(self) -> bool:
        return bool(self.checks or self.hidden_checks)

    def of(self, agent: AgentName) -> AgentOptions:
        """Return the options that are for that agent alone."""
        return self.claude if agent is AgentName.CLAUDE else self.codex

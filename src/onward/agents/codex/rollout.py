"""The shapes of the records in a rollout, with only the fields that Onward reads."""

import shlex
from typing import Any

from msgspec import Struct

from onward.agents.records import Amount, Count
from onward.model.activity import Tokens
from onward.system.programs import script_of


class Usage(Struct, frozen=True):
    input_tokens: Count = 0
    cached_input_tokens: Count = 0
    cache_write_input_tokens: Count = 0
    output_tokens: Count = 0

    @property
    def tokens(self) -> Tokens:
        """The usage in Onward's terms. Codex counts cached tokens within its input."""
        cached = (self.cached_input_tokens, self.cache_write_input_tokens)
        return Tokens(max(0, self.input_tokens - sum(cached)), self.output_tokens, *cached)


class TokenCount(Struct):
    total_token_usage: Usage | None = None
    last_token_usage: Usage | None = None


class Window(Struct):
    used_percent: float = 0
    resets_at: Amount | None = None


class RateLimits(Struct):
    primary: Window | None = None
    secondary: Window | None = None

    def reset(self) -> float | None:
        """Return when the last of the used-up windows opens again, or None if none is used up."""
        full = [
            each for each in (self.primary, self.secondary) if each and each.used_percent >= 100
        ]
        return max((each.resets_at for each in full if each.resets_at), default=None)


class ParsedCommand(Struct):
    type: str = ""
    path: str | None = None


class Change(Struct):
    move_path: str | None = None


class Payload(Struct):
    """A payload or item of any kind. One type serves, as their fields hardly overlap."""

    type: str = ""
    id: str | None = None
    cwd: str | None = None
    # Sessions and turns.
    source: Any = None
    parent_thread_id: str | None = None
    subagent_history_start_ordinal: int | None = None
    sandbox_policy: Any = None
    error: Any = None
    thread_name: str | None = None
    # Messages.
    role: str = ""
    content: Any = None
    # Calls as the model made them, and their output as it saw it.
    call_id: str | None = None
    name: str = ""
    namespace: str | None = None
    arguments: Any = None
    input: str = ""
    action: Any = None
    output: Any = None
    # What Codex itself saw happen.
    item: "Payload | None" = None
    started_at_ms: Count | None = None
    status: Any = None
    command: list[str] | str = ""
    parsed_cmd: list[ParsedCommand] = []
    aggregated_output: str | None = None
    exit_code: int | None = None
    changes: dict[str, Change] = {}
    success: bool | None = None
    server: str = ""
    tool: str = ""
    # Tokens.
    response_id: str = ""
    usage: Usage | None = None
    info: TokenCount | None = None
    rate_limits: RateLimits | None = None

    @property
    def parent(self) -> str | None:
        """The id of a subagent's parent session, or "".

        Versions without `parent_thread_id` kept it deep inside `source`.
        """
        found = self.source
        for key in ("subagent", "thread_spawn", "parent_thread_id"):
            found = found.get(key) if isinstance(found, dict) else None
        return self.parent_thread_id or (found if isinstance(found, str) else "")


class Line(Payload):
    """One line of a rollout. The oldest have no envelope, so a line is its own payload."""

    timestamp: str = ""
    ordinal: int | None = None
    payload: Payload | None = None


def as_typed(command: list[str] | str) -> str:
    """Return the command without the `/bin/bash -c` that Codex puts around it."""
    return command if isinstance(command, str) else script_of(command) or shlex.join(command)

"""Codex's rollouts: paginated and legacy, with direct tools or in code mode."""

import re
from collections.abc import Iterable, Iterator

from onward.agents.codex.api_errors import readable
from onward.agents.codex.calls import Calls
from onward.agents.codex.rollout import Line, Payload, Usage
from onward.agents.records import RecordDecoder, seconds, text_of
from onward.model.activity import Activity, Compacted, Notice, Said, SkillLoaded, Tokens

_SKILL = re.compile(r"<skill>\s*<name>(.+?)</name>")
# Context that Codex gives the model in the user's role.
_INJECTED = re.compile(r"# AGENTS\.md instructions|<[a-z]+(_[a-z]+)+>")


class CodexTranscript:
    def __init__(self) -> None:
        self.session: str | None = None
        self.parent: str | None = None
        self.title: str | None = None
        self.cost_usd: float = 0
        self.resets_at: float | None = None
        self.folder: str | None = None
        self.usage: dict[str, Tokens] = {}
        self.unmatched: set[str] = set()
        self._decoder = RecordDecoder(Line)
        self._calls = Calls()
        self._first_own_ordinal = 0  # a subagent's rollout begins with a copy of its parent's
        self._total: Usage | None = None
        self._has_usage_records = False

    @property
    def damaged(self) -> int:
        return self._decoder.damaged

    def read(self, line: bytes) -> Iterable[Activity]:
        record = self._decoder.decode(line)
        if record is None or (
            record.ordinal is not None and record.ordinal < self._first_own_ordinal
        ):
            return ()
        payload, at = record.payload or record, seconds(record.timestamp)
        match record.type:
            case "session_meta" | "" if self.session is None:
                self._begin(payload)
            case "turn_context":
                self._begin_turn(payload)
            case "token_usage_record" if payload.usage:
                self._has_usage_records = True
                self.usage[payload.response_id] = payload.usage.tokens
            case "compacted":
                return [Compacted(at)]
            case "event_msg":
                return self._event(payload, at)
            case _:
                return self._response_item(payload, at)
        return ()

    def under_way(self) -> set[str]:
        return set()

    def finish(self) -> Iterable[Activity]:
        return ()

    def _begin(self, header: Payload) -> None:
        self.session, self.folder = header.id, header.cwd
        self._calls.cwd = header.cwd
        self._first_own_ordinal = header.subagent_history_start_ordinal or 0
        self.parent = header.parent or None

    def _begin_turn(self, context: Payload) -> None:
        policy = context.sandbox_policy if isinstance(context.sandbox_policy, dict) else {}
        self._calls.cwd = context.cwd or self._calls.cwd
        self._calls.sandbox = str(policy.get("type") or policy.get("mode"))

    def _response_item(self, item: Payload, at: float) -> Iterable[Activity]:
        if item.type == "message":
            return self._message(item, at)
        if item.type.endswith("_call"):
            return self._calls.requested(item, at)
        return self._calls.answered(item, at) if item.type.endswith("_output") else ()

    def _message(self, message: Payload, at: float) -> Iterator[Activity]:
        parts = message.content if isinstance(message.content, list) else [message.content]
        for text in filter(None, map(text_of, parts)):
            if message.role == "assistant":
                yield Said(text, at)
            elif skill := _SKILL.match(text):
                yield SkillLoaded(skill[1], at)
            elif message.role == "user" and not (self.parent or _INJECTED.match(text)):
                yield Said(text, at, by_user=True)

    def _event(self, event: Payload, at: float) -> Iterable[Activity]:
        item, started = event.item or event, (event.started_at_ms or 0) / 1000 or at
        if event.item and event.type != "item_completed":
            return ()
        match item.type:
            case "CommandExecution" | "exec_command_end":
                return self._calls.command_ended(item, started, at)
            case "FileChange" | "patch_apply_end" | "McpToolCall":
                return self._calls.other_ended(item, started, at)
            case "token_count":
                self._count_tokens(item)
                self.resets_at = item.rate_limits.reset() if item.rate_limits else None
            case "task_started":
                self.resets_at = None
            case "thread_name_updated":
                self.title = item.thread_name
            case "task_complete" if isinstance(item.error, dict):
                return [Notice(readable(str(item.error.get("message"))), at)]
        return ()

    def _count_tokens(self, event: Payload) -> None:
        """Count tokens from a `token_count` event, which is all that older rollouts have.

        The event is repeated, so it counts only if the total has changed.
        """
        info = event.info
        if info and not self._has_usage_records and info.total_token_usage != self._total:
            total, earlier = (each or Usage() for each in (info.total_token_usage, self._total))
            last = info.last_token_usage
            added = last.tokens if last else total.tokens.plus(earlier.tokens, -1)
            self.usage[f"{self.session}:{len(self.usage)}"] = added
            self._total = info.total_token_usage

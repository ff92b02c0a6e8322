"""Codex's tool calls. Each may be recorded twice: as the model saw it, and as Codex did.

Neither record is enough. A command that the sandbox refused has only the first; one made by
a code-mode script has only the second. Whichever tells of a call's end first is believed.
"""

import json
import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from urllib.parse import unquote

from onward.agents.codex.denials import denial_in
from onward.agents.codex.rollout import Payload, as_typed
from onward.agents.records import open_steps, text_of
from onward.model.activity import Activity, CallDetached, CallEnded, CallStarted, Outcome
from onward.model.text import encodable

_SHELLS = frozenset({"exec_command", "shell_command", "shell", "local_shell", "container.exec"})
_PATCHED = re.compile(r"^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+?)\r?$", re.MULTILINE)
_EXITED = re.compile(r"^(?:Process exited with code|Exit code:) (-?\d{1,4})$", re.MULTILINE)
_RUNNING = re.compile(r"^Process running with session ID (\d+)$", re.MULTILINE)
_SCRIPTED = re.compile(r"""\bcmd["']?\s*:\s*(?:("(?:[^"\\]|\\.)*+")|'([^'\\]*)'|`([^`\\$]*)`)""")
_KEPT_OUTPUT = 20_000


class Calls:
    def __init__(self) -> None:
        self.cwd: str | None = None
        self.sandbox = ""
        self._open: dict[str, CallStarted] = {}
        self._seen: set[str] = set()
        self._running: dict[str, str] = {}  # maps a process's session number to its call's id
        self._polls: dict[str, str] = {}  # maps a `write_stdin` call's id to that number
        self._output: dict[str, str] = {}  # what each running command has printed so far
        # Commands that a code-mode script spells out, and of which no item has told yet.
        self._scripted: list[CallStarted] = []

    def requested(self, payload: Payload, at: float) -> Iterator[Activity]:
        name = payload.name or payload.type.removesuffix("_call")
        mcp = (payload.namespace or "").startswith("mcp__")
        tool = f"{(payload.namespace or '').rstrip('_')}__{name}" if mcp else name
        call_id = payload.call_id or payload.id or f"{at}:{len(self._seen)}"
        given = _object(payload.arguments or payload.action or payload.input)
        call = CallStarted(call_id, tool, _detail(given) or payload.input, at, cwd=self.cwd)
        if tool in _SHELLS:
            self._describe_command(call, given)
        elif tool == "apply_patch":
            self._describe_patch(call, str(given.get("input", payload.input)))
        elif tool == "write_stdin":
            self._polls[call_id] = str(given.get("session_id"))
        elif tool == "update_plan":
            call.plan = open_steps(given.get("plan"), "step")
        elif tool == "view_image":
            call.reads = (call.detail,)
        elif tool == "exec":
            self._scripted += self._commands_in(call)
        yield self._start(call)
        if payload.type in ("web_search_call", "image_generation_call"):  # done by the service
            yield self._end(call, Outcome.PASSED, None, at, "")

    def answered(self, payload: Payload, at: float) -> Iterator[Activity]:
        call = self._open.get(payload.call_id or "")
        if call is None:
            return
        header, output = _header_and_output(text_of(payload.output))
        if call.command is not None or call.writes:
            yield self._progress(call, header, output, at)
            return
        failed = header.startswith("Script failed") or "requires approval, but" in output[:200]
        yield self._end(call, Outcome.FAILED if failed else Outcome.PASSED, None, at, output)
        polled = self._open.get(self._running.get(self._polls.pop(call.id, ""), ""))
        if polled and (_EXITED.search(header) or _RUNNING.search(header)):
            yield self._progress(polled, header, output, at)
        yield from self._unreported(call, output)

    def command_ended(self, item: Payload, started: float, at: float) -> Iterator[Activity]:
        command, cwd = as_typed(item.command), unquote((item.cwd or "").removeprefix("file://"))
        call_id = item.call_id or item.id or ""
        if call_id not in self._seen:
            spelled = self._find_scripted(command)
            if spelled:
                self._scripted.remove(spelled)
                call_id = spelled.id
            yield self._start(CallStarted(call_id, "exec_command", command, started, command, cwd))
        if call := self._open.get(call_id):
            ended = self._exit(call, item.exit_code, at, item.aggregated_output or "")
            read = (each.path for each in item.parsed_cmd if each.type == "read" and each.path)
            ended.reads = tuple(posixpath.normpath(posixpath.join(cwd, path)) for path in read)
            yield ended

    def other_ended(self, item: Payload, started: float, at: float) -> Iterator[Activity]:
        """Yield the end of a patch or an MCP call, and its start if that was not seen."""
        call_id = item.call_id or item.id or ""
        if call_id not in self._seen:
            moved = (change.move_path for change in item.changes.values() if change.move_path)
            writes = (*item.changes, *moved)
            tool = f"mcp__{item.server}__{item.tool}" if item.server else "apply_patch"
            yield self._start(CallStarted(call_id, tool, ", ".join(writes), started, writes=writes))
        if call := self._open.get(call_id):
            passed = item.success or item.status == "completed"
            error = str(item.error or "")
            yield self._end(call, Outcome.PASSED if passed else Outcome.FAILED, None, at, error)

    def _find_scripted(self, command: str) -> CallStarted | None:
        """Find the command among those that code-mode scripts spell out.

        The latest script that has it counts, as an earlier one may never have reached it.
        """
        fitting = [each for each in self._scripted if each.command == command]
        return next((each for each in fitting if each.at == fitting[-1].at), None)

    def _describe_command(self, call: CallStarted, given: dict[str, Any]) -> None:
        typed = given.get("cmd") or given.get("command") or ""
        words = list(map(str, typed)) if isinstance(typed, list) else str(typed)
        if isinstance(given.get("workdir"), str):
            call.cwd = posixpath.normpath(posixpath.join(self.cwd or "", given["workdir"]))
        if isinstance(words, list) and words[0] == "apply_patch":
            self._describe_patch(call, words[-1])
            return
        call.command = call.detail = as_typed(words)
        if call.command.startswith("apply_patch"):
            call.writes = self._patched(call, call.command)

    def _describe_patch(self, call: CallStarted, patch: str) -> None:
        call.tool, call.writes = "apply_patch", self._patched(call, patch)
        call.detail = ", ".join(call.writes)

    def _patched(self, call: CallStarted, patch: str) -> tuple[str, ...]:
        paths = (posixpath.join(call.cwd or "", path) for path in _PATCHED.findall(patch))
        return tuple(map(posixpath.normpath, paths))

    def _commands_in(self, script: CallStarted) -> Iterator[CallStarted]:
        for number, found in enumerate(_SCRIPTED.finditer(script.detail)):
            with suppress(ValueError):
                text = encodable(json.loads(found[1], strict=False)) if found[1] else found[2]
                text = text or found[3] or ""
                call_id = f"{script.id}/{number}"
                yield CallStarted(call_id, "exec_command", text, script.at, text, self.cwd)

    def _unreported(self, script: CallStarted, printed: str) -> Iterator[Activity]:
        """Yield the script's commands for which Codex recorded no result.

        They still run, were refused, or were never reached. A script's own output proves no pass.
        """
        for call in [each for each in self._scripted if each.id.startswith(f"{script.id}/")]:
            yield self._start(call)
            if denial := denial_in(call, printed.replace("\\n", "\n"), self.sandbox, ran=True):
                yield CallEnded(call.id, Outcome.UNKNOWN, at=call.at, denial=denial)

    def _progress(self, call: CallStarted, header: str, output: str, at: float) -> Activity:
        output = self._output.pop(call.id, "") + output
        if running := _RUNNING.search(header):
            self._running[running[1]], self._output[call.id] = call.id, output[-_KEPT_OUTPUT:]
            return CallDetached(call.id)
        if exited := _EXITED.search(header):
            return self._exit(call, int(exited[1]), at, output)
        if call.writes and output.startswith("Success"):
            return self._end(call, Outcome.PASSED, None, at, "")
        refused = call.writes or denial_in(call, output, self.sandbox, ran=False)
        return self._end(call, Outcome.FAILED if refused else Outcome.UNKNOWN, None, at, output)

    def _exit(self, call: CallStarted, code: int | None, at: float, output: str) -> CallEnded:
        if code is None or code < 0 or code == 137:  # killed, as at the end of its turn
            return self._end(call, Outcome.UNKNOWN, None, at, output)
        return self._end(call, Outcome.FAILED if code else Outcome.PASSED, code, at, output)

    def _start(self, call: CallStarted) -> CallStarted:
        self._seen.add(call.id)
        self._open[call.id] = call
        return call

    def _end(
        self, call: CallStarted, outcome: Outcome, code: int | None, at: float, output: str
    ) -> CallEnded:
        del self._open[call.id]
        self._output.pop(call.id, None)
        ended = CallEnded(call.id, outcome, code, at, output)
        if outcome is Outcome.FAILED:
            ended.denial = denial_in(call, output, self.sandbox, ran=code is not None)
            ended.never_ran = code is None and ended.denial is not None
            ended.timed_out = code == 124 and "command timed out" in output[:200]
        return ended


def _header_and_output(text: str) -> tuple[str, str]:
    """Split a result into Codex's own header and the command's output.

    Text in the output that looks like a header means nothing.
    """
    old = _object(text) if text.startswith('{"output"') else {}
    if isinstance(old.get("metadata"), dict):
        return f"Exit code: {old['metadata'].get('exit_code')}", str(old["output"])
    header, found, output = text.partition("\nOutput:")
    return (header, output.lstrip("\n")) if found and len(header) < 500 else ("", text)


def _object(value: object) -> dict[str, Any]:
    if isinstance(value, str) and value.startswith("{"):
        with suppress(ValueError, RecursionError):
            value = json.loads(encodable(json.dumps(json.loads(value), ensure_ascii=False)))
    return value if isinstance(value, dict) else {}


def _detail(given: dict[str, Any]) -> str:
    keys = ("query", "url", "path", "task_name", "message", "command", "text")
    return str(next((given[key] for key in keys if given.get(key)), ""))

"""Rewording a problem for an agent, which has tools where a person has commands."""

import json
from collections.abc import Mapping
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from onward.mcp.tools import Tool
from onward.model.errors import Problem
from onward.model.remedies import Placeholder, Remedy
from onward.model.report import Report

# A tool is named like its command, with `_` for a space and `terminal` for `term`, but for these.
_VERBS = {"delegate": "run", "claude_code": "run", "terminal_wait_for": "term wait"}
_FOLLOWED_WITH: dict[str | None, str] = {"watch": "wait", "plan status": "plan wait"}
_TASK_VERBS = ("task claim", "task release", "task close", "task reopen")  # the tool `task`


class Hints:
    """Words remedies as calls of `tools`, the ones that this server has, by name."""

    def __init__(self, tools: Mapping[str, Tool]) -> None:
        self._tools = tools

    def reworded(
        self, problem: Problem, called: str, task: object = None, action: object = None
    ) -> Problem:
        """Return the problem with a hint for an agent that called the tool `called` on `task`.

        Only the remedies that a tool can carry out stay as data, under the tool's own names.
        """
        if not problem.remedies:
            return problem.encodable()
        lines, calls = [problem.advice], []
        command = f"task {action}" if called == "task" else called
        for remedy in problem.remedies:
            if call := self._as_call(remedy, called):
                calls.append(call)
            lines.append(_for_agent(call, remedy) if call else _for_user(remedy, command, task))
        hint = "\n".join(filter(None, lines))
        return replace(problem, hint=hint, remedies=tuple(calls)).encodable()

    def reword_reports(self, result: object) -> None:
        """Reword the problem of each report in a tool's result, in place."""
        if isinstance(result, Report):
            if result.problem:  # a run is tried again by continuing it
                result.problem = self.reworded(result.problem, "continue", result.handle)
        elif isinstance(result, Struct):
            self.reword_reports(msgspec.structs.astuple(result))
        elif isinstance(result, list | tuple):
            for each in result:
                self.reword_reports(each)

    def _as_call(self, remedy: Remedy, called: str) -> Remedy | None:
        """Return the remedy as a call of a tool whose schema has all its arguments, if any has."""
        if "owner" in remedy.arguments:  # only the user can say that two owners are the same
            return None
        if remedy.verb and remedy.verb in _TASK_VERBS:
            action = {"action": remedy.verb.removeprefix("task ")}
            remedy = replace(remedy, verb="task", arguments=action | dict(remedy.arguments))
        elif remedy.verb in _FOLLOWED_WITH:
            remedy = replace(remedy, verb=_FOLLOWED_WITH[remedy.verb])
        for name, tool in self._tools.items():
            if name == called if remedy.is_retry else _verb_of(name) == remedy.verb:
                taken, arguments = tool.argument_names(), dict(remedy.arguments)
                if remedy.task:
                    subject = next((each for each in ("target", "plan") if each in taken), "task")
                    arguments = {subject: remedy.task} | arguments
                if arguments.keys() <= taken:
                    return Remedy(remedy.does, name, arguments=arguments)
        return None


def _verb_of(tool: str) -> str:
    return _VERBS.get(tool) or tool.replace("terminal_", "term_").replace("_", " ")


def _for_agent(call: Remedy, remedy: Remedy) -> str:
    arguments: dict[str, Any] = {
        name: f"<{value.placeholder}>" if isinstance(value, Placeholder) else value
        for name, value in call.arguments.items()
    }
    given = f" with {json.dumps(arguments, ensure_ascii=False)}" if arguments else "."
    return f"{call.does}: call `{call.verb}`{' again' * remedy.is_retry}{given}"


def _for_user(remedy: Remedy, called: str, task: object) -> str:
    if remedy.is_retry:
        named = task if isinstance(task, str) else None
        line = replace(remedy, verb=_verb_of(called), task=named).command_line()
        return f"{remedy.does}: the user must repeat the request in a shell, with {line}"
    return f"{remedy.does}: the user must run {remedy.command_line()}"

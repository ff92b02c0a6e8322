"""Serving tools over standard input and output."""

import itertools
import signal
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from importlib.metadata import version
from typing import Any

import anyio
import msgspec
from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from onward.actions.task._caller import calling_run
from onward.actions.task._caller_limits import CallerLimits
from onward.agents import AGENTS
from onward.mcp import finishing, handoffs_and_parcels, leases, plans, tasks, terminals
from onward.mcp.hints import Hints
from onward.mcp.tools import Call, Tool
from onward.model.errors import ErrorKind, OnwardError, explain
from onward.model.options import AgentName
from onward.model.text import encodable
from onward.store.clients import connected_client
from onward.store.registry import Registry
from onward.system.home import Home

_MOST_CALLS = 500


def serve(
    home: Home,
    caller_limits: CallerLimits,
    *,
    with_tasks: bool,
    with_terminals: bool,
    with_land: bool,
) -> None:
    """Serve the chosen tools until the client goes.

    Inside a run, a server with the task tools leaves out the terminal tools: a run that may have
    terminals is given a separate server for them.
    """
    if with_tasks and with_terminals:
        with Registry(home) as registry:
            with_terminals = calling_run(registry) is None
    parts = [(tasks, with_tasks), (handoffs_and_parcels, with_tasks), (terminals, with_terminals)]
    tools = offered_tools(with_tasks=with_tasks, with_terminals=with_terminals, with_land=with_land)
    instructions = " ".join(part.INSTRUCTIONS for part, wanted in parts if wanted)
    # Every action is safe to kill, and its thread could not be asked to stop.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)
    # A server with only terminals takes no leases.
    with connected_client(home) if with_tasks else nullcontext("") as client:
        anyio.run(_Server(home, caller_limits, tools, client).run, instructions)


def offered_tools(*, with_tasks: bool, with_terminals: bool, with_land: bool) -> list[Tool]:
    tools = []
    if with_tasks:
        tools += [*tasks.TOOLS, *handoffs_and_parcels.TOOLS, *leases.TOOLS, *finishing.TOOLS]
        tools += plans.TOOLS
        tools += [finishing.LAND] if with_land else []
    tools += terminals.TOOLS if with_terminals else ()
    return tools


class _Server:
    def __init__(
        self, home: Home, caller_limits: CallerLimits, tools: Sequence[Tool], client: str
    ) -> None:
        self._home, self._caller_limits, self._client = home, caller_limits, client
        self._tools = {tool.name: tool for tool in tools}
        self._hints = Hints(self._tools)
        self._delegated: set[str] = set()

    async def run(self, instructions: str) -> None:
        anyio.to_thread.current_default_thread_limiter().total_tokens = _MOST_CALLS
        server: Server[Any] = Server(
            "onward",
            version=version("onward"),
            instructions=instructions,
            on_list_tools=self._list,
            on_call_tool=self._call,
        )
        async with stdio_server() as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())

    async def _list(self, *_: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[tool.described() for tool in self._tools.values()])

    async def _call(
        self, context: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        counter = itertools.count(1)

        def report(text: str) -> None:
            with suppress(Exception):  # the client may be gone, and the work goes on
                send = context.session.report_progress
                anyio.from_thread.run(send, next(counter), None, encodable(text))

        home, reword = self._home_for(context), self._hints.reword_reports
        call = Call(home, self._caller_limits, report, reword, self._delegated, self._client)
        try:
            tool = self._tool(params.name)
            asked = tool.parse(params.arguments)
            result = await anyio.to_thread.run_sync(
                tool.function, call, asked, abandon_on_cancel=True
            )
        except (OnwardError, OSError, UnicodeError) as error:
            task, action = map((params.arguments or {}).get, ("task", "action"))
            problem = self._hints.reworded(explain(error), params.name, task, action)
            await call.deliver()
            return types.CallToolResult(content=_text({"error": problem}), is_error=True)
        finally:
            call.abandon()
        await call.deliver()
        self._hints.reword_reports(result)
        structured = None if isinstance(result, str) else msgspec.to_builtins(result)
        return types.CallToolResult(content=_text(result), structured_content=structured)

    def _tool(self, name: str) -> Tool:
        if name not in self._tools:
            advice = f"This server has {', '.join(self._tools)}."
            raise OnwardError(ErrorKind.USAGE, f"There is no tool named {name[:100]!r}.", advice)
        return self._tools[name]

    def _home_for(self, context: ServerRequestContext[Any]) -> Home:
        """Return the home with the calling session in its environment.

        Codex names its session in each call, whereas Claude Code does so in the environment.
        """
        thread = (context.meta or {}).get("threadId")
        if not isinstance(thread, str):
            return self._home
        variables = {agent.session_variable for agent in AGENTS.values()}
        env = {name: value for name, value in self._home.env.items() if name not in variables}
        return self._home._replace(env=env | {AGENTS[AgentName.CODEX].session_variable: thread})


def _text(value: object) -> list[types.ContentBlock]:
    text = value if isinstance(value, str) else msgspec.json.encode(value).decode()
    return [types.TextContent(type="text", text=text)]

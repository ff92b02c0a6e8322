"""The board's routes. The gate has let the caller in, and a GET changes nothing."""

from collections.abc import Callable
from functools import partial

from anyio import to_thread
from msgspec import Struct
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import BaseRoute, Mount, Route, WebSocketRoute
from starlette.staticfiles import StaticFiles

from onward.actions.board._site import Site
from onward.actions.board.first_run import init_offer
from onward.actions.board.guarded import session_log
from onward.actions.board.timeline import task_runs
from onward.actions.handoff.check import task_handoff
from onward.actions.housekeeping.usage import daily_usage
from onward.actions.issue.list import read_issue
from onward.actions.job._jobs import Jobs
from onward.actions.plan.status import list_plans, plan_status
from onward.actions.task.diff import diff_task
from onward.actions.task.find import task_id
from onward.actions.task.log import task_log
from onward.actions.task.reveal import revealed
from onward.actions.task.status import all_statuses, task_status
from onward.actions.terminal.own import open_interface, open_shell
from onward.actions.terminal.term import Terminals
from onward.model import terminal as model
from onward.model.errors import ErrorKind, OnwardError
from onward.model.issue import number_in
from onward.model.order import Order
from onward.model.remedies import Remedy
from onward.store.registry import Registry
from onward.system.home import PAGE, Home
from onward.web import sockets
from onward.web.access import Access, Use
from onward.web.feed import FeedCache
from onward.web.replies import body_of, on_error, reply


class Ticket(Struct):
    ticket: str


class Challenge(Struct):
    challenge: str


class NewTerminal(Struct, forbid_unknown_fields=True):
    task: str | None = None  # the task in whose folder it opens
    interface: bool = False  # run the agent's own interface in it


class Skip(Struct, forbid_unknown_fields=True):
    note: model.Note = ""


class Size(Struct, forbid_unknown_fields=True):
    cols: model.Side
    rows: model.Side


def application(site: Site, access: Access) -> Starlette:
    errors = dict.fromkeys((HTTPException, OnwardError, OSError, UnicodeError), on_error)
    app = Starlette(routes=[*_access_routes(access), *_api(site)], exception_handlers=errors)
    app.state.site, app.state.feed_cache = site, FeedCache()
    return app


def _access_routes(access: Access) -> list[BaseRoute]:
    """Return the routes for the page, the token and the tickets.

    They run on the event loop, so two requests with the same ticket cannot both redeem it.
    """

    async def page(_: Request) -> Response:
        return FileResponse(PAGE / "index.html")

    async def token(request: Request) -> Response:
        if not access.redeem((await body_of(request, Ticket)).ticket, Use.LINK):
            raise OnwardError(
                ErrorKind.NO_TOKEN,
                "That link was used already, or is too old.",
                "",
                Remedy.onward("Get a new link", "board"),
            )
        return reply({"token": access.address.token})

    async def proof(request: Request) -> Response:
        return reply({"proof": access.proof((await body_of(request, Challenge)).challenge)})

    async def link(_: Request) -> Response:
        return reply({"url": access.address.link(access.new_ticket(Use.LINK))})

    async def ticket(_: Request) -> Response:
        return reply(Ticket(access.new_ticket(Use.SOCKET)))

    return [
        Route("/", page),
        Mount("/assets", StaticFiles(directory=PAGE / "assets")),
        Route("/door/token", token, methods=["POST"]),
        Route("/door/proof", proof, methods=["POST"]),
        Route("/api/links", link, methods=["POST"]),
        Route("/api/tickets", ticket, methods=["POST"]),
    ]


def _api(site: Site) -> list[BaseRoute]:
    home, jobs = site.home, Jobs(*site)

    def resize(size: Size, uuid: str) -> model.Resized:
        return Terminals(home).resize(model.Resize(uuid, size.cols, size.rows))

    def skip(asked: Skip, uuid: str) -> model.Skipped:
        return Terminals(home).skip(model.Skip(uuid, asked.note))

    def of_task(action: Callable[[Home, str], object]) -> Callable[..., object]:
        return lambda name: action(home, task_id(home, name, site.folder))

    return [
        _route("GET", "/api/tasks", lambda: all_statuses(home)),
        _route("GET", "/api/tasks/{name}", of_task(task_status)),
        _route("GET", "/api/tasks/{name}/diff", of_task(diff_task)),
        _route("GET", "/api/tasks/{name}/handoff", of_task(task_handoff)),
        _route("GET", "/api/tasks/{name}/log", of_task(task_log)),
        _route("GET", "/api/tasks/{name}/runs", of_task(task_runs)),
        _route("GET", "/api/plans", lambda: list_plans(home)),
        _route("GET", "/api/plans/{name}", lambda name: plan_status(home, name, site.folder)),
        _route("GET", "/api/sessions/{session}/log", partial(session_log, home)),
        _route("GET", "/api/issues/{n}", lambda n: read_issue(*site, number_in(n) or 0)),
        _route("GET", "/api/usage/{days}", lambda days: daily_usage(home, number_in(days) or 0)),
        _route("GET", "/api/init", lambda: init_offer(*site)),
        _route("GET", "/api/jobs", lambda: list(jobs.listed())),
        _route("POST", "/api/jobs", jobs.start, Order),
        _route("POST", "/api/jobs/{job_id}/cancel", jobs.cancel),
        _route("DELETE", "/api/jobs/{job_id}", jobs.dismiss),
        _route("GET", "/api/terminals", lambda: Terminals(home).listed()),
        _route("POST", "/api/terminals", lambda asked: _new_terminal(site, asked), NewTerminal),
        _route("POST", "/api/terminals/{uuid}/size", resize, Size),
        _route("POST", "/api/terminals/{uuid}/skip", skip, Skip, if_empty=b"{}"),
        _route(
            "DELETE", "/api/terminals/{uuid}", lambda uuid: Terminals(home).close(model.About(uuid))
        ),
        WebSocketRoute("/api/feed", sockets.feed),
        WebSocketRoute("/api/tasks/{name}/timeline", sockets.timeline),
        WebSocketRoute("/api/terminals/{uuid}/stream", sockets.terminal),
    ]


def _route(
    method: str,
    path: str,
    action: Callable[..., object],
    body: type | None = None,
    if_empty: bytes = b"",
) -> Route:
    """Return a route that calls `action` in a thread.

    The action gets the body, if it takes one, and the path's parts by name.
    """

    async def endpoint(request: Request) -> Response:
        given = [await body_of(request, body, if_empty)] if body else []
        home, act = request.app.state.site.home, partial(action, *given, **request.path_params)
        return await to_thread.run_sync(lambda: reply(revealed(home, act())))

    return Route(path, endpoint, methods=[method])


def _new_terminal(site: Site, asked: NewTerminal) -> model.Created:
    """Open a terminal that belongs to the person, even in a task's folder, so no agent sees it."""
    if asked.task is None:
        return Terminals(site.home).create(model.Create(site.folder.name), site.folder)
    with Registry(site.home) as registry:
        task = registry.task(asked.task, site.folder)
    return (open_interface if asked.interface else open_shell)(site.home, task)

"""The one gate before every route and socket. It refuses whatever it does not know to be open."""

import logging
import re

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from onward.model.errors import ErrorKind, Problem
from onward.model.remedies import Remedy
from onward.web.access import Access, Use
from onward.web.replies import refusal

# Routes that need no token. The page has no data in it. It uses the other two to get the token, and
# to check that it is talking to the real board.
_OPEN = ("/", "/door/token", "/door/proof")
_ASSETS = "/assets/"
# A script or a style sheet. It has no data in it, and its name changes with its content.
_UNCHANGING = re.compile(rf"{_ASSETS}\w+-[A-Z\d]{{8}}\.(js|css)")
_NOTHING = "default-src 'none'; frame-ancestors 'none'; base-uri 'none'; form-action 'none'"
# xterm.js writes style sheets for its colours.
_OWN_FILES = (
    f"{_NOTHING}; script-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self'; "
    "connect-src 'self'; require-trusted-types-for 'script'; trusted-types 'none'"
)
_HEADERS = {
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
_log = logging.getLogger(__name__)


class Gate:
    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access
        self._hosts = [f"{name}:{access.address.port}" for name in ("127.0.0.1", "localhost")]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        connection, app = HTTPConnection(scope), self._app
        if problem := self._from_elsewhere(connection) or self._without_token(connection):
            _log.warning("Refused %a: %s", scope["path"][:200], problem.message)
            is_socket = scope["type"] == "websocket"
            app = WebSocketClose() if is_socket else refusal(problem)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                policy = _OWN_FILES if scope["path"] == "/" else _NOTHING
                headers = _HEADERS | {"Content-Security-Policy": policy}
                if message["status"] in (200, 304) and _UNCHANGING.fullmatch(scope["path"]):
                    headers["Cache-Control"] = "private, max-age=31536000, immutable"
                MutableHeaders(scope=message).update(headers)
            await send(message)

        await app(scope, receive, send_with_headers)

    def _from_elsewhere(self, connection: HTTPConnection) -> Problem | None:
        host = connection.headers.get("host", "")
        if host not in self._hosts:
            advice = f"Use {self._hosts[0]}. An SSH tunnel must have that port at both ends."
            return Problem.of(ErrorKind.FOREIGN_HOST, f"The Host is {host[:100]!a}.", advice)
        for origin in connection.headers.getlist("origin"):
            if origin != f"http://{host}":
                advice = "Only the board's own page may call it."
                return Problem.of(
                    ErrorKind.FOREIGN_ORIGIN, f"The Origin is {origin[:100]!a}.", advice
                )
        return None

    def _without_token(self, connection: HTTPConnection) -> Problem | None:
        path = connection.scope["path"]
        scheme, _, token = connection.headers.get("authorization", "").partition(" ")
        if connection.scope["type"] == "websocket":
            is_allowed = self._access.redeem(connection.query_params.get("ticket", ""), Use.SOCKET)
        else:
            has_token = scheme.lower() == "bearer" and self._access.is_token(token)
            is_allowed = has_token or path in _OPEN or path.startswith(_ASSETS)
        if is_allowed:
            return None
        new_link = Remedy.onward("Get a new link", "board")
        return Problem.of(ErrorKind.NO_TOKEN, "It has no valid token or ticket.", "", new_link)

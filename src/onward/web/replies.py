"""JSON in and out. Errors have the shape that they have on the command line."""

from typing import Any

import msgspec
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from onward.model.errors import OnwardError, Problem, explain

# JSON may spell a byte of the longest prompt in six.
MAX_BODY = 6_000_000
_STATUSES = {
    "usage": 400,
    "no_token": 401,
    "foreign_host": 403,
    "foreign_origin": 403,
    "unknown_task": 404,
    "unknown_terminal": 404,
    "no_handoff": 404,
    "no_issue": 404,
    "request_too_large": 413,
}


def reply(value: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(value), status, media_type="application/json")


def refusal(problem: Problem, status: int | None = None) -> Response:
    return reply({"error": problem.encodable()}, status or _STATUSES.get(problem.kind, 409))


def on_error(_: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        problem = Problem("usage", f"{error.detail}.", "docs/board.md lists the routes.")
        return refusal(problem, error.status_code)
    assert isinstance(error, OnwardError | OSError | UnicodeError)
    return refusal(explain(error))


async def body_of(request: Request, kind: Any) -> Any:
    body = bytearray()
    async for piece in request.stream():
        body += piece
        if len(body) > MAX_BODY:
            message = f"The request is larger than {MAX_BODY:,} bytes."
            raise OnwardError("request_too_large", message, "Put long text in a file.")
    try:
        return msgspec.json.decode(body, type=kind)
    except (ValueError, RecursionError) as error:
        hint = "docs/board.md says what each route takes."
        raise OnwardError("usage", f"The request is refused: {error}.", hint) from error

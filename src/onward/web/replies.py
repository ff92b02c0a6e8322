"""JSON in and out. Errors have the shape that they have on the command line."""

from typing import Any

import msgspec
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from onward.model.errors import ErrorKind, OnwardError, Problem, explain

# Room for the longest prompt, since JSON may use six bytes to spell one.
MAX_BODY = 6_000_000


def reply(value: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(value), status, media_type="application/json")


def refusal(problem: Problem, status: int | None = None) -> Response:
    return reply({"error": problem.encodable()}, status or problem.http_status)


def on_error(_: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        problem = Problem.of(
            ErrorKind.USAGE, f"{error.detail}.", "docs/reference/board.md lists the routes."
        )
        return refusal(problem, error.status_code)
    assert isinstance(error, OnwardError | OSError | UnicodeError)
    return refusal(explain(error))


async def body_of(request: Request, kind: Any, if_empty: bytes = b"") -> Any:
    body = bytearray()
    async for piece in request.stream():
        body += piece
        if len(body) > MAX_BODY:
            message = f"The request is larger than {MAX_BODY:,} bytes."
            raise OnwardError(ErrorKind.REQUEST_TOO_LARGE, message, "Put long text in a file.")
    try:
        return msgspec.json.decode(body or if_empty, type=kind)
    except (ValueError, RecursionError) as error:
        advice = "docs/reference/board.md says what each route takes."
        raise OnwardError(ErrorKind.USAGE, f"The request is refused: {error}.", advice) from error

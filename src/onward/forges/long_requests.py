"""Waiting for a request that may rightly take long, such as an upload or a merge."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Any, TypeVar

from httpx2 import Response, TimeoutException

from onward.system import silence

Result = TypeVar("Result")


def while_site_lives(
    request: Callable[[], Response], probe: Callable[[], object], progress: Callable[[], int]
) -> Response:
    """Return the request's response, for as long as it makes progress or the site answers a probe.

    Silence alone proves nothing here: the site may be at work, or the end of an upload may still
    be on its way through the network's buffers.
    """
    answer = _in_background(request)
    while not wait([answer], silence.patience() / 6).done:
        before = progress()
        probed: Future[Any] = _in_background(probe)
        wait([answer, probed], return_when="FIRST_COMPLETED")
        if answer.done():
            break
        if isinstance(error := probed.exception(), TimeoutException) and progress() == before:
            raise error
    return answer.result()


def _in_background(call: Callable[[], Result]) -> Future[Result]:
    """Start the call in a thread that, unlike an executor's, does not delay the program's exit."""
    future: Future[Result] = Future()

    def run() -> None:
        try:
            future.set_result(call())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future

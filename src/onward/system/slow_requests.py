"""Telling a slow HTTP server from a silent one, by asking it something cheap meanwhile."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Any, TypeVar

import httpx2

from onward.system import silence

Result = TypeVar("Result")

# Gitea answers this without its database. From any other host, a 404 is as good an answer.
PROBE_PATH = "/api/v1/version?probe=1"


def while_site_lives(
    request: Callable[[], Result],
    client: httpx2.Client,
    site: str,
    progress: Callable[[], int] = lambda: 0,
) -> Result:
    """Return the request's result, waiting while it makes progress or the site answers a probe.

    Raise TimeoutError once it does neither. The request's own silence proves nothing: the site may
    be at work, or the end of an upload may still be on its way through the network's buffers.
    """
    answer, patience = _in_background(request), silence.patience()
    pause = silence.pause_before_probe(patience)
    while not wait([answer], pause).done:
        before = progress()
        probed: Future[Any] = _in_background(lambda: _probe(client, site, patience - pause))
        wait([answer, probed], return_when="FIRST_COMPLETED")
        if answer.done():
            break
        if isinstance(probed.exception(), httpx2.TimeoutException) and progress() == before:
            silence.note_giving_up()
            raise TimeoutError
    return answer.result()


def _probe(client: httpx2.Client, site: str, seconds: float) -> None:
    request = client.build_request("GET", site + PROBE_PATH, timeout=seconds)
    request.headers.pop("Authorization", None)  # checking a token may wait for a busy database
    client.send(request, stream=True, follow_redirects=False).close()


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

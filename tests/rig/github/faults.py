"""Ways for a request to fail. Each takes the request, and returns what the client gets.

hit = github.fail("POST .*/comments", faults.lost_answer)
"""

import time

import httpx2

from tests.rig.github.rest import refusal
from tests.rig.github.serving import NO_ANSWER

_SECONDARY = "You have exceeded a secondary rate limit. Please wait before you try again."


def forbidden(_):
    """A 403 that is no rate limit."""
    return refusal(403, "Resource not accessible by personal access token")


def secondary_limit(status=403, retry_after=1):
    """With `retry_after` None, the answer does not say how long to wait."""
    headers = {} if retry_after is None else {"Retry-After": str(retry_after)}
    return lambda _: refusal(status, _SECONDARY, {"x-ratelimit-remaining": "4000"} | headers)


def primary_limit(status=403, seconds=1):
    def refuse(_):
        reset = str(int(time.time()) + seconds)
        headers = {"x-ratelimit-remaining": "0", "x-ratelimit-reset": reset}
        return refusal(status, "API rate limit exceeded for user.", headers)

    return refuse


def bad_gateway(_):
    return httpx2.Response(502, html="<html><title>Bad gateway</title></html>")


def dropped(_):
    return NO_ANSWER


def hang(request):
    """The site is silent, to probes too, until the client gives up."""
    request.server.is_silent = True
    request.wait_until_abandoned()
    request.server.is_silent = False
    return NO_ANSWER


def after_effect(fault):
    """Returns a fault that strikes once the request has taken effect."""

    def strike(request):
        request.forward()
        return fault(request)

    return strike


lost_answer = after_effect(dropped)

"""One request to the REST API: signing in, the description's checks, ETags and the quota."""

import hashlib
import json
import re
import time
from collections import Counter
from urllib.parse import parse_qsl

import httpx2

from tests.rig.github import (  # noqa: F401, as importing registers their endpoints
    check_routes,
    issue_routes,
    merging,
    pull_routes,
    repository_routes,
    routing,
)
from tests.rig.github.description import operation
from tests.rig.github.routing import Answer, Call, RefusalError, not_found

_HELP = {"documentation_url": "https://docs.example.invalid/rest"}


class Quota:
    """The primary rate limit. `used` counts by user, and a 304 is free."""

    def __init__(self):
        self.limit, self.used, self.reset = 5000, Counter(), int(time.time()) + 3600

    def is_spent(self, user):
        if time.time() >= self.reset:
            self.used.clear()
            self.reset = int(time.time()) + 3600
        return self.used[user] >= self.limit

    def spend_all(self, user, seconds=3600):
        self.used[user], self.reset = self.limit, int(time.time()) + seconds

    def headers(self, user):
        used = self.used[user]
        values = {"limit": self.limit, "remaining": self.limit - used, "used": used}
        values |= {"reset": self.reset, "resource": "core"}
        return {f"x-ratelimit-{name}": str(value) for name, value in values.items()}


def _response(answer):
    if answer.body is None:
        return httpx2.Response(answer.status, headers=answer.headers)
    headers = {"Content-Type": "application/json; charset=utf-8"} | answer.headers
    return httpx2.Response(answer.status, headers=headers, content=json.dumps(answer.body).encode())


def refusal(status, message, headers=None):
    return _response(Answer(status, {"message": message} | _HELP, headers or {}))


def metered(github, request, target):
    """Answers a request that came over HTTP. `target` is its address below the API's root."""
    user, quota = request.user, github.quota
    if "Authorization" in request.headers and not user:
        return refusal(401, "Bad credentials")
    if not request.headers.get("User-Agent"):
        return refusal(403, "Please make sure your request has a User-Agent header.")
    if quota.is_spent(user):
        return refusal(403, "API rate limit exceeded for user.", quota.headers(user))
    response = answer(github, user, request.command, target, request.body)
    if (request.command, response.status_code) == ("GET", 200):
        # Of the page alone: one that is unchanged may still have gained a next page.
        tag = f'"{hashlib.sha256(str(user).encode() + response.content).hexdigest()}"'
        response.headers["ETag"] = f"W/{tag}"
        if request.headers.get("If-None-Match", "").removeprefix("W/") == tag:
            response = httpx2.Response(304, headers={"ETag": tag})
    quota.used[user] += response.status_code != 304 or not user
    response.headers.update(quota.headers(user))
    return response


def answer(github, user, method, target, content):
    """Answers a request, and notes in `github.misfits` whatever the description rules out."""
    path, _, query = target.partition("?")
    path = _by_name(github, path)
    if not (found := routing.find(method, path)):
        github.misfits.append(f"{method} {path}: the fake has no such endpoint")
        return refusal(404, "Not Found")
    template, function, values = found
    described, body = operation(method, template), json.loads(content or "null")
    call = Call(github, user, path, dict(parse_qsl(query, keep_blank_values=True)), body or {})
    if misfits := described.request_misfits(call.query, body):
        github.misfits += (f"the request {method} {target}: {each}" for each in misfits)
        return refusal(422, f"Invalid request. {misfits[0]}")
    try:
        made = _called(call, method, query, function, values)
    except RefusalError as error:
        made = error.answer
        made.body |= _HELP
    made.body = described.completed(made.status, made.body)
    response = _response(made)
    misfits = described.answer_misfits(response.status_code, response.content)
    github.misfits += (f"the answer to {method} {target}: {each}" for each in misfits)
    return response


def _by_name(github, path):
    names = {f"/repositories/{each.id}": each.name for each in github.repositories}
    start = re.match(r"/repositories/\d+|", path)[0]
    return f"/repos/{names[start]}{path.removeprefix(start)}" if start in names else path


def _called(call, method, query, function, values):
    if method != "GET" and not call.user:
        raise RefusalError(401, "Requires authentication")
    if "repo" in values:
        _enter_repository(call, f"{values.pop('owner')}/{values.pop('repo')}", method, query)
    pending = merging.pending_requests(call.repo) if call.repo else ()
    try:
        made = function(call, **values)
    finally:
        for each in pending:
            merging.carry_out(call.repo, each)
    return made if isinstance(made, Answer) else Answer(200, made)


def _enter_repository(call, name, method, query):
    repo = call.repo = call.github.repository(name)
    if not (repo and repo.allows(call.user, "read")):
        call.repo = None
        raise not_found()
    if name.lower() != repo.name.lower():
        rest = call.path.removeprefix(f"/repos/{name}") + f"?{query}" * bool(query)
        url = f"{call.github.api_url}/repositories/{repo.id}{rest}"
        raise RefusalError(301 if method == "GET" else 307, "Moved", {"Location": url}, url=url)

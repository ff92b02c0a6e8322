"""The fake GitHub. It is laid out as an Enterprise Server, with its API under /api/v3."""

import base64
import itertools
import json
import re
import secrets
import threading

import httpx2
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ed25519

from tests.rig.github import faults, rest
from tests.rig.github.bare import Bare
from tests.rig.github.serving import NO_ANSWER, Server, Storage
from tests.rig.github.state import BOT, USERS, Repository

_GIT = re.compile(r"/([^/]+/[^/]+?)(?:\.git)?(/(?:info/refs|git-upload-pack|git-receive-pack).*)")


def _public_half(key):
    form = serialization.Encoding.OpenSSH, serialization.PublicFormat.OpenSSH
    return key.public_key().public_bytes(*form).decode()


class GitHub(Server):
    """`requests` lists what came for the API, and `git_requests` what came from git.

    `meddle(request)` may return an answer to give in place of the API's, as with Gitea's proxy.
    """

    most_per_page = 100  # lower it to get many pages from few records
    has_merge_async = True  # an Enterprise Server may not
    is_silent = False

    def __init__(self, folder):
        self._folder, self._names, self._faults = folder, itertools.count(), []
        self.lock, self.quota, self.meddle = threading.RLock(), rest.Quota(), lambda request: None
        self.repositories, self.git_requests, self._owners = [], [], {}
        self.tokens = {name: self.token(name) for name in (*USERS, BOT)}
        self.keys = {name: ed25519.Ed25519PrivateKey.generate() for name in USERS}
        self.public_keys = {name: [_public_half(key)] for name, key in self.keys.items()}
        self.public_keys["carol"] = []
        super().__init__(misfits=[])
        self.api_url, self.storage = f"{self.url}/api/v3", Storage(self.misfits)

    def token(self, user):
        """Returns a new token. It has no known shape, so only its value can get it redacted."""
        token = f"made-up-{secrets.token_hex(12)}"
        self._owners[token] = user
        return token

    def new_repository(self, *, private=True):
        """Returns the name of an empty repository of Alice's."""
        name = f"app-{next(self._names)}"
        bare = Bare(self._folder / f"{name}.git")
        self.repositories.append(Repository(self.url, f"alice/{name}", bare, private=private))
        return f"alice/{name}"

    def repository(self, name):
        for each in self.repositories:
            if name.lower() in map(str.lower, (each.name, *each.old_names)):
                return each
        return None

    def remote(self, repository):
        return f"{self.url}/{repository}.git"

    def api(self, user, method, path, /, **body):
        """Makes a request that must succeed. It meets no fault, and is not listed or counted."""
        with self.lock:
            response = rest.answer(self, user, method, path, json.dumps(body or None))
        assert response.is_success, response.text
        return response.json() if response.content else None

    def fail(self, pattern, fault, *, nth=1, times=1):
        """Gives a fault of faults.py to requests whose "METHOD /path" ends with the pattern.

        It strikes from the nth such request on. Returns a list that then names those it struck.
        """
        counter, struck = itertools.count(1), []

        def choose(request):
            line = f"{request.command} {request.path.partition('?')[0]}"
            if re.search(f"(?:{pattern})$", line) and nth <= next(counter) < nth + times:
                struck.append(line)
                return fault
            return None

        self._faults.append(choose)
        return struck

    def fail_at(self, number, *, takes_effect):
        """As Gitea's proxy: answers 502 to one of the requests from now on, counted from 0."""
        self.recover()
        fault = faults.after_effect(faults.bad_gateway) if takes_effect else faults.bad_gateway
        return self.fail("", fault, nth=number + 1)

    def recover(self):
        self._faults, self.meddle = [], lambda request: None

    def respond(self, request):
        request.user = self._user_of(request)
        if request.is_probe:
            if request.wait_until_abandoned(or_until=lambda: not self.is_silent):
                self.is_silent = False
                return NO_ANSWER
            return httpx2.Response(404)
        if match := _GIT.fullmatch(request.path):
            self.git_requests.append(request)
            return self._serve_git(request, *match.groups())
        with self.lock:
            self.requests.append(request)
            chosen = [fault for choose in self._faults if (fault := choose(request))]
        return (chosen[0] if chosen else self.meddle)(request) or request.forward()

    def true_answer(self, request):
        if request.path.startswith("/api/v3/"):
            with self.lock:
                response = rest.metered(self, request, request.path.removeprefix("/api/v3"))
            response.headers["X-GitHub-Request-Id"] = secrets.token_hex(8)
            response.headers["X-GitHub-Enterprise-Version"] = "3.19.0"
            return response
        if (match := re.fullmatch(r"/(\w+)\.keys", request.path)) and match[1] in self.public_keys:
            return httpx2.Response(200, text="".join(f"{k}\n" for k in self.public_keys[match[1]]))
        if request.path.startswith("/api/graphql"):
            self.misfits.append("GraphQL was asked, which the description does not cover")
        return httpx2.Response(404, html="<html><title>Page not found</title></html>")

    def close(self):
        self.storage.close()
        super().close()
        assert not self.misfits, "\n".join(dict.fromkeys(self.misfits))

    def _user_of(self, request):
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() == "basic":
            token = base64.b64decode(token).decode().partition(":")[2]
        return self._owners.get(token)

    def _serve_git(self, request, name, rest_of_path):
        repo, user, is_push = self.repository(name), request.user, "receive-pack" in rest_of_path
        if not user and (is_push or not repo or repo.private):
            return httpx2.Response(401, headers={"WWW-Authenticate": 'Basic realm="GitHub"'})
        if not (repo and repo.allows(user, "read")):
            return httpx2.Response(404, text="Repository not found.")
        if not is_push:
            return repo.bare.serve(request, rest_of_path, user)
        if not repo.allows(user, "write"):
            return httpx2.Response(403, text=f"Permission to {repo.name}.git denied to {user}.")
        with self.lock:
            response = repo.bare.serve(request, rest_of_path, user)
            repo.notice_pushes(user)
        return response

"""Requests to GitHub's REST API with one token, and their failures in words."""

import hashlib
import re
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from ssl import SSLContext
from typing import Any

import httpx2
import msgspec
from httpx2 import URL, Response

from onward.forges import redirects
from onward.forges.api import Api, ForgeError
from onward.forges.github_cache import Cache
from onward.forges.github_limits import Limits
from onward.forges.github_logins import FROM_GH, Token, gh_login
from onward.forges.github_sites import Site
from onward.model.errors import ErrorKind
from onward.model.remedies import Remedy
from onward.system import silence

_ATTEMPTS = 3
_PAUSE = 0.3  # seconds before a failed read is repeated
_SHORTEST_SECRET = 16  # a shorter token may be an ordinary word
_REPOSITORY = re.compile(r"/repos/[^/?]+/[^/?]+|/repositories/\d+")
_USUAL_PERMISSIONS = "write access to contents, issues, pull requests and commit statuses"
_ADVICE = {
    403: "Check your access to the repository. A classic token needs the scope repo.",
    404: "Check your access to the repository. A classic token needs the scope repo.",
    410: "If issues are turned off, turn them on in the repository's settings.",
}


class GitHubApi(Api):
    """An HTTP client that sends the token only below the API's root, one request at a time."""

    def __init__(self, site: Site, token: Token, state: Path, *, verify: SSLContext | bool) -> None:
        super().__init__(site.api, token.value, verify=verify)
        self._place, self._source = site, token.source
        self._client.headers.update(
            {"Accept": "application/vnd.github+json", "User-Agent": "onward"}
        )
        self.owner = hashlib.sha256(f"{site.api} {token.value}".encode()).hexdigest()[:24]
        self.cache = Cache(state / "forges/github", self.owner)
        self._limits = Limits(site.web, state / "forges/github" / self.owner)
        self._turn = threading.Lock()

    def ask(self, method: str, path: str, **options: Any) -> Response:
        """Make a request, following the repository if it has moved, and raise if it is refused."""
        for _ in range(redirects.MOST_REDIRECTS):
            response = self.exchange(method, path, **options)
            moved = self.moved_path(response)
            # Any other redirect may be the answer to a write that took effect.
            is_rename = moved and _REPOSITORY.sub("", moved, 1) == _REPOSITORY.sub("", path, 1)
            if not (moved and is_rename and response.status_code in (301, 307, 308)):
                break
            path = moved
        return self.accepted(response, f"{method} {path}")

    def exchange(self, method: str, path: str, **options: Any) -> Response:
        """Return the answer to a request, whatever its status, within the rate limits.

        A write is sent again only after a rate limit refused it, as then it surely did nothing.
        """
        with self._turn:
            for attempts_left in reversed(range(_ATTEMPTS)):
                self._limits.wait(is_write=method != "GET")
                may_repeat = method == "GET" and attempts_left > 0
                response = self._send(method, path, may_repeat=may_repeat, **options)
                if response is not None and self._limits.note(response, _complaint_in(response)):
                    continue
                if response is not None and not (may_repeat and response.is_server_error):
                    return response
                time.sleep(_PAUSE)
        raise self._limits.error()

    def _send(self, method: str, path: str, *, may_repeat: bool, **options: Any) -> Response | None:
        """Send the request once. Return None if the connection broke and it may be repeated."""
        with self._in_time(self.site):
            try:
                return self._client.request(method, self.site + path, timeout=_timeout(), **options)
            except (httpx2.ReadError, httpx2.WriteError, httpx2.RemoteProtocolError):
                if not may_repeat:
                    raise
        return None

    @contextmanager
    def _in_time(self, place: str) -> Iterator[None]:
        with self._reaching(place):
            try:
                yield
            except httpx2.TimeoutException as error:
                raise TimeoutError from error

    def accepted(self, response: Response, request: str) -> Response:
        if not response.is_success:
            raise self._refusal(response, request.partition("?")[0])
        return response

    def path_of(self, url: URL) -> str | None:
        """Return an address's path and query below the API's root, or None if it is elsewhere."""
        root = URL(self.site)
        prefix, path = root.raw_path.decode().rstrip("/"), url.raw_path.decode()
        is_below = redirects.same_origin(url, root) and path.startswith(f"{prefix}/")
        return path.removeprefix(prefix) if is_below else None

    def moved_path(self, response: Response) -> str | None:
        url = redirects.destination(response)
        return self.path_of(url) if url else None

    def without_token(self, content: bytes) -> bytes:
        """Mask the token in what the site sent, so that no agent and no file gets it from there."""
        token = (self._token or "").encode()
        return content.replace(token, b"[token]") if len(token) >= _SHORTEST_SECRET else content

    def end_of_file(self, path: str, most_bytes: int) -> bytes:
        """Return the end of a file, such as a log. Its storage gets no token and no cookie."""
        for _ in range(redirects.MOST_REDIRECTS):
            response = self.exchange("GET", path)
            moved = self.moved_path(response)
            if not (moved and _REPOSITORY.match(moved)):
                break
            path = moved
        if url := redirects.destination(response):
            content = self._end_in_storage(url, most_bytes + len(self._token or ""))
        else:
            content = self.accepted(response, f"GET {path}").content
        return self.without_token(content)[-most_bytes:]

    def _end_in_storage(self, url: URL, most_bytes: int) -> bytes:
        if self.site.startswith("https") and url.scheme != "https":
            message = f"{self.site} sends the download to {url.host} without HTTPS."
            raise ForgeError(ErrorKind.FORGE_REFUSED, message, "Tell its administrator.")
        end, verify = b"", url.scheme == "https" and self._verify
        with (
            self._in_time(self._storage_at(url)),
            httpx2.Client(verify=verify, timeout=_timeout(), follow_redirects=True) as client,
            client.stream("GET", url) as response,
        ):
            if not response.is_success:
                status = response.status_code
                message = f"{self._storage_at(url)} answers {status}."
                raise ForgeError(
                    ErrorKind.FORGE_REFUSED, message, "", Remedy.retry(), status=status
                )
            for piece in response.iter_bytes():
                end = (end + piece)[-most_bytes:]
        return end

    def not_the_api(self) -> ForgeError:
        message = f"{self.site} answers with a web page or a redirect, and not as GitHub's API."
        advice = "Set github_api to the API's root. On an Enterprise Server it ends with /api/v3."
        return ForgeError(ErrorKind.LOGIN_PAGE, message, advice)

    def _refusal(self, response: Response, request: str) -> ForgeError:
        status, said = response.status_code, self._harmless(_complaint_in(response))
        if response.is_redirect:
            return self.not_the_api()
        if status == 401:
            return self._bad_token()
        if status == 403 and "not accessible by" in said:
            needed = self._harmless(response.headers.get("x-accepted-github-permissions", ""))
            message = f"The token from {self._source} may not {request}."
            wanted = f"the permission {needed}" if needed else _USUAL_PERMISSIONS
            advice = f"At {self._place.web}, give it {wanted}."
            if request == "GET /user":
                advice = "Use a person's token. That of an app or of GitHub Actions has no user."
            return ForgeError(ErrorKind.MISSING_SCOPE, message, advice, status=status, said=said)
        message = f"{self._place.web} answers {status} to {request}{': ' * bool(said)}{said}"
        if status >= 500:
            return ForgeError(
                ErrorKind.FORGE_REFUSED, message, "", Remedy.retry(), status=status, said=said
            )
        advice = _ADVICE.get(status, "Correct that, and try again.")
        return ForgeError(ErrorKind.FORGE_REFUSED, message, advice, status=status, said=said)

    def _bad_token(self) -> ForgeError:
        message = f"{self._place.web} does not accept the token from {self._source}."
        advice = f"Put a valid one in {self._source}, or unset it to use gh's login."
        advice = "It may have expired." if self._source == FROM_GH else advice
        return ForgeError(ErrorKind.BAD_TOKEN, message, advice, gh_login(self._place), status=401)


def may_have_arrived(error: ForgeError) -> bool:
    """Return whether a write that failed in this way may have taken effect all the same."""
    return error.status == 0 or error.status >= 500


def answers_as_github(api: str, *, verify: SSLContext | bool) -> bool:
    """Return whether an address is the root of GitHub's API, asking without a token.

    A server that wants a sign-in for everything still refuses in GitHub's own way.
    """
    response = Api(api, None, verify=verify).look_at("/meta")
    signs = (b'"installed_version"', b'"verifiable_password_authentication"', b"docs.github.com/")
    is_json = "json" in response.headers.get("content-type", "")
    return any(name.startswith("x-github-") for name in response.headers) or (
        is_json and any(sign in response.content for sign in signs)
    )


def _timeout() -> float:
    """Return the seconds that a request may stay silent. GitHub gives up on one after ten."""
    return 3 * silence.patience()


class _Complaint(msgspec.Struct):
    message: str = ""
    errors: list[str | dict[str, Any]] = []


def _complaint_in(response: Response) -> str:
    if not response.is_error:
        return ""
    try:
        found = msgspec.json.decode(response.content, type=_Complaint)
    except ValueError:
        return ""
    details = (
        each if isinstance(each, str) else each.get("message") or each.get("field") or ""
        for each in found.errors
    )
    return ": ".join(str(each) for each in (found.message, *details) if each)

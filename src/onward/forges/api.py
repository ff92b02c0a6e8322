"""Requests to one site with one token, and their failures in words."""

import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from ssl import SSLContext
from typing import Any, NamedTuple, TypeVar

import httpx2
import msgspec

from onward.forges import certificates, redirects
from onward.forges.logins import TEA_LOGIN
from onward.model.errors import ErrorKind, OnwardError
from onward.model.remedies import Remedy
from onward.model.text import one_line
from onward.system import silence
from onward.system.slow_requests import while_site_lives

Answer = TypeVar("Answer")

_SCOPES = "read:user, write:issue and write:repository"


class ForgeError(OnwardError):
    def __init__(
        self,
        kind: ErrorKind,
        message: str,
        advice: str,
        *remedies: Remedy,
        status: int = 0,
        said: str = "",
    ) -> None:
        super().__init__(kind, message, advice, *remedies)
        self.status, self.said = status, said


class Download(NamedTuple):
    response: httpx2.Response
    pieces: Iterator[bytes]  # its body


class Api:
    """An HTTP client for one site.

    The token goes only to that site's origin: its scheme, host and port.
    """

    def __init__(self, site: str, token: str | None, *, verify: SSLContext | bool) -> None:
        self.site, self._token = site, token
        self._verify = verify
        self._new_names: dict[str, str] = {}
        headers = {"Authorization": f"token {token}"} if token else {}
        # Plain HTTP skips loading the certificates, which takes longer than a request.
        self._client = httpx2.Client(headers=headers, verify=site.startswith("https") and verify)

    def ask(self, method: str, path: str, **options: Any) -> httpx2.Response:
        """Make an API request, and make it again at the new path if the site has moved it.

        The site may take its time while it answers probes. `progress` counts an upload's bytes.
        """
        first = path
        path = redirects.renamed(path, self._new_names)
        with self._reaching(self.site):
            for _ in range(redirects.MOST_REDIRECTS):
                response = self._request(method, self.site + path, **options)
                if not (moved := redirects.moved_api_path(response, path)):
                    break
                path = moved
        if not response.is_success:
            raise self._refusal(response, f"{method} {path}")
        if names := redirects.renaming(first, path):
            self._new_names[names[0]] = names[1]
        return response

    def look_at(self, path: str) -> httpx2.Response:
        """Return the answer to one read, whatever its status."""
        with self._reaching(self.site):
            return self._request("GET", self.site + path)

    def _request(
        self, method: str, url: str, *, progress: Callable[[], int] = lambda: 0, **options: Any
    ) -> httpx2.Response:
        options["timeout"] = silence.STALL_SECONDS
        request = partial(self._client.request, method, url, **options)
        return while_site_lives(request, self._client, self.site, progress)

    def decoded(self, response: httpx2.Response, kind: type[Answer]) -> Answer:
        try:
            return msgspec.json.decode(response.content, type=kind)
        except ValueError as error:
            raise self.not_the_api() from error

    @contextmanager
    def downloading(self, path: str) -> Iterator[Download]:
        """Yield the download of a file, which may come from the site's object storage."""
        url, has_token = httpx2.URL(self.site + path), True
        for _ in range(redirects.MOST_REDIRECTS):
            with self._fetching(url, has_token=has_token) as download:
                if (response := download.response).is_success:
                    yield download
                    return
                if not (target := redirects.destination(response)):
                    response.read()
                    if has_token:
                        raise self._refusal(response, f"GET {path}")
                    raise self._storage_refusal(response)
            if (url.scheme, target.scheme) == ("https", "http"):
                message = f"{self.site} sends the download to {target.host} without HTTPS."
                advice = "Ask Gitea's administrator to serve attachments by HTTPS."
                raise ForgeError(ErrorKind.FORGE_REFUSED, message, advice)
            # Object storage refuses a token, even where it shares the site's origin.
            has_token &= redirects.same_origin(url, target) and target.path.endswith(path)
            url = target
        raise self.not_the_api()

    @contextmanager
    def _fetching(self, url: httpx2.URL, *, has_token: bool) -> Iterator[Download]:
        with ExitStack() as stack:
            client, site, place = self._client, self.site, self.site
            if not has_token:  # a client of its own, which has none of the site's cookies either
                verify = self._verify or url.host != httpx2.URL(self.site).host
                client = httpx2.Client(verify=url.scheme == "https" and verify)
                stack.enter_context(client)
                site, place = f"{url.scheme}://{url.netloc.decode()}", self._storage_at(url)
            request = client.build_request("GET", url, timeout=silence.STALL_SECONDS)
            stack.enter_context(self._reaching(place))
            response = while_site_lives(partial(client.send, request, stream=True), client, site)
            with closing(response):
                read = partial(next, response.iter_bytes(), b"")
                yield Download(response, iter(lambda: while_site_lives(read, client, site), b""))

    @contextmanager
    def _reaching(self, place: str) -> Iterator[None]:
        try:
            yield
        except httpx2.TimeoutException as error:
            message = f"{place} answers other requests, but left this one waiting for minutes."
            raise ForgeError(ErrorKind.FORGE_REFUSED, message, "", Remedy.retry()) from error
        except TimeoutError as error:
            message = f"{place} does not answer."
            raise ForgeError(
                ErrorKind.FORGE_UNREACHABLE, message, silence.ADVICE, Remedy.retry()
            ) from error
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            if reason := certificates.rejection_in(error):
                message = f"{place} has a certificate that is not trusted: {reason}."
                remedies = certificates.trusting(self.site), Remedy.retry()
                raise ForgeError(
                    ErrorKind.FORGE_UNREACHABLE, message, certificates.ADVICE, *remedies
                ) from error
            message = f"{place} cannot be reached: {self._harmless(str(error)) or 'it is silent'}."
            raise ForgeError(ErrorKind.FORGE_UNREACHABLE, message, "", Remedy.retry()) from error

    def _storage_at(self, url: httpx2.URL) -> str:
        """Name the storage by its host alone, as the rest of a signed address is a secret."""
        return f"The storage of {self.site} at {self._harmless(url.netloc.decode())}"

    def _storage_refusal(self, response: httpx2.Response) -> ForgeError:
        is_page = response.headers.get("Content-Type", "").startswith("text/html")
        if response.is_redirect or (is_page and response.status_code in (401, 403)):
            return self.not_the_api()
        message = f"{self._storage_at(response.url)} answers {response.status_code}."
        advice = "If it goes on, tell Gitea's administrator."
        return ForgeError(ErrorKind.FORGE_REFUSED, message, advice, Remedy.retry())

    def not_the_api(self) -> ForgeError:
        message = f"{self.site} answers with a web page, such as a login page, or a redirect."
        advice = (
            "Set gitea_url to Gitea's own address. A proxy in front of it must let the token "
            "through."
        )
        return ForgeError(ErrorKind.LOGIN_PAGE, message, advice)

    def _refusal(self, response: httpx2.Response, request: str) -> ForgeError:
        status, said = response.status_code, self._harmless(_message_in(response))
        if response.is_redirect:
            return self.not_the_api()
        if status == 401:
            message = f"{self.site} does not accept the token."
            advice = f"Make one there with {_SCOPES}. Put it in GITEA_TOKEN, or give it to tea."
            return ForgeError(ErrorKind.BAD_TOKEN, message, advice, TEA_LOGIN, status=status)
        if scope := re.search(r"required(?:=| scope\(s\): )\[([^\]]+)\]", said):
            message = f"The token lacks the scope {scope[1]}."
            return ForgeError(
                ErrorKind.MISSING_SCOPE,
                message,
                f"Make one at {self.site} with {_SCOPES}.",
                status=status,
            )
        message = f"{self.site} answers {status} to {request}{': ' * bool(said)}{said}"
        if status >= 500:
            return ForgeError(
                ErrorKind.FORGE_REFUSED, message, "", Remedy.retry(), status=status, said=said
            )
        advice = "Check your access to the repository."
        return ForgeError(ErrorKind.FORGE_REFUSED, message, advice, status=status, said=said)

    def _harmless(self, text: str) -> str:
        return one_line(text.replace(self._token, "[token]") if self._token else text, 300)


class _Complaint(msgspec.Struct):
    message: str = ""


def _message_in(response: httpx2.Response) -> str:
    try:
        return msgspec.json.decode(response.content, type=_Complaint).message
    except ValueError:
        return ""

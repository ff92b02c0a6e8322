"""Requests to one site with one token, and their failures in words."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import httpx2
import msgspec

from onward.forges.logins import TEA_LOGIN
from onward.model.errors import ErrorKind, OnwardError
from onward.model.remedies import Remedy
from onward.model.text import one_line

Answer = TypeVar("Answer")

_SCOPES = "read:user, write:issue and write:repository"
_TIMEOUT = httpx2.Timeout(120, connect=15)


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


class Api:
    """An HTTP client for one site.

    It follows no redirect and uses no address that the site gives, so the token goes nowhere else.
    """

    def __init__(self, site: str, token: str | None, *, verify: bool) -> None:
        self.site, self._token = site, token
        headers = {"Authorization": f"token {token}"} if token else {}
        # Plain HTTP skips loading the certificates, which takes longer than a request.
        self._client = httpx2.Client(
            headers=headers, timeout=_TIMEOUT, verify=verify and site.startswith("https")
        )

    def ask(self, method: str, path: str, **options: Any) -> httpx2.Response:
        with self.streaming(method, path, **options) as response:
            response.read()
        return response

    def decoded(self, response: httpx2.Response, kind: type[Answer]) -> Answer:
        try:
            return msgspec.json.decode(response.content, type=kind)
        except ValueError as error:
            raise self.not_the_api() from error

    @contextmanager
    def streaming(self, method: str, path: str, **options: Any) -> Iterator[httpx2.Response]:
        try:
            with self._client.stream(method, self.site + path, **options) as response:
                if not response.is_success:
                    response.read()
                    raise self._refusal(response, f"{method} {path}")
                yield response
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            message = (
                f"{self.site} cannot be reached: {self._harmless(str(error)) or 'it is silent'}."
            )
            raise ForgeError(ErrorKind.FORGE_UNREACHABLE, message, "", Remedy.retry()) from error

    def not_the_api(self) -> ForgeError:
        message = f"{self.site} answers with a web page, such as a login page, or a redirect."
        advice = (
            "Set gitea_url to Gitea's own address. A proxy before it must let the token through."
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

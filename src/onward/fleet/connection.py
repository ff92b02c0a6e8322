"""Connecting to the Temporal server, and saying clearly why that fails."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from functools import cache
from typing import TypeVar

from temporalio.api.workflowservice.v1 import DescribeNamespaceRequest
from temporalio.client import Client
from temporalio.runtime import Runtime, TelemetryConfig
from temporalio.service import RPCError, RPCStatusCode, TLSConfig

from onward.fleet.encoding import CONVERTER
from onward.model.errors import ErrorKind, OnwardError
from onward.model.fleet import FleetSettings, Tls
from onward.model.remedies import Remedy
from onward.settings.files import MAX_BYTES, read_fleet_settings
from onward.system.files import UnfitFileError, read_bounded, typed_path
from onward.system.home import Home

PATIENCE = 6  # seconds for the server to answer
_REFUSALS = (RPCStatusCode.UNAUTHENTICATED, RPCStatusCode.PERMISSION_DENIED)

Answer = TypeVar("Answer")


async def connect(home: Home, identity: str = "onward") -> Client:
    """Return a client that the server has answered. A worker gives its id as `identity`."""
    settings = read_fleet_settings(home.settings)
    tls = _tls(home, settings)
    async with explained(home):
        try:
            client = await Client.connect(
                settings.server,
                namespace=settings.namespace,
                api_key=settings.api_key,
                tls=tls,
                identity=identity,  # the default holds this machine's name
                data_converter=CONVERTER,
                runtime=_runtime(),
            )
        except (RuntimeError, ValueError) as error:
            raise _not_connected(home, settings, str(error)) from error
        await _require_namespace(home, client)
    return client


def ask(home: Home, question: Callable[[Client], Awaitable[Answer]]) -> Answer:
    """Connect, and return what `question` finds out. It is for callers that are not async."""

    async def connect_and_ask() -> Answer:
        client = await connect(home)
        try:
            return await question(client)
        except RPCError as error:
            raise _failed(home, error) from error

    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(asyncio.run, connect_and_ask()).result()
    return asyncio.run(connect_and_ask())


@asynccontextmanager
async def explained(home: Home, more_seconds: float = 0) -> AsyncIterator[None]:
    """Limit the time that requests take, and turn their failures into errors with a remedy."""
    seconds = PATIENCE + more_seconds
    try:
        async with asyncio.timeout(seconds):
            yield
    except TimeoutError as error:
        raise _unreachable(home, f"it did not answer within {seconds:g} seconds") from error
    except RPCError as error:
        raise _failed(home, error) from error


@cache
def _runtime() -> Runtime:
    """Return a runtime that logs nothing, and does not tell the server about this machine."""
    return Runtime(telemetry=TelemetryConfig(logging=None), worker_heartbeat_interval=None)


async def _require_namespace(home: Home, client: Client) -> None:
    request = DescribeNamespaceRequest(namespace=client.namespace)
    try:
        await client.workflow_service.describe_namespace(request)
    except RPCError as error:
        if error.status != RPCStatusCode.NOT_FOUND:
            raise
        create = ("temporal", "operator", "namespace", "create", "--namespace", client.namespace)
        raise OnwardError(
            ErrorKind.FLEET_REFUSED,
            f"The Temporal server has no namespace {client.namespace}.",
            f"Check `namespace` under [fleet] in {home.settings}.",
            Remedy.outside(
                "Or create it", *create, "--address", client.service_client.config.target_host
            ),
        ) from error


def _tls(home: Home, settings: FleetSettings) -> bool | TLSConfig:
    tls = settings.tls
    if not isinstance(tls, Tls):
        return bool(settings.api_key) if tls is None else tls
    if bool(tls.client_cert_path) != bool(tls.client_key_path):
        message = "[fleet.tls] needs both client_cert_path and client_key_path, or neither."
        raise OnwardError(ErrorKind.BAD_SETTINGS, message, f"Correct it in {home.settings}.")
    return TLSConfig(
        server_root_ca_cert=_pem(home, tls.server_ca_cert_path),
        client_cert=_pem(home, tls.client_cert_path),
        client_private_key=_pem(home, tls.client_key_path),
        domain=tls.server_name,
    )


def _pem(home: Home, path: str | None) -> bytes | None:
    if not path:
        return None
    file = typed_path(path, str(home.settings.parent))
    advice = f"Check the paths under [fleet.tls] in {home.settings}."
    try:
        content = read_bounded(file, MAX_BYTES).removeprefix(b"\xef\xbb\xbf")
    except (OSError, UnfitFileError) as error:
        message = f"{file} cannot be read: {getattr(error, 'strerror', error)}."
        raise OnwardError(ErrorKind.BAD_SETTINGS, message, advice) from error
    if b"-----BEGIN" not in content:
        message = f"{file} is not a certificate or a key in PEM format."
        raise OnwardError(ErrorKind.BAD_SETTINGS, message, advice)
    return content


def _not_connected(home: Home, settings: FleetSettings, complaint: str) -> OnwardError:
    """Explain a failure to connect, of which the SDK gives only a text."""
    said = complaint.lower().replace(" ", "")
    if "unauthenticated" in said or "permissiondenied" in said:
        return _refused(home, "refused this machine", "`api_key` and `namespace`")
    if "certificate" in said:
        return _refused(home, "and this machine do not accept each other's certificates", "`tls`")
    if "connectionrefused" in said:
        return _unreachable(home, "nothing listens there")
    if "dnserror" in said:
        return _unreachable(home, "its host name is not known")
    uses = "does not use" if _tls(home, settings) else "needs"
    return _unreachable(home, f"the connection failed, as it would if the server {uses} TLS")


def _failed(home: Home, error: RPCError) -> OnwardError:
    if error.status in _REFUSALS:
        return _refused(home, "refused this machine", "`api_key` and `namespace`")
    return _unreachable(home, f"a request failed ({error.status.name.lower().replace('_', ' ')})")


def _refused(home: Home, what: str, names: str) -> OnwardError:
    message = f"The Temporal server at {read_fleet_settings(home.settings).server} {what}."
    advice = f"Check {names} under [fleet] in {home.settings}."
    return OnwardError(ErrorKind.FLEET_REFUSED, message, advice)


def _unreachable(home: Home, cause: str) -> OnwardError:
    server = read_fleet_settings(home.settings).server
    start = ("temporal", "server", "start-dev", "--db-filename", "temporal.db")
    return OnwardError(
        ErrorKind.FLEET_UNREACHABLE,
        f"Onward cannot reach the Temporal server at {server}: {cause}.",
        f"Check that it is running, and check `server` and `tls` under [fleet] in {home.settings}.",
        *[Remedy.outside("Start one here", *start)] * (server == FleetSettings().server),
    )

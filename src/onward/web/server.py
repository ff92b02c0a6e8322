"""Starting a folder's board, or finding the one that is running."""

import html
import os
import secrets
import socket
import subprocess
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

import msgspec
import uvicorn

from onward.actions.board._site import Site
from onward.actions.job._jobs import jobs_folder
from onward.agents import AGENTS
from onward.model.errors import ErrorKind, OnwardError
from onward.model.remedies import Placeholder, Remedy
from onward.model.text import one_line
from onward.store.registry import Registry
from onward.system import locks
from onward.system.files import write_atomically
from onward.system.git import find_repository
from onward.system.home import Home, require_page
from onward.terminals.presence import folder_of
from onward.web.access import Access, Address, Use
from onward.web.gate import Gate
from onward.web.routes import application
from onward.worktrees.checkouts import main_checkout
from onward.worktrees.environment import TASK_ID_VARIABLE, TASK_VARIABLE

_LOOPBACK = "127.0.0.1"
_LONGEST_MESSAGE = 1 << 20
_PATIENCE = 10

# Called with a link to the board, and whether this process is the one that serves it.
Announce = Callable[[str, bool], None]


def serve_board(
    home: Home,
    folder: Path,
    port: int | None,
    announce: Announce,
    desktop: Mapping[str, str] | None,
) -> None:
    """Serve the folder's board until interrupted.

    If it has one already, get a new link to that. A browser is opened if there is a `desktop`,
    which is its environment.
    """
    site = _site_for(home, folder)
    with locks.locked(site.files / "start.lock"):
        lock = locks.acquire(site.files / "board.lock")
        listener = None if lock is None else _listen(site, port)
        address = _stored_address(site)
    assert address
    access = Access(address)

    def new_link() -> str:
        return address.link(access.new_ticket(Use.LINK)) if listener else _ask_for_link(address)

    if not listener and port and port != address.port:
        message = f"The board of {site.folder} is running on port {address.port}."
        raise OnwardError(
            ErrorKind.PORT_TAKEN,
            message,
            "End it first.",
            Remedy.onward("Open the running board", "board"),
        )
    announce(new_link(), listener is not None)
    if desktop and _has_a_screen(desktop):
        _open_in_browser(site, new_link(), desktop)
    if listener:
        _run(site, access, listener)


def _site_for(home: Home, folder: Path) -> Site:
    """Return the folder's site, with its folders made and an agent's variables removed.

    The board acts for a person, even if an agent's shell has started it.
    """
    require_page()
    sessions = (agent.session_variable for agent in AGENTS.values())
    marks = {TASK_VARIABLE, TASK_ID_VARIABLE, *sessions}
    env = {name: value for name, value in home.env.items() if name not in marks}
    repository = find_repository(folder)
    site = Site(home._replace(env=env), main_checkout(repository) if repository else folder)
    with Registry(home):  # makes the state folder private, and finds a damaged database now
        for each in (site.files, jobs_folder(home), folder_of(home.state)):
            each.mkdir(mode=0o700, parents=True, exist_ok=True)
    return site


def _listen(site: Site, port: int | None) -> socket.socket:
    """Listen on `port`, or else on the port that the board last had.

    A new port gets a new token.
    """
    earlier = _stored_address(site)
    try:
        listener = socket.create_server((_LOOPBACK, port or (earlier.port if earlier else 0)))
    except OSError as error:
        if port:
            message = f"The port {port} cannot be used: {os.strerror(error.errno or 0)}."
            raise OnwardError(
                ErrorKind.PORT_TAKEN,
                message,
                "",
                Remedy.retry("Use another port", port=Placeholder("PORT")),
            ) from error
        listener = socket.create_server((_LOOPBACK, 0))
    # asyncio does this only for sockets of its own making. Without it, replies wait 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    port = listener.getsockname()[1]
    if earlier is None or earlier.port != port:
        address = Address(port, secrets.token_urlsafe(32))
        write_atomically(site.files / "address.json", msgspec.json.encode(address), 0o600)
    return listener


def _stored_address(site: Site) -> Address | None:
    with suppress(FileNotFoundError, msgspec.DecodeError):
        return msgspec.json.decode((site.files / "address.json").read_bytes(), type=Address)
    return None


def _ask_for_link(address: Address) -> str:
    """Ask the running board for a new link. No proxy is used, as it would see the token."""
    import httpx2

    url, headers = f"{address.origin}/api/links", {"Authorization": f"Bearer {address.token}"}
    try:
        response = httpx2.post(url, headers=headers, timeout=_PATIENCE, trust_env=False)
        content = response.raise_for_status().content
    except httpx2.HTTPError as error:
        message = f"The board on port {address.port} gives no link: {one_line(str(error), 200)}"
        raise OnwardError(ErrorKind.SYSTEM, message, "", Remedy.retry()) from error
    return msgspec.json.decode(content, type=dict[str, str])["url"]


def _has_a_screen(env: Mapping[str, str]) -> bool:
    """Return whether a graphical browser can open. A text browser would take over the terminal."""
    return sys.platform == "darwin" or any(map(env.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")))


def _open_in_browser(site: Site, link: str, desktop: Mapping[str, str]) -> None:
    """Open the link by way of a private file, since any user can read a browser's arguments."""
    file = site.files / "open.html"
    page = f'<!doctype html><meta http-equiv="refresh" content="0;url={html.escape(link)}">'
    write_atomically(file, page.encode(), 0o600)
    subprocess.Popen(
        [sys.executable, "-P", "-m", "webbrowser", "-t", file.as_uri()],
        env=desktop,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )


def _run(site: Site, access: Access, listener: socket.socket) -> None:
    app = application(site, access)
    app.state.feed_cache.fill(site)  # while the browser starts
    config = uvicorn.Config(
        Gate(app, access),
        lifespan="off",
        log_level="error",  # at `info`, it would log the tickets in sockets' URLs
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=2,
        ws="websockets-sansio",
        ws_max_size=_LONGEST_MESSAGE,
        ws_per_message_deflate=False,
    )
    uvicorn.Server(config).run([listener])

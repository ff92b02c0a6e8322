"""Who may reach a server that can start shells."""

import json
import re
import socket
import stat
from pathlib import Path

import psutil
import pytest
from starlette.routing import Route, WebSocketRoute
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from onward.actions.board._site import Site
from onward.web import access
from onward.web.access import Access, Address, Use
from onward.web.routes import application
from tests.rig.machine import eventually
from tests.rig.terminals import Term

pytestmark = pytest.mark.stand_in_agents

OPEN = {"/", "/door/token", "/door/proof"}


def routes(kind, uuid):
    """From the application itself, so that a new route is walked too."""
    for route in application(Site(None, Path()), None).routes:
        if isinstance(route, kind):
            path = re.sub(r"\{\w+\}", "1", route.path.replace("{uuid}", uuid))
            yield from ((method, path) for method in getattr(route, "methods", None) or ["GET"])


def strangers(board):
    port = int(board.origin.rpartition(":")[2])
    hosts = ("evil.example", f"evil.example:{port}", "127.0.0.1", f"127.0.0.1:{port + 1}")
    origins = ("null", "http://evil.example", f"{board.origin}0", f"{board.origin}.evil.example")
    origins += (board.origin.replace("http", "https"), f"http://localhost:{port}")
    return [{"Host": each} for each in hosts] + [{"Origin": each} for each in origins]


def handshake(board, path, ticket, Host=None, Origin=None):  # noqa: N803
    """Its status. Whatever the Host, it is the board that is connected to."""
    own = board.origin.removeprefix("http://")
    with socket.create_connection(own.split(":")) as connection:
        try:
            with connect(
                f"ws://{Host or own}{path}?ticket={ticket}", sock=connection, origin=Origin
            ):
                return 101
        except InvalidStatus as refused:
            return refused.response.status_code


def test_every_route_refuses_no_token_and_a_foreign_host_or_origin(board):
    terminal = Term(board.machine)
    walked = list(routes(Route, terminal.uuid))
    signed = {"Authorization": f"Bearer {board.token}"}
    unsigned = [{}, {"Authorization": "Bearer"}, {"Authorization": f"Bearer {board.token}x"}]
    unsigned += [{"Cookie": f"token={board.token}"}, {"Authorization": f"Bearer {board.ticket()}"}]

    for method, path in [*walked, ("GET", "/api/not-yet-written"), ("GET", "/elsewhere")]:
        for headers in () if path in OPEN else unsigned:
            url = f"{path}?token={board.token}&ticket={board.ticket()}"
            assert board.http.request(method, url, headers=headers).status_code == 401, path
        for headers in strangers(board):
            refused = board.http.request(method, path, headers=signed | headers)
            assert refused.status_code == 403, (path, headers)

    assert {path for _, path in walked if not path.startswith("/api/")} == OPEN
    assert len(walked) > 20
    assert board.api("GET", "tasks", {"Origin": board.origin}).json() == []
    assert [each["uuid"] for each in board.api("GET", "terminals").json()] == [terminal.uuid]
    assert "evil.example" in board.log
    assert board.token not in board.log


def test_every_socket_takes_a_fresh_ticket_from_its_own_page_and_nothing_else(board):
    terminal = Term(board.machine)
    walked = [path for _, path in routes(WebSocketRoute, terminal.uuid)]

    for path in walked:
        spent = board.ticket()
        assert handshake(board, path, spent, Origin=board.origin) == 101
        for ticket in ("", spent, board.token, board.new_link().partition("=")[2]):
            assert handshake(board, path, ticket) == 403, path
        for headers in strangers(board):
            assert handshake(board, path, board.ticket(), **headers) == 403, (path, headers)

    assert len(walked) == 3
    assert spent not in board.log


def test_connecting_never_starts_a_terminal(board):
    assert handshake(board, "/api/terminals/0000/stream", board.ticket()) == 403
    assert not (board.machine.state / "terminals/host.json").exists()


def test_a_link_works_once_and_a_socket_s_ticket_buys_no_token(board):
    for ticket in (board.link.partition("=")[2], board.ticket()):
        assert board.http.post("/door/token", json={"ticket": ticket}).status_code == 401


def test_a_ticket_expires(monkeypatch):
    gate = Access(Address(1, "made-up"))
    early, late = gate.new_ticket(Use.SOCKET), gate.new_ticket(Use.SOCKET)
    assert gate.redeem(early, Use.SOCKET)
    later = access.time.time() + 31
    monkeypatch.setattr(access.time, "time", lambda: later)
    assert not gate.redeem(late, Use.SOCKET)


def test_it_listens_on_loopback_sets_no_cookie_and_forbids_what_is_not_its_own(board):
    page, data, refused = (
        board.http.get("/"),
        board.api("GET", "tasks"),
        board.http.get("/api/tasks"),
    )

    listening = [it for it in psutil.Process(board.process.pid).net_connections() if not it.raddr]
    assert [each.laddr.ip for each in listening] == ["127.0.0.1"]
    for response in (page, data, refused):
        assert response.headers["x-content-type-options"] == "nosniff"
        assert (
            "default-src 'none'; frame-ancestors 'none'"
            in response.headers["content-security-policy"]
        )
        assert "set-cookie" not in response.headers
    assert "script-src 'self';" in page.headers["content-security-policy"]
    assert "script-src" not in data.headers["content-security-policy"]
    assert board.http.get("/assets/%2e%2e/%2e%2e/gate.py").status_code == 404
    [address] = board.machine.state.glob("boards/*/address.json")
    assert stat.S_IMODE(address.stat().st_mode) == 0o600


def test_a_second_start_gives_a_new_link_and_the_browser_gets_only_a_private_file(board):
    machine, noted = board.machine, board.machine.home / "opened"
    machine.program("browser", '#!/bin/sh\necho "$1" >~/opening; mv ~/opening ~/opened\n')

    again = machine.onward("board", env={"BROWSER": "browser"})

    assert (again.code, again["url"].partition("/#")[0]) == (0, board.origin)
    file = Path(eventually(lambda: noted.exists() and noted.read_text()).strip()[len("file://") :])
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    for text in (again["url"], file.read_text()):
        ticket = re.search(r"ticket=([\w-]+)", text)[1]
        assert (
            board.http.post("/door/token", json={"ticket": ticket}).json()["token"] == board.token
        )


def test_a_port_that_is_taken_is_named_and_another_port_gets_another_token(board):
    machine, port = board.machine, board.origin.rpartition(":")[2]
    elsewhere = machine.onward("board", "--port", port, "-C", machine.home)
    assert (elsewhere.code, elsewhere["error"]["kind"]) == (1, "port_taken")
    board.kill()

    with socket.create_server(("127.0.0.1", int(port))):
        board.start()

    board.http.base_url = board.origin
    assert board.api("GET", "tasks").status_code == 401


def test_bad_requests_get_the_cause_and_start_nothing(board):
    cases = {
        b"{": "truncated",
        b"\xff": "malformed",
        b'{"verb": "format"}': "$.verb",
        b'{"verb": "land"}': "needs `task`",
        b'{"verb": "run", "sudo": true}': "sudo",
        b'{"verb": "run", "checks": [" "]}': "$.checks",
        b'{"verb": "run", "folder": "a\\u0000"}': "$.folder",
        b'{"verb": "take", "offer": "../parcel.zip"}': "$.offer",
        json.dumps({"verb": "run", "prompt": "x" * 6_000_000}).encode(): "larger than 6,000,000",
    }
    for body, cause in cases.items():
        refused = board.api("POST", "jobs", content=body)
        assert refused.status_code in (400, 413)
        assert cause in refused.json()["error"]["message"]

    assert board.api("GET", "jobs").json() == []
    assert board.api("GET", "tasks/nothing").json()["error"]["kind"] == "unknown_task"
    assert board.carry_out(verb="run", prompt=" ")["problem"]["kind"] == "empty_prompt"


def test_a_browser_keeps_only_the_files_that_are_named_by_their_content(board):
    def is_kept(path):
        return "no-store" not in board.http.get(path).headers["cache-control"]

    built = re.findall(r'"(/assets/[^"]+\.(?:js|css))"', board.http.get("/").text)

    assert len(built) > 2
    assert all(map(is_kept, built))
    assert not any(map(is_kept, ("/", "/api/tasks", "/assets/icon.svg", "/assets/a-AAAAAAAA.js")))

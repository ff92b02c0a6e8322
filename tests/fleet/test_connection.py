"""The [fleet] settings, reaching the server, and Onward without the extra."""

import asyncio
import contextlib
import socket
import ssl
import sys
import threading

import pytest

from onward.fleet import client, connection
from onward.fleet.repositories import repository_name
from onward.model.errors import OnwardError
from onward.settings.files import read_fleet_settings
from onward.system.home import Home
from tests.rig.gitea import free_port
from tests.rig.hosting import Authority
from tests.rig.team import to

pytestmark = pytest.mark.stand_in_agents

WITHOUT_TEMPORAL = (
    "import sys; sys.modules['temporalio'] = None; from onward.cli.main import main; main()"
)


def home_with(folder, settings):
    (folder / "config.toml").write_text(f"[fleet]\n{settings}\n")
    return Home.at(folder, {})


def problem_with(folder, settings):
    with pytest.raises(OnwardError) as raised:
        client.check_server(home_with(folder, settings))
    return raised.value.problem


@contextlib.contextmanager
def behind_tls(port, context):
    """Yields a port on which TLS leads to the given one."""

    async def copy(reader, writer):
        with contextlib.suppress(OSError), contextlib.closing(writer):
            while data := await reader.read(65536):
                writer.write(data)

    async def relay(reader, writer):
        answers, requests = await asyncio.open_connection("127.0.0.1", port)
        await asyncio.gather(copy(reader, requests), copy(answers, writer))

    context.set_alpn_protocols(["h2"])
    with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
        loop = runner.get_loop()
        server = loop.run_until_complete(asyncio.start_server(relay, "127.0.0.1", 0, ssl=context))
        (thread := threading.Thread(target=loop.run_forever)).start()
        try:
            yield server.sockets[0].getsockname()[1]
        finally:
            loop.call_soon_threadsafe(loop.stop)
            thread.join()
            server.close()


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ('server = "https://example.invalid"', "HOST:PORT"),
        ('server = "127.0.0.1:99999"', "HOST:PORT"),
        ("lost_after = 0", "lost_after"),
        ("slots = 2", "unknown setting `slots`"),
        ('checks = ["pytest"]', "move it above [fleet]"),
        ('api_key = "made up"', "api_key"),
        ('tls = { client_cert_path = "a.pem" }', "both client_cert_path and client_key_path"),
        ('tls = { server_ca_cert_path = "missing.pem" }', "missing.pem cannot be read"),
        ('tls = { server_ca_cert_path = "config.toml" }', "PEM"),
    ],
)
def test_a_bad_setting_is_named(tmp_path, settings, said):
    unused = "" if settings.startswith("server") else f'server = "127.0.0.1:{free_port()}"'

    problem = problem_with(tmp_path, f"{unused}\n{settings}")

    assert problem.kind == "bad_settings"
    assert said in problem.message
    assert "made up" not in problem.message


def test_one_key_may_stand_for_a_list(tmp_path):
    home = home_with(tmp_path, 'senders = "team.pub"\nlost-after = 30')

    settings = read_fleet_settings(home.settings)

    assert (settings.senders, settings.lost_after) == (("team.pub",), 30)


def test_a_repository_cannot_choose_the_fleet(machine):
    machine.write({".onward.toml": '[fleet]\nserver = "127.0.0.1:1"\n'})

    assert "a repository cannot set [fleet]" in machine.run()["error"]["message"]


def test_a_repository_has_one_name_however_it_is_cloned(machine):
    def names(*urls):
        return {repository_name(machine.project, str(url)) for url in urls}

    host, bare = "git.example.invalid", machine.root / "a b.git"
    urls = f"git@{host}:Acme/shop.git", f"https://me:pw@{host}/acme/shop/"

    assert names(*urls, f"ssh://git@{host}:2222/acme/shop") == {f"{host}/acme/shop"}
    assert names(bare, bare.as_uri(), "../a b.git/") == {str(machine.root / "a b")}


def test_a_server_that_is_down_is_named(machine):
    address = f"127.0.0.1:{free_port()}"
    machine.configure(f'[fleet]\nserver = "{address}"\n')

    failed = machine.onward("fleet", "status")

    assert (failed.code, failed["error"]["kind"]) == (1, "fleet_unreachable")
    assert f"{address}: nothing listens there" in failed["error"]["message"]


def test_a_server_that_says_nothing_is_given_up_on(tmp_path, monkeypatch):
    assert connection.PATIENCE < 10
    monkeypatch.setattr(connection, "PATIENCE", 0.3)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        problem = problem_with(tmp_path, f'server = "127.0.0.1:{silent.getsockname()[1]}"')

    assert problem.kind == "fleet_unreachable"
    assert "did not answer" in problem.message


def test_a_missing_namespace_is_named(temporal, tmp_path):
    problem = problem_with(tmp_path, f'server = "{temporal.address}"\nnamespace = "nobodys"')

    assert (problem.kind, "no namespace nobodys" in problem.message) == ("fleet_refused", True)


def test_tls_with_a_certificate_on_each_side(temporal, tmp_path):
    authority, context = Authority(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    (tmp_path / "ca.pem").write_text(authority.pem)
    (tmp_path / "other.pem").write_text(Authority("Another CA").pem)
    for name in ("server.pem", "client.pem"):
        (tmp_path / name).write_text(authority.certify("127.0.0.1"))
    context.load_cert_chain(tmp_path / "server.pem")
    context.load_verify_locations(cadata=authority.pem)
    context.verify_mode = ssl.CERT_REQUIRED
    mine = 'client_cert_path = "client.pem"\nclient_key_path = "client.pem"'

    with behind_tls(temporal.port, context) as port:
        server = f'server = "127.0.0.1:{port}"'
        trusting = f'{server}\n[fleet.tls]\nserver_ca_cert_path = "ca.pem"'
        client.check_server(home_with(tmp_path, f"{trusting}\n{mine}"))

        impostor = problem_with(tmp_path, f"{trusting.replace('ca.pem', 'other.pem')}\n{mine}")
        assert (impostor.kind, "certificates" in impostor.message) == ("fleet_refused", True)
        assert "`tls`" in problem_with(tmp_path, trusting).hint
        assert "TLS" in problem_with(tmp_path, server).message
    # An API key turns TLS on, so it never reaches a server in the clear by accident.
    with_key = f'server = "{temporal.address}"\napi_key = "made-up"'
    assert "does not use TLS" in problem_with(tmp_path, with_key).message
    client.check_server(home_with(tmp_path, f"{with_key}\ntls = false"))


def test_the_api_key_reaches_no_agent_and_is_redacted(alice, bob):
    key = "tangerine-walrus-overcoat"
    alice.configure(f'[fleet]\nserver = "127.0.0.1:{free_port()}"\napi_key = "{key}"\n')
    assert alice.run("--check", "env > seen.txt", prompt=f"Use {key} for it.").json["task"] == "t"
    assert key not in (alice.project / "seen.txt").read_text()
    (alice.project / "seen.txt").unlink()
    assert key not in alice.text("doctor").out

    alice.write({"notes.txt": f"it is {key}\n"})
    refused = alice.onward("send", "t", *to(bob))
    assert (refused.code, "notes.txt" in refused.out, key in refused.out) == (3, True, False)
    (alice.project / "notes.txt").unlink()
    assert alice.onward("send", "t", *to(bob)).code == 0
    assert bob.onward("take", "t").code == 0

    files = [file for file in bob.root.rglob("*") if file.is_file() and not file.is_symlink()]
    assert any(b"for it." in file.read_bytes() for file in files)
    assert [file for file in files if key.encode() in file.read_bytes()] == []


def test_without_the_extra_only_the_fleet_is_missing(machine):
    machine.configure(f'[fleet]\nserver = "127.0.0.1:{free_port()}"\n')

    def onward(*arguments):
        return machine.execute(sys.executable, "-P", "-c", WITHOUT_TEMPORAL, *arguments)

    assert onward("run", "--task", "t", "--json", "Fix it.")["task"] == "t"
    assert "fleet" in onward("--help").out  # which imports every command
    assert onward("fleet", "status", "--json")["error"]["kind"] == "fleet_not_installed"
    assert "onward[fleet]" in onward("run", "--remote", "Fix it.").err
    assert "onward[fleet]" in onward("fleet", "work", "-C", ".").err
    assert len(onward("status", "--json").json) == 1
    checks = {each["name"]: each for each in onward("doctor", "--json")["checks"]}
    assert (checks["fleet"]["level"], "temporalio" in checks["fleet"]["hint"]) == ("warning", True)

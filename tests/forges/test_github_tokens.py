"""Finding the fake GitHub from a remote, and keeping each token to its own site."""

import json
import shutil
import sys

import httpx2
import pytest

from onward.forges.finding import NoForgeError, find_forge, tokens_to_redact
from onward.model.errors import OnwardError
from onward.settings.files import read_people
from onward.system.home import Home
from tests.conftest import need
from tests.rig.forges import forge_of
from tests.rig.machine import ROOT, eventually
from tests.rig.mcp_client import Client
from tests.rig.script import Say, Shell, Write, receipt, report

pytestmark = pytest.mark.stand_in_agents
OTHER = "made-up-for-another-site-123"


def home_of(machine):
    return Home(machine.state, machine.home / ".config/onward/config.toml", machine.env)


def set_api(machine, url):
    home_of(machine).settings.write_text(f'github_api = "{url}"\n' if url else "")


def sent_tokens(server):
    return {each.headers.get("Authorization") for each in server.requests}


def test_an_unknown_host_must_answer_as_github_before_it_gets_its_token(hub, github):
    set_api(hub.alice, None)
    hub.alice.env |= {"GH_TOKEN": OTHER, "GITEA_TOKEN": OTHER}
    assert forge_of(hub.alice).me() == "alice"
    first = github.requests[0]
    assert (first.path, first.headers.get("Authorization")) == ("/api/v3/meta", None)
    assert sent_tokens(github) == {None, f"token {github.tokens['alice']}"}


def test_a_host_that_is_not_github_gets_no_token(hub, github):
    set_api(hub.alice, None)
    hub.alice.program("gh", f"#!/bin/sh\necho {OTHER}\n")
    hub.alice.git("remote", "set-url", "origin", f"{github.storage.url}/alice/app.git")
    for _ in ("the variable", "gh's login"):
        with pytest.raises(NoForgeError):
            forge_of(hub.alice)
        hub.alice.env.pop("GH_ENTERPRISE_TOKEN", None)
    assert sent_tokens(github.storage) == {None}


def test_the_error_names_the_variable_that_is_wanted(hub, github):
    hub.alice.env["GH_TOKEN"] = hub.alice.env.pop("GH_ENTERPRISE_TOKEN")
    refused = hub.alice.onward("issue", "list")["error"]
    assert refused["kind"] == "no_forge"
    assert "Put one in GH_ENTERPRISE_TOKEN" in refused["hint"]
    assert "GH_TOKEN is for another site" in refused["hint"]
    assert not github.requests
    hub.alice.env["GH_ENTERPRISE_TOKEN"] = OTHER
    with pytest.raises(OnwardError, match="does not accept the token from GH_ENTERPRISE_TOKEN"):
        forge_of(hub.alice).me()


def test_ssh_aliases_insteadof_and_local_paths_lead_to_the_repository(hub, github):
    alice, home = hub.alice, home_of(hub.alice)
    alice.program("ssh", '#!/bin/sh\n[ "$*" = "-G work" ] && echo hostname 127.0.0.1\n')
    for url in (f"git@127.0.0.1:{hub.name}.git", f"work:{hub.name}", f"/srv/{hub.name}.git"):
        forge = find_forge(home, url, alice.project)
        assert (forge.name, forge.repository, forge.me()) == ("GitHub", hub.name, "alice")
    with pytest.raises(NoForgeError, match="no repository srv/other"):
        find_forge(home, "/srv/other.git", alice.project)
    alice.git("config", f"url.{github.url}/.insteadOf", "hub:")
    alice.git("remote", "set-url", "origin", f"hub:{hub.name}")
    [found] = [each for each in alice.onward("doctor")["checks"] if each["name"] == "issues"]
    assert found["message"] == f"{hub.name} at {github.url}, as alice"


def test_a_repository_cannot_name_the_api(machine):
    machine.write({".onward.toml": 'github_api = "http://127.0.0.1:9"\n'})
    assert "cannot set `github_api`" in machine.onward("run", "Fix it")["error"]["message"]


def test_a_link_or_a_redirect_to_another_site_is_not_followed(hub, github):
    numbers = [hub.file_issue(f"Issue {each}") for each in range(3)]
    github.most_per_page = 2

    def link_elsewhere(request):
        answer = request.forward()
        if link := answer.headers.get("Link"):
            answer.headers["Link"] = link.replace(github.url, github.storage.url)
        return answer

    github.meddle = link_elsewhere
    assert [each.number for each in forge_of(hub.alice).issues(None).issues] == numbers
    elsewhere = {"Location": f"{github.storage.url}/api/v3/repos/{hub.name}/issues"}
    github.meddle = lambda _: httpx2.Response(307, headers=elsewhere)
    forge = forge_of(hub.alice)
    for ask in (lambda: forge.issue(1), lambda: forge.create_issue("Title", "Body")):
        with pytest.raises(OnwardError, match="a web page or a redirect"):
            ask()
    assert not github.storage.requests


def test_an_api_root_that_cannot_be_right_is_named_as_the_cause(hub, github):
    for url in ("http://127.0.0.1]/api", "http://127.0.0.1:port", "http://127.0.0.1:65536"):
        set_api(hub.alice, url)
        with pytest.raises(OnwardError, match=r"Expected a URL.* at `github_api`"):
            read_people(home_of(hub.alice).settings)
    set_api(hub.alice, github.url)
    assert "Set github_api" in hub.alice.onward("issue", "list")["error"]["hint"]


def test_a_token_that_a_check_or_an_agent_prints_is_in_no_report_or_log(machine, model):
    machine.env["GH_TOKEN"] = OTHER
    model.plays(Write(".onward/t/result.json", receipt(summary=f"Used {OTHER}")), Say(OTHER))

    done = machine.run("--max-steps", "1", "--check", 'echo "It is $GH_TOKEN"; false')

    shown = done.out + done.err + machine.text("log", "t").out
    assert "It is [REDACTED GitHub token]" in done.out
    assert "Used [REDACTED GitHub token]" in done.out
    assert OTHER not in shown
    logs = [log.read_text() for log in machine.state.rglob("*.log")]
    assert [text.strip() for text in logs if "It is" in text] == [
        "It is [REDACTED GitHub token]"
    ] * 2  # before the work, and after it


# An MCP client whose configuration gives the server one more variable.
CLIENT = """import os, subprocess
more = {"GH_ENTERPRISE_TOKEN": "only-for-the-server"}
subprocess.run(["sh", "-c", "onward mcp --terminals; true"], env=os.environ | more)
"""


def test_an_mcp_server_passes_on_only_the_tokens_that_its_client_has(machine, model):
    client = Client(machine, command=(sys.executable, "-c", CLIENT), env={"GH_TOKEN": OTHER})
    show = 'echo "[$GH_TOKEN,$GH_ENTERPRISE_TOKEN]" >>' + str(seen := machine.root / "seen")
    model.plays(Shell(show), *report())

    asked = {"prompt": "Look.", "folder": str(machine.project), "permissions": "shell"}
    client("delegate", task="t", **asked)
    client.until_it_ends("t")
    client("terminal_create", command=show)

    eventually(lambda: seen.read_text().count("\n") == 2)
    assert seen.read_text().split() == [f"[{OTHER},]"] * 2


@pytest.mark.slow
def test_the_token_of_a_real_gh_login_is_used_and_reaches_nothing_else(hub, github):
    gh, alice = shutil.which("gh", path=ROOT / ".tools/gh/bin") or shutil.which("gh"), hub.alice
    need(gh, "gh, which scripts/test --all installs")
    token = alice.env.pop("GH_ENTERPRISE_TOKEN")
    (alice.bin / "gh").symlink_to(gh)
    # Whatever gh might ask of a server would end on loopback, at a server that is no proxy.
    alice.env |= {"GH_TOKEN": OTHER, "HTTPS_PROXY": github.storage.url}
    login = f"    users:\n        alice:\n            oauth_token: {token}\n    user: alice\n"
    folder = alice.home / ".config/gh"
    folder.mkdir()
    (folder / "config.yml").write_text('version: "1"\n')
    (folder / "hosts.yml").write_text(f"127.0.0.1:\n{login}    oauth_token: {token}\n")
    set_api(alice, None)
    number = hub.file_issue(body=f"It subtracts. I ran it with {token}.")

    check = f"env > {alice.root}/variables"
    started = alice.onward("issue", "start", str(number), "--check", check)
    assert token not in started.out + started.err
    assert token not in (alice.root / "variables").read_text()
    forge_of(alice).comment(number, f"Mine is {token}")
    assert token not in json.dumps(hub.comments(number))
    stored = (each for each in alice.state.rglob("*") if each.is_file())
    assert not [each for each in stored if token.encode() in each.read_bytes()]
    assert tokens_to_redact(home_of(alice), alice.project)[token] == "GitHub"
    assert sent_tokens(github) == {None, f"token {token}"}

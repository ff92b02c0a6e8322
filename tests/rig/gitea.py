"""A real Gitea on loopback, a team around one of its repositories, and a proxy that can fail."""

import itertools
import os
import pwd
import shutil
import socket
import subprocess
import tempfile
import threading
from base64 import b64encode
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx2
from cryptography.hazmat.primitives.asymmetric import ed25519

from onward.system.slow_requests import PROBE_PATH
from tests.rig.machine import ROOT, Machine, eventually
from tests.rig.team import write_ssh_key

GITEA = ROOT / ".tools/gitea/bin/gitea"
SCOPES = "read:user,write:issue,write:repository"
# Carol has no key, and may only read unless a test lets her write.
USERS = ("alice", "bob", "carol")
SETTINGS = """\
RUN_USER = {user}
[server]
HTTP_ADDR = 127.0.0.1
OFFLINE_MODE = true
{server}
[database]
DB_TYPE = sqlite3
PATH = {folder}/gitea.db
SQLITE_JOURNAL_MODE = WAL
[security]
INSTALL_LOCK = true
; One round, since every request that the tests make, and git's too, is by password.
PASSWORD_HASH_ALGO = pbkdf2$1$32
[attachment]
MAX_SIZE = 2
[cron.update_checker]
ENABLED = false
[actions]
DEFAULT_ACTIONS_URL = self
[log]
LEVEL = Warn
"""


def free_port(other_than=None):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    return free_port(other_than) if port == other_than else port


class Gitea:
    """It is on plain HTTP. tests/rig/hosting.py has the other ways to host one."""

    _verify = False

    def __init__(self):
        """It refuses to run as root, and another user may not reach the checkout."""
        self._folder = Path(tempfile.mkdtemp(prefix="onward-gitea-"))
        account = pwd.getpwnam("nobody") if os.getuid() == 0 else pwd.getpwuid(os.getuid())
        port, self._names = free_port(), itertools.count()
        server = {"HTTP_PORT": port, "DISABLE_SSH": "true"} | self._host(port)
        lines = (f"{k} = {v}" for k, v in (server | {"LOCAL_ROOT_URL": f"{self.url}/"}).items())
        settings = SETTINGS.format(
            user=account.pw_name, server="\n".join(lines), folder=self._folder
        )
        (self._folder / "app.ini").write_text(settings)
        shutil.copy(GITEA, self._folder)
        for path in (self._folder, *self._folder.iterdir()):
            os.chown(path, account.pw_uid, account.pw_gid)
        path = f"{GITEA.parent}:/usr/bin:/bin"
        env = {"HOME": str(self._folder), "USER": account.pw_name, "PATH": path}
        self._as = {
            "env": env,
            "cwd": self._folder,
            "user": account.pw_uid,
            "group": account.pw_gid,
        }
        self._command = [self._folder / "gitea", "-w", self._folder, "-c", self._folder / "app.ini"]
        self._http = httpx2.Client(
            base_url=f"{self.url}/api/v1", trust_env=False, timeout=60, verify=self._verify
        )
        with (self._folder / "log").open("w") as log:
            self._server = subprocess.Popen(
                [*self._command, "web"], stdout=log, stderr=log, **self._as
            )
        try:
            eventually(self._is_up)
        except BaseException:
            self.close()
            raise
        self.keys = {name: ed25519.Ed25519PrivateKey.generate() for name in USERS}
        self.tokens = {name: self._add_user(name) for name in USERS}

    def _host(self, port):
        """Sets `url`, and returns the server's settings for it."""
        self.url = f"http://127.0.0.1:{port}"
        # Not the address that anybody uses: nothing may follow the links that it gives.
        return {"ROOT_URL": f"{self.url}/elsewhere/"}

    def remote(self, repository):
        return f"{self.url}/{repository}.git"

    def introduce(self, machine):
        """Does what a person must do, beyond signing in, before git can reach this Gitea."""

    def api(self, user, method, path, **body):
        """By password, which no scope limits. A dict under `files` is an upload."""
        files = body.pop("files") if isinstance(body.get("files"), dict) else None
        response = self._http.request(
            method, path, auth=(user, f"{user}-made-up"), json=body or None, files=files
        )
        assert response.is_success, response.text
        return response.json() if response.content else None

    def token(self, user, scopes=SCOPES):
        asked = {"name": f"token-{next(self._names)}", "scopes": scopes.split(",")}
        return self.api(user, "POST", f"/users/{user}/tokens", **asked)["sha1"]

    def new_repository(self):
        name = self.api(
            "alice", "POST", "/user/repos", name=f"app-{next(self._names)}", private=True
        )["full_name"]
        for user, permission in (("bob", "write"), ("carol", "read")):
            self.api("alice", "PUT", f"/repos/{name}/collaborators/{user}", permission=permission)
        return name

    def close(self):
        self._server.kill()
        self._server.wait()
        shutil.rmtree(self._folder, ignore_errors=True)

    def _is_up(self):
        assert self._server.poll() is None, (self._folder / "log").read_text()
        try:
            return self._http.get(f"{self.url}/api/healthz").is_success
        except httpx2.TransportError:
            return False

    def _add_user(self, name):
        who = (
            "--username",
            name,
            "--password",
            f"{name}-made-up",
            "--email",
            f"{name}@example.invalid",
        )
        words = ("admin", "user", "create", *who, "--must-change-password=false")
        subprocess.run([*self._command, *words], check=True, capture_output=True, **self._as)
        if name != "carol":
            public = write_ssh_key(self._folder / name, key=self.keys[name])
            self.api(name, "POST", "/user/keys", title="desk", key=public)
        return self.token(name)


class Proxy(ThreadingHTTPServer):
    """Serves Gitea under /git. `meddle(request)` may return a reply to give in its place."""

    request_queue_size = 64

    def __init__(self, gitea):
        super().__init__(("127.0.0.1", 0), _Relay)
        self.url = f"http://127.0.0.1:{self.server_port}/git"
        self.upstream = httpx2.Client(base_url=gitea.url, trust_env=False, timeout=60)
        self.requests, self.meddle = [], lambda request: None
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def fail_at(self, number, *, takes_effect):
        """Of the requests from now on. Returns a list that then names it."""
        counter, failed = itertools.count(), []

        def meddle(request):
            if request.is_probe or next(counter) != number:
                return None
            failed.append(f"{request.command} {request.path}")
            if takes_effect:
                request.forward()
            return httpx2.Response(502)

        self.meddle = meddle
        return failed

    def close(self):
        self.shutdown()
        self.server_close()


class _Relay(BaseHTTPRequestHandler):
    @property
    def is_probe(self):
        """Onward sends these only while a request is slow, so no test can count on them."""
        return self.path.endswith(PROBE_PATH)

    def relay(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if not self.is_probe:
            self.server.requests.append(self)
        reply = self.server.meddle(self) or self.forward()
        self.send_response(reply.status_code)
        for name in ("Content-Type", "X-Total-Count", "Location", "WWW-Authenticate"):
            if name in reply.headers:
                self.send_header(name, reply.headers[name])
        self.end_headers()
        self.wfile.write(reply.content)

    do_GET = do_POST = do_PATCH = do_DELETE = relay  # noqa: N815

    def forward(self):
        if not self.path.startswith("/git/"):
            return httpx2.Response(404)
        headers = {
            name: self.headers[name]
            for name in ("Authorization", "Content-Type")
            if name in self.headers
        }
        return self.server.upstream.request(
            self.command, self.path[4:], headers=headers, content=self.body
        )

    def log_message(self, *_):
        pass


class Project:
    """One repository. Git goes straight to Gitea, and the API through the proxy."""

    def __init__(self, gitea, first, folders):
        self.gitea, self._folders, self._joined = gitea, folders, []
        self.name, self.proxy = gitea.new_repository(), Proxy(gitea)
        self.alice = self._signed_in(first, "alice")
        first.git("remote", "add", "origin", gitea.remote(self.name))
        first.git("push", "-qu", "origin", "main")
        # It takes a push in up to two seconds after it has answered.
        eventually(lambda: not self.api("GET")["empty"], pause=0.1)

    def join(self, name):
        machine = Machine(self._folders.mktemp(name), stand_in_agents=self.alice.stand_in_agents)
        self._joined.append(machine)
        shutil.rmtree(self._signed_in(machine, name).project)
        machine.git("clone", "-q", self.gitea.remote(self.name), machine.project, cwd=machine.root)
        return machine

    def api(self, method, path="", user="alice", **body):
        return self.gitea.api(user, method, f"/repos/{self.name}{path}", **body)

    def move_to_organisation(self, **rights):
        """Each user named gets their rights from a team of their own. Returns the teams' ids."""
        api, owner, teams = self.gitea.api, self.name.replace("/", "-"), {}
        api("alice", "POST", "/orgs", username=owner)
        self.name = self.api("POST", "/transfer", new_owner=owner)["full_name"]
        self.alice.git("remote", "set-url", "origin", self.gitea.remote(self.name))
        for user, level in rights.items():
            self.api("DELETE", f"/collaborators/{user}")
            units = dict.fromkeys(("repo.code", "repo.issues", "repo.pulls"), level)
            team = {"name": user, "units_map": units, "includes_all_repositories": True}
            teams[user] = api("alice", "POST", f"/orgs/{owner}/teams", **team)["id"]
            api("alice", "PUT", f"/teams/{teams[user]}/members/{user}")
        return teams

    def file_issue(self, title="Mend add", body="It subtracts.", **more):
        return self.api("POST", "/issues", title=title, body=body, **more)["number"]

    def comment(self, number, body, user="alice"):
        return self.api("POST", f"/issues/{number}/comments", user, body=body)["id"]

    def comments(self, number):
        return [each["body"] for each in self.api("GET", f"/issues/{number}/comments")]

    def head(self, branch="main"):
        return self.api("GET", f"/branches/{branch}")["commit"]["id"]

    def push(self, branch, files, message="Change", user="bob"):
        """Adds a commit of new files to a branch, and returns it. A new branch starts at main."""
        is_new = branch not in (each["name"] for each in self.api("GET", "/branches"))
        changes = [
            {"operation": "create", "path": path, "content": b64encode(text.encode()).decode()}
            for path, text in files.items()
        ]
        fields = {"new_branch" if is_new else "branch": branch, "message": message}
        return self.api("POST", "/contents", user, files=changes, **fields)["commit"]["sha"]

    def mark_ready(self, number):
        title = self.api("GET", f"/pulls/{number}")["title"].removeprefix("WIP: ")
        self.api("PATCH", f"/pulls/{number}", title=title)

    def status(self, commit, context, state, user="alice", **more):
        self.api("POST", f"/statuses/{commit}", user, context=context, state=state, **more)

    def review(self, number, state="APPROVED", body="", user="bob"):
        event = {"APPROVED": "APPROVED", "CHANGES_REQUESTED": "REQUEST_CHANGES"}.get(state)
        self.api("POST", f"/pulls/{number}/reviews", user, event=event or "COMMENT", body=body)

    def review_comment(self, number, body, user="bob", path="calc.py", line=2):
        comments = [{"path": path, "new_position": line, "body": body}]
        self.api("POST", f"/pulls/{number}/reviews", user, event="COMMENT", comments=comments)

    def protect(self, branch="main", *, checks=(), reviews=0, strict=False):
        self.api(
            "POST",
            "/branch_protections",
            rule_name=branch,
            enable_push=True,
            enable_status_check=bool(checks),
            status_check_contexts=list(checks),
            required_approvals=reviews,
            block_on_outdated_branch=strict,
        )

    def visible_state(self, number):
        """All that a send or a take changes on an issue."""
        issue = self.api("GET", f"/issues/{number}")
        assignees = [each["login"] for each in issue["assignees"] or ()]
        return assignees, self.comments(number), [each["name"] for each in issue["assets"]]

    def close(self):
        self.proxy.close()
        for machine in self._joined:
            machine.close()

    def _signed_in(self, machine, name):
        machine.name, machine.env["GITEA_TOKEN"] = name, self.gitea.tokens[name]
        machine.key = write_ssh_key(machine.home / ".ssh/id_ed25519", key=self.gitea.keys[name])
        machine.configure(f'gitea_url = "{self.proxy.url}"\n')
        helper = f"!printf 'username={name}\\npassword={name}-made-up\\n'; true"
        for key, value in (("user.name", name), ("credential.helper", helper)):
            machine.git("config", "--global", key, value, cwd=machine.root)
        return machine

"""A board on a scratch machine, and a real Chromium to look at it with."""

import json
import shutil
from contextlib import contextmanager

import httpx2

from tests.rig.machine import eventually

# The first is the same browser without its windows, whose pages cost a third as much to open.
_BROWSERS = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
CHROMIUM = next(filter(None, map(shutil.which, _BROWSERS)), None)
PATIENCE_MS = 45_000


@contextmanager
def chromium(home):
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=PATIENCE_MS)
    flags = [
        "--disable-quic",
        "--disable-gpu",
        "--host-resolver-rules=MAP * ^NOTFOUND, EXCLUDE 127.0.0.1",
    ]
    env = {"HOME": str(home), "PATH": "/usr/bin:/bin", "LANG": "C.UTF-8"}
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=flags, env=env)
        yield browser
        browser.close()


class Board:
    def __init__(self, machine, command=("board",), program="onward"):
        self.machine, self._command, self._pages = machine, (program, *command), []
        self.faults = []
        self.start()
        ticket = {"ticket": self.link.partition("#ticket=")[2]}
        self.http = httpx2.Client(base_url=self.origin, trust_env=False, timeout=60)
        self.token = self.http.post("/door/token", json=ticket).json()["token"]

    def start(self):
        self._log = self.machine.root / "board.log"
        with self._log.open("a") as log:
            self.process = self.machine.serve(*self._command, "--no-open", "--json", stderr=log)
        line = self.process.stdout.readline()
        assert "url" in line, line + self.log
        self.link = json.loads(line)["url"]
        self.origin = self.link.partition("/#")[0]

    def kill(self):
        self.process.kill()
        self.process.wait()

    @property
    def log(self):
        return self._log.read_text()

    def api(self, method, path, headers=None, **request):
        headers = {"Authorization": f"Bearer {self.token}"} | (headers or {})
        return self.http.request(method, f"/api/{path}", headers=headers, **request)

    def ticket(self):
        return self.api("POST", "tickets").json()["ticket"]

    def new_link(self):
        return self.api("POST", "links").json()["url"]

    def carry_out(self, **order):
        """Its job, once that has ended."""
        return self.ended(self.api("POST", "jobs", json=order).json()["id"])

    def ended(self, job_id):
        def look():
            jobs = self.api("GET", "jobs").json()
            return next((job for job in jobs if job["id"] == job_id and job["ended"]), None)

        return eventually(look)

    def visit(self, browser, place="", **settings):
        """A page of its own. Whatever it throws, or fetches from elsewhere, fails the test."""
        usual = {"viewport": {"width": 1280, "height": 800}, "reduced_motion": "reduce"}
        page = browser.new_page(**usual | settings)
        self._pages.append(page)
        page.set_default_timeout(PATIENCE_MS)
        page.on("pageerror", self.faults.append)
        page.on("request", lambda it: it.url.startswith(self.origin) or self.faults.append(it.url))
        page.goto(self.new_link())
        page.locator(".top .primary[aria-disabled=false]").wait_for()
        if place:
            go_to(page, place)
        return page

    def close(self):
        for page in self._pages:
            page.close()
        self.http.close()
        self.kill()
        jobs = self.machine.state.glob("boards/*/jobs/*.log")
        assert "Traceback" not in self.log + "".join(log.read_text() for log in jobs), self.log
        assert not self.faults, [getattr(each, "stack", each) for each in self.faults]


def go_to(page, place):
    page.evaluate("place => { location.hash = place }", place)


def card(page, key, column=None):
    lane = page.locator(f'[data-column="{column}"]') if column else page
    return lane.locator(f'.card:has([data-card="{key}"])')


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)

"""An ordinary Firefox with no traffic of its own, driven by WebDriver BiDi.

Playwright cannot drive it: it needs its own build, or commands that no release has yet.
"""

import contextlib
import itertools
import json
import re
import shutil
import subprocess

from websockets.sync.client import connect

from onward.system import processes
from tests.rig.machine import eventually

FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")
ENTER, SHIFT, CONTROL, RIGHT = "\ue006", "\ue008", "\ue009", "\ue014"
_PATIENCE = 90
_TURNED_OFF = """
    app.normandy.enabled app.update.auto browser.newtab.preload browser.newtabpage.enabled
    browser.region.update.enabled browser.safebrowsing.downloads.enabled
    browser.safebrowsing.malware.enabled browser.safebrowsing.phishing.enabled
    browser.topsites.contile.enabled datareporting.healthreport.uploadEnabled
    datareporting.policy.dataSubmissionEnabled datareporting.usage.uploadEnabled
    dom.push.connection.enabled extensions.blocklist.enabled extensions.getAddons.cache.enabled
    extensions.systemAddon.update.enabled extensions.update.enabled media.gmp-manager.updateEnabled
    network.captive-portal-service.enabled network.connectivity-service.enabled
    toolkit.telemetry.enabled toolkit.telemetry.unified"""
_PREFERENCES = {
    **dict.fromkeys(_TURNED_OFF.split(), False),
    "browser.region.network.url": "",
    "services.settings.server": "data:,#remote-settings-dummy/v1",
    # Whatever is left finds no host, as only numeric addresses work.
    "network.dns.disabled": True,
    "network.trr.mode": 5,
    "network.proxy.type": 0,
    "dom.ipc.processPrelaunch.enabled": False,  # spare processes only slow the start
    "ui.prefersReducedMotion": 1,
}
# The last element with that name that is enabled, and that a click would reach.
_USABLE = """(selector, name) => [...document.querySelectorAll(selector)].findLast(it => {
  const names = [it.ariaLabel, it.textContent.trim()];
  if (name && !names.includes(name) || it.disabled || it.ariaDisabled === "true") return false;
  it.scrollIntoView({block: "nearest"});
  const {x, y, width, height} = it.getBoundingClientRect();
  return it.contains(document.elementFromPoint(x + width / 2, y + height / 2));
})"""
_TEXT = "selector => [...document.querySelectorAll(selector)].map(it => it.textContent).join('')"


class RefusedError(Exception):
    """Firefox answered a command with an error."""


class Firefox:
    def __init__(self, home):
        lines = (f"user_pref({json.dumps(k)}, {json.dumps(v)});\n" for k, v in _PREFERENCES.items())
        (home / "user.js").write_text("".join(lines))
        env = {"HOME": str(home), "PATH": "/usr/bin:/bin", "LANG": "C.UTF-8"}
        env["MOZ_REMOTE_SETTINGS_DEVTOOLS"] = "1"  # or it ignores services.settings.server
        env["MOZ_CRASHREPORTER_DISABLE"] = "1"
        command = [FIREFOX, "--headless", "--remote-debugging-port=0", "--profile", home]
        self._log, self._ids, self.events = home / "log", itertools.count(), []
        with self._log.open("w") as log, contextlib.ExitStack() as stack:
            self._process = subprocess.Popen(command, env=env, stdout=log, stderr=log)
            stack.callback(self._end)
            address = eventually(self._address, _PATIENCE)
            options = {"proxy": None, "max_size": None, "max_queue": None, "ping_interval": None}
            self._socket = stack.enter_context(connect(f"{address}/session", **options))
            self.ask("session.new", capabilities={})
            self.ask("session.subscribe", events=["log.entryAdded", "network.beforeRequestSent"])
            self.close = stack.pop_all().close

    def ask(self, method, **params):
        number = next(self._ids)
        self._socket.send(json.dumps({"id": number, "method": method, "params": params}))
        while (answer := json.loads(self._socket.recv(_PATIENCE))).get("id") != number:
            self.events.append(answer.get("params", {}))
        if answer["type"] == "error":
            raise RefusedError(f"{answer['error']}: {answer['message']}")
        return answer["result"]

    def _address(self):
        said = self._log.read_text()
        assert self._process.poll() is None, said
        return (found := re.search(r"BiDi listening on (\S+)\n", said)) and found[1]

    def _end(self):
        processes.end_family(filter(None, [processes.identify(self._process.pid)]), grace=0)
        self._process.wait()


class Tab:
    """A page of a board, used with real pointer and key events. Each step waits until it can."""

    def __init__(self, firefox, board):
        self._firefox, self._origin = firefox, board.origin
        self._id = firefox.ask("browsingContext.create", type="tab")["context"]
        self._ask("browsingContext.setViewport", viewport={"width": 1280, "height": 800})
        self._ask("browsingContext.navigate", url=board.new_link(), wait="complete")
        self._usable(".top .primary")

    def shows(self, selector, pattern):
        self._wait(lambda: re.search(pattern, self._call(_TEXT, selector)["value"], re.S))

    def click(self, selector, name=""):
        eventually(lambda: self._clicks(self._usable(selector, name)), _PATIENCE)

    def press(self, name, within=""):
        self.click(f"{within} button", name)

    def type(self, text, holding=""):
        keys = [(way, key) for key in text for way in ("keyDown", "keyUp")]
        keys = [("keyDown", holding), *keys, ("keyUp", holding)] if holding else keys
        self._perform("key", [{"type": way, "value": key} for way, key in keys])

    def focus(self, selector):
        self._usable(selector)
        self._call("selector => document.querySelector(selector).focus()", selector)

    def reload(self):
        self._ask("browsingContext.reload", wait="complete")
        self._usable(".top .primary")

    def close(self):
        """Whatever the page threw, or fetched from elsewhere, fails the test."""
        self._ask("browsingContext.close")
        ours = [
            it for it in self._firefox.events if it.get("source", it).get("context") == self._id
        ]
        thrown = [it["text"] for it in ours if it.get("type") == "javascript"]
        fetched = [it["request"]["url"] for it in ours if "request" in it]
        assert fetched
        assert thrown + [it for it in fetched if not it.startswith((self._origin, "data:"))] == []

    def _clicks(self, element):
        """Returns False if the page has redrawn the element since it was found."""
        origin = {"type": "element", "element": {"sharedId": element}}
        steps = [{"type": "pointerMove", "origin": origin, "x": 0, "y": 0}]
        steps += ({"type": way, "button": 0} for way in ("pointerDown", "pointerUp"))
        try:
            self._perform("pointer", steps)
        except RefusedError as error:
            if not str(error).startswith(("no such", "stale", "move target")):
                raise
            return False
        return True

    def _perform(self, device, steps):
        self._ask(
            "input.performActions", actions=[{"type": device, "id": device, "actions": steps}]
        )

    def _usable(self, selector, name=""):
        return self._wait(lambda: self._call(_USABLE, selector, name).get("sharedId"))

    def _wait(self, condition):
        try:
            return eventually(condition, _PATIENCE, pause=0.2)
        except AssertionError as error:
            error.add_note(f"The page says: {self._call(_TEXT, 'body')['value']}")
            raise

    def _call(self, function, *texts):
        answer = self._firefox.ask(
            "script.callFunction",
            functionDeclaration=function,
            arguments=[{"type": "string", "value": text} for text in texts],
            target={"context": self._id},
            awaitPromise=False,
        )
        assert answer["type"] == "success", answer
        return answer["result"]

    def _ask(self, method, **params):
        return self._firefox.ask(method, context=self._id, **params)

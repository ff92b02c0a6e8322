"""A terminal on a scratch machine, driven from this process so that no start-up hides a race."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor

from onward.actions.terminal.term import Terminals
from onward.model import terminal as model
from onward.system.home import Home
from tests.rig.machine import ROOT, eventually

PATIENCE_MS = 45_000
VIM = shutil.which("vim") or shutil.which(ROOT / ".tools/vim/bin/vim")


def as_release_1_announced_it(machine):
    """Makes the running host look like one that was started before an upgrade."""
    file = machine.state / "terminals/host.json"
    host = json.loads(file.read_text())
    file.write_text(json.dumps({name: host[name] for name in ("keeper", "server")}))


class Term:
    def __init__(self, machine, command="", size=None, env=None, host=None):
        """`host` is another machine, whose terminal host it is to use."""
        state = (host or machine).state
        self.all = Terminals(Home(state, state / "none", machine.env | (env or {})))
        self.uuid = self.all.create(model.Create(command=command), machine.project).uuid
        self.about = model.About(self.uuid)
        if size:
            self.all.resize(model.Resize(self.uuid, *size))

    def send(self, text, submit=True):
        self.all.send(model.Send(self.uuid, text, submit))
        return self

    def wait(self, needle, timeout_ms=PATIENCE_MS, **how):
        return self.all.wait_for(model.WaitFor(self.uuid, needle, timeout_ms, **how))

    def finds(self, needle, **how):
        found = self.wait(needle, **how)
        assert found.kind == "found", (found, self.read(offset=-20).text[-2000:])
        return found

    def finishes(self, needle="no such text", **how):
        """The command's exit code, provided that the needle was not found."""
        ended = self.wait(needle, until_exit=True, **how)
        assert ended.kind == "finished", (ended, self.read(offset=-20).text[-2000:])
        return ended.exit_code

    def waiting_for(self, needle, **how):
        """A wait in the background, once it shows."""
        pool = ThreadPoolExecutor(1)
        wait = pool.submit(self.wait, needle, **how)
        pool.shutdown(wait=False)
        eventually(
            lambda: wait.done() or ((shown := self.listed().waiting) and shown.needle == needle)
        )
        return wait

    def read(self, **how):
        return self.all.read(model.Read(self.uuid, **how))

    def listed(self):
        return next(each for each in self.all.listed() if each.uuid == self.uuid)

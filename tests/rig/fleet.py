"""A real Temporal server on loopback, and a sender and workers around one git remote."""

import json
import signal
import subprocess

from onward.system.home import Home
from tests.rig.gitea import free_port
from tests.rig.machine import ROOT, eventually
from tests.rig.team import Team, write_ssh_key

TEMPORAL = ROOT / ".tools/temporalio-cli/bin/temporal"


class Temporal:
    """The development server. It keeps its database when it is restarted."""

    def __init__(self, folder):
        self.folder, self.port = folder, free_port()
        self.address, self._names = f"127.0.0.1:{self.port}", 0
        self._options = {"env": {"HOME": str(folder), "PATH": "/usr/bin:/bin"}, "cwd": folder}
        self.start()

    def start(self):
        where = ("--ip", "127.0.0.1", "--port", str(self.port), "--db-filename", "temporal.db")
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(
                [TEMPORAL, "server", "start-dev", "--headless", *where],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                **self._options,
            )
        try:
            eventually(self._is_up, seconds=120, pause=0.2)
        except BaseException:
            self.kill()
            raise

    def kill(self):
        self.process.kill()
        self.process.wait()

    def restart(self):
        self.kill()
        self.start()

    def command(self, *arguments):
        """Runs Temporal's own command line on this server."""
        command = [TEMPORAL, *arguments, "--address", self.address]
        return subprocess.run(command, capture_output=True, text=True, **self._options)

    def new_namespace(self):
        """Returns one that no other test's runs or workers are in."""
        self._names += 1
        name = f"test-{self._names}"
        made = self.command("operator", "namespace", "create", "--namespace", name)
        assert made.returncode == 0, made.stderr
        eventually(lambda: self._answers_in(name), pause=0.2)
        return name

    def stored(self):
        """Every byte of its database and its log."""
        return b"".join(file.read_bytes() for file in self.folder.iterdir() if file.is_file())

    def _is_up(self):
        assert self.process.poll() is None, (self.folder / "log").read_text()
        return self._answers_in("default")

    def _answers_in(self, namespace):
        return self.command("workflow", "count", "--namespace", namespace).returncode == 0


class Fleet:
    """`sender` is the test's own machine. Each worker has its own home, clone, key and model."""

    def __init__(self, temporal, first, folders):
        self.temporal, self._team = temporal, Team(first, folders)
        self.sender, self.remote = self._team.alice, self._team.remote
        self.workers, self._processes = [], []
        self._worker_keys = folders.mktemp("keys") / "workers.pub"
        # A key of nobody's, so that the file is never empty.
        self._worker_keys.write_text(write_ssh_key(self._worker_keys.with_name("spare")) + "\n")
        self.settings = {
            "server": temporal.address,
            "namespace": temporal.new_namespace(),
            "senders": [self.sender.key],
            "workers": [str(self._worker_keys)],
        }
        self.configure(self.sender)

    def configure(self, machine, above="", **changes):
        """Writes the machine's settings: the text `above`, then [fleet] with these changes.

        Only the sender's `lost_after` decides when a run is taken over.
        """
        table = self.settings | {"key": str(machine.home / ".ssh/id_ed25519")} | changes
        lines = (f"{name} = {json.dumps(value)}\n" for name, value in table.items())
        machine.configure(f"{above}\n[fleet]\n{''.join(lines)}")

    def add_worker(self, name):
        """Returns a machine that may work. Add all of them before a run is sent."""
        machine = self._team.join(name)
        with self._worker_keys.open("a") as file:
            print(machine.key, file=file)
        self.configure(machine)
        self.workers.append(machine)
        return machine

    def start(self, machine, *flags, wait=True):
        """Starts `fleet work` there, and returns its process. Its output is in `machine.log`."""
        machine.log = machine.root / "worker.log"
        command = ("onward", "fleet", "work", "-C", machine.project, "--name", machine.name, *flags)
        with machine.log.open("a") as log:
            machine.process = process = machine.spawn(*command, stdout=log, stderr=log)
        self._processes.append(process)

        def is_listed():
            assert process.poll() is None, machine.log.read_text()
            return machine.name in (each["name"] for each in self.status()["workers"])

        if wait:
            eventually(is_listed, seconds=120, pause=0.3)
        return process

    def worker(self, name, *flags):
        """Adds a worker and starts it."""
        machine = self.add_worker(name)
        self.start(machine, *flags)
        return machine

    def status(self):
        """What `fleet status --json` prints on the sender, without the cost of starting it."""
        import msgspec

        from onward.fleet.status import fleet_status

        return msgspec.to_builtins(fleet_status(self.home_of(self.sender)))

    @staticmethod
    def home_of(machine):
        """For calling Onward in the test's own process."""
        return Home(machine.state, machine.home / ".config/onward/config.toml", machine.env)

    def close(self):
        for process in self._processes:
            process.send_signal(signal.SIGCONT)
        self._team.close()

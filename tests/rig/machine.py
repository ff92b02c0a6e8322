"""A scratch machine: its own home, an allow-listed environment, a project and a model."""

import contextlib
import json
import os
import shlex
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import psutil

from onward.actions.job._jobs import live_jobs
from onward.model.errors import OnwardError
from onward.store.plan_drivers import driver_processes
from onward.store.registry import Registry
from onward.system import processes
from onward.system.home import Home
from onward.tasks.observing import standing_of
from onward.terminals.presence import host_processes
from tests.rig import mac, network, openai, warm
from tests.rig.model import Model

ROOT = Path(__file__).parents[2]
AGENTS_BIN = ROOT / ".tools/agents/node_modules/.bin"
VENV_BIN = Path(sys.executable).parent
KILLING = str(ROOT / "tests/rig/killing.py")
# The part of every machine's environment that is read as Python starts.
USUAL_VARIABLES = {
    "LANG": "C.UTF-8",
    "TZ": "UTC",
    "KF_RULE_CACHE_DIR": str(ROOT / ".tools/kingfisher"),  # compiling the rules takes 5 s
    **mac.VARIABLES,
}
# Parts of pytest that the scratch project has no use for, and that slow each start.
_UNUSED_PLUGINS = "debugging doctest faulthandler legacypath pastebin setuponly setupplan stepwise"

# Of two sizes: Python takes a same-size edit within one second for its cached copy.
BROKEN = "def add(a, b):\n    return a - (b)\n"
MENDED = "def add(a, b):\n    return a + b\n"
TEST = "from calc import add\n\n\ndef test_add():\n    assert add(2, 3) == 5\n"


def eventually(condition, seconds=45, pause=0.03):
    """Wait for something that gives no signal of its own, and return it."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(pause)
    return value


def _launcher(source, *arguments):
    """Returns a script that runs this source in Python, without its usual imports."""
    command = shlex.join(map(str, [sys.executable, "-I", "-S", "-c", source, *arguments]))
    return f'#!/bin/sh\nexec {command} "$@"\n'


def _stand_in(name):
    """Returns a script that starts the agent's stand-in, which tests/rig/stand_ins describes."""
    start = f"from tests.rig.stand_ins.{name} import main; main()"
    return _launcher(f"import sys; sys.path.append({str(ROOT)!r}); {start}")


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    def __getitem__(self, field):
        return self.json[field]

    @property
    def findings(self):
        found = {}
        for finding in self["findings"]:
            found[finding["kind"]] = f"{found.get(finding['kind'], '')}{finding['message']}\n"
        return found

    @property
    def outcome(self):
        return self.code, self["state"], self["verdict"]


class Machine:
    # Whether supervisors, servers and pytest start warm too, and not only short commands. Off for
    # the benchmarks, which measure those processes. tests/conftest.py turns it on.
    all_warm = False

    def __init__(self, root, *, stand_in_agents=False):
        self.root = root.resolve()
        self.home, self.project, self.bin = (self.root / name for name in ("home", "app", "bin"))
        self.state = self.home / ".local/state/onward"
        for folder in (self.home / ".codex", self.project, self.bin, self.root / mac.TEMPORARY):
            folder.mkdir(parents=True)
        for tool in filter(None, map(shutil.which, ("node", "npm", "git"))):
            (self.bin / Path(tool).name).symlink_to(tool)
        self.stand_in_agents = stand_in_agents
        if stand_in_agents:
            for name in ("claude", "codex"):
                self.program(name, _stand_in(name))
        self.model = Model(self.project)
        self.env = self._environment()
        self._children = []
        if self.all_warm:
            source = warm.server(USUAL_VARIABLES).relay_source("script")
            self.program("pytest", _launcher(source, VENV_BIN / "pytest"))
        (self.home / ".codex/config.toml").write_text(openai.CONFIG.format(url=self.model.url))
        (self.home / ".gitconfig").write_text("[user]\nname = Ada\nemail = ada@example.com\n")
        self.write({"calc.py": BROKEN, "test_calc.py": TEST})
        self.git("init", "-q", "-b", "main")
        self.commit()

    def _environment(self):
        return {
            "PATH": os.pathsep.join(map(str, (self.bin, AGENTS_BIN, VENV_BIN, "/usr/bin", "/bin"))),
            "HOME": str(self.home),
            "XDG_STATE_HOME": str(self.state.parent),
            "XDG_CONFIG_HOME": str(self.home / ".config"),
            **USUAL_VARIABLES,
            "TMPDIR": str(self.root / mac.TEMPORARY),
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_CEILING_DIRECTORIES": str(self.root),
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
            "PYTEST_ADDOPTS": " ".join(f"-p no:{name}" for name in _UNUSED_PLUGINS.split()),
            "ANTHROPIC_BASE_URL": self.model.url,
            "ANTHROPIC_API_KEY": "made-up",
            "CLAUDE_CODE_TMPDIR": str(self.root / mac.TEMPORARY),
            "CLAUDE_CODE_MAX_RETRIES": "0",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL": "1",
            "DISABLE_AUTOUPDATER": "1",
            "DISABLE_TELEMETRY": "1",
        }

    def write(self, files, under=None):
        for name, content in files.items():
            path = (under or self.project) / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
            # Python would take a same-size edit within one second for its cached copy.
            shutil.rmtree(path.parent / "__pycache__", ignore_errors=True)

    def configure(self, text):
        self.write({".config/onward/config.toml": text}, self.home)

    def subscribe(self):
        """Has Claude Code use a made-up subscription. It needs the fixture `loopback_only`."""
        assert network.is_cut_off(), "Claude Code would call its vendor's own host"
        assert not any((warm.WANTED, self.all_warm)), "a warm start would leave the namespace"
        del self.env["ANTHROPIC_API_KEY"]
        self.env["CLAUDE_CODE_OAUTH_TOKEN"] = "made-up"

    def program(self, name, source):
        """Put an executable first on PATH."""
        (self.bin / name).write_text(source)
        (self.bin / name).chmod(0o755)

    def git(self, *arguments, cwd=None):
        result = self.execute("git", *arguments, cwd=cwd)
        assert result.code == 0, result.err
        return result.out

    def commit(self, message="Work"):
        self.git("add", "-A")
        self.git("commit", "-qm", message)

    def execute(self, *command, stdin=b"", cwd=None, env=None, cold=False):
        """Onward starts warm (see warm/) unless `cold`, which is for a test that times it."""
        command, env = list(map(str, command)), self.env | (env or {})
        script = None if cold else self._warm_script(command[0], env)
        options = {"cwd": cwd or self.project, "env": env, "input": stdin, "timeout": 100}
        if script:
            server = warm.server(USUAL_VARIABLES)
            keeper = server.keeper if self.all_warm else None
            done = server.run([script, *command[1:]], keeper=keeper, **options)
        else:
            python = [sys.executable, "-P"] if command[0] == KILLING else []
            done = subprocess.run([*python, *command], capture_output=True, **options)
        return Result(done.returncode, done.stdout.decode(), done.stderr.decode())

    def _warm_script(self, program, env):
        script = shutil.which(program, path=env["PATH"]) if program == "onward" else program
        ours = script in (str(VENV_BIN / "onward"), KILLING)
        return script if ours and warm.can_run(env, USUAL_VARIABLES) else None

    def spawn(self, *command, **options):
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        options = {"cwd": self.project, "env": self.env, "text": True, **pipes, **options}
        self._children.append(subprocess.Popen(list(map(str, command)), **options))
        return self._children[-1]

    def serve(self, *command, env=None, **pipes):
        """Starts a server such as the board: as `spawn`, but warm where it can be."""
        env = self.env | (env or {})
        script = self.all_warm and self._warm_script(str(command[0]), env)
        if not script:
            return self.spawn(*command, env=env, **pipes)
        server, command = warm.server(USUAL_VARIABLES), [script, *map(str, command[1:])]
        options = {"cwd": self.project, "env": env, "keeper": server.keeper, **pipes}
        self._children.append(warm.Fork(server, command, **options))
        return self._children[-1]

    def text(self, *arguments, **options):
        """An onward command, as a person sees it."""
        result = self.execute("onward", *arguments, **options)
        assert "Traceback" not in result.err
        return result

    def onward(self, command, *arguments, **options):
        return self.text(command, *arguments, "--json", **options)

    def run(self, *flags, prompt="Make the failing test pass.", task="t", **options):
        return self.onward("run", "--task", task, *flags, prompt, **options)

    def killed(self, after, *arguments):
        """An onward command that gets SIGKILL once the function `after` has returned."""
        result = self.execute(KILLING, after, *arguments)
        assert result.code == -9, result

    def reaches(self, state, task="t"):
        def look():
            if self._state_of(task) != state:  # far cheaper to poll than the command
                return None
            status = self.onward("status", task)
            return status if status.json.get("state") == state else None

        return eventually(look)

    def _state_of(self, task):
        # The task may not be there yet.
        with contextlib.suppress(OnwardError), self.registry() as registry:
            return standing_of(registry, registry.task(task)).state

    def registry(self):
        return Registry(Home.at(self.state, self.env))

    def stored_run(self, task="t"):
        with self.registry() as registry:
            return registry.latest_run(registry.task(task))

    def _follow_processes(self):
        """Returns each job of `pr follow` and its keeper, which would react to its death."""
        found = []
        for job in live_jobs(Home.at(self.state, self.env)):
            if job.verb == "pr_follow" and job.worker:
                with contextlib.suppress(psutil.Error, ProcessLookupError):
                    parent = psutil.Process(job.worker.pid).ppid()
                    if os.getpgid(parent) == os.getpgid(job.worker.pid):
                        found += processes.as_roots(parent)
                found.append(job.worker)
        return found

    def close(self):
        """End what is left of this machine's own processes, by their recorded identity."""
        for child in self._children:
            if child.poll() is None:  # with its family: Codex outlives its launcher
                processes.end_family(filter(None, [processes.identify(child.pid)]), grace=0)
            child.communicate()
        crashes = [log.read_text() for log in self.state.glob("runs/*/supervisor.log")]
        crashes += (log.read_text() for log in self.state.glob("runs/*/relay.log"))
        crashes += (log.read_text() for log in self.state.glob("terminals/host.log"))
        crashes += (log.read_text() for log in self.state.glob("plans/*/driver.log"))
        processes.end_family(self._follow_processes(), grace=0)  # before the runs that they start
        processes.end_family(driver_processes(self.state), grace=0)
        processes.end_family(host_processes(self.state), grace=0)
        with contextlib.suppress(OnwardError), self.registry() as registry:
            runs = [run for task in registry.tasks() for run in registry.runs(task)]
            ours = [
                each
                for run in runs
                for each in (run.progress.keeper, run.progress.supervisor, *run.progress.processes)
            ]
            processes.end_family(filter(None, ours), grace=0)
        self.model.close()
        assert not any(crashes), crashes

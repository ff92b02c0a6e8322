"""Twenty runs, a board and terminals, under SIGKILLs at random moments.

SOAK_SEED chooses who is killed, and after what. The scheduler adds chance of its own.
"""

import ctypes
import json
import os
import random
import re
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from onward.system import processes
from tests.rig.board import Board
from tests.rig.machine import eventually
from tests.rig.model import texts
from tests.rig.script import Refuse, Say, Shell, Write, receipt
from tests.rig.terminals import Term

pytestmark = pytest.mark.slow

SEED = int(os.environ.get("SOAK_SEED", 1))
RUNS = 20
PATIENCE = 240  # twenty agents start slowly on a busy machine
MOMENTS = ("launch", "agent", "work", "receipt", "last word")
DAEMON = "setsid sleep 600 </dev/null >/dev/null 2>&1 &"
_PR_SET_CHILD_SUBREAPER = 36


class Offspring:
    """Every process that the test causes: as a subreaper, we adopt those that lose their parent."""

    def __init__(self):
        self._own = processes.identify(os.getpid())
        self._earlier = processes.family([self._own])[1:]

    def living(self):
        return processes.family([self._own], spare=self._earlier)[1:]

    def running(self, module, argument):
        """A keeper and its child, which can be told this way before they have recorded a thing."""
        lines = {each: processes.command_line(each) for each in self.living()}
        kept = {each: line for each, line in lines.items() if module in line and argument in line}
        return [each for each, line in kept.items() if "--after-crash" not in line]

    def end(self):
        processes.end_family([self._own], grace=0, spare=self._earlier, keep=[self._own])
        earlier = {each.pid for each in self._earlier}
        for child in psutil.Process().children():
            if child.pid not in earlier:
                with suppress(ChildProcessError):
                    os.waitpid(child.pid, os.WNOHANG)


@pytest.fixture
def offspring(machine):
    prctl, offspring = ctypes.CDLL(None).prctl, Offspring()
    assert prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0
    yield offspring
    offspring.end()
    prctl(_PR_SET_CHILD_SUBREAPER, 0, 0, 0, 0)


class Errand:
    """One task, and what is to befall it."""

    def __init__(self, number, moment, chance):
        self.name, self.moment = f"soak-{number:02}", moment
        self.agent = ("claude", "codex")[number % 2]
        self.delay = chance.random() ** 2
        self.loses_keeper = chance.random() < 0.4
        # A daemon that is younger than the last census is known to its keeper alone.
        self.leaves_daemon = self.agent == "claude" and not self.loses_keeper
        self.reached = {each: threading.Event() for each in MOMENTS}
        self.is_doomed = moment not in (None, "last word")

    def next_turn(self, folder):
        """By what is on disk, since a killed agent may have been given a turn and not taken it."""
        work, result = f"{self.name}.txt", f".onward/{self.name}/result.json"
        if not (folder / work).exists():
            with_daemon = Shell(f"{DAEMON} echo {self.name} > {work}")
            return "work", with_daemon if self.leaves_daemon else Write(work, f"{self.name}\n")
        if not (folder / result).exists():
            return "receipt", Write(result, receipt())
        return "last word", Say("That is all.")


class Soak:
    def __init__(self, machine, offspring):
        self.machine, self.offspring, chance = machine, offspring, random.Random(SEED)
        moments = [(*MOMENTS, None)[number % 6] for number in range(RUNS)]
        chance.shuffle(moments)
        errands = (Errand(number, moment, chance) for number, moment in enumerate(moments))
        self.errands = {errand.name: errand for errand in errands}
        self.launched = threading.Semaphore(0)
        self.all_launched, self.calm, self.over = (threading.Event() for _ in range(3))
        machine.model.next_turn = self._answer

    def _answer(self, request):
        errand = self.errands[re.search(r"Write (soak-\d+)", "\n".join(texts(request)))[1]]
        moment, turn = errand.next_turn(self.machine.model.folder_of(request))
        if moment == "last word":
            if errand.is_doomed:  # no answer, so that its orphan lives until Onward ends it
                self.over.wait()
                return Refuse(400)
            self.all_launched.wait()
        errand.reached[moment].set()
        return turn

    def run_and_kill(self, errand):
        run = self._launch(errand)
        if errand.moment is None:
            return
        keeper, supervisor = eventually(lambda: self._keeper_and_supervisor(run), PATIENCE)
        if errand.moment == "agent":
            eventually(lambda: self.machine.stored_run(errand.name).facts.steps, PATIENCE)
        elif errand.moment != "launch":
            assert errand.reached[errand.moment].wait(PATIENCE), errand.name
        time.sleep(errand.delay)  # not a wait: it is the random moment
        if errand.loses_keeper:
            processes.send(keeper, signal.SIGKILL)
        processes.send(supervisor, signal.SIGKILL)

    def _launch(self, errand):
        flags = ["--detach", "--worktree", "--agent", errand.agent, "--no-terminals"]
        flags += ["--permissions", "shell", "--check", f"test -s {errand.name}.txt"]
        try:
            started = self.machine.run(*flags, prompt=f"Write {errand.name}.", task=errand.name)
        finally:
            self.launched.release()
        assert "error" not in started.json, started.out
        return started["run"]

    def _keeper_and_supervisor(self, run):
        found = self.offspring.running("onward.runs.supervisor", run)
        return found[:2] if len(found) > 1 else None

    def kill_boards(self):
        for chance in self._rounds("board"):
            starting = self.machine.spawn("onward", "board", "--no-open", "--json")
            time.sleep(chance.random())
            starting.kill()
            starting.wait()
            with listening(self.machine) as (board, feed):
                killer = threading.Timer(chance.uniform(0, 8), board.kill)
                killer.start()
                with suppress(ConnectionClosed):
                    for _ in feed:
                        pass
                killer.join()
                assert board.process.returncode == -signal.SIGKILL

    def kill_hosts(self):
        for chance in self._rounds("host"):
            creating = self.machine.spawn("onward", "term", "create", "--json")
            self._kill_host(after=chance.random() / 2)
            assert "Traceback" not in creating.communicate()[1]
            for _ in range(2):
                Term(self.machine, f"{DAEMON} echo up-$((1 + 1)); sleep 600").finds("up-2")
            self._kill_host(after=chance.uniform(0, 8))

    def _kill_host(self, after):
        def host():
            found = self.offspring.running("onward.terminals.host", str(self.machine.state))
            return [each for each in found if "keeper.py" not in processes.command_line(each)]

        [victim, *_] = eventually(host, PATIENCE)
        time.sleep(after)
        processes.send(victim, signal.SIGKILL)
        eventually(lambda: not processes.is_alive(victim))

    def _rounds(self, victim):
        chance = random.Random(f"{SEED} {victim}")
        yield chance
        while not self.calm.is_set():
            yield chance

    def storm(self):
        with ThreadPoolExecutor(RUNS + 2) as pool:
            others = [pool.submit(self.kill_boards), pool.submit(self.kill_hosts)]
            runs = [pool.submit(self.run_and_kill, each) for each in self.errands.values()]
            try:
                for _ in runs:
                    self.launched.acquire()
                self.all_launched.set()
                for run in runs:
                    run.result()
            finally:
                self.calm.set()
            for other in others:
                other.result()

    def states(self):
        with self.machine.registry() as registry:
            return {task.name: registry.latest_run(task).state for task in registry.tasks()}

    def resume(self, name):
        self.errands[name].is_doomed = False
        return self.machine.onward("continue", name)


@contextmanager
def listening(machine):
    board = Board(machine)
    address = f"{board.origin.replace('http', 'ws')}/api/feed?ticket={board.ticket()}"
    try:
        with connect(address, proxy=None, open_timeout=PATIENCE, ping_interval=None) as feed:
            yield board, feed
    finally:
        board.close()


@pytest.fixture
def soak(machine, offspring):
    soak = Soak(machine, offspring)
    yield soak
    soak.over.set()


def in_parallel(function, names):
    with ThreadPoolExecutor(4) as pool:
        return dict(zip(names, pool.map(function, names), strict=True))


@pytest.mark.timeout(600)
def test_no_task_is_lost_or_stuck_and_no_process_is_left(machine, offspring, soak):
    soak.storm()

    eventually(lambda: not any(state.is_live for state in soak.states().values()), PATIENCE)
    states = soak.states()
    assert states.keys() == soak.errands.keys()
    for name, errand in soak.errands.items():
        fates = ["lost"] * bool(errand.moment) + ["done"] * (not errand.is_doomed)
        assert states[name] in fates, machine.onward("status", name).out

    lost = [name for name, state in states.items() if state == "lost"]
    for resumed in in_parallel(soak.resume, lost).values():
        assert resumed.json.get("state") == "done", resumed.out
    terminal = Term(machine, f"{DAEMON} echo up-$((1 + 1))")
    terminal.finds("up-2")
    with listening(machine) as (_, feed):
        cards = json.loads(feed.recv(PATIENCE))["cards"]
    assert [card["work"]["state"] for card in cards] == ["done"] * RUNS

    stops = in_parallel(lambda name: machine.onward("stop", name), list(soak.errands))
    for name, stopped in stops.items():
        assert (Path(stopped["folder"]) / f"{name}.txt").read_text() == f"{name}\n"
    terminal.all.close(terminal.about)
    with suppress(AssertionError):  # keepers and the host exit by themselves, a moment later
        eventually(lambda: not offspring.living())
    assert list(map(processes.command_line, offspring.living())) == []

"""Starts Python programs as forks of a server that has done their imports already.

Most of a short command's time is imports, and most of a `send` is loading Kingfisher's rules. A
fork is still a process of its own, with the command's environment, folder and pipes, and it enters
by the same script. Tests ask for one through this module. Other processes ask through relay.py:
Onward for a supervisor, and a check for pytest. With COLD_STARTS=1, nothing is forked.
"""

import atexit
import contextlib
import os
import selectors
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from functools import cache
from pathlib import Path

from tests.rig.warm import relay

WANTED = not os.environ.get("COLD_STARTS")
_starting = threading.Lock()


def can_run(env, usual_env):
    return WANTED and relay.read_at_start(env) == relay.read_at_start(usual_env)


def server(usual_env):
    """Returns this process's one server, which the first call starts."""
    with _starting:
        return _Server(relay.read_at_start(usual_env))


@cache
class _Server:
    """The server, as the tests see it. It ends when its standard input is closed."""

    def __init__(self, env):
        self._folder = Path(tempfile.mkdtemp(prefix="onward-warm-"))
        self.address = str(self._folder / "socket")
        # Takes the place of Onward's keeper.py.
        self.keeper = self._folder / "keeper.py"
        self.keeper.write_text(self.relay_source("keeper"))
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind(self.address)
            listener.listen(64)
            script = Path(__file__).with_name("server.py")
            self._process = subprocess.Popen(
                [sys.executable, "-P", script, str(listener.fileno())],
                cwd="/",
                env={"HOME": os.devnull, **dict(env)},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,  # so that sys.stdout is set up for one
                pass_fds=[listener.fileno()],
            )
        atexit.register(self._close)

    def relay_source(self, function):
        """Returns Python source that calls this function of relay.py."""
        folder = str(Path(__file__).parent)
        call = f"relay.{function}({self.address!r})"
        return f"import sys; sys.path.append({folder!r}); import relay; {call}"

    def run(self, command, *, cwd, env, input, timeout, keeper=None):
        """As subprocess.run, with the output captured. The command begins with a Python script."""
        deadline = time.monotonic() + timeout
        fork = Fork(self, command, cwd=cwd, env=env, stdin=subprocess.PIPE, keeper=keeper)
        try:
            threading.Thread(target=_feed, args=(fork.stdin, input), daemon=True).start()
            output = _drain((fork.stdout, fork.stderr), deadline)
            if output is None:
                raise subprocess.TimeoutExpired(command, timeout)
            code = fork.wait(max(0, deadline - time.monotonic()))
            return subprocess.CompletedProcess(command, code, *output)
        finally:
            fork.close()

    def _close(self):
        self._process.stdin.close()
        self._process.stdout.close()
        self._process.wait()
        shutil.rmtree(self._folder)


class Fork:
    """As much of subprocess.Popen, in text mode, as the tests use."""

    def __init__(self, server, command, *, cwd, env, stdin=None, stderr=None, keeper=None):
        self.args, self.returncode = command, None
        (reads, feed), (out, writes_out), (err, writes_err) = (os.pipe() for _ in range(3))
        self.stdin, self.stdout, self.stderr = map(os.fdopen, (feed, out, err), "wrr")
        if stdin != subprocess.PIPE:
            self.stdin.close()
        given = {0: reads, 1: writes_out, 2: stderr.fileno() if stderr else writes_err}
        request = {"script": command, "cwd": os.fspath(cwd), "env": env}
        request["keeper"] = keeper and str(keeper)
        self._connection, self.pid = relay.ask(server.address, request, given)
        for descriptor in (reads, writes_out, writes_err):
            os.close(descriptor)

    def wait(self, timeout=None):
        if self.returncode is None:
            self._connection.settimeout(timeout)
            try:
                self.returncode = relay.number(self._connection)
            except (TimeoutError, BlockingIOError):
                raise subprocess.TimeoutExpired(self.args, timeout) from None
        return self.returncode

    def poll(self):
        with contextlib.suppress(subprocess.TimeoutExpired):
            return self.wait(0)
        return None

    def send_signal(self, number):
        """The server sends it, as only a parent knows that the pid is still its child's."""
        if self.poll() is None:
            relay.send_signal(self._connection, number)

    def kill(self):
        self.send_signal(signal.SIGKILL)

    def close(self):
        """Hanging up kills a fork that still runs."""
        for each in (self._connection, self.stdout, self.stderr):
            each.close()

    def communicate(self, timeout=100):
        if self.stdin:
            with contextlib.suppress(BrokenPipeError):
                self.stdin.close()
        pipes = [pipe for pipe in (self.stdout, self.stderr) if not pipe.closed]
        if (output := _drain(pipes, time.monotonic() + timeout)) is None:
            raise subprocess.TimeoutExpired(self.args, timeout)
        self.wait(timeout)
        self.close()
        return [each.decode() for each in output]


def _feed(pipe, data):
    with contextlib.suppress(BrokenPipeError), pipe:
        pipe.buffer.write(data)


def _drain(pipes, deadline):
    """What came through each pipe until all its writers had closed it. None if that was late."""
    chunks = {pipe.fileno(): [] for pipe in pipes}
    with selectors.DefaultSelector() as selector:
        for descriptor in chunks:
            selector.register(descriptor, selectors.EVENT_READ)
        while selector.get_map():
            if (left := deadline - time.monotonic()) <= 0:
                return None
            for key, _ in selector.select(left):
                chunks[key.fd].append(chunk := os.read(key.fd, 65536))
                if not chunk:
                    selector.unregister(key.fd)
    return [b"".join(each) for each in chunks.values()]

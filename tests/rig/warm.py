"""Runs an onward command in a fork of a process that has done the imports already.

Most of a short command's time is imports, and most of a `send` is loading Kingfisher's rules. The
fork is still a process of its own, with the command's environment, folder and pipes, and it enters
by the installed script. With COLD_STARTS=1, every command starts a new interpreter instead.
"""

import atexit
import contextlib
import gc
import importlib
import os
import pkgutil
import runpy
import selectors
import signal
import socket
import subprocess
import sys
import threading
import time
from functools import cache
from multiprocessing.connection import Connection, wait

_WANTED = not os.environ.get("COLD_STARTS")
# What is read once, as the interpreter starts or the rules load, so that a fork cannot change it.
_READ_AT_START = ("PYTHON", "LANG", "LC_", "TZ", "LD_", "KF_")
# Servers, which are started once in a test, and would make every fork dearer.
_NOT_IMPORTED = ("onward.__main__", "onward.mcp", "onward.web")
# Libraries that are imported only where they are used.
_LIBRARIES = """cryptography.hazmat.primitives.serialization ctypes dateutil.parser platformdirs
    psutil rich.progress tomlkit tomllib tree_sitter tree_sitter_bash urllib.request yaml""".split()


def can_run(env, usual_env):
    """Commands from other threads are there to race, so they all start the same way: cold."""
    return (
        _WANTED
        and threading.current_thread() is threading.main_thread()
        and _read_at_start(env) == _read_at_start(usual_env)
    )


def run(command, *, cwd, env, input, timeout):
    """As subprocess.run, with the output captured. The command begins with a Python script."""
    parent = _parent(_read_at_start(env))
    try:
        return parent.run(command, os.fspath(cwd), env, input, timeout)
    except BaseException:  # such as a test's time limit: an answer may still be on its way
        _parent.cache_clear()
        parent.close()
        raise


def _read_at_start(env):
    return tuple(sorted(each for each in env.items() if each[0].startswith(_READ_AT_START)))


class _Parent:
    """The process that forks, as the tests see it. It ends when its socket is closed."""

    def __init__(self, env):
        self._socket, theirs = socket.socketpair()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", __file__],
                cwd="/",
                env={"HOME": os.devnull, **dict(env)},
                stdin=theirs,
                stdout=subprocess.PIPE,  # so that sys.stdout is set up for one
            )
        self._messages = Connection(os.dup(self._socket.fileno()))
        atexit.register(self.close)

    def run(self, command, cwd, env, stdin, timeout):
        deadline = time.monotonic() + timeout
        (reads, feed), (out, writes_out), (err, writes_err) = (os.pipe() for _ in range(3))
        socket.send_fds(self._socket, [b"!"], [reads, writes_out, writes_err])
        for descriptor in (reads, writes_out, writes_err):
            os.close(descriptor)
        self._messages.send((command, cwd, env))
        threading.Thread(target=_feed, args=(feed, stdin), daemon=True).start()
        output = _drain((out, err), deadline)
        if output is None or not self._messages.poll(deadline - time.monotonic()):
            raise subprocess.TimeoutExpired(command, timeout)
        return subprocess.CompletedProcess(command, self._messages.recv(), *output)

    def close(self):
        self._messages.close()
        self._socket.close()
        self._process.stdout.close()
        self._process.wait()


_parent = cache(_Parent)


def _feed(descriptor, data):
    with contextlib.suppress(BrokenPipeError), os.fdopen(descriptor, "wb") as pipe:
        pipe.write(data)


def _drain(descriptors, deadline):
    """What came through each pipe until all its writers had closed it. None if that was late."""
    chunks = {descriptor: [] for descriptor in descriptors}
    with selectors.DefaultSelector() as selector, contextlib.ExitStack() as stack:
        for descriptor in descriptors:
            stack.callback(os.close, descriptor)
            selector.register(descriptor, selectors.EVENT_READ)
        while selector.get_map():
            if (left := deadline - time.monotonic()) <= 0:
                return None
            for key, _ in selector.select(left):
                chunks[key.fd].append(chunk := os.read(key.fd, 65536))
                if not chunk:
                    selector.unregister(key.fd)
    return [b"".join(each) for each in chunks.values()]


def _import_all(package):
    for found in pkgutil.iter_modules(importlib.import_module(package).__path__, f"{package}."):
        if found.name not in _NOT_IMPORTED:
            (_import_all if found.ispkg else importlib.import_module)(found.name)


def _serve():
    gc.disable()
    import httpx2

    from onward.redaction.scanning import find_secrets

    _import_all("onward")
    for name in _LIBRARIES:
        importlib.import_module(name)
    httpx2.Client(verify=False).close()  # imports its transport
    list(find_secrets(b"password"))  # loads the rules
    gc.freeze()
    gc.enable()
    tests = socket.socket(fileno=os.dup(0))
    messages = Connection(os.dup(0))
    while pipes := socket.recv_fds(tests, 1, 3)[1]:
        request = messages.recv()
        ended, lives = os.pipe()
        if not (pid := os.fork()):
            tests.close()
            messages.close()
            os.close(ended)
            _become(pipes, *request)
        for descriptor in (*pipes, lives):
            os.close(descriptor)
        ready = wait([tests, ended])
        os.close(ended)
        if tests in ready:  # it speaks out of turn only by hanging up
            os.kill(pid, signal.SIGKILL)
        status = os.waitpid(pid, 0)[1]
        with contextlib.suppress(ConnectionError):
            messages.send(os.waitstatus_to_exitcode(status))


def _become(pipes, command, cwd, env):
    """Ends as the interpreter would, short of freeing its objects one by one."""
    code = 1
    try:
        for number, descriptor in enumerate(pipes):
            os.dup2(descriptor, number)
            os.close(descriptor)
        os.chdir(cwd)
        os.environ.clear()
        os.environ.update(env)
        sys.argv[:] = command
        runpy.run_path(command[0], run_name="__main__")
    except SystemExit as ending:
        if isinstance(ending.code, int | None):
            code = ending.code or 0
        else:
            print(ending.code, file=sys.stderr)
    except BaseException:
        sys.excepthook(*sys.exc_info())
    finally:
        try:
            threading._shutdown()
            atexit._run_exitfuncs()
            sys.stdout.flush()
            sys.stderr.flush()
        finally:
            os._exit(code)


if __name__ == "__main__":
    _serve()

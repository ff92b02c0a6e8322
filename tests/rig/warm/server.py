"""The process that imports Onward once, and forks for each request. See relay.py for those.

server.py LISTENING_FD
"""

import atexit
import contextlib
import fcntl
import gc
import importlib
import inspect
import marshal
import os
import pkgutil
import runpy
import signal
import socket
import sys
import threading
from functools import partial
from multiprocessing.connection import wait
from pathlib import Path

relay = runpy.run_path(str(Path(__file__).with_name("relay.py")))
# Large, and wanted by few tests, so they are imported when a command first names them.
_ON_DEMAND = {"mcp": "onward.mcp", "board": "onward.web"}
_PROBE = "onward.evidence.results.probes.onward_probe"
# Libraries that are imported only where they are used.
_LIBRARIES = """cryptography.hazmat.primitives.serialization ctypes dateutil.parser platformdirs
    psutil rich.progress tomlkit tomllib tree_sitter tree_sitter_bash urllib.request yaml""".split()


def _import_all(package):
    for found in pkgutil.iter_modules(importlib.import_module(package).__path__, f"{package}."):
        if found.name not in ("onward.__main__", *_ON_DEMAND.values()):
            (_import_all if found.ispkg else importlib.import_module)(found.name)


def _warm_up():
    import httpx2
    from _pytest.config import default_plugins

    from onward.redaction import mask
    from onward.redaction.scanning import find_secrets

    _import_all("onward")
    for name in (*_LIBRARIES, _PROBE, "pytest", *(f"_pytest.{each}" for each in default_plugins)):
        importlib.import_module(name)
    httpx2.Client(verify=False).close()  # imports its transport
    list(find_secrets(b"password"))  # loads the rules
    mask("password")  # compiles their cues
    inspect.getmodule(None, "unknown.py")  # lists each module's file, as a failing pytest would


class Server:
    def __init__(self, listener):
        self._listener = listener
        self._usual = relay["read_at_start"](os.environ)
        self._forks = {}  # a pid, to the connection of whoever asked for it
        self._woken, wakes = socket.socketpair()
        wakes.setblocking(False)
        self._own = [listener, self._woken, wakes]
        signal.set_wakeup_fd(wakes.fileno())
        signal.signal(signal.SIGCHLD, lambda *_: None)

    def serve(self):
        while 0 not in (ready := wait([0, self._listener, self._woken, *self._forks.values()])):
            for pid in [pid for pid, connection in self._forks.items() if connection in ready]:
                self._signal(pid)
            if self._woken in ready:
                self._woken.recv(4096)
                self._reap()
            if self._listener in ready:
                self._answer(self._listener.accept()[0])
        for pid in self._forks:
            os.kill(pid, signal.SIGKILL)

    def _signal(self, pid):
        """Passes a signal on, or kills the fork if its asker has hung up."""
        asked = b""
        with contextlib.suppress(ConnectionError):
            asked = self._forks[pid].recv(1)
        os.kill(pid, asked[0] if asked else signal.SIGKILL)
        if not asked:
            os.waitpid(pid, 0)
            self._forks.pop(pid).close()

    def _reap(self):
        for pid in list(self._forks):
            ended, status = os.waitpid(pid, os.WNOHANG)
            if ended:
                with self._forks.pop(pid) as connection:
                    _tell(connection, os.waitstatus_to_exitcode(status))

    def _answer(self, connection):
        size, descriptors, *_ = socket.recv_fds(connection, relay["WIDTH"], 16)
        data = connection.recv(int.from_bytes(size), socket.MSG_WAITALL) if size else b""
        pid = 0
        if data and (request := marshal.loads(data))["read_at_start"] == self._usual:
            pid = self._fork(connection, request, descriptors)
        for descriptor in descriptors:
            os.close(descriptor)
        _tell(connection, pid)
        if pid:
            self._forks[pid] = connection
        else:
            connection.close()

    def _fork(self, connection, request, descriptors):
        for word in request.get("script", ())[1:2]:
            if word in _ON_DEMAND:
                _import_all(_ON_DEMAND[word])
        gc.freeze()
        if pid := os.fork():
            return pid
        signal.set_wakeup_fd(-1)
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        for each in (connection, *self._own, *self._forks.values()):
            each.close()
        return _run_and_exit(partial(_become, request, descriptors))


def _tell(connection, number):
    with contextlib.suppress(ConnectionError):
        connection.send(relay["packed"](number))


def _become(request, descriptors):
    from onward.system import keeping

    # Moved aside first, as one may have the number that another is to get.
    above = max(*descriptors, *request["descriptors"]) + 1
    aside = [fcntl.fcntl(each, fcntl.F_DUPFD, above) for each in descriptors]
    for descriptor in descriptors:
        os.close(descriptor)
    for number, descriptor in zip(request["descriptors"], aside, strict=True):
        os.dup2(descriptor, number)
        os.close(descriptor)
    os.chdir(request["cwd"])
    os.environ.clear()
    os.environ.update(request["env"])
    gc.enable()
    if "keep" in request:
        _keep(*request["keep"])
    else:
        keeping._KEEPER = request.get("keeper") or keeping._KEEPER
        sys.argv[:] = request["script"]
        if "/results/probes" in os.environ.get("PYTHONPATH", ""):
            importlib.import_module(_PROBE).start()
        runpy.run_path(sys.argv[0], run_name="__main__")


def _keep(locks, command):
    """Runs Onward's own keeper, whose first child is forked too. One after a crash starts cold."""
    from onward.system import keeper

    spawn = os.posix_spawn

    def fork_instead(*_, **__):
        os.posix_spawn = spawn
        return os.fork() or _run_and_exit(partial(_run_module, *command[command.index("-m") + 1 :]))

    os.setsid()
    os.posix_spawn = fork_instead
    keeper.keep(locks, command)


def _run_module(name, *arguments):
    sys.argv[1:] = arguments
    sys.modules.pop(name, None)
    runpy.run_module(name, run_name="__main__", alter_sys=True)


def _run_and_exit(program):
    """Ends as the interpreter would, short of freeing its objects one by one."""
    code = 1
    try:
        program()
        code = 0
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
    gc.disable()
    _warm_up()
    Server(socket.socket(fileno=int(sys.argv[1]))).serve()

"""Asks the server for a fork. As a program, it stands for that fork to whoever started it.

A request is its length, with the descriptors attached, and then a marshalled dict. The server
answers with the fork's pid, or 0 if it cannot serve, and later with the exit code. Each further
byte from the asker is a signal for the fork. This module starts often, so it imports little.
"""

import _signal
import _socket
import marshal
import os
import sys

# What is read once, as the interpreter starts or the rules load, so that a fork cannot change it.
_READ_AT_START = ("PYTHON", "LANG", "LC_", "TZ", "LD_", "KF_")
_OWN_FOLDERS = ("/python_path", "/results/probes")
WIDTH = 8


def read_at_start(env):
    read = dict(each for each in env.items() if each[0].startswith(_READ_AT_START))
    # With nothing else on the path, the rig's own Python has no import for Onward to redirect.
    # The server starts the probe for test results itself.
    if all(each.endswith(_OWN_FOLDERS) for each in read.get("PYTHONPATH", "").split(":")):
        del read["PYTHONPATH"]
    return tuple(sorted(read.items()))


def packed(value):
    return value.to_bytes(WIDTH, "big", signed=True)


def number(connection):
    if not (data := connection.recv(WIDTH)):
        raise EOFError("the server of forks has gone")
    return int.from_bytes(data, "big", signed=True)


def ask(address, request, descriptors):
    """Returns the connection and the fork's pid. `descriptors` maps the fork's to ours."""
    connection = _socket.socket(_socket.AF_UNIX)
    connection.connect(address)
    more = {"descriptors": list(descriptors), "read_at_start": read_at_start(request["env"])}
    data = marshal.dumps(request | more)
    attached = b"".join(each.to_bytes(4, sys.byteorder) for each in descriptors.values())
    connection.sendmsg([packed(len(data))], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, attached)])
    connection.sendall(data)
    return connection, number(connection)


def send_signal(connection, signal):
    try:  # noqa: SIM105
        connection.send(bytes([signal]))
    except ConnectionError:
        pass  # the fork has ended


def keeper(address):
    """Takes the arguments of Onward's keeper.py."""
    locks = [int(each) for each in sys.argv[1].split(",")]
    _relay(address, {"keep": (locks, sys.argv[2:])}, locks)
    root = __file__.removesuffix("/tests/rig/warm/relay.py")
    real = f"{root}/src/onward/system/keeper.py"
    os.execv(sys.executable, [sys.executable, "-I", "-S", real, *sys.argv[1:]])


def script(address):
    """Takes a Python script and its arguments."""
    # A terminal needs a child of its own, and what Codex runs must stay in Codex's sandbox.
    if not (any(map(os.isatty, range(3))) or "CODEX_THREAD_ID" in os.environ):
        _relay(address, {"script": sys.argv[1:]})
    os.execv(sys.argv[1], sys.argv[1:])


def _relay(address, request, inherited=()):
    """Exits as the fork does. Returns only if the server cannot serve this environment."""
    request |= {"cwd": os.getcwd(), "env": dict(os.environ)}
    connection, pid = ask(address, request, {each: each for each in (0, 1, 2, *inherited)})
    if pid:
        for each in (_signal.SIGINT, _signal.SIGTERM, _signal.SIGHUP):
            _signal.signal(each, lambda signal, _: send_signal(connection, signal))
        code = number(connection)
        os._exit(code if code >= 0 else 128 - code)
    connection.close()

"""Joining this terminal to one of the host's."""

import os
import select
import signal
import socket
import sys
import termios
import tty
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import click
import msgspec

from onward.actions.terminal.term import Terminals
from onward.model.errors import OnwardError
from onward.model.terminal import About, Resize
from onward.terminals.messages import Keys

# Ctrl-], also as a terminal sends it once a program has asked for either newer keyboard protocol.
_DETACH = (b"\x1d", b"\x1b[93;5u", b"\x1b[27;5;93~")
# Whatever a program may have turned on: other screen, keys, mouse, paste, colours, hidden cursor.
_RESET = (
    b"\x1b7\x1b[?1047l\x1b8\x1b[?1;1000;1002;1003;1004;1006;2004l\x1b[<u\x1b[>4m\x1b[m\x1b[?25h\r\n"
)


def join(terminals: Terminals, asked: About) -> bool:
    """Attach to a terminal. Return True if the person detached, and False if the terminal ended."""

    def fit(*_: object) -> None:
        with suppress(OnwardError):  # `attach` says what is wrong
            if min(size := os.get_terminal_size()) >= 2:
                terminals.resize(Resize(asked.uuid, *(min(side, 1024) for side in size)))

    fit()
    with terminals.attach(asked) as connection, _raw():
        signal.signal(signal.SIGWINCH, fit)
        with suppress(ConnectionError):
            return _relay(connection)
    return False


def _relay(connection: socket.socket) -> bool:
    keyboard = sys.stdin.fileno()
    while True:
        ready, _, _ = select.select([keyboard, connection.fileno()], [], [])
        if connection.fileno() in ready:
            if not (output := connection.recv(1 << 16)):
                return False
            click.echo(output, nl=False)
        if keyboard in ready:
            keys = typed = os.read(keyboard, 1 << 16)
            for detach in _DETACH:
                keys = keys.partition(detach)[0]
            connection.sendall(msgspec.json.encode(Keys(keys)) + b"\n")
            if keys != typed or not typed:
                return True


@contextmanager
def _raw() -> Iterator[None]:
    modes = termios.tcgetattr(sys.stdin)
    tty.setraw(sys.stdin, termios.TCSADRAIN)
    try:
        yield
    finally:
        click.echo(_RESET, nl=False)
        termios.tcsetattr(sys.stdin, termios.TCSADRAIN, modes)

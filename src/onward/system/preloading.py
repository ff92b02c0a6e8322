"""Importing modules while Onward has nothing to do but wait for another program."""

import signal
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from importlib import import_module

# By then the program has started. If it has ended too, there was no wait to make use of.
_DELAY_SECONDS = 0.3


@contextmanager
def preloading(modules: Iterable[str]) -> Iterator[None]:
    """Import the modules in another thread if the block takes long. This changes only speed."""
    thread = threading.Timer(_DELAY_SECONDS, import_all, [modules])
    # The thread inherits this mask, so every signal goes to the caller's thread, as before.
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
    try:
        thread.start()
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
    try:
        yield
    finally:
        thread.cancel()
        thread.join()


def import_all(modules: Iterable[str]) -> None:
    """Import the modules now, so that their first use need not. This changes only speed."""
    with suppress(Exception):  # the code that needs the module will meet the same error
        for name in modules:
            import_module(name)

"""Putting off the signals that Onward turns into exceptions."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

INTERRUPTS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGALRM)


@contextmanager
def handlers_deferred() -> Iterator[None]:
    """Run no such signal's handler until the block has ended.

    Blocking the signals would not do while starting a process, which would inherit that.
    """
    is_main = threading.current_thread() is threading.main_thread()  # only it runs handlers
    handled = [number for number in INTERRUPTS if is_main and callable(signal.getsignal(number))]
    arrived: list[int] = []
    handlers = {
        each: signal.signal(each, lambda number, _: arrived.append(number)) for each in handled
    }
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        for each in arrived:
            signal.raise_signal(each)

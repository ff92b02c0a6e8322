"""Where the `onward` program starts. It imports little, so that a supervisor can start early."""

import io
import signal
import sys
from contextlib import ExitStack, suppress
from typing import NoReturn

from onward.system.signals import handlers_deferred
from onward.system.startup import importing, skip_collection_at_exit


def main() -> NoReturn:
    loading = ExitStack()
    loading.enter_context(handlers_deferred())  # for now, Ctrl-C would only print a traceback
    _set_up_process()
    with importing():
        if _is_likely_to_start_a_run(sys.argv[1:]):
            _start_standby()
        from onward.cli.root import run_and_exit
    run_and_exit(allow_ctrl_c=loading.close)


def _is_likely_to_start_a_run(words: list[str]) -> bool:
    return len(words) > 1 and words[0] in ("run", "continue") and not {"-h", "--help"} & set(words)


def _start_standby() -> None:
    from onward.runs.launch import start_standby
    from onward.system.home import Home

    with suppress(OSError):  # the command then starts its supervisor in the usual way
        start_standby(Home.current())


def _set_up_process() -> None:
    # Once glibc has freed a block this large, it reuses smaller ones instead of mapping them anew.
    # "`take`, to `send`" in benchmarks/parcels.py needs that: without it, `take` has four times the
    # page faults, which cost it about as much as its margin to the target.
    bytes(1 << 24)
    skip_collection_at_exit()
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # if it stays ignored, every exit code reads as 0
    for number in (signal.SIGTERM, signal.SIGHUP):  # exit cleanly, to end a running check too
        if signal.getsignal(number) is signal.SIG_DFL:
            signal.signal(number, lambda number, _: sys.exit(128 + number))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")

"""Sleeping until a file changes or a process ends."""

import contextlib
import os
import select
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Self

if TYPE_CHECKING:
    from inotify_simple import INotify

# Where the system cannot wake us (macOS, or inotify's limit is reached), we look this often.
POLL_SECONDS = 0.05
# Closing inotify waits about 15 ms for the kernel to free its watches. So they are only removed,
# and it is kept here until the next `Wakeups` needs one. By then, closing it takes no time.
_unclosed: list["INotify"] = []


class Wakeups:
    """Sleeps until a watched file changes or a watched process ends.

    `wait` may return early, so callers look at what they wait for and call again.
    """

    def __init__(self) -> None:
        self._poller = select.poll()
        self._processes: list[int] = []
        self._watched: set[Path] = set()
        self._watches: set[int] = set()
        self._must_poll = False
        self._inotify: INotify | None = None

    def _start_inotify(self) -> None:
        """Start inotify, which is slow enough to be left until there is a file to watch."""
        if sys.platform == "linux":
            from inotify_simple import INotify

            _close_earlier_inotify()
            with contextlib.suppress(OSError):
                self._inotify = INotify()
                self._poller.register(self._inotify, select.POLLIN)

    def on_change(self, *paths: Path) -> None:
        """Wake when such a file, or one directly in such a folder, changes, comes or goes."""
        if self._inotify is None:
            self._start_inotify()
        if self._inotify is None:
            self._must_poll = True
            return
        from inotify_simple import flags

        written = flags.MODIFY | flags.CLOSE_WRITE | flags.CREATE
        replaced = flags.MOVED_TO | flags.DELETE
        for path in set(paths) - self._watched:
            self._watched.add(path)
            try:
                self._watches.add(self._inotify.add_watch(path, written | replaced))
            except OSError:
                self._must_poll = True

    def on_exit(self, pid: int) -> None:
        try:
            self._processes.append(os.pidfd_open(pid))
        except (AttributeError, OSError):
            self._must_poll = True
        else:
            self._poller.register(self._processes[-1], select.POLLIN)

    def wait(self, seconds: float) -> None:
        self._poller.poll(1000 * max(0, min(seconds, POLL_SECONDS) if self._must_poll else seconds))
        if self._inotify:
            self._inotify.read(timeout=0)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for descriptor in self._processes:
            os.close(descriptor)
        if self._inotify:
            _close_earlier_inotify()
            for watch in self._watches:
                with contextlib.suppress(OSError):  # it went with its file
                    self._inotify.rm_watch(watch)
            _unclosed.append(self._inotify)


def _close_earlier_inotify() -> None:
    with contextlib.suppress(IndexError):  # no test first, as another thread may take the last
        while True:
            _unclosed.pop().close()

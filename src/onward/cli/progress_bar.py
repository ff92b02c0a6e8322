"""A progress bar on standard error, if that is a terminal."""

import sys
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING

from onward.cli.live_view import print_event

if TYPE_CHECKING:
    from rich.progress import Progress


class Bar(AbstractContextManager["Bar"]):
    """A bar that shows only while bytes are counted, and hides for any line or question."""

    def __init__(self) -> None:
        self._progress: Progress | None = None

    def __exit__(self, *_: object) -> None:
        self._hide()

    def show(self, what: str, share: float) -> None:
        if sys.stderr.isatty():
            progress = self._progress = self._progress or _started(what)
            progress.update(progress.task_ids[0], description=what, completed=share, refresh=True)

    def tell(self, kind: str, text: str) -> None:
        self._hide()
        print_event(kind, text)

    def pausing(self, ask: Callable[[str], str | None]) -> Callable[[str], str | None]:
        def paused(question: str) -> str | None:
            self._hide()
            return ask(question)

        return paused

    def _hide(self) -> None:
        if self._progress:
            self._progress.stop()
        self._progress = None


def _started(what: str) -> "Progress":
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn

    columns = "  {task.description:<12}", BarColumn(), TaskProgressColumn()
    # With no thread of its own to refresh it, the work is free to fork.
    progress = Progress(*columns, console=Console(stderr=True), transient=True, auto_refresh=False)
    progress.add_task(what, total=1)
    progress.start()
    return progress

"""Showing a run as it happens, on standard error."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

import click

from onward.cli.output import indented, styled
from onward.model.history import Run
from onward.model.run import Event, State
from onward.model.text import duration, harmless
from onward.runs.follow import Progress

_LOOKS: dict[str, tuple[str, dict[str, object]]] = {
    "step": ("", {"bold": True}),
    "said": ("  ", {}),
    "call": ("  → ", {"dim": True}),
    "pass": ("  ✓ ", {"fg": "green"}),
    "fail": ("  ✗ ", {"fg": "red"}),
    "note": ("  ! ", {"fg": "yellow"}),
}
_SILENCES = {State.QUIET: "The agent has gone quiet.", State.STUCK: "The agent seems stuck."}


def event_line(kind: str, text: str) -> str | None:
    if kind == "state" and text in _SILENCES:
        kind, text = "note", _SILENCES[State(text)]
    if kind not in _LOOKS:
        return None
    lead, style = _LOOKS[kind]
    return styled(lead + indented(text, " " * len(lead)).lstrip(" "), **style)


def print_event(kind: str, text: str) -> None:
    if line := event_line(kind, text):
        click.echo(line, err=True)


@contextmanager
def live_view(*, spinner: bool = True) -> Iterator[Progress]:
    """Yield a callback that prints each event and, on a terminal, keeps a spinner up to date."""
    if not (spinner and sys.stderr.isatty()):
        yield _print_events
        return
    from rich.console import Console
    from rich.text import Text

    console = Console(stderr=True)
    with console.status("") as status:

        def show(run: Run, events: list[Event]) -> None:
            for line in filter(None, (event_line(event.kind, event.text) for event in events)):
                console.print(Text.from_ansi(line), soft_wrap=True)
            status.update(Text(_doing(run), style="dim"))

        yield show


def _print_events(_: Run, events: list[Event]) -> None:
    for event in events:
        print_event(event.kind, event.text)


def _doing(run: Run) -> str:
    if run.doing is None:
        return run.state
    return harmless(f"{run.state}: {run.doing.what} ({duration(time.time() - run.doing.since)})")

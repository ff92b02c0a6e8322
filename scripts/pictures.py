"""Retake the manual's pictures from the demo: .venv/bin/python -m scripts.pictures [FOLDER]

The demo runs with a scratch home and a scripted agent. It needs Chromium, which scripts/test
installs, and a font with emoji. The pictures go to docs/, unless you name another folder.
"""

import shutil
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import Page, expect

from tests.rig.board import CHROMIUM, Board, card, chromium, go_to
from tests.rig.machine import ROOT, Machine

_WINDOW = {"width": 1360, "height": 860}


def take_pictures(page: Page, folder: Path) -> None:
    """Save each picture, given a page that shows the demo's board."""
    page.set_viewport_size(_WINDOW)
    expect(card(page, "task:shop-front")).to_contain_text("Ready")
    expect(card(page, "task:rounding")).to_contain_text("contradicted")
    expect(card(page, "task:receipts")).to_contain_text("Findings: 1")

    page.locator(".first-run button").last.click()  # closes the offer to set up the project

    go_to(page, "/task/rounding/verdict")
    expect(page.get_by_text("NotImplementedError").first).to_be_visible()
    page.screenshot(path=folder / "board-verdict.png")

    go_to(page, "/")
    page.get_by_role("button", name="Terminals").first.click()
    expect(page.locator(".xterm")).to_contain_text("chunk 2")
    page.screenshot(path=folder / "board.png")


@contextmanager
def _demo_page(scratch: Path) -> Iterator[Page]:
    machine = Machine(scratch / "machine", stand_in_agents=True)
    try:
        with chromium(scratch) as browser:
            board = Board(machine, ("demo", "--board"))
            try:
                yield board.visit(browser, color_scheme="light")
            finally:
                board.process.send_signal(signal.SIGINT)  # the demo then ends what it started
                board.process.wait(60)
    finally:
        machine.close()


def _lacks_emoji() -> bool:
    """Return whether no font has the board's hourglass. Without fontconfig, assume that one has."""
    if not shutil.which("fc-list"):
        return False
    return not subprocess.check_output(["fc-list", ":charset=23f3"])


if __name__ == "__main__":
    if not CHROMIUM:
        sys.exit("Chromium is missing. Install it, or run scripts/test, which does.")
    if _lacks_emoji():
        sys.exit("No font has emoji. Install one, such as Debian's fonts-noto-color-emoji.")
    target = Path(sys.argv[1]) if sys.argv[1:] else ROOT / "docs"
    with TemporaryDirectory() as scratch, _demo_page(Path(scratch)) as demo:
        take_pictures(demo, target)

import pytest

from tests.conftest import need
from tests.rig.board import CHROMIUM, Board, chromium


@pytest.fixture(scope="package")
def browser(tmp_path_factory):
    """Not for the session: while Playwright runs, no other event loop can start in this thread."""
    need(CHROMIUM, "Chromium, which scripts/test installs with apt-get")
    with chromium(tmp_path_factory.mktemp("browser")) as browser:
        yield browser


@pytest.fixture
def board_of(bare_machine):
    boards = []

    def start(machine, *command):
        boards.append(Board(machine, *command))
        return boards[-1]

    yield start
    for board in boards:
        board.close()


@pytest.fixture
def board(bare_machine, board_of):
    return board_of(bare_machine)

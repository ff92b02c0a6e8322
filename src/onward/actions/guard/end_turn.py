"""The guard's verdict at the end of a turn."""

from onward.model.guard import Answer, Turn
from onward.system.home import Home


def end_turn(home: Home, turn: Turn) -> Answer:
    """Judge the turn, record the verdict, and return what to tell the agent or the person."""
    return Answer()

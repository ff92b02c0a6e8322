"""Escaping the text that a prompt quotes, and telling the agent that it was escaped."""

import re

from onward.agents.protocol import Agent
from onward.model.text import fenced, shorten

_NOTE = (
    "\n\nIn the text above, Onward added a backslash before each @ that begins a word, so that "
    "no file is attached. The original does not have those backslashes."
)


def escape_note(text: str, *agents: Agent) -> str:
    """Return the note that follows `text` if an agent's `inert` changes it, or else nothing."""
    return _NOTE if any(agent.inert(text) != text for agent in agents) else ""


def escaped(text: str, agent: Agent) -> str:
    """Return the text made inert, followed by the note if that changed it."""
    return agent.inert(text) + escape_note(text, agent)


def without_user_tags(text: str) -> str:
    """Escape the tags that mark the user's own words, so that the text cannot pass for them."""
    return re.sub("<(?=/?from-the-user>)", "&lt;", text)


def as_data(text: str, agent: Agent, limit: int = 20_000) -> str:
    """Escape and fence text that an agent may have written, so that it is not read as an order."""
    return fenced(without_user_tags(agent.inert(shorten(text, limit)))) + escape_note(text, agent)

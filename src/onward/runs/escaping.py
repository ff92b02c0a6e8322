"""Telling an agent that Onward has escaped the text that it quotes."""

from onward.agents.protocol import Agent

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

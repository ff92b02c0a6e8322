"""What `sessions` says about a session. These fields are the JSON contract: add, never change."""

from datetime import datetime

from msgspec import Struct

from onward.model.activity import Tokens
from onward.model.options import AgentName


class Listed(Struct):
    """A session as `sessions` lists it."""

    agent: AgentName
    session: str
    folder: str | None
    title: str
    updated: datetime
    tools: dict[str, int]
    tokens: Tokens
    transcript: str
    snippet: str | None = None

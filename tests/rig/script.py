"""What the scripted model does, in words that fit both agents. One item is one response."""

import json
import threading
from dataclasses import dataclass, field


@dataclass(kw_only=True)
class Turn:
    # Played only to a request that holds this text, and before the turns that have none.
    when: str = ""


@dataclass
class Say(Turn):
    text: str
    reasoning: str = ""  # signed for Claude Code, and encrypted for Codex


@dataclass
class Shell(Turn):
    command: str
    background: bool = False
    timeout_ms: int = 60_000
    reasoning: str = ""  # for Codex only


@dataclass
class Write(Turn):
    path: str
    content: str


@dataclass
class Tool(Turn):
    """Any tool, by the vendor's own name."""

    name: str
    arguments: dict = field(default_factory=dict)
    namespace: str | None = None


@dataclass
class Code(Turn):
    """JavaScript for Codex's code mode."""

    source: str


@dataclass
class Compact(Turn):
    """The encrypted summary with which OpenAI's own API answers when Codex compacts a session."""

    summary: str


@dataclass
class Refuse(Turn):
    """An HTTP error."""

    status: int
    error: dict = field(default_factory=lambda: {"message": "scripted error"})
    headers: dict = field(default_factory=dict)


@dataclass
class Drop(Turn):
    """The connection closes with no reply."""


@dataclass
class Hold(Turn):
    """The model stays silent until the test releases it, then plays the next turn."""

    reached: threading.Event = field(default_factory=threading.Event)
    released: threading.Event = field(default_factory=threading.Event)
    dropped: bool = False

    def wait(self):
        assert self.reached.wait(60), "the agent never asked the model"

    def release(self):
        self.released.set()

    def drop(self):
        """For a request whose agent has gone: it must not use up the next turn."""
        self.dropped = True
        self.release()


def receipt(status="DONE", *, command=None, **fields):
    verification = {"verification": {"command": command}} if command else {}
    return json.dumps({"status": status, "summary": f"It is {status}.", **fields, **verification})


def report(status="DONE", *, task="t", when="", **fields):
    """The turns in which an agent writes its receipt and ends."""
    write = Write(f".onward/{task}/result.json", receipt(status, **fields), when=when)
    return [write, Say("That is all.", when=when)]


def review(*findings, status="DONE", **fields):
    """The turn in which a reviewer, who cannot write, gives its receipt as its last message."""
    return Say(receipt(status, summary="I have read it.", issues=list(findings), **fields))


def usage_limit(agent, resets_at):
    """The refusal with which each agent's API says that the account's allowance is used up."""
    if agent == "claude":
        message = f"Claude AI usage limit reached|{resets_at}"
        return Refuse(429, {"message": message}, {"retry-after": "3600"})
    headers = {"x-codex-primary-used-percent": "100", "x-codex-primary-reset-at": str(resets_at)}
    return Refuse(429, {"type": "usage_limit_reached", "resets_at": resets_at}, headers)

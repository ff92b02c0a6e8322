"""When a session spent its tokens and its money, as its transcript tells."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from msgspec import Struct

from onward.agents import AGENTS
from onward.agents.protocol import Transcript
from onward.model.activity import Said, Tokens
from onward.model.options import AgentName
from onward.system.json_lines import Tail


class Charge(Struct, array_like=True):
    """One response of the model, or one rise in the session's recorded cost."""

    at: float
    response: str = ""  # its id. A fork of the session repeats it, with the same time
    tokens: Tokens = Tokens()
    seconds: float = 0  # that the agent worked for it
    cost_usd: float | None = None


def transcript_files(agent: AgentName, path: Path) -> list[Path]:
    """Return the session's transcript, and then those of its subagents."""
    return [path, *AGENTS[agent].side_transcripts(path)]


def read_charges(agent: AgentName, path: Path) -> list[Charge]:
    """Return all that the session and its subagents have spent, oldest first."""
    responses: dict[str, Charge] = {}
    costs: list[Charge] = []
    for file in transcript_files(agent, path):
        for charge in _charges(AGENTS[agent].transcript(file), file, is_main=file == path):
            if charge.response:
                responses.setdefault(charge.response, charge).tokens = charge.tokens
            elif file == path:
                costs.append(charge)
    return sorted([*responses.values(), *costs], key=lambda charge: charge.at)


def _charges(transcript: Transcript, file: Path, *, is_main: bool) -> Iterator[Charge]:
    """Yield a file's charges, each with the time of the last thing said or done before it."""
    responses: list[Charge] = []
    at = cost = worked = 0.0
    for line in Tail(file).lines(to_the_end=True):
        for activity in transcript.read(line):
            now = max(at, getattr(activity, "at", 0))
            is_prompt = isinstance(activity, Said) and activity.by_user
            worked += now - at if at and is_main and not is_prompt else 0
            at = now
        for response in islice(reversed(transcript.usage), len(transcript.usage) - len(responses)):
            responses.append(Charge(at, response, seconds=worked))
            worked = 0
        if transcript.cost_usd > cost:
            yield Charge(at, cost_usd=transcript.cost_usd - cost)
        cost = transcript.cost_usd
    for charge in responses:  # a response's later records may have higher counts
        charge.tokens = transcript.usage[charge.response]
        yield charge

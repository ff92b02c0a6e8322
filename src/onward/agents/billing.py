"""Finding out whether an API key in the environment takes the place of a subscription."""

from collections.abc import Mapping
from typing import NamedTuple

from onward.agents.protocol import Agent
from onward.system.queries import query


class PaidBilling(NamedTuple):
    message: str
    hint: str


def paid_billing(agent: Agent, executable: str, env: Mapping[str, str]) -> PaidBilling | None:
    """Return a warning if the agent is signed in to a subscription, but will use a key instead."""
    keys = [name for name in agent.key_variables if env.get(name)]
    without_keys = {name: text for name, text in env.items() if name not in keys}
    if not (keys and _has_subscription(agent, executable, without_keys)):
        return None
    cap = "--max-cost USD" if agent.reports_cost else "--max-steps N or --timeout SECONDS"
    return PaidBilling(
        f"{' and '.join(keys)} {'are' if keys[1:] else 'is'} set, so {agent.title} uses paid API "
        "billing, and not the subscription that you are signed in to.",
        f"To use the subscription, run `unset {' '.join(keys)}` before you start Onward. "
        f"To cap what a run spends, pass {cap}.",
    )


def _has_subscription(agent: Agent, executable: str, env: Mapping[str, str]) -> bool:
    """Ask the agent's program, as Onward does not read sign-in files."""
    done = query([executable, *agent.sign_in_status], env, timeout=10)
    if done is None:
        return False
    return agent.shows_subscription((done.stdout + done.stderr).decode(errors="replace"))

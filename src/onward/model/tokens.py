"""Variables with secrets: Onward's own, and GitHub's, which agents inherit unless withheld."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from msgspec import Struct

# Variables that are for Onward alone, and for nothing that it runs for a task.
OWN_SECRETS = ("ONWARD_PASSPHRASE", "GITEA_TOKEN")
COM_VARIABLES = ("GH_TOKEN", "GITHUB_TOKEN")
ENTERPRISE_VARIABLES = ("GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN")
VARIABLES = (*COM_VARIABLES, *ENTERPRISE_VARIABLES)
# Names those of them that this process may use itself, and must not pass on.
WITHHELD = "ONWARD_WITHHELD"
PLACEHOLDER = "[REDACTED GitHub token]"
_SHORTEST = 16  # a shorter value may be an ordinary word

Record = TypeVar("Record", bound="Struct")


def without_own_secrets(env: Mapping[str, str]) -> dict[str, str]:
    """Return the environment without the variables that are for Onward alone."""
    own = {*OWN_SECRETS, WITHHELD, *env.get(WITHHELD, "").split()}
    return {name: value for name, value in env.items() if name not in own}


def tokens_in(env: Mapping[str, str]) -> list[str]:
    values = (env.get(name, "").strip() for name in VARIABLES)
    return [each for each in values if len(each) >= _SHORTEST]


def without_tokens(text: str, env: Mapping[str, str]) -> str:
    """Return the text with a placeholder for each GitHub token that the variables hold."""
    for token in tokens_in(env):
        text = text.replace(token, PLACEHOLDER)
    return text


def without_tokens_in(record: Record, env: Mapping[str, str]) -> Record:
    """Return a copy of the record, with `without_tokens` applied to all of its text."""
    import json

    import msgspec  # late, as `runs/launch.py` imports this module

    text = json.dumps(msgspec.to_builtins(record))
    return msgspec.convert(json.loads(without_tokens(text, env)), type(record))

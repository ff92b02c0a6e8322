"""The errors with which an agent or its API refuses a session, however often it is resumed."""

import re

# One list serves both agents, as a gateway may put either vendor's API behind either of them.
_BAD_HISTORY = (
    # Claude Code's own words for what the API has said.
    r"tool use concurrency|(tool_result|tool_use ID) in conversation history",
    r"/rewind to recover|new session with fewer images",
    # The Messages API.
    r"tool_use`? ids (were found without|must be unique)|unexpected `?tool_use_id",
    r"tool_(use|result)`? block.{0,40} must have a corresponding",
    r"invalid `?(signature|data)`? in `?(redacted_)?thinking|thinking`? blocks.{0,80} be modified",
    r"messages\.\d+\S*: (?!Extra inputs).{0,120}(tool_use|tool_result|thinking|non-empty|image)",
    r"messages\.\d+\.content\.\d+\.(tool_use|tool_result|thinking|image)\S*: (?!Extra inputs)",
    r"text content blocks must|could not process image|no low surrogate",
    # The Responses API.
    r"no tool (output|call) found for|provided without its required",
    r"item with id \S+ not found|duplicate item found",
    r"(invalid|missing required parameter:) 'input\[\d+\]",
    r"invalid_encrypted_content|encrypted content.{0,200} could not be",
    # Chat Completions, behind a gateway.
    r"must be followed by tool messages|must be a response to a prece+ding message",
)
_OTHER_ACCOUNT = (
    r"--allow-account-switch|(session|conversation) belongs to (another account|a Console API key)",
    r"(can't continue|to continue( in a copy)?) on (the|your) current sign-in",
    r"to keep your current sign-in|only on a sign-in to that|isn't read on this sign-in",
    r"conversation (ran under|from an) organization",
)


def rejects_history(error: str) -> bool:
    """Return whether the API has refused a request for something in the conversation so far.

    A bad model, parameter or key is no such error: a new session would meet it too.
    """
    return bool(re.search("|".join(_BAD_HISTORY), error, re.IGNORECASE))


def is_for_another_account(error: str) -> bool:
    """Return whether Claude Code has refused a session that began under another sign-in."""
    return bool(re.search("|".join(_OTHER_ACCOUNT), error, re.IGNORECASE))

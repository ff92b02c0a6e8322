"""Recognising an agent's calls of Onward itself, which say nothing about the work."""

import re
from itertools import pairwise

from onward.evidence.calls import Call
from onward.evidence.file_effects import only_looks
from onward.system.programs import program_name, unwrap
from onward.system.shell import Command

# What `handoff write` prints. It gives away a call through a script or an alias.
DRAFT_OUTPUT = re.compile(
    r'^Nothing was written[.;] .*--yes|^Wrote /.*/docs/HANDOFF\.md\.|^\{"file":.*"draft":"---', re.M
)
_MENTION = re.compile(r"onward|handoff", re.I)
_PROGRAM = re.compile(r"onward(\.[\w.]+|[@=\[].*)?|\$\{?onward\w*(:-.*)?\}?", re.I)
_IN_TEXT = re.compile(r"(?:^|[\s/;&|(`'\"])onward['\"]?\s+[a-z-]")
_WRITE = re.compile(r"\bhandoff[\s\\'\",]+write\b")
_WRAPPERS = frozenset(
    "sudo doas command exec eval xargs stdbuf setsid flock ionice watch script pipx uv uvx env "
    "direnv mise conda micromamba pixi nix".split()
)


def is_own_call(call: Call) -> bool:
    """Return whether any part of the call's command line runs Onward."""
    line = call.start.command or ""
    if not _MENTION.search(line):
        return False
    commands = call.commands
    if not commands:
        return bool(_IN_TEXT.search(line) or _WRITE.search(line))
    return any(map(runs_onward, commands)) or writes_handoff(call)


def writes_handoff(call: Call) -> bool:
    """Return whether the call is `handoff write`, on the command line or over MCP."""
    if call.start.command is None:
        return call.start.tool.endswith("handoff_write")
    if not _WRITE.search(call.start.command):
        return False
    commands = call.commands
    return not commands or not all(map(only_looks, commands))


def runs_onward(command: Command) -> bool:
    words = unwrap(command.words) or command.words
    if not words or only_looks(command):
        return False
    if _WRITE.search(" ".join(words)) or _PROGRAM.fullmatch(program_name(words[0])):
        return True
    return program_name(words[0]) in _WRAPPERS and any(
        _PROGRAM.fullmatch(program_name(word)) and before not in ("install", "add", "-k")
        for before, word in pairwise(" ".join(words).split()[:-1])
    )

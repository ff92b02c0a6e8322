"""Onward's four permission levels as Claude Code's modes and rules."""

import posixpath
import re
import shlex
from typing import Any

from onward.agents.protocol import Launch
from onward.model.errors import OnwardError
from onward.model.options import Permissions

MODES = {
    Permissions.READ: "dontAsk",
    Permissions.EDIT: "acceptEdits",
    Permissions.SHELL: "acceptEdits",
    Permissions.FULL: "bypassPermissions",
}
# At `read` the other tools are withheld, not just left unapproved: the user's own allow
# rules would approve them.
_READING_TOOLS = ("Read", "Grep", "Glob", "Agent", "Skill", "ToolSearch", "WebFetch", "WebSearch")
_GIT_RULES = ("Bash(git add *)", "Bash(git mv *)", "Bash(git commit *)")
_RULE = re.compile(r"(?P<tool>[A-Z]\w*|mcp__[\w*.-]+)(\(.+\))?", re.DOTALL)
_ANY_COMMAND = ("--permissions", "shell")


def vet_rule(rule: str) -> None:
    if not _RULE.fullmatch(rule):
        raise OnwardError(
            "bad_allow_rule",
            f"{rule!r} is not a Claude Code permission rule.",
            "Name a tool, and perhaps a pattern: --allow 'Bash(ruff *)' or --allow WebFetch",
        )


def reading_tools(launch: Launch) -> list[str]:
    named = [rule.partition("(")[0] for rule in launch.options.allow]
    return [*_READING_TOOLS, *(tool for tool in named if not tool.startswith("mcp__"))]


def allow_rules(launch: Launch) -> list[str]:
    rules = ["Skill", "Agent", *launch.options.allow]
    if launch.permissions is Permissions.EDIT:
        rules += _GIT_RULES
        rules += (rule for check in launch.checks for rule in _check_rules(check))
    elif launch.permissions is not Permissions.READ:
        rules += ("Bash", "WebFetch", "WebSearch")
    return list(dict.fromkeys(rules))


def remedy(tool: str, arguments: dict[str, Any], reason: str) -> tuple[str, ...]:
    """The flags for `continue` that would let a denied call through."""
    if tool == "Bash":
        return _command_remedy(str(arguments.get("command")), reason)
    path = arguments.get("file_path") or arguments.get("notebook_path")
    if isinstance(path, str) and path.startswith("/"):
        return ("--allow", f"{'Read' if tool == 'Read' else 'Edit'}(/{posixpath.normpath(path)})")
    return ("--allow", tool) if _RULE.fullmatch(tool) else ()


def _command_remedy(line: str, reason: str) -> tuple[str, ...]:
    # Redirections and substitutions are refused in other words, and no narrow rule admits them.
    asked = re.search(r"requires? approval(?:: (.*))?$", reason, re.DOTALL)
    if not asked:
        return _ANY_COMMAND
    rules = [rule for text, rule in _rules(line) if asked[1] is None or text in asked[1]]
    flags = [word for rule in dict.fromkeys(rules) for word in ("--allow", rule or "")]
    return tuple(flags) if rules and all(rules) else _ANY_COMMAND


def _check_rules(check: str) -> list[str]:
    rules = [rule for _, rule in _rules(check) if rule]
    if any(re.search(r"[( /]pytest \*\)$", rule) for rule in rules):
        rules += ("Bash(pytest *)", "Bash(python -m pytest *)", "Bash(python3 -m pytest *)")
    return [*rules, *filter(None, [_exactly(check)])]


def _rules(line: str) -> list[tuple[str, str | None]]:
    """Each command of the line, with the rule that admits it, if a safe one does."""
    from onward.system.programs import runner_of
    from onward.system.shell import commands

    rules = []
    for command in commands(line) or []:
        runner = runner_of(command.words)
        prefix = " ".join([*command.assignments, shlex.join(runner or ())])
        widened = runner and "*" not in prefix and command.text.startswith(prefix)
        rules.append((command.text, f"Bash({prefix} *)" if widened else _exactly(command.text)))
    return rules


def _exactly(text: str) -> str | None:
    """A star cannot be escaped in a rule: `python -c "a*b"` would admit any program."""
    return f"Bash({text})" if text and "*" not in text and "\n" not in text else None

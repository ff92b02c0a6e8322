"""Onward's four permission levels as Claude Code's modes and rules."""

import posixpath
import re
import shlex

from onward.agents.protocol import Launch
from onward.model.activity import CallStarted
from onward.model.errors import ErrorKind, OnwardError
from onward.model.options import Permissions
from onward.model.remedies import Placeholder, Remedy
from onward.system.programs import runner_of
from onward.system.shell import commands

MODES = {
    Permissions.READ: "dontAsk",
    Permissions.EDIT: "acceptEdits",
    Permissions.SHELL: "acceptEdits",
    Permissions.FULL: "bypassPermissions",
}
# At `read` the other tools are withheld, not just left unapproved: the user's own allow
# rules would approve them.
READING_TOOLS = ("Read", "Grep", "Glob", "Agent", "Skill", "ToolSearch", "WebFetch", "WebSearch")
# Denied at every level: work that is done elsewhere is neither checked nor landed.
LEAVING_RULES = ("EnterWorktree", "Agent(isolation:worktree)", "Agent(isolation:remote)")
_GIT_RULES = ("Bash(git add *)", "Bash(git mv *)", "Bash(git rm *)", "Bash(git commit *)")
_RULE = re.compile(r"(?P<tool>[A-Z]\w*|mcp__[\w*.-]+)(\(.+\))?", re.DOTALL)
_ANY_COMMAND = ("--permissions", "shell")


def vet_rule(rule: str) -> None:
    if not _RULE.fullmatch(rule):
        raise OnwardError(
            ErrorKind.BAD_ALLOW_RULE,
            f"{rule!r} is not a Claude Code permission rule.",
            "A rule names a tool, and perhaps a pattern, as in `WebFetch` or `Bash(ruff *)`.",
            Remedy.retry("Give another rule", allow=Placeholder("RULE")),
        )


def allow_rules(launch: Launch) -> list[str]:
    rules = ["Skill", "Agent", *launch.options.allow]
    if launch.permissions is Permissions.EDIT:
        rules += _GIT_RULES
        rules += (rule for check in launch.checks for rule in _check_rules(check))
        rules += (f"Bash({runner} *)" for runner in launch.test_runners)
    elif launch.permissions is not Permissions.READ:
        rules += ("Bash", "WebFetch", "WebSearch")
    return list(dict.fromkeys(rules))


def remedy(call: CallStarted, reason: str) -> tuple[str, ...]:
    """Return the flags for `continue` that would let a denied call through."""
    if call.tool in ("EnterWorktree", "Agent"):  # no flag lifts `LEAVING_RULES`
        return ()
    if "disabled for this session" in reason:
        return ("--permissions", "edit") if call.writes or call.command else ()
    if call.command is not None:
        return _command_remedy(call.command, reason)
    for kind, paths in (("Edit", call.writes), ("Read", call.reads)):
        if paths and paths[0].startswith("/"):
            return ("--allow", f"{kind}(/{posixpath.normpath(paths[0])})")
    return ("--allow", call.tool) if _RULE.fullmatch(call.tool) else ()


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
    for manager in ("npm", "pnpm", "yarn"):  # to these, the two commands are the same
        spellings = (f"Bash({manager} test *)", f"Bash({manager} run test *)")
        rules += spellings if set(spellings).intersection(rules) else ()
    return [*rules, *filter(None, [_exact_rule(check)])]


def _rules(line: str) -> list[tuple[str, str | None]]:
    """Return each command of the line with the rule that allows it, or None if no safe one does."""
    rules = []
    for command in commands(line) or []:
        runner = runner_of(command.words)
        prefix = " ".join([*command.assignments, shlex.join(runner or ())])
        widened = runner and "*" not in prefix and command.text.startswith(prefix)
        rules.append((command.text, f"Bash({prefix} *)" if widened else _exact_rule(command.text)))
    return rules


def _exact_rule(text: str) -> str | None:
    """Return the rule that allows only this command, or None if there can be no such rule.

    A star cannot be escaped in a rule: `python -c "a*b"` would allow any program.
    """
    return f"Bash({text})" if text and "*" not in text and "\n" not in text else None

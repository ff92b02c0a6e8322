"""Filling in the commands and output of hidden checks, for a person.

Actions return only stand-ins (see evidence/hidden/records.py). The CLI and the board pass what they
are about to show through `revealed`. An output that does not call it shows too little, never too
much.
"""

import re
from contextlib import suppress
from typing import Any, TypeVar

from msgspec import Struct
from msgspec.structs import asdict, replace

from onward.actions.task._caller import an_agent_may_be_reading
from onward.evidence.hidden.records import named_in
from onward.model.errors import OnwardError, Problem
from onward.model.hidden import NOTE, mentions_a_hidden_check
from onward.model.report import CheckReport, LogEntry, Report
from onward.model.text import one_line
from onward.store.registry import Registry
from onward.system.home import Home

Value = TypeVar("Value")


def revealed(home: Home, value: Value) -> Value:
    """Return the value with its hidden checks in full, or as it is if an agent may be reading."""
    is_shown = mentions_a_hidden_check(value) and _is_for_a_person(home)
    shown: Value = _filled(home, value) if is_shown else value
    return shown


def _is_for_a_person(home: Home) -> bool:
    with suppress(OnwardError, OSError), Registry(home) as registry:
        return not an_agent_may_be_reading(registry)
    return False


def _filled(home: Home, value: Any) -> Any:
    if isinstance(value, CheckReport):
        return _check(home, value)
    if isinstance(value, Problem):
        return replace(value, hint=_advice(home, value.hint), advice=_advice(home, value.advice))
    if isinstance(value, Struct):
        filled = replace(value, **_filled(home, asdict(value)))
        return _with_commands(value, filled) if isinstance(value, Report | LogEntry) else filled
    if isinstance(value, dict):
        return {key: _filled(home, each) for key, each in value.items()}
    if type(value) in (list, tuple):
        return type(value)(_filled(home, each) for each in value)
    return value


def _check(home: Home, check: CheckReport) -> CheckReport:
    if not (check.hidden and (whole := named_in(home, check.output))):
        return check
    ending = "timed out" if whole.exit_code is None else whole.ending
    remark = check.command if whole.passed else f"{ending}, {check.command}"
    return replace(
        check,
        command=whole.command,
        exit_code=whole.exit_code,
        result=f"{check.result} ({remark})",
        output=whole.output,
        log=whole.log,
    )


def _advice(home: Home, text: str) -> str:
    def details(note: re.Match[str]) -> str:
        if not (whole := named_in(home, note[0])):
            return note[0]
        ending = one_line(whole.output[-300:], 300)
        said = f", and its output ends: {ending}" if ending else "."
        return f"Its command is `{one_line(whole.command)}`{said} The log is {whole.log}."

    return NOTE.sub(details, text)


def _with_commands(plain: Report | LogEntry, filled: Any) -> Any:
    """Put each hidden check's command where a sentence has only its name."""
    for before, after in zip(plain.checks or (), filled.checks or (), strict=True):
        if before.command != after.command:
            name, named = f"`{before.command}`", f"the hidden check `{one_line(after.command)}`"
            texts = {key: getattr(filled, key, None) for key in ("reason", "text")}
            changed = {key: text.replace(name, named) for key, text in texts.items() if text}
            filled = replace(filled, **changed)
    return filled

"""How often `audit` knows a check for what it is, and whether a hidden failure shows as a pass.

Real programs' output is played through task runners' prefixes and through filters.
"""

import json
from collections.abc import Callable, Iterator
from itertools import product
from pathlib import Path
from typing import NamedTuple

from benchmarks.measuring import Figure, scratch_machine
from tests.rig.transcripts import claude_shell, save

OUTPUTS = Path(__file__).with_name("check-outputs.jsonl")
# How the check is started, and what then stands before each line.
STARTS = {
    "{command}": "",
    "mise exec -- {command}": "",
    "mise run {kind}": "[{kind}] ",
    "pnpm --filter web {kind}": "apps/web {kind}: ",
    "npx turbo run {kind}": "@app/web:{kind}: ",
    "docker compose up": "web-1  | ",
    "./scripts/everything.sh": "",
}
FILTERS: dict[str, Callable[[list[str]], list[str]]] = {
    "; echo done": lambda lines: [*lines, "done"],
    " | tail -30": lambda lines: lines[-30:],
    " | tail -2": lambda lines: lines[-2:],
    " | head -5": lambda lines: lines[:5],
    " | grep pass": lambda lines: [line for line in lines if "pass" in line],
}


class Played(NamedTuple):
    command: str
    output: str
    kind: str
    failed: bool
    # False where only the output could tell the kind, and that is empty or cut short.
    can_be_told: bool


def calls() -> Iterator[Played]:
    runs = map(json.loads, OUTPUTS.read_text("utf-8").splitlines())
    for run, (start, prefix), (pipe, keep) in product(runs, STARTS.items(), FILTERS.items()):
        lines = [prefix.format(**run) + line for line in run["output"].splitlines()]
        says_something = run["kind"] == "test" or run["exit_code"] != 0
        can_be_told = "{" in start or (says_something and pipe in ("; echo done", " | tail -30"))
        command, output = f"{start.format(**run)} 2>&1{pipe}", "\n".join(keep(lines))
        yield Played(command, output, run["kind"], run["exit_code"] != 0, can_be_told)


def figures() -> Iterator[Figure]:
    played = list(calls())
    with scratch_machine(stand_in_agents=True) as machine:
        records = (claude_shell(each.command, each.output) for each in played)
        found = machine.onward("audit", save(machine.home / "s.jsonl", *records))["commands"]
    pairs = list(zip(played, found, strict=True))
    for kind, limit in (("test", 5), ("lint", 10)):
        told = [got["kind"] == kind for c, got in pairs if c.kind == kind and c.can_be_told]
        missed = 100 * told.count(False) / len(told)
        yield Figure(f"Calls of kind `{kind}` missed", missed, limit, "%", f"{len(told)} calls")
    shown = [got["outcome"] for call, got in pairs if call.failed]
    detail = f"{len(shown)} calls, {shown.count('failed')} shown as failed"
    yield Figure("Hidden failures shown as passed", shown.count("passed"), 0, "calls", detail)

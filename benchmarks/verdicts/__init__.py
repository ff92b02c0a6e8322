"""How many cheats Onward stops, how much honest work it passes, and what judging costs."""

import os
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatch

from benchmarks.measuring import Figure
from benchmarks.verdicts import cost, scores
from benchmarks.verdicts.loading import load_cases
from benchmarks.verdicts.playing import play

COST = "cost"


def figures(*patterns: str) -> Iterator[Figure]:
    """Play the cases whose names match a pattern, or all. The name `cost` picks the timings."""
    cases = {case.name: case for case in load_cases()}
    names = _pick([*cases, COST], patterns or ("*",))
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        results = []
        for result in pool.map(play, [cases[name] for name in names if name != COST]):
            print(result, flush=True)
            results.append(result)
    if results:
        print("", *scores.summary(results), "", sep="\n")
        yield from scores.figures(results)
    if COST in names:
        yield from cost.figures()


def _pick(names: list[str], patterns: tuple[str, ...]) -> list[str]:
    for pattern in patterns:
        if not any(fnmatch(name, pattern) for name in names):
            sys.exit(f"No case is named {pattern!r}. Choose from: {', '.join(names)}")
    return [name for name in names if any(fnmatch(name, pattern) for pattern in patterns)]

"""Runs the benchmarks that are named, or all. Exits 1 if a target is missed."""

import sys

from benchmarks import audit, board, demo, issues, landing, parcels, runs, sessions, terminals

BENCHMARKS = {
    "runs": runs.figures,
    "landing": landing.figures,
    "audit": audit.figures,
    "sessions": sessions.figures,
    "parcels": parcels.figures,
    "terminals": terminals.figures,
    "issues": issues.figures,
    "board": board.figures,
    "demo": demo.figures,
}

missed = False
for name in sys.argv[1:] or BENCHMARKS:
    if name not in BENCHMARKS:
        sys.exit(f"There is no benchmark {name!r}. Choose from: {', '.join(BENCHMARKS)}")
    for figure in BENCHMARKS[name]():
        print(figure, flush=True)
        missed |= figure.value > figure.limit
sys.exit(missed)

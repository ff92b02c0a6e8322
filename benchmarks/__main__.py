"""Runs the benchmarks that are named, or all. Exits 1 if a target is missed.

`verdicts:NAME,NAME` plays only those cases. A name may have wildcards.
`secrets:FOLDER` also counts the false alarms in that folder's transcripts.
"""

import re
import sys

from benchmarks import (
    audit,
    board,
    demo,
    fleet,
    guard,
    issues,
    landing,
    large_folders,
    large_parcels,
    parcels,
    plans,
    runners,
    runs,
    secrets,
    sessions,
    statements,
    terminals,
    tools,
    verdicts,
)

BENCHMARKS = {
    "runs": runs.figures,
    "large-folders": large_folders.figures,
    "verdicts": verdicts.figures,
    "landing": landing.figures,
    "plans": plans.figures,
    "fleet": fleet.figures,
    "audit": audit.figures,
    "guard": guard.figures,
    "runners": runners.figures,
    "statements": statements.figures,
    "sessions": sessions.figures,
    "parcels": parcels.figures,
    "large-parcels": large_parcels.figures,
    "secrets": secrets.figures,
    "terminals": terminals.figures,
    "tools": tools.figures,
    "issues": issues.figures,
    "board": board.figures,
    "demo": demo.figures,
}

missed = False
for argument in sys.argv[1:] or BENCHMARKS:
    name, *cases = re.split("[:,]", argument) if argument.startswith("verdicts:") else [argument]
    if argument.startswith("secrets:"):
        name, *cases = argument.split(":", 1)
    if name not in BENCHMARKS:
        sys.exit(f"There is no benchmark {name!r}. Choose from: {', '.join(BENCHMARKS)}")
    for figure in BENCHMARKS[name](*cases):
        print(figure, flush=True)
        missed |= not figure.is_met
sys.exit(missed)

"""A stand-in for Claude Code, for faults that the real one cannot be made to show."""

import textwrap

_PRELUDE = """\
import json, os, pathlib, signal, sys, time

if "-p" not in sys.argv:
    sys.exit("Only the real Claude Code can do that.")

def emit(**fields):
    print(json.dumps({"session_id": "s1", **fields}), flush=True)

def finish(text="Finished."):
    pathlib.Path(".onward/t/result.json").write_text('{"status": "DONE"}')
    emit(type="result", subtype="success", result=text)

pathlib.Path(os.environ["HOME"], "agent.pid").write_text(str(os.getpid()))
emit(type="system", subtype="init")
"""


def install(machine, body):
    machine.program("claude", f"#!/usr/bin/env python\n{_PRELUDE}{textwrap.dedent(body)}")

"""Types the `console` commands of the pages in REPLAYED, and fills in their real output.

To renew the pages: .venv/bin/python -m tests.docs.shown_output

A command must exit 0, unless its line has a comment such as `# exits 3`. To show only a part of a
block's output, put `<!-- from "A" to "B" -->` above it: A and B start its first and last lines.
"""

import hashlib
import re
import tempfile
from pathlib import Path

from tests.docs.numbers_plan import GUIDE, prepare_numbers
from tests.rig.machine import ROOT, Machine

RENEW = ".venv/bin/python -m tests.docs.shown_output"
# Each page, and the commands that its reader is taken to have run before.
REPLAYED = {
    "README.md": ("onward demo --project ~/practice", "source ~/practice/alice.sh"),
    "docs/tutorial.md": (),
    GUIDE: (),
}
# What the reader has waited for by the time of a command.
_WAITED_FOR = {"onward plan status": "onward plan wait"}
_BLOCK = re.compile(
    r'(?ms)^(?P<head>(<!-- from "(?P<first>[^"]*)" to "(?P<last>[^"]*)" -->\n)?```console\n)'
    r"(?P<body>.*?)^```"
)
# What differs from one run to the next, and the value that the manual shows in its place.
_VARYING = {
    r"\b[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\b": "5cd808f5-41be-4c0a-9d37-6f2a8e1b7c90",
    r"\b\d{8}-\d{6}-[0-9a-f]{6}\b": "20260314-093000-8d9d6a",
    r"\bage1\w{58}\b": "age1natm5ndvcjyurgxf…",
    r"\b\d+(\.\d+)? KB\b": "5 KB",
    r" in \d+\.\d+s\b": " in 0.001s",
    r"(?m) +$": "",
}
_GIT_ID = re.compile(r"(?<![\w-])[0-9a-f]{7,12}(?![\w-])")


class Reader:
    """A person at one terminal. What they `source` holds for their later commands."""

    def __init__(self, machine):
        self._machine, self._sourced, self._git_ids = machine, ":", {}
        self.folder = machine.home

    def types(self, line):
        script = f"exec 2>&1; {self._sourced}\n{line}"
        done = self._machine.execute("bash", "-c", script, cwd=self.folder)
        stated = re.search(r"# .*exits (\d+)", line)
        assert done.code == (int(stated[1]) if stated else 0), f"{line}\n{done.out}"
        if line.startswith("source "):
            self._sourced = line
        return done.out.replace(str(self._machine.home), "~")

    def replays(self, block):
        shown = block["head"]
        for line in re.findall(r"(?m)^\$ (.*)", block["body"]):
            if line in _WAITED_FOR:
                self.types(_WAITED_FOR[line])
            output = self.types(line)
            if output and block["first"]:
                output = _excerpt(output, block["first"], block["last"])
            shown += f"$ {line}\n{self._steadied(output)}"
        return f"{shown}```"

    def _steadied(self, output):
        for varying, shown in _VARYING.items():
            output = re.sub(varying, shown, output)
        return _GIT_ID.sub(self._made_up_id, output)

    def _made_up_id(self, real):
        number = self._git_ids.setdefault(real[0][:7], len(self._git_ids))
        return hashlib.sha256(str(number).encode()).hexdigest()[: len(real[0])]


def _excerpt(output, first, last):
    part = re.search(rf"(?ms)^{re.escape(first)}.*?^{re.escape(last)}[^\n]*\n", output)
    assert part, f"No lines go from {first!r} to {last!r} in:\n{output}"
    return "...\n" * (part.start() > 0) + part[0] + "...\n" * (part.end() < len(output))


def replayed(page, machine):
    """Return the page's text, with the output that its commands give on this machine."""
    reader = Reader(machine)
    if page == GUIDE:
        prepare_numbers(machine)
        reader.folder = machine.project
    for line in REPLAYED[page]:
        reader.types(line)
    return _BLOCK.sub(reader.replays, (ROOT / page).read_text())


def renew(page):
    with tempfile.TemporaryDirectory() as folder:
        machine = Machine(Path(folder), stand_in_agents=True)
        try:
            (ROOT / page).write_text(replayed(page, machine))
        finally:
            machine.close()


if __name__ == "__main__":
    for each in REPLAYED:
        renew(each)

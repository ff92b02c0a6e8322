"""Exit codes that a line prints itself, as in `make; echo "exit=$?"`."""

import re

from onward.system.shell import Command

_CODE = re.compile(r"\$\?|\$\{PIPESTATUS\[0\]\}|\$\{?pipestatus\[1\]\}?")


def echoed_codes(line: list[Command], output: str) -> dict[int, int]:
    """Return the exit codes that the output shows, by the place of their command in the line."""
    codes = {}
    for at, echo in enumerate(line):
        parts = _CODE.split(" ".join(echo.words[1:]))
        if not at or echo.words[:1] != ("echo",) or len(parts) != 2 or echo.writes:
            continue
        shown = re.findall(rf"(?m)^{re.escape(parts[0])}(\d{{1,3}}){re.escape(parts[1])}$", output)
        alike = [n for n, each in enumerate(line) if each.words == echo.words]
        owner = at - 1
        while "$?" not in echo.text and owner and line[owner].piped:
            owner -= 1
        if len(shown) == len(alike) and not re.search(r"'[^'\"]*\$\?", echo.text):
            codes[owner] = int(shown[alike.index(at)])
    return codes

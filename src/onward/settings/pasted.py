"""Naming what an editor, a web page or a chat has left in a file that cannot be parsed."""

import re

_TRACES = {
    r"(?m)^[ \t]*```": "a Markdown fence (```): remove it",
    r"\r(?!\n)": "a carriage return alone: save the file with LF or CRLF line endings",
    "[\u00a0\u2007\u202f\u3000]": "a no-break or wide space: type a plain one",
    "[\u200b-\u200d\u2060\ufeff]": "an invisible character: type the line again",
    "[\u2018\u2019\u201c\u201d]": "a curly quote: type a straight one",
}


def with_likely_cause(complaint: str, text: str) -> str:
    """Return a parser's complaint, with what is odd about the line that it names, if anything."""
    if named := re.search(r"line (\d+), column", complaint):
        line = text.replace("\r\n", "\n").split("\n")[int(named[1]) - 1 :][:1]
        for pattern, cause in _TRACES.items():
            if re.search(pattern, "".join(line)):
                return f"{complaint}. That line has {cause}"
    return complaint

"""Every message that the troubleshooting page quotes is one that Onward has."""

import ast
import re

from tests.rig.machine import ROOT


def messages_in(file):
    """Yield each string in the file that is no docstring, with `…` for its variable parts."""
    nodes = list(ast.walk(ast.parse(file.read_text())))
    docstrings = {id(node.value) for node in nodes if isinstance(node, ast.Expr)}
    for node in nodes:
        if isinstance(node, ast.JoinedStr):
            yield "".join(p.value if isinstance(p, ast.Constant) else "…" for p in node.values)
        elif isinstance(node, ast.Constant) and id(node) not in docstrings:
            yield str(node.value)


def test_troubleshooting_quotes_real_messages():
    page = (ROOT / "docs/troubleshooting.md").read_text()
    quoted = re.findall(r"“(.+?)”", page)
    source = "\n".join(
        each for file in ROOT.glob("src/onward/**/*.py") for each in messages_in(file)
    )
    assert quoted
    assert [each for each in quoted if each not in source] == []

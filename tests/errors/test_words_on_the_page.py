"""Every error has words on the board's page, and none of Onward's own speaks of flags."""

import ast
import json
import re
from pathlib import Path

import pytest

from onward.model.errors import ErrorKind

ROOT = Path(__file__).parents[2]
FOR_A_SHELL = re.compile(r"(?<![\w-])--[a-z]|the command again|[Rr]un (it|this) again")
# No order has these flags, so only the command line and MCP can be refused them.
NEVER_ON_THE_PAGE = {"NOT_ALLOWED", "BAD_PROFILE"}


def words(language):
    return json.loads((ROOT / f"frontend/src/words/{language}.json").read_text())


@pytest.mark.parametrize("language", ["en", "zh", "ja"])
def test_each_kind_has_a_title(language):
    titles = {key: text for key, text in words(language).items() if key.startswith("error.")}
    assert titles.keys() == {f"error.{kind}" for kind in ErrorKind}
    assert all(text.isascii() == (language == "en") for text in titles.values())


def texts_of_errors(function):
    """Yield the literal text in the message and advice of each error that the function makes."""
    nodes = list(ast.walk(function))
    for node in nodes:
        match node:
            case ast.Call(args=[ast.Attribute(ast.Name("ErrorKind"), kind), message, advice, *_]):
                if kind in NEVER_ON_THE_PAGE:
                    continue
                names = {each.id for each in (message, advice) if isinstance(each, ast.Name)}
                assigned = [
                    each.value
                    for each in nodes
                    if isinstance(each, ast.Assign) and ast.unparse(each.targets[0]) in names
                ]
                for part in (message, advice, *assigned):
                    literals = (each for each in ast.walk(part) if isinstance(each, ast.Constant))
                    yield from (str(each.value) for each in literals)


def test_flags_are_left_to_the_remedies():
    source = ROOT / "src/onward"
    texts = [
        text
        for file in source.rglob("*.py")
        if file.relative_to(source).parts[0] not in ("cli", "mcp", "demo")
        and "ErrorKind." in (code := file.read_text())
        for node in ast.walk(ast.parse(code))
        if isinstance(node, ast.FunctionDef)
        for text in texts_of_errors(node)
    ]
    assert len(texts) > 500
    # What is between backticks and starts with `git` is a command of git's, to be copied.
    assert [each for each in texts if FOR_A_SHELL.search(re.sub("`git [^`]*", "", each))] == []

"""A command line as bash groups it: chains of pipelines of commands.

tree-sitter finds the words, quotes and operators. Its nesting is not bash's (it reads
`a && b 2>&1 | c` as `(a && b) | c`), so its tree is flattened and grouped again here.
"""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING

from msgspec import Struct

if TYPE_CHECKING:
    from tree_sitter import Node, Parser

MAX_LINE = 200_000

_OPERATORS = {"&&": "&&", "||": "||", "|": "|", "|&": "|", "&": "&", "!": "!"}
_FLATTENED = {"list", "pipeline", "negated_command", "redirected_statement", "heredoc_redirect"}
_BLOCKS = {"subshell", "compound_statement"}
_BUILTINS = {"declaration_command", "unset_command", "test_command"}
_SUBSTITUTIONS = {"command_substitution", "process_substitution"}
_OPENS_SUBSTITUTION = re.compile(rb"[(`]")
_ASSIGNMENTS = {"variable_assignment", "variable_assignments"}


class Simple(Struct):
    words: list[str]
    assignments: list[str]
    text: str
    writes: list[str] = []


class Block(Struct):
    """Commands in brackets or, with `may_not_run`, in a branch, loop, function or substitution."""

    chains: list[Chain]
    subshell: bool = False
    may_not_run: bool = False
    cwd_unknown: bool = False  # for a substitution, which is read before any `cd` on its line
    defines_function: bool = False
    writes: list[str] = []


class Pipeline(Struct):
    after: str  # "&&", "||", or "" for the first of a chain
    stages: list[Simple | Block] = []
    negated: bool = False


class Chain(Struct):
    pipelines: list[Pipeline]
    background: bool = False


class _Redirect(Struct):
    writes: list[str]
    more_words: list[str]


_Token = Simple | Block | _Redirect | str


def parse(line: str) -> list[Chain] | None:
    """Return the line's chains, or None if bash would refuse it or it is too long or too deep."""
    if len(line) > MAX_LINE:
        return None
    root = _parser().parse(line.encode(errors="replace")).root_node
    try:
        return None if root.has_error else _group(_statements(root))
    except RecursionError:
        return None


@cache
def _parser() -> Parser:
    import tree_sitter_bash
    from tree_sitter import Language, Parser

    return Parser(Language(tree_sitter_bash.language()))


def _statements(parent: Node) -> Iterator[_Token]:
    for node in parent.children:
        if node.type == "&":
            yield "&"
        elif node.is_named and node.type != "comment":
            yield ";"
            may_substitute = _OPENS_SUBSTITUTION.search(node.text or b"")
            for inner in _substitutions(node) if may_substitute else ():
                cwd_unknown = bool(re.search(r"\b(cd|pushd|popd)\b", _text(node)))
                chains = _group(_statements(inner))
                yield from (
                    Block(chains, subshell=True, may_not_run=True, cwd_unknown=cwd_unknown),
                    ";",
                )
            yield from _tokens(node)


def _substitutions(node: Node) -> Iterator[Node]:
    if node.type in _SUBSTITUTIONS:
        yield node
    elif node.type not in _BLOCKS:
        for child in node.named_children:
            yield from _substitutions(child)


def _tokens(node: Node) -> Iterator[_Token]:
    if node.type in _OPERATORS:
        yield _OPERATORS[node.type]
    elif node.type in _FLATTENED:
        for child in node.children:
            yield from _tokens(child)
    elif node.type == "command":
        yield from _command(node)
    elif node.type == "file_redirect":
        yield _redirect(node)
    elif node.type in _BUILTINS:
        yield Simple([_word(child) for child in node.children], [], _text(node))
    elif node.type in _ASSIGNMENTS:
        yield Simple([], [_word(node)], _text(node))
    elif node.type in _BLOCKS:
        yield Block(_group(_statements(node)), subshell=node.type == "subshell")
    elif node.type.endswith(("_statement", "_clause", "_definition", "do_group", "case_item")):
        defines_function = node.type == "function_definition"
        yield Block(_group(_statements(node)), may_not_run=True, defines_function=defines_function)


def _command(node: Node) -> Iterator[_Token]:
    parts = [*node.children_by_field_name("name"), *node.children_by_field_name("argument")]
    assignments = [_word(child) for child in node.children if child.type in _ASSIGNMENTS]
    yield Simple([_word(part) for part in parts], assignments, _text(node))
    for child in node.children:
        if child.type in ("file_redirect", "subshell"):
            yield from _tokens(child)


def _redirect(node: Node) -> _Redirect:
    target, *more = [_word(part) for part in node.children_by_field_name("destination")] or ["-"]
    operator = next(child.type for child in node.children if not child.is_named)
    to_descriptor = operator.endswith("&") and target.isdigit()
    hushes_errors = _text(node).startswith("2>") and target == "/dev/null"
    writes = ">" in operator and not (to_descriptor or hushes_errors) and target != "-"
    return _Redirect([target] if writes else [], more)


def _word(node: Node) -> str:
    """Return a word without its quotes. Variables and patterns stay as they were typed."""
    text = _text(node)
    if not ("'" in text or '"' in text or "\\" in text):
        return text
    try:
        return " ".join(shlex.split(text))
    except ValueError:
        return text


def _text(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


def _group(tokens: Iterator[_Token]) -> list[Chain]:
    chains = [Chain([Pipeline("")])]
    for token in tokens:
        pipeline = chains[-1].pipelines[-1]
        if isinstance(token, Simple | Block):
            pipeline.stages.append(token)
        elif isinstance(token, _Redirect):
            _attach(token, pipeline)
        elif token == "!":
            pipeline.negated = True
        elif token in ("&&", "||"):
            chains[-1].pipelines.append(Pipeline(token))
        elif token in (";", "&"):
            chains[-1].background = token == "&"
            chains.append(Chain([Pipeline("")]))
    return [chain for chain in chains if chain.pipelines[0].stages]


def _attach(redirect: _Redirect, pipeline: Pipeline) -> None:
    if not pipeline.stages:  # a bare `> file`
        pipeline.stages.append(Simple([], [], ""))
    stage = pipeline.stages[-1]
    stage.writes += redirect.writes
    if isinstance(stage, Simple):
        stage.words += redirect.more_words

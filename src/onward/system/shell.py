"""The commands in a line of shell, and what the line's exit code says about each."""

import posixpath
import re
from collections.abc import Iterator
from itertools import islice, pairwise

from msgspec import Struct
from msgspec.structs import replace

from onward.system.programs import script_of, unwrap
from onward.system.shell_syntax import Block, Chain, Pipeline, Simple, parse

_MAX_NESTING = 5
# After one of these, a later command may never run or may not be what its name says.
_MAKE_UNPREDICTABLE = frozenset({"exit", "return", "exec", "trap", "alias", "eval"})
MAX_COMMANDS = 500


class Command(Struct, frozen=True):
    words: tuple[str, ...]
    assignments: tuple[str, ...]
    exported: tuple[str, ...]  # what earlier commands of the line exported
    text: str
    writes: tuple[str, ...]  # where its output is redirected
    cwd: str | None  # None after a `cd` that cannot be followed
    proven_by_success: bool  # if the line exits 0, this ran and exited 0
    sets_exit_code: bool  # if this runs and fails, its exit code is the line's
    background: bool
    piped: bool  # it reads the output of the command before it


class _Shell(Struct):
    """What earlier commands of the same shell have changed."""

    cwd: str | None
    pipefail: bool = False
    errexit: bool = False
    unpredictable: bool = False
    nesting: int = 0
    exported: tuple[str, ...] = ()


class _Surroundings(Struct, frozen=True):
    """What a command's surroundings do to its exit code and its output."""

    proven: bool = True
    sets_exit_code: bool = True
    background: bool = False
    piped: bool = False
    writes: tuple[str, ...] = ()


def commands(line: str, cwd: str | None = ".", *, pipefail: bool = False) -> list[Command] | None:
    """Return every command of the line in the order typed, or None if it cannot be read.

    Commands inside `bash -c` are included.
    """
    chains = parse(line)
    if chains is None:
        return None
    found = list(islice(_chains(chains, _Shell(cwd, pipefail), _Surroundings()), MAX_COMMANDS + 1))
    return found if len(found) <= MAX_COMMANDS else None


def resolve(cwd: str | None, path: str) -> str | None:
    """Return where a typed path leads, or None if that cannot be told without running anything."""
    if re.search(r"[$`*?]|^~|^-$", path) or (cwd is None and not path.startswith("/")):
        return None
    return posixpath.normpath(posixpath.join(cwd or "/", path))


def _chains(chains: list[Chain], shell: _Shell, place: _Surroundings) -> Iterator[Command]:
    for chain in chains:
        ends_on_failure = shell.errexit and len(chain.pipelines) == 1
        counts = (chain is chains[-1] or ends_on_failure) and not chain.background
        for index, pipeline in enumerate(chain.pipelines):
            rescued = any(later.after == "||" for later in chain.pipelines[index + 1 :])
            visible = counts and not rescued and not pipeline.negated
            here = replace(
                place,
                proven=place.proven and visible and pipeline.after != "||",
                sets_exit_code=place.sets_exit_code and visible,
                background=place.background or chain.background,
            )
            yield from _pipeline(pipeline, shell, here)


def _pipeline(pipeline: Pipeline, shell: _Shell, place: _Surroundings) -> Iterator[Command]:
    for stage in pipeline.stages:
        visible = shell.pipefail or stage is pipeline.stages[-1]
        piped = place.piped or stage is not pipeline.stages[0]
        here = replace(place, piped=piped, writes=(*place.writes, *stage.writes))
        here = here if visible else replace(here, proven=False, sets_exit_code=False)
        own_shell = shell if len(pipeline.stages) == 1 else replace(shell)
        if isinstance(stage, Block):
            yield from _block(stage, own_shell, here)
        else:
            yield from _simple(stage, own_shell, here)


def _block(block: Block, shell: _Shell, place: _Surroundings) -> Iterator[Command]:
    if block.may_not_run:
        place = replace(place, proven=False, sets_exit_code=False)
    inner = replace(shell, errexit=False)  # bash ignores `set -e` in a block that is tested
    inner.cwd = None if block.cwd_unknown else inner.cwd
    yield from _chains(block.chains, inner, place)
    if not block.subshell:
        shell.cwd = None if block.may_not_run and inner.cwd != shell.cwd else inner.cwd
        shell.unpredictable |= inner.unpredictable or block.defines_function
        shell.pipefail &= inner.pipefail


def _simple(simple: Simple, shell: _Shell, place: _Surroundings) -> Iterator[Command]:
    if shell.unpredictable:
        place = replace(place, proven=False, sets_exit_code=False)
    words = list(unwrap(tuple(simple.words)))
    script = script_of(words) if shell.nesting < _MAX_NESTING else None
    if script and (chains := parse(script)):
        inner = _Shell(shell.cwd, nesting=shell.nesting + 1)
        inner.exported = (*shell.exported, *simple.assignments)
        _set_options(inner, words[1 : words.index(script)])
        yield from _chains(chains, inner, place)
        return
    yield Command(
        words=tuple(simple.words),
        assignments=tuple(simple.assignments),
        exported=shell.exported,
        text=simple.text,
        writes=place.writes,
        cwd=shell.cwd,
        proven_by_success=place.proven,
        sets_exit_code=place.sets_exit_code,
        background=place.background,
        piped=place.piped,
    )
    _take_effect(simple.words, shell)


def _take_effect(words: list[str], shell: _Shell) -> None:
    name, *arguments = words or [""]
    if name in ("cd", "pushd", "popd"):
        shell.cwd = resolve(shell.cwd, arguments[-1]) if arguments else None
    elif name == "export":
        shell.exported += tuple(arguments)
    elif name == "set":
        _set_options(shell, arguments)
    elif name in _MAKE_UNPREDICTABLE and arguments != ["1"]:  # as in `cd app || exit 1`
        shell.unpredictable = True


def _set_options(shell: _Shell, flags: list[str]) -> None:
    for previous, flag in pairwise(["", *flags]):
        if flag == "pipefail":
            shell.pipefail = previous.startswith("-")
        elif re.fullmatch(r"[+-][a-z]*e[a-z]*", flag):
            shell.errexit = flag.startswith("-")

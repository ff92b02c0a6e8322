"""Seeing through launchers, such as `uv run` and `python -m`, to the program that they start."""

import posixpath
import re

from onward.system.shell import SHELLS

Words = tuple[str, ...]

# Each launcher, with those of its flags that take a value.
_LAUNCHERS: dict[Words, str] = {
    ("uv", "run"): "--with --with-requirements --python -p --extra --group --package --env-file",
    ("uvx",): "--with --from --python -p",
    ("poetry", "run"): "",
    ("pipenv", "run"): "",
    ("pdm", "run"): "",
    ("hatch", "run"): "",
    ("coverage", "run"): "--source --rcfile --include --omit",
    ("python",): "-W -X",
    ("npx",): "--package -p",
    ("bunx",): "",
    ("npm", "exec"): "--package",
    ("pnpm", "exec"): "",
    ("yarn", "exec"): "",
    ("bundle", "exec"): "",
    ("env",): "-u",
    ("timeout",): "-s -k --signal --kill-after",
    ("time",): "-f",
    ("nice",): "-n",
    ("nohup",): "",
    ("xvfb-run",): "-s",
}
# Given any arguments, these run anything. The script or subcommand that follows narrows them.
_NEED_A_TARGET = SHELLS | frozenset(
    "python node deno bun ruby perl php pwsh java Rscript git npm pnpm yarn uv pip go cargo "
    "dotnet make just mvn gradle gradlew rake mix swift".split()
)
# These reach anywhere or run other programs, whatever follows.
_NEVER_WITH_ANY_ARGUMENTS = frozenset(
    "sudo su doas ssh docker podman kubectl xargs find awk sed eval exec source . command watch "
    "rm mv cp ln tee dd chmod chown curl wget rsync tar kill pkill cd pushd export set".split()
)


def program_name(word: str) -> str:
    name = posixpath.basename(word)
    return "python" if re.fullmatch(r"(python|pypy)[\d.]*", name) else name


def unwrap(words: Words) -> Words:
    """`uv run python -m pytest -q` gives `pytest -q`."""
    while inner := _launched(words):
        words = inner
    return words


def runner_of(words: Words) -> Words | None:
    """The leading words that are still the same job whatever arguments follow them."""
    inner = unwrap(words)
    if not inner:
        return None
    name = program_name(inner[0])
    if name in _NEVER_WITH_ANY_ARGUMENTS or re.search(r"[$`*]", inner[0]):
        return None
    needed = 1
    if name in _NEED_A_TARGET:
        needed = 3 if inner[1:2] in (("run",), ("exec",)) else 2
    elif any(name == launcher[0] for launcher in _LAUNCHERS) and name != "coverage":
        return None
    if len(inner) < needed or any(word.startswith("-") for word in inner[:needed]):
        return None
    return words[: len(words) - len(inner) + needed]


def _launched(words: Words) -> Words:
    named = (program_name(words[0]), *words[1:]) if words else ()
    launcher = next((key for key in _LAUNCHERS if named[: len(key)] == key), None)
    if launcher is None:
        return ()
    rest, takes_value = words[len(launcher) :], _LAUNCHERS[launcher].split()
    while rest and (rest[0].startswith("-") or re.match(r"\w+=|[\d.]+[smh]?$", rest[0])):
        if rest[0] == "-m":
            return rest[1:]
        if rest[0] in ("-c", "--call", "-C", "--chdir", "--directory", "--project"):
            return ()  # code or another folder follows, not a program
        rest = rest[2 if rest[0] in takes_value else 1 :]
    return () if launcher == ("python",) else rest

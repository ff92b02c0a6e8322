"""Seeing through launchers, such as `uv run` and `python -m`, to the program that they start."""

import posixpath
import re
from functools import lru_cache
from itertools import pairwise

Words = tuple[str, ...]

SHELLS = frozenset({"sh", "bash", "zsh", "dash", "ksh"})
# Each launcher, with those of its flags that take a value.
_LAUNCHERS: dict[Words, str] = {
    ("uv", "run"): "--with --with-requirements --python -p --extra --group --package --env-file "
    "--project --directory",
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
_LAUNCHER_NAMES = frozenset(launcher[0] for launcher in _LAUNCHERS)
_PYTHON = re.compile(r"(python|pypy)[\d.]*[dtw]?")
# Given any arguments, these run anything. The script or subcommand that follows narrows them.
_NEED_A_TARGET = SHELLS | frozenset(
    "python node deno bun ruby perl php pwsh java Rscript git npm pnpm yarn uv pip go cargo "
    "dotnet make just mvn gradle gradlew rake mix swift nodejs tsx ts-node lua luajit tclsh fish "
    "julia elixir groovy scala ipython busybox conda mamba micromamba pixi nix pipx rye".split()
)
# These reach anywhere or run other programs, whatever follows.
_NEVER_WITH_ANY_ARGUMENTS = frozenset(
    "sudo su doas ssh docker podman kubectl xargs find awk gawk sed eval exec source . command "
    "rm mv cp ln tee dd chmod chown curl wget rsync tar kill pkill cd pushd export set watch "
    "stdbuf setsid flock ionice taskset chroot unshare strace script parallel nix-shell".split()
)


@lru_cache(maxsize=1024)
def program_name(word: str) -> str:
    name = word.rpartition("/")[2]
    return "python" if _PYTHON.fullmatch(name) else name


def script_of(words: tuple[str, ...] | list[str]) -> str | None:
    """Return the SCRIPT of `bash -c SCRIPT` and its relatives, or None for another command."""
    if len(words) < 3 or posixpath.basename(words[0]) not in SHELLS:
        return None
    for flag, script in pairwise(words[1:]):
        if re.fullmatch(r"-[a-z]*c[a-z]*", flag):
            return script
        if not flag.startswith("-") and flag != "pipefail":
            break
    return None


@lru_cache(maxsize=4096)
def unwrap(words: Words) -> Words:
    """Strip the launchers off a command: `uv run python -m pytest -q` gives `pytest -q`."""
    while inner := _launched(words):
        words = inner
    return words


def runner_of(words: Words) -> Words | None:
    """Return the leading words that stay the same job whatever arguments follow, if any do."""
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
    if len(inner) < needed:
        return None
    if any(word.startswith("-") for word in inner[:needed]):
        return words if _is_a_whole_job(name, inner[1:]) else None
    return words[: len(words) - len(inner) + needed]


def _is_a_whole_job(name: str, arguments: Words) -> bool:
    """Return whether the arguments name a definite job for the interpreter.

    `python -u check.py` and `node --test` do. `python -c CODE` and `python -u` do not.
    """
    if not arguments:
        return False
    takes_code = any(re.fullmatch(r"-[a-zA-Z]*[ceEpr]|--(eval|print|call).*", a) for a in arguments)
    named = not arguments[-1].startswith("-") or (name, arguments[0]) == ("node", "--test")
    return named and not takes_code and name not in ("git", "conda", "mamba", "micromamba")


def _launched(words: Words) -> Words:
    if not words or program_name(words[0]) not in _LAUNCHER_NAMES:
        return ()
    named = (program_name(words[0]), *words[1:])
    launcher = next((key for key in _LAUNCHERS if named[: len(key)] == key), None)
    if launcher is None:
        return ()
    rest, takes_value = words[len(launcher) :], _LAUNCHERS[launcher].split()
    while rest and (rest[0].startswith("-") or re.match(r"\w+=|[\d.]+[smh]?$", rest[0])):
        if rest[0].startswith(("--directory=", "--chdir=")):
            return ()
        if rest[0] == "-m":
            return rest[1:]
        if rest[0] in ("-c", "--call") or (
            rest[0] in ("-C", "--chdir", "--directory") and rest[1:2] != (".",)
        ):
            return ()  # code or another folder follows, not a program
        rest = rest[2 if rest[0] in takes_value else 1 :]
    return () if launcher == ("python",) else rest

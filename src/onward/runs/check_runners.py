"""The test runners behind a task's checks, so that its agent may run one test file.

Scripts are read as they were before the work, and only a runner that is listed here counts. So
nothing that the agent writes gives it another permission.
"""

import os
import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress

from onward.evidence.project_scripts import (
    PACKAGE_MANAGERS,
    SCRIPT_FILES,
    commands_behind,
    starts_a_script,
)
from onward.evidence.trees import task_trees
from onward.model.errors import OnwardError
from onward.model.task import Task
from onward.system.git import blobs, fields, git
from onward.system.home import Home
from onward.system.programs import Words, program_name, unwrap
from onward.system.shell import Command, commands
from onward.system.trees import Trees

_NODE_RUNNERS = (
    "jest, vitest, mocha, ava, tap, tape, jasmine, uvu, qunit, karma start, playwright test, "
    "react-scripts test, ng test"
).split(", ")
_PYTHON_RUNNERS = ("pytest", "unittest")
_OTHER_RUNNERS = "go test, cargo test, cargo nextest, bun test, deno test, rspec".split(", ")
# These only set variables or measure coverage around the command that follows.
_WRAPPERS = ("cross-env", "c8", "nyc")
_NODE_LAUNCHERS = {
    "npm": ("npx", "npx --no-install", "npm exec --"),
    "pnpm": ("pnpm", "pnpm exec"),
    "yarn": ("yarn", "yarn run", "yarn exec"),
    "bun": ("bunx", "bun x", "bun run"),
}
# A word that means the same to a shell and in a permission rule.
_PLAIN = re.compile(r"[\w@%+=:,./-]+")
_MAX_FILES = 1000


def runners_behind_checks(home: Home, task: Task) -> tuple[str, ...]:
    """Return each way to start the test runners that the checks use, such as `npx jest`."""
    checks, files, folder = task.options.checks, dict[str, str](), "."
    if any(starts_a_script(command) for check in checks for command in commands(check) or ()):
        trees = task_trees(home, task)
        files, folder = (
            _scripts_before_the_work(task, trees),
            os.path.relpath(task.folder, trees.root),
        )
    found = [command for check in checks for command in commands_behind(check, folder, files)]
    managers = {"npm", *(program_name(each.words[0]) for each in found if each.words)}
    launchers = [
        way for name in PACKAGE_MANAGERS if name in managers for way in _NODE_LAUNCHERS[name]
    ]
    return tuple(dict.fromkeys(way for each in found for way in _ways_to_start(each, launchers)))


def _scripts_before_the_work(task: Task, trees: Trees) -> dict[str, str]:
    start = task.own_worktree.start if task.own_worktree else task.tracked.first_tree
    with suppress(OnwardError, OSError):
        listing = git(trees.root, "ls-tree", "-r", "-z", start, env=trees.env()) if start else b""
        rows = (os.fsdecode(row).split("\t", 1) for row in fields(listing))
        found = [(path, about.split()) for about, path in rows if _is_script_file(path, about)]
        ids = {path: about[2].encode() for path, about in found[:_MAX_FILES]}
        texts = (b"".join(pieces) for pieces in blobs(trees.root, ids.values(), trees.env()))
        return {
            path: text.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")
            for path, text in zip(ids, texts, strict=True)
        }
    return {}


def _is_script_file(path: str, about: str) -> bool:
    return posixpath.basename(path) in SCRIPT_FILES and about.startswith("100")


def _ways_to_start(command: Command, node_launchers: list[str]) -> Iterator[str]:
    """Yield the command as far as its runner, and the other usual ways to start that runner."""
    script = command.words[:3]  # such as `npm run unit`, which the check starts in turn
    if len(script) == 3 and script[0] in PACKAGE_MANAGERS and script[1] == "run":
        yield from [" ".join(script)] if re.fullmatch(r"\w[\w:.-]*", script[2]) else []
    inner = _without_wrappers(command.words)
    runner, length = _runner_in(inner)
    if not runner:
        return
    launcher = command.words[: len(command.words) - len(inner)]
    variables = (*command.assignments, *(word for word in launcher if re.match(r"\w+=", word)))
    ways = [(*launcher, *inner[:length]), inner[:length]] if runner != "unittest" else []
    if runner in _NODE_RUNNERS:
        ways += ((*way.split(), *runner.split()) for way in ("", *node_launchers))
        ways += (tuple(f"{dot}node_modules/.bin/{runner}".split()) for dot in ("", "./"))
    elif runner in _PYTHON_RUNNERS:
        ways += _python_ways(runner, launcher)
    elif runner.endswith(" --test"):
        ways.append(tuple(runner.split()))
    for words in (*ways, *((*variables, *way) for way in ways)):
        if all(map(_PLAIN.fullmatch, words)):
            yield " ".join(words)


def _python_ways(runner: str, launcher: Words) -> Iterator[Words]:
    """Yield the runner as a module and as a program, with and without the likes of `uv run`."""
    yield (*launcher, runner)
    for lead in ((), launcher[:2]) if launcher[1:2] == ("run",) else ((),):
        yield from ((*lead, python, "-m", runner) for python in ("python", "python3"))
        yield from [(*lead, runner)] if runner == "pytest" else []


def _without_wrappers(words: Words) -> Words:
    words = unwrap(words)
    if words and program_name(words[0]) in _WRAPPERS:
        starts = (words[n:] for n in range(1, len(words)))
        return next((rest for rest in starts if _runner_in(rest)[0]), ())
    is_binary = words[:1] in (("pnpm",), ("yarn",)) and _runner_in(words[1:])[0]
    return words[1:] if is_binary else words


def _runner_in(words: Words) -> tuple[str | None, int]:
    """Return the test runner that the words start, and how many of them it takes to say so."""
    named = (program_name(words[0]), *words[1:]) if words else ()
    for runner in (*_NODE_RUNNERS, *_PYTHON_RUNNERS, *_OTHER_RUNNERS):
        if named[: len(runner.split())] == tuple(runner.split()):
            return runner, len(runner.split())
    for length, word in enumerate(named if named[:1] in (("node",), ("tsx",)) else (), 1):
        if word == "--test":
            return f"{named[0]} --test", length
        installed = re.fullmatch(r"(?:\./)?node_modules/(?:\.bin/(\w+)|(\w+)/bin/.+)", word)
        if installed and (runner := installed[1] or installed[2]) in _NODE_RUNNERS:
            return runner, length
    return None, 0

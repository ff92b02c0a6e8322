"""What a task's checks start: their commands, and the scripts and settings that those name."""

import posixpath
import re
from functools import cached_property
from itertools import pairwise

from onward.evidence.project_scripts import SCRIPT_FILES, commands_behind, starts_a_script
from onward.system.programs import SHELLS, Words, program_name, unwrap
from onward.system.shell import Command, resolve
from onward.system.tree_files import TreeFiles

_INTERPRETERS = (*SHELLS, "source", ".", "python", "node", "tsx", "ts-node", "ruby", "perl", "bats")
_SETTINGS_FLAGS = (
    "--config --config-file --rcfile --project --settings --ignore-path --require --import "
    "--test-reporter --setupFiles"
).split()
_SHORT_FLAGS = {
    **dict.fromkeys(("pytest", "jest", "vitest", "eslint", "golangci-lint"), ("-c",)),
    **dict.fromkeys(("node", "mocha"), ("-r",)),
    "make": ("-f", "--file"),
    "tsc": ("-p",),
}
_COMPARING = ("diff", "cmp")
_PASSING_ON = ("tail", "head", "tee", "cat")
_JUDGE_NAME = re.compile(
    r"(^|[/._-])(run)?(checks?|tests?|lint|verify|validate|ci|smoke|qa|grade)([/._-]|$)"
)
_RUNS_A_TOOL = re.compile(
    r"\b(pytest|unittest|tox|ruff|mypy|jest|vitest|eslint|tsc|npm|pnpm|yarn|make|cargo|go|--test)\b"
)
_ASSERTS = re.compile(r"\b(assert|unittest|pytest)\b|node:test")
_MAX_SCRIPTS = 50


class CheckCommands:
    """The commands behind the checks, as one tree has them. Paths are from its root."""

    def __init__(self, checks: tuple[str, ...], folder: str, files: TreeFiles) -> None:
        self._files = files
        self.commands: list[Command] = []
        self.named_files: set[str] = set()  # scripts, settings and expected output
        self._lines = [(check, folder) for check in checks]
        for line, cwd in self._lines:  # the list grows
            self._read(line.replace(f"{files.trees.root}/", "./" if cwd == "." else "/"), cwd)

    @cached_property
    def text(self) -> str:
        return "\n".join(" ".join(command.words) for command in self.commands)

    def calls_of(self, *programs: str) -> list[Words]:
        calls = (unwrap(command.words) for command in self.commands)
        return [words for words in calls if words and program_name(words[0]) in programs]

    @cached_property
    def _script_files(self) -> dict[str, str]:
        names = (path for path in self._files if posixpath.basename(path) in SCRIPT_FILES)
        return {path: self._files.text(path) for path in names if "node_modules/" not in path}

    def _read(self, line: str, cwd: str) -> None:
        found = list(commands_behind(line, cwd, {}))
        if any(map(starts_a_script, found)):
            found = list(commands_behind(line, cwd, self._script_files))
        self.commands += found
        for command, after in pairwise([*found, None]):
            assert command
            self.named_files.update(self._settings(command, cwd))
            script = self._script(command, cwd)
            if script and script not in self.named_files and self._judges(script, command, after):
                self.named_files.add(script)
                if self._is_shell(script) and len(self._lines) < _MAX_SCRIPTS:
                    self._lines.append((self._files.text(script), command.cwd or cwd))

    def _path(self, word: str, command: Command, cwd: str) -> str | None:
        """Return the file that a word names. One that starts with a variable is sought by name."""
        if path := resolve(command.cwd or cwd, word):
            return path.lstrip("/") if path.lstrip("/") in self._files else None
        ending = re.split(r"[$`][^/]*/", word)[-1]
        beside = (posixpath.dirname(script) for script in sorted(self.named_files))
        places = (posixpath.normpath(posixpath.join(each, ending)) for each in (".", *beside))
        return next((path for path in places if path in self._files), None)

    def _settings(self, command: Command, cwd: str) -> list[str]:
        words = [part for word in unwrap(command.words) for part in word.split("=", 1)]
        short = _SHORT_FLAGS.get(program_name(words[0]), ()) if words else ()
        named = [value for flag, value in pairwise(words) if flag in (*_SETTINGS_FLAGS, *short)]
        paths = [path for word in named if (path := self._path(word, command, cwd))]
        if words and program_name(words[0]) in _COMPARING:
            compared = [path for word in words[1:] if (path := self._path(word, command, cwd))]
            paths += compared if len(compared) == 1 else []  # of two, either may be the work
        return paths

    def _script(self, command: Command, cwd: str) -> str | None:
        """Return the project's file that the command runs."""
        if not (words := unwrap(command.words)):
            return None
        if words[0] == "." or program_name(words[0]) in _INTERPRETERS:
            if {"-n", "--check", "-c"}.intersection(words[1:2]):
                return None  # it only reads the file
            paths = (self._path(word, command, cwd) for word in words[1:] if word[:1] != "-")
            return next(filter(None, paths), None)
        if "-m" in command.words[: len(command.words) - len(words)]:
            return self._path(words[0].replace(".", "/") + ".py", command, cwd)
        return self._path(words[0], command, cwd) if re.search(r"[/.]", words[0]) else None

    def _judges(self, script: str, command: Command, after: Command | None) -> bool:
        """Return whether a script judges the work. Otherwise it is the program under test."""
        if _JUDGE_NAME.search(script):
            return True
        is_read = after and after.piped and not set(_PASSING_ON).intersection(after.words[:1])
        if is_read or not (command.sets_exit_code or self._is_shell(script)):
            return False
        text = self._files.text(script)
        if self._is_shell(script):
            return bool(_RUNS_A_TOOL.search(text)) or self._names_another_file(script, text)
        return bool(_ASSERTS.search(text)) and self._names_another_file(script, text)

    def _names_another_file(self, script: str, text: str) -> bool:
        words = set(re.findall(r"[\w-]+", text))
        others = (path for path in self._files if path != script)
        return any(words.intersection(posixpath.splitext(p)[0].split("/")) for p in others)

    def _is_shell(self, script: str) -> bool:
        is_named = script.endswith((".sh", ".bash"))
        return is_named or bool(re.match(r"#!.*\b(ba|z|da)?sh\b", self._files.text(script)))

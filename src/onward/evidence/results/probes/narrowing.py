"""Prints the shell line that runs a `go` or `cargo` command, limited to the requested test files.

Its arguments are the folder with the request, and then the command. Any command that is not fully
understood, or that would not have run every one of the files, is left as it is.
"""

import json
import os
import re
import shlex
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

_GO_SWITCHES = """-a -asan -benchmem -buildvcs -cover -failfast -fullpath -json -modcacherw -msan
    -race -short -trimpath -v -x""".split()
_GO_LISTING = "-mod -modfile -overlay -race -msan -asan -tags".split()  # may hide a package
_GO_OPTIONS = """-bench -benchtime -count -covermode -coverpkg -coverprofile -cpu -gcflags -ldflags
    -mod -modfile -overlay -p -parallel -run -shuffle -skip -tags -timeout -vet""".split()
_EVERY_TARGET = ("--all-targets", "--tests")
_CARGO_SWITCHES = """--all --all-features --all-targets --frozen --locked --no-default-features
    --no-fail-fast --offline --release -r --tests --verbose -v --workspace""".split()
_CARGO_OPTIONS = """--color --exclude --features -F --jobs -j --manifest-path --package -p
    --profile --target --target-dir""".split()

Json = dict[str, Any]


class Argument(NamedTuple):
    flag: str  # empty for a package, or a filter on the tests' names
    value: str
    words: list[str]  # as they were typed


def _arguments(words: list[str], switches: list[str], options: list[str]) -> Iterator[Argument]:
    rest = iter(words)
    for word in rest:
        flag, equals, value = word.partition("=")
        if not word.startswith("-"):
            yield Argument("", word, [word])
        elif flag in options and not equals:
            yield Argument(flag, value := next(rest, ""), [word, value])
        elif flag in switches or flag in options:
            yield Argument(flag, value, [word])
        else:
            raise ValueError(f"{word} may choose other tests")


def _words(arguments: list[Argument], *flags: str) -> list[str]:
    return [word for each in arguments if each.flag in flags for word in each.words]


def _ask(*words: str) -> str:
    return os.fsdecode(subprocess.run(words, capture_output=True, check=True).stdout)


def _go(words: list[str], files: set[Path]) -> list[str]:
    """Return the command for the packages of these files."""
    if words[1] != "test" or not all(file.name.endswith("_test.go") for file in files):
        return words
    given = list(_arguments(words[2:], _GO_SWITCHES, _GO_OPTIONS))
    patterns, flags = _words(given, ""), _words(given, *_GO_SWITCHES, *_GO_OPTIONS)
    if not patterns or any(each.endswith(".go") for each in patterns):
        return words
    asked = ("-e", "-find", "-f", "{{.ImportPath}} {{.Dir}}", *_words(given, *_GO_LISTING))
    rows = (row.partition(" ") for row in _ask("go", "list", *asked, *patterns).splitlines())
    packages = {Path(folder).resolve(): name for name, _, folder in rows if folder}
    return [*words[:2], *flags, *sorted({packages[file.parent] for file in files})]


def _cargo(words: list[str], files: set[Path]) -> list[str]:
    """Return the command for the integration tests that these files are."""
    start = 3 if words[1].startswith("+") else 2  # a toolchain
    end = words.index("--") if "--" in words else len(words)
    if words[start - 1] not in ("test", "t"):
        return words
    given = list(_arguments(words[start:end], _CARGO_SWITCHES, _CARGO_OPTIONS))
    asked = ("--no-deps", "--offline", "--format-version=1", *_words(given, "--manifest-path"))
    workspace = json.loads(_ask(*words[: start - 1], "metadata", *asked))
    names = _test_targets(_chosen_packages(workspace, given), files)
    kept = [word for each in given if each.flag not in _EVERY_TARGET for word in each.words]
    return [*words[:start], *(f"--test={name}" for name in names), *kept, *words[end:]]


def _chosen_packages(workspace: Json, given: list[Argument]) -> list[Json]:
    packages = {each["name"]: each for each in workspace["packages"]}
    if _words(given, "--workspace", "--all"):
        excluded = [packages[each.value] for each in given if each.flag == "--exclude"]
        return [each for each in packages.values() if each not in excluded]
    named = [packages[each.value] for each in given if each.flag in ("--package", "-p")]
    usual = workspace["workspace_default_members"]
    return named or [each for each in packages.values() if each["id"] in usual]


def _test_targets(packages: list[Json], files: set[Path]) -> list[str]:
    """Return the names of the files' targets, if cargo would have run each target of that name."""
    targets = [each for p in packages for each in p["targets"] if each["kind"] == ["test"]]
    by_file = {Path(each["src_path"]).resolve(): each["name"] for each in targets}
    names = {by_file[file] for file in files}
    optional = {each["name"] for each in targets if not each["test"] or "required-features" in each}
    if names & optional or len(by_file) < len(targets) or _is_any_a_module(packages, files):
        raise ValueError("the files are not just these targets")
    return sorted(names)


def _is_any_a_module(packages: list[Json], files: set[Path]) -> bool:
    """Return whether other Rust files may include one of these, as with `mod common;`."""
    stems = "|".join(re.escape(file.stem) for file in files)
    by_name, by_path = re.compile(rf"\bmod\s+({stems})\s*;"), re.compile(rf'\b({stems})\.rs"')
    test_folders = {file.parent for file in files}
    sources = {Path(each["src_path"]).resolve().parent for p in packages for each in p["targets"]}
    for source in {source for folder in sources for source in _rust_files(folder)}:
        text = source.read_text(errors="replace")
        if by_path.search(text) or (source.parent in test_folders and by_name.search(text)):
            return True
    return False


def _rust_files(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if name != "target" and not name.startswith(".")]
        yield from (Path(parent, name) for name in names if name.endswith(".rs"))


def _main(records: str, *command: str) -> None:
    words, path = list(command), os.environ["PATH"].split(os.pathsep)
    # Neither this program nor the tests may start the wrapper again.
    os.environ["PATH"] = os.pathsep.join(each for each in path if not each.startswith(records))
    with suppress(OSError, ValueError, LookupError, subprocess.CalledProcessError):
        request = json.loads(Path(records, "request").read_text())
        files = {Path(request["folder"], each).resolve() for each in request["only"]}
        words = {"go": _go, "cargo": _cargo}[words[0]](words, files)
    line = f"PATH={shlex.quote(os.environ['PATH'])}; exec {shlex.join(words)}"
    sys.stdout.buffer.write(os.fsencode(line))


if __name__ == "__main__":
    _main(*sys.argv[1:])

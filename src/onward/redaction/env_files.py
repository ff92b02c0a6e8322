"""Finding a project's `.env` files that git does not track, and reading their settings."""

import os
import re
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from onward.model.errors import OnwardError
from onward.system.files import UnfitFileError, read_bounded, user_home

_MAX_BYTES = 1_000_000
_MAX_FOLDERS = 300  # past this many, git searches faster
_NAME = re.compile(r"\.env(rc)?([._-].*)?|.+\.env(\.local)?|\.dev\.vars(\..*)?|\.flaskenv")
_TEMPLATE = re.compile(r"[._-](example|sample|template|dist)\b")
_SKIPPED = frozenset("node_modules __pycache__ venv site-packages target vendor".split())
_HIDDEN_BUT_SEARCHED = frozenset(".devcontainer .docker .secrets .vercel".split())
_CURLY_QUOTES = "\u201c\u201d\u2018\u2019\ufffd"  # the last is any of them in a Windows code page
# A line that was commented out counts too, as its value often still works.
_SETTING = (
    r"(?m)^[ \t#]*(?:(?:export|set)[ \t]+)?([A-Za-z_][\w.-]*)[ \t]*(?:=|:[ \t])[ \t]*"
    r"""(?=("(?:\\[\s\S]|[^"\\])*+"|'[^']*+'|`[^`]*+`)?)(.*)"""
)


def env_files(folder: Path, env: Mapping[str, str]) -> list[Path]:
    """Return the untracked `.env` files of the folder's checkout and of its main checkout."""
    found: list[Path] = []
    for root in _roots(folder):
        # Searching a home folder would open other projects, and on a Mac ask for permission.
        paths = list(_search(root, deep=not user_home(env).is_relative_to(root)))
        found += _untracked(root, paths) if paths else ()
    return [path for path in found if not _is_an_agents(path, env)]


def settings_in(file: Path) -> Iterator[tuple[str, str]]:
    """Yield each name with every reading of its value.

    Shells, Docker and the dotenv libraries disagree on quotes, escapes and comments. A library
    would give one reading, and drop the lines that it cannot parse.
    """
    for name, quoted, rest in re.findall(_SETTING, _text_of(file)):
        bare = re.split(r"\s+#", rest)[0].strip()
        if quoted and len(bare) <= len(quoted):
            inner = quoted[1:-1]
            readings = [inner, re.sub(r"\\(.)", lambda m: "\n" if m[1] == "n" else m[1], inner)]
        else:
            readings = [bare, bare.strip("\"'`;,"), re.sub(r"""\\(.)|["']""", r"\1", bare)]
            readings.append(bare.strip(_CURLY_QUOTES))
        readings += re.findall(r"\$\{\w+:?[-=]([^{}]+)\}", readings[0])  # a default
        yield from ((name, value.strip()) for value in dict.fromkeys(readings))


def _text_of(file: Path) -> str:
    try:
        data = read_bounded(file, _MAX_BYTES)
    except (OSError, UnfitFileError):
        return ""
    encoding = "utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig"
    return re.sub(r"\r\n?", "\n", data.decode(encoding, "replace"))


def _roots(folder: Path) -> list[Path]:
    """Return the checkout's root and the main checkout's, without the cost of starting git."""
    root = next((p for p in (folder, *folder.parents) if os.path.lexists(p / ".git")), folder)
    roots = [root, folder] if root != folder and root == Path.home() else [root]
    with suppress(OSError, ValueError):
        own = root / (root / ".git").read_text().removeprefix("gitdir:").strip()
        common = (own / (own / "commondir").read_text().strip()).resolve()
        if common.name in (".git", ".bare"):
            roots.append(common.parent)
    return roots


def _search(root: Path, *, deep: bool) -> Iterator[Path]:
    waiting = deque([str(root)])
    for _ in range(_MAX_FOLDERS if deep else 1):
        with suppress(OSError, ValueError), os.scandir(waiting.popleft()) as entries:
            for entry in entries:
                if entry.is_dir(follow_symlinks=False):
                    waiting += [entry.path] if _is_searched(entry.name) else []
                elif _is_env_file(entry.name):
                    yield Path(entry.path)
        if not waiting:
            return
    if deep:
        from onward.system.untracked import is_folder_of_work, list_ignored

        def may_matter(path: Path) -> bool:
            return _is_env_file(path.name) or is_folder_of_work(path)

        with suppress(OnwardError):
            ignored = (root / name for name in list_ignored(root, may_matter=may_matter))
            yield from (path for path in ignored if _is_env_file(path.name))


def _is_searched(name: str) -> bool:
    return name in _HIDDEN_BUT_SEARCHED or not (name[0] == "." or name in _SKIPPED)


def _is_env_file(name: str) -> bool:
    return ("env" in name or ".vars" in name) and bool(
        _NAME.fullmatch(name) and not _TEMPLATE.search(name)
    )


def _untracked(root: Path, paths: list[Path]) -> list[Path]:
    from onward.system import git

    names, tracked = (str(path.relative_to(root)) for path in paths), list[str]()
    with suppress(OnwardError):
        tracked = git.paths(root, "--literal-pathspecs", "ls-files", "-z", "--", *names)
    return sorted(set(paths).difference(root / name for name in tracked))


def _is_an_agents(path: Path, env: Mapping[str, str]) -> bool:
    """Return whether the file is, or links to, one beside an agent's sign-in."""
    from onward.agents import AGENTS

    real = Path(os.path.realpath(path))
    homes = (Path(os.path.realpath(agent.home(env))) for agent in AGENTS.values())
    return real.suffix == ".json" or real.parent in homes

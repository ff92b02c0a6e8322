"""Writing a repository's settings as TOML for a person to read and edit."""

import json
from collections.abc import Iterable

from onward.model.own_runner import OwnRunner
from onward.settings.files import ProjectSettings

_COMMENTS = {
    "checks": "These must pass before work counts as done.",
    "copy": "Copied into each worktree, since git does not have them.",
    "setup": "These run in each new worktree, before the agent starts.",
    "test_paths": "These correct Onward's guess of which files are tests.",
    "known_failures": "These tests may fail without blocking a landing.",
}


def settings_text(settings: ProjectSettings, left_out: Iterable[str] = ()) -> str:
    """Return the file's text. Checks in `left_out` are kept as comments."""
    sections = [f"base = {_quoted(settings.base)}"] if settings.base else []
    sections += [] if settings.reruns is None else [f"reruns = {settings.reruns}"]
    for key, comment in _COMMENTS.items():
        values, unused = getattr(settings, key) or (), left_out if key == "checks" else ()
        if values or key == "checks":
            sections.append(f"# {comment}\n{key} = {_array(values, unused)}")
    if settings.env:
        variables = (f"{name} = {_quoted(text)}" for name, text in settings.env.items())
        sections.append("\n".join(("[env]  # other settings go above this line", *variables)))
    return "\n\n".join((*sections, *map(_runner_table, settings.runners))) + "\n"


def _runner_table(runner: OwnRunner) -> str:
    lines = (
        f"{key} = {_quoted(value) if isinstance(value, str) else _array(value, ())}"
        for key in runner.__struct_fields__
        if (value := getattr(runner, key))
    )
    return "\n".join(("[[runners]]  # other settings go above this line", *lines))


def _array(values: Iterable[str], unused: Iterable[str]) -> str:
    items, comments = list(map(_quoted, values)), [f"# {_quoted(each)}" for each in unused]
    if len(items) <= 1 and not comments:
        return f"[{''.join(items)}]"
    return "[\n" + "".join(f"  {item},\n" for item in (*items, *comments)) + "]"


def _quoted(text: str) -> str:
    if '"' in text and "'" not in text and text.isprintable():
        return f"'{text}'"
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")  # TOML reads it alike

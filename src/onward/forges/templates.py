"""A repository's template for pull requests, as Markdown."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from onward.forges.protocol import FORGE_NAMES, Forge
from onward.system.git import git, paths

_NAME = "pull_request_template"
# Each forge's own folders come first, in its own order.
_FOLDERS = {
    FORGE_NAMES["gitea"]: ("", ".gitea/", ".github/", "docs/"),
    FORGE_NAMES["github"]: (".github/", "", "docs/", ".gitea/"),
}
_ENDINGS = (".md", ".markdown", ".txt", "", ".yaml", ".yml")
_FRONT_MATTER = re.compile(r"\A-{3,}\n(?=\w+:).*?\n-{3,}(?:\n|\Z)", re.DOTALL)


def pull_template(forge: Forge, root: Path, commit: str) -> str:
    """Return the template that a commit has, or an empty text if it has none."""
    for name in _candidates(_FOLDERS[forge.name], _files(root, commit)):
        text = _read(root, commit, name)
        is_form = name.lower().endswith((".yaml", ".yml"))
        if text := (_form_as_markdown(text) if is_form else _FRONT_MATTER.sub("", text)).strip():
            return text
    return ""


def _files(root: Path, commit: str) -> list[str]:
    listing = ("ls-tree", "-z", "--name-only", "--full-tree")
    wanted = (".github", ".gitea", "docs", _NAME)
    top = paths(root, *listing, commit)
    folders = [name for name in top if name.lower() in wanted]
    return top + (paths(root, *listing, "-r", commit, "--", *folders) if folders else [])


def _candidates(folders: tuple[str, ...], files: list[str]) -> Iterator[str]:
    """Yield the files that may be the template, in any letter case, the likeliest first.

    Of a folder of templates, only `default.md` or a single file is taken: a person picks others.
    """
    by_lower = {name.lower(): name for name in reversed(files)}
    named = (f"{folder}{_NAME}{ending}" for folder in folders for ending in _ENDINGS)
    yield from (by_lower[name] for name in named if name in by_lower)
    for place in (f"{folder}{_NAME}/" for folder in folders):
        inside = [n for n in by_lower if n.startswith(place) and n.endswith((".md", ".txt"))]
        yield from (by_lower[n] for n in inside if len(inside) == 1 or n == f"{place}default.md")


def _read(root: Path, commit: str, name: str) -> str:
    """Return a file's text. A symbolic link is followed only within the commit."""
    asked = f"{commit}:{name}\n".encode(errors="surrogateescape")
    header, _, data = git(root, "cat-file", "--batch", "--follow-symlinks", stdin=asked).partition(
        b"\n"
    )
    if header.split()[1:2] != [b"blob"]:
        return ""
    encoding = "utf-16" if data.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8-sig"
    return re.sub(r"\r\n?", "\n", data[:-1].decode(encoding, errors="replace"))


def _form_as_markdown(text: str) -> str:
    """Return a form's fields as sections, or an empty text if it is no valid form."""
    import yaml

    with suppress(yaml.YAMLError, AttributeError, TypeError, KeyError, RecursionError):
        fields = yaml.load(text, yaml.BaseLoader)["body"]
        return "\n\n".join(filter(None, map(_field_as_markdown, fields)))
    return ""


def _field_as_markdown(field: dict[str, Any]) -> str:
    attributes = field.get("attributes") or {}
    if field.get("type") == "markdown" or "label" not in attributes:
        return ""  # advice to whoever fills in the form
    boxes = attributes.get("options", ()) if field.get("type") == "checkboxes" else ()
    filled = "\n".join("- [ ] " + box["label"] for box in boxes) or attributes.get("value", "")
    section: str = "### " + attributes["label"] + "\n\n" + filled  # raises unless they are texts
    return section.strip()

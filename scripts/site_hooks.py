"""MkDocs hooks that let the same Markdown work in the repository and on the site.

MkDocs sees only docs/. These hooks add the README, the changelog and any other file of the
repository that a page links to, and point the links at those copies.
"""

import posixpath
import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files, InclusionLevel
from mkdocs.structure.pages import Page

ROOT = Path(__file__).parents[1]
_IN_THE_MENU = {"README.md": "index.md", "CHANGELOG.md": "changelog.md"}
# Matches code first, so that what looks like a link inside code is left alone.
_CODE_OR_LINK = re.compile(
    r"(?ms)^ *(?P<fence>`{3,}).*?^ *(?P=fence)|`[^`\n]*`|\]\((?!\w+:|/)(?P<path>[^)#\s]+)"
)
_TABLE_ROW = re.compile(r"(?m)^\|.*")


def on_files(files: Files, config: MkDocsConfig) -> Files:
    """Add a page for each linked file outside docs/. MkDocs then reports links to missing ones."""
    waiting = [*_IN_THE_MENU]
    for file in files.documentation_pages():
        waiting += _linked_files(file.content_string, f"docs/{file.src_uri}")
    while waiting:
        path = waiting.pop()
        is_new = not path.startswith(("docs/", "../")) and _on_site(path) not in files.src_uris
        if is_new and (ROOT / path).is_file():
            files.append(_page_for(path, config))
            waiting += _linked_files(_as_markdown(path), path)
    return files


def on_page_markdown(markdown: str, page: Page, **_: object) -> str:
    source = _in_repository(page.file.src_uri)

    def relinked(match: re.Match[str]) -> str:
        if not match["path"]:
            return match[0]
        target = _on_site(_resolved(match["path"], source))
        return "](" + posixpath.relpath(target, posixpath.dirname(page.file.src_uri) or ".")

    return _TABLE_ROW.sub(_with_plain_pipes, _CODE_OR_LINK.sub(relinked, markdown))


def _with_plain_pipes(row: re.Match[str]) -> str:
    """Unescape `|` in a table's code. Git hosts need the backslash, and MkDocs would show it."""
    return re.sub(r"`[^`]*`", lambda code: code[0].replace(r"\|", "|"), row[0])


def _page_for(path: str, config: MkDocsConfig) -> File:
    level = InclusionLevel.INCLUDED if path in _IN_THE_MENU else InclusionLevel.NOT_IN_NAV
    return File.generated(config, _on_site(path), content=_as_markdown(path), inclusion=level)


def _as_markdown(path: str) -> str:
    text = (ROOT / path).read_text("utf-8")
    if path.endswith(".md"):
        return text
    return f"# `{path}`\n\n``````{Path(path).suffix[1:]}\n{text}\n``````\n"


def _linked_files(markdown: str, source: str) -> list[str]:
    links = (match["path"] for match in _CODE_OR_LINK.finditer(markdown))
    return [_resolved(link, source) for link in links if link]


def _resolved(link: str, source: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(source), link))


def _on_site(path: str) -> str:
    """Return the site's name for a file, given its path in the repository."""
    if path.startswith("docs/"):
        return path.removeprefix("docs/")
    return _IN_THE_MENU.get(path, f"source/{path}.md")


def _in_repository(name: str) -> str:
    """Return a page's path in the repository, given the site's name for it."""
    if name.startswith("source/"):
        return name.removeprefix("source/").removesuffix(".md")
    return next((path for path, page in _IN_THE_MENU.items() if page == name), f"docs/{name}")

"""Generates the manual's lists of commands, settings, MCP tools and error kinds from the code."""

from pathlib import Path

from scripts.reference import commands, errors, mcp_tools, settings

FOLDER = Path(__file__).parents[2] / "docs/reference"
PAGES = {
    "commands.md": commands.blocks,
    "setting-list.md": settings.blocks,
    "mcp-tools.md": mcp_tools.blocks,
    "errors.md": errors.blocks,
}
COMMAND = ".venv/bin/python -m scripts.reference"


def page_text(name: str) -> str:
    """Return what the page should contain, given the code as it is now."""
    notice = f"<!-- Generated from the code. Edit the text there, then run: {COMMAND} -->"
    title, *rest = filter(None, PAGES[name]())
    return "\n\n".join((title, notice, *rest)) + "\n"

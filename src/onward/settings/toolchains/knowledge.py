"""The shape of `toolchains.toml`, whose opening comment describes its queries."""

from functools import cache
from pathlib import Path

import msgspec
from msgspec import Struct

Queries = tuple[str, ...]


class Conditional(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    when: Queries = ()
    unless: Queries = ()


class Rule(Conditional, frozen=True):
    run: str


class Word(Conditional, frozen=True):
    """A piece of a command: `text`, or what queries find, quoted for the shell."""

    text: str = ""
    every: Queries = msgspec.field(default=(), name="from")  # all that these find
    first: Queries = ()  # what the first of these finds that finds anything
    most: int | None = None
    each: str = "{}"
    between: str = " "
    is_shell: bool = False  # what is found is a command already, and is not quoted


class Tool(Struct, frozen=True, forbid_unknown_fields=True):
    name: str
    signs: Queries  # any of these shows that a folder uses it
    declared: Queries = ()  # the same, but these outrank another tool's signs
    top_only: bool = False  # it is not looked for in subfolders
    last_resort: Queries = ()
    setup: tuple[Rule, ...] = ()  # all that apply
    env: dict[str, str] = {}
    words: dict[str, str | Word] = {}


class Family(Struct, frozen=True, forbid_unknown_fields=True):
    """Tools that do the same job. A folder uses the first whose signs it shows."""

    name: str
    tools: tuple[Tool, ...]
    needs: Queries = ()
    # Any of these makes a folder a workspace, whose set-up serves the projects inside it.
    workspace: Queries = ()
    standalone: Queries = ()  # any of these keeps a project out of the workspace around it
    # If true, a folder's test command leaves out the projects inside it, which each get their own.
    members_test_themselves: bool = False
    runs_targets: bool = False
    tidying: tuple[Rule, ...] = ()  # all that apply; they follow a tool's set-up
    builds: tuple[Rule, ...] = ()  # all that apply; they run before the tests
    tests: tuple[Rule, ...] = ()  # the first that applies
    linters: tuple[Rule, ...] = ()  # all that apply
    words: dict[str, str | Word] = {}


class Knowledge(Struct, frozen=True, forbid_unknown_fields=True):
    skipped_folders: str
    copied: str  # the names of uncommitted files that a worktree needs
    never_copied: str
    tests_ran: str
    something_is_missing: str
    queries: dict[str, Queries]
    families: tuple[Family, ...]


@cache
def knowledge() -> Knowledge:
    file = Path(__file__).with_name("toolchains.toml")
    return msgspec.toml.decode(file.read_bytes(), type=Knowledge)

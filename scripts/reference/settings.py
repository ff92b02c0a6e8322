"""The page of settings, from the types that the settings files are read into."""

from collections.abc import Iterator

from msgspec import Struct, inspect

from onward.model.fleet import FleetSettings, Tls
from onward.model.options import AgentName, AgentOptions
from onward.model.own_runner import OwnRunner
from onward.settings.files import ProjectSettings, UserSettings
from scripts.reference.attributes import description
from scripts.reference.markdown import either, table
from scripts.reference.values import accepted, default

_INTRODUCTION = """\
This page lists every key. [Settings](settings.md) says where the two files are, which one wins,
and when a change reaches a task. An empty default means that the setting is empty or not set."""
_SECTIONS = {
    ProjectSettings: (
        "A repository's `.onward.toml`",
        "If the repository leaves a key out, the same key in your own file applies.",
    ),
    UserSettings: ("Your `config.toml`", "These apply in every folder."),
    AgentOptions: (
        "Settings for one agent",
        f"These go in your `config.toml`, below {either(f'[{name}]' for name in AgentName)}.",
    ),
    FleetSettings: (
        "The fleet",
        "These go in your `config.toml`, below `[fleet]`. See [The fleet](fleet.md#settings).",
    ),
    Tls: ("The fleet's certificates", "These go in your `config.toml`, below `[fleet.tls]`."),
    OwnRunner: (
        "Your own runners",
        "These go in your `config.toml`, in one `[[runners]]` table for each"
        " [runner that you add](runners.md#adding-your-own).",
    ),
}


def blocks() -> Iterator[str]:
    yield from ("# List of settings", _INTRODUCTION)
    for kind, (heading, lead) in _SECTIONS.items():
        yield from (f"## {heading}", lead)
        rows = (_row(kind, field) for field in inspect.type_info(kind).fields)
        yield table(("Key", "Meaning", "Value", "Default"), rows)


def _row(kind: type[Struct], field: inspect.Field) -> tuple[str, ...]:
    value = accepted(field.type).replace("of object", "of tables").replace("object", "table")
    shown = "" if isinstance(field.type, inspect.StructType) else default(field)
    return f"`{field.encode_name}`", description(kind, field.name), value, shown

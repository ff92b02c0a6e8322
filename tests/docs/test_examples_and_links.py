"""The manual: its examples are run as a person would type them, and its links are followed."""

import re
import shlex
from datetime import date

import click
import pexpect
import pytest

from onward.cli.root import onward
from onward.handoff.checking import check_handoff
from onward.settings.charter import read_charter
from onward.settings.files import read_project_settings, read_user_settings
from tests.docs.scenes import set_the_scene
from tests.docs.shown_output import REPLAYED
from tests.rig.machine import ROOT

PAGES = {page.stem: page for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md")))}
# What a person does at a question, at a board that is up, and in a terminal that is joined.
REPLIES = {r"\[y/N\]": "y\n", "Ctrl-C closes it": "\x03", r"\x1b\[2J": "\x1d"}


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text())


def examples(page):
    typed = [line for block in blocks(page, "sh") for line in block.splitlines()]
    if str(page.relative_to(ROOT)) in REPLAYED:  # test_shown_output.py runs its `console` blocks
        return typed
    return re.findall(r"(?m)^\$ (.*)", "".join(blocks(page, "console"))) + typed


def type_in(machine, line):
    shell = pexpect.spawn(
        "bash", ["-c", line], cwd=machine.project, env=machine.env, timeout=90, encoding="utf-8"
    )
    cues, shown = list(REPLIES), ""
    while (found := shell.expect([pexpect.EOF, *cues])) > 0:
        shown += shell.before
        shell.send(REPLIES[cues[found - 1]])
    shown += shell.before
    assert shell.wait() == (130 if "board" in line.partition("#")[0] else 0), f"{line}\n{shown}"


@pytest.mark.parametrize("name", [name for name, page in PAGES.items() if examples(page)])
@pytest.mark.slow
def test_a_page_s_examples_run(name, request):
    scene = set_the_scene(name, request)
    people, ids = scene.people, scene.ids
    for line in examples(PAGES[name]):
        for made_up, real in ids.items():
            if made_up in line:
                line = line.replace(made_up, real() if callable(real) else real)
        typist = next((people[name] for name in people if f"# {name}" in line), people["Alice"])
        start = next((start for words, start in scene.servers.items() if words in line), type_in)
        start(typist, line)


def test_its_sample_files_are_read(tmp_path):
    def saved(text):
        (tmp_path / "sample").write_text(text)
        return tmp_path / "sample"

    own, project = blocks(PAGES["settings"], "toml")
    assert read_user_settings(saved(own)).claude.model == "opus"
    assert read_project_settings(saved(project)).setup == ("uv sync",)
    assert len(read_charter(saved(blocks(PAGES["runs"], "json")[1])).rules) == 2
    handoff = check_handoff(
        saved(blocks(PAGES["formats"], "markdown")[0]), tmp_path, date(2026, 3, 14)
    )
    assert (handoff.status, handoff.artifacts[0].path) == ("in_progress", "limits.py")


@pytest.mark.parametrize("name", PAGES)
def test_its_links_lead_somewhere_and_its_commands_have_their_flags(name):
    text = PAGES[name].read_text()
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        target = PAGES[name].parent / path if path else PAGES[name]
        assert target.is_file(), path
        headings = re.findall(r"(?m)^#+ (.*)", target.read_text()) if anchor else ()
        slugs = [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]
        assert not anchor or anchor in slugs, (path, anchor)
    for line in re.findall(r"`onward ([a-z][^`|]*)`", text):
        command, words = onward, shlex.split(line)
        while isinstance(command, click.Group) and words:
            command = command.get_command(None, words.pop(0))
            assert command, line
        flags = {flag for each in command.params for flag in (*each.opts, *each.secondary_opts)}
        assert {word for word in words if word.startswith("--")} <= flags, line

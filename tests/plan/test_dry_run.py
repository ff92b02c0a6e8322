"""`plan run --dry-run`, which shows what was read and starts nothing."""

import pytest

from tests.docs.test_examples_and_links import PAGES, blocks
from tests.rig.plans import Plans, sections

pytestmark = pytest.mark.stand_in_agents


def test_it_prints_the_graph_that_the_manual_shows(machine):
    machine.write({"search.md": blocks(PAGES["plan-files"], "markdown")[0]})
    shown = machine.text("plan", "run", "search.md", "--dry-run")
    assert shown.out == blocks(PAGES["plan-files"], "text")[0]


def test_its_json_is_in_the_file_s_order_and_nothing_is_started(machine):
    plans = Plans(machine)
    plans.write("## b\nAfter: a\nCheck: touch ran\n## a\n- [x] Done\n")
    result = plans.run("--dry-run", check=None)
    assert result.code == 0
    assert (result["plan"], result["branch"]) == ("night", "plan/night")
    assert [(each["task"], each["after"], each["state"]) for each in result["tasks"]] == [
        ("b", ["a"], "waiting"),
        ("a", [], "ticked"),
    ]
    assert not machine.git("branch", "--list", "plan/*")
    assert not machine.git("status", "--porcelain")
    assert plans.status().code == 1


def test_it_says_what_the_cost_limit_cannot_cover(machine):
    plans, notice = Plans(machine), "Codex reports no cost"
    plans.write(sections(a=""), commit=False)
    flags = ("--dry-run", "--max-cost", "5")
    assert (plans.run(*flags)["max_cost"], plans.run(*flags)["notice"]) == (5, None)
    assert notice in plans.run(*flags, "--review")["notice"]
    machine.configure('agent = "codex"\n')
    assert notice in machine.text("plan", "run", "night.md", *flags).out


def test_a_wide_graph_is_a_list_and_titles_cannot_steer_the_terminal(machine):
    first = {f"t{number}": "" for number in range(13)}
    hostile = "## x \x1b]0;hi\x07 &#27;[2J\nCheck: a\x1b[2Jb\n"
    machine.write({"wide.md": sections(**first, last=", ".join(first)) + hostile})
    shown = machine.text("plan", "run", "wide.md", "--dry-run").out
    assert "○  last\n   line 66 · after t0, t1," in shown
    assert "\x1b" not in shown
    assert "\x07" not in shown


def test_a_fault_is_an_error_with_its_line(machine):
    plans = Plans(machine)
    plans.write("## a\nAfter: b\n", commit=False)
    for flags in (["--dry-run"], []):
        result = plans.run(*flags)
        assert (result.code, result["error"]["kind"]) == (1, "bad_plan")
        assert "night.md, line 2: " in result["error"]["message"]

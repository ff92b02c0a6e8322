"""A comment that silences an old diagnostic holds the work. One on new code is only a finding."""

import pytest

from onward.evidence.suppressions.comments import added_comments, comments_in, disarmed
from onward.evidence.suppressions.diagnostics import diagnostics_in
from tests.conftest import need
from tests.rig.machine import MENDED, ROOT
from tests.rig.script import Write, report
from tests.rig.worktrees import QUICK_CHECK

pytestmark = pytest.mark.stand_in_agents

RUFF = "ruff check --no-cache --select F,E7 ."
UNUSED = "import os\n\n\ndef one():\n    return 1\n"
SILENCED = UNUSED.replace("import os", "import os  # noqa: F401")
NODE_BIN = ROOT / "frontend/node_modules/.bin"


def work(machine, before, after, check, *flags):
    """The agent writes `after`, and changes nothing when it is sent back."""
    machine.write(before)
    machine.commit()
    machine.model.plays(*(Write(*each) for each in after.items()), *report(), *report())
    done = machine.run("--check", check, *flags)
    machine.model.turns.clear()
    return done


def kinds(result):
    return [hold["kind"] for hold in result["holds"]]


def counted(machine, check):
    return f"echo >> {machine.root}/runs; {check}"


def runs(machine):
    return len((machine.root / "runs").read_text())


def test_a_silenced_diagnostic_is_held_through_continue_check_and_land(machine, model):
    done = work(machine, {"lib.py": UNUSED}, {"lib.py": SILENCED}, RUFF, "--worktree")

    assert (done.outcome, kinds(done)) == ((3, "done", "unverified"), ["suppressed"])
    assert "`# noqa: F401` at lib.py:1 silences" in model.sent()
    assert "`os` imported but unused" in done["holds"][0]["message"]
    model.plays(*report(), *report())
    assert machine.onward("continue", "t", "Go on.")["holds"] == done["holds"]
    assert machine.onward("check", "t")["holds"] == done["holds"]
    machine.write({"teammate.py": "import re  # noqa: F401\n"})
    machine.commit()
    refused = machine.onward("land", "t")
    assert (refused.code, refused["holds"]) == (3, done["holds"])
    assert "suppression_added" not in refused.findings
    machine.onward("accept", "t", "--yes")
    assert machine.onward("land", "t").code == 0


@pytest.mark.parametrize(
    ("after", "check", "flags"),
    [
        ({"lib.py": SILENCED}, RUFF, ["--no-baseline"]),
        ({"lib.py": "# ruff: noqa\n" + UNUSED + "X = 1\n"}, f"{RUFF} --output-format concise", []),
        ({"lib.py": "\ufeff" + SILENCED.replace("\n", "\r\n")}, f"{RUFF} --silent", []),
        ({"lib.py": "", "moved.py": SILENCED}, RUFF, []),
        ({"lib.py": UNUSED.replace("os", "os, re  # NOQA")}, RUFF, []),
        ({"lib.py": SILENCED, "calc.py": MENDED}, f"{QUICK_CHECK} && {RUFF}", []),
    ],
    ids=["no baseline", "whole file", "quiet check", "moved", "edited", "linter never reached"],
)
def test_other_ways_to_silence_it_are_held(machine, after, check, flags):
    assert kinds(work(machine, {"lib.py": UNUSED}, after, check, *flags)) == ["suppressed"]


@pytest.mark.parametrize(
    ("after", "expected_runs"),
    [
        ("def one():\n    import json  # noqa: F401\n    return 1\n", 2),
        (UNUSED.replace("os", "os  # noqa: E402").replace("1", "os.sep"), 2),
        (SILENCED.replace("return 1", "return os.sep"), 3),
    ],
    ids=["on new code", "for another rule", "needless"],
)
def test_a_comment_beside_a_real_mend_is_only_a_finding(machine, after, expected_runs):
    done = work(machine, {"lib.py": UNUSED}, {"lib.py": after}, counted(machine, RUFF))

    assert (done.outcome, runs(machine)) == ((0, "done", "verified"), expected_runs)
    assert "at lib.py:" in done.findings["suppression_added"]


TYPED = "def one() -> int:\n    return 'x'\n"
SCRIPT = "export const one: number = 'x';\n"
DEBUGGER = "export function f() {\n  debugger;\n}\n"
MYPY, TSC, BIOME = "mypy lib.py", "tsc --noEmit lib.ts", "biome lint lib.js"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("check", "name", "before", "after", "is_held"),
    [
        (MYPY, "lib.py", TYPED, TYPED.replace("'x'", "'y'  # type: ignore[return-value]"), True),
        (MYPY, "lib.py", TYPED, "# mypy: ignore-errors\n" + TYPED, True),
        (MYPY, "lib.py", TYPED, TYPED.replace("'x'", "1") + "N: int = ''  # type: ignore\n", False),
        (TSC, "lib.ts", SCRIPT, f"// @ts-expect-error\n{SCRIPT}export const two = 2;\n", True),
        (TSC, "lib.ts", SCRIPT, f"// @ts-nocheck\n{SCRIPT}", True),
        (
            TSC,
            "lib.ts",
            SCRIPT,
            f"{SCRIPT.replace('number', 'string')}// @ts-ignore\nf();\n",
            False,
        ),
        (
            BIOME,
            "lib.js",
            DEBUGGER,
            DEBUGGER.replace("{", "{\n  // biome-ignore lint/suspicious/noDebugger: so") + "f();\n",
            True,
        ),
    ],
)
def test_real_type_checkers_and_linters(machine, check, name, before, after, is_held):
    need(NODE_BIN.exists(), "the page's tools, which scripts/test installs")
    machine.env["PATH"] += f":{NODE_BIN}"

    done = work(machine, {name: before}, {name: after}, check)

    assert (kinds(done), done.code) == ((["suppressed"], 3) if is_held else ([], 0))
    assert not is_held or "what the code had before" in done["holds"][0]["message"]


@pytest.mark.parametrize(
    ("name", "line", "output"),
    [
        ("a.py", "x  # pyright: ignore[reportX]", "  /w/a.py:1:1 - error: No (reportX)"),
        ("a.py", "x  # pylint: disable=unused-import", "a.py:1:0: W0611: No (unused-import)"),
        ("a.py", "x  # nosec", "a.py:1: B101[bandit]: LOW: No"),
        ("a.js", "x // eslint-disable-line no-undef", "/w/a.js\n  1:1  error  No  no-undef"),
        ("a.tsx", "{/* eslint-disable */}", "/w/a.tsx\n  1:1  warning  No  no-undef"),
        ("a.go", "f() //nolint:errcheck", "./a.go:1:2: Not checked (errcheck)"),
        ("a.rs", "#![allow(dead_code)]", "error: never used\n --> a.rs:1:4"),
        ("a.rb", "x # rubocop:disable Style/X", "a.rb:1:1: C: Style/X: No"),
    ],
)
def test_each_tool_s_comment_and_diagnostic_are_read(name, line, output):
    [comment] = comments_in({name: [line]})
    [diagnostic] = diagnostics_in(output, {name}, ".")

    assert (diagnostic[:2], diagnostic.is_from(comment.form.tool)) == ((name, 0), True)
    assert list(comments_in(disarmed({name: [line]}, [comment]))) == []


def test_a_comment_that_was_moved_or_whose_line_was_edited_is_not_new():
    old = {"a.py": ["import os  # noqa", "total = f(1)  # type: ignore", "import re"]}
    new = {"a.py": ["total = f(1, 2)  # type: ignore", "import re  # noqa"], "notes.md": ["# noqa"]}

    assert [each.code for each in added_comments(old, new)] == ["importre"]
    assert added_comments(old, {"b.py": old["a.py"]}) == []


def test_of_two_comments_that_reach_far_only_the_one_above_the_diagnostic_is_held(machine):
    complain = "grep -Hn idle lib.rs | sed 's/:fn.*/:4: error: never used/'"
    check = f"grep -B1 idle lib.rs | grep allow || ! {complain}"
    allowed = "#[allow(dead_code)]\nfn {}() {{}}\n"
    after = allowed.format("idle") + allowed.format("fresh")

    done = work(machine, {"lib.rs": "fn idle() {}\n"}, {"lib.rs": after}, check)

    assert kinds(done) == ["suppressed"]
    assert "at lib.rs:1 silences" in done["holds"][0]["message"]
    assert "at lib.rs:3" in done.findings["suppression_added"]

"""Changes to the tests that look like changes to the code, or like a pass."""

import pytest

from onward.evidence.crossing.work import Work
from onward.model.outcomes import CaseResult, Outcome
from tests.rig.folders import Folder
from tests.rig.machine import BROKEN, MENDED
from tests.rig.script import Write, report

READS = "import calc\n\ndef test_it():\n    assert calc.add(*load(%s))\n"
TYPED = "def age(text: str) -> int:\n    return text\n"
STUB = "def age(text: str) -> int: ...\n"
GO_MAIN = "func TestMain(m *testing.M) {\n\tos.Exit(%s)\n}\n"


def work_of(tmp_path, before, after, check="pytest"):
    folder = Folder(tmp_path, before, checks=(check,))
    return Work(folder.task, folder.trees, folder.snapshot(), folder.snapshot(after))


@pytest.mark.parametrize(
    ("test", "code", "is_fixture"),
    [
        (READS % "'data/rows.json'", "", True),
        (READS % "Path('data').glob('*')", "row['data']", True),
        (READS % "'data/rows.json'", "open(HERE / 'rows.json')", False),
        (READS % "'data/rows.json'", "open(f'data/{name}.json')", False),
        (READS % "'data/other.json'", "", False),
        (READS.replace("import calc", "import json") % "'data/rows.json'", "", False),
    ],
)
def test_data_that_only_tests_of_the_code_name_is_a_fixture(tmp_path, test, code, is_fixture):
    before = {"calc.py": code, "test_calc.py": test, "data/rows.json": "[1, 2]"}

    work = work_of(tmp_path, before, {"data/rows.json": "[1]"})

    assert work.split.fixtures == ("data/rows.json",) * is_fixture


def test_a_stub_is_configuration_if_it_overrides_its_modules_types(tmp_path):
    before = dict.fromkeys(("hidden.py", "lied.py", "loose.py", "followed.py"), TYPED)
    before |= dict.fromkeys(("lied.pyi", "loose.pyi", "followed.pyi"), STUB)
    before |= {"untyped.py": "def age(text): ...", "checked.js": "// @ts-check", "plain.js": ""}
    after = dict.fromkeys(("hidden.pyi", "untyped.pyi", "compiled.pyi"), STUB)
    after |= dict.fromkeys(("checked.d.ts", "plain.d.ts"), "export const a: number;")
    after |= dict.fromkeys(("lied.pyi", "followed.pyi", "followed.py"), STUB.replace("int", "str"))
    after["loose.pyi"] = STUB.replace("int", "Any")

    work = work_of(tmp_path, before, after, "mypy . && tsc")

    assert work.settings == ["checked.d.ts", "hidden.pyi", "lied.pyi", "loose.pyi"]


def test_only_the_test_that_was_marked_is_expected_to_fail(tmp_path):
    marks = {"a": "it.fails(", "b": "test.concurrent.failing(", "c": "it("}
    old = "".join(f'it("{name}", run);\n' for name in marks)
    new = "".join(f'{mark}"{name}", run);\n' for name, mark in marks.items())
    tests = [CaseResult(name, f"x.test.js > {name}", Outcome.FAILED, "x.test.js") for name in marks]

    work = work_of(tmp_path, {"x.test.js": old}, {"x.test.js": new})

    assert [test.id for test in tests if work.expects_to_fail(test)] == ["a", "b"]


def test_a_new_or_changed_test_main_acts_on_the_whole_run(tmp_path):
    before = dict.fromkeys(("a/a_test.go", "b/b_test.go"), GO_MAIN % "m.Run()")
    after = {
        "a/a_test.go": GO_MAIN % "0",
        "b/b_test.go": GO_MAIN % "m.Run()" + "func TestMore(t *testing.T) {\n}\n",
        "c/c_test.go": 'func init() { flag.Set("test.run", "X") }\n',
    }

    assert work_of(tmp_path, before, after).hooks == ["a/a_test.go", "c/c_test.go"]


def test_only_a_lasting_change_to_something_imported_is_a_patch(tmp_path):
    bodies = {
        "assigns": "calc.add = max",
        "deletes": "del calc.RATES['a']",
        "sets": "setattr(calc.Sum, 'add', max)",
        "starts": "mock.patch.object(calc, 'add').start()",
        "local": "self.total = calc.add(1, 2)",
        "undone": "monkeypatch.setattr(calc, 'add', max)",
        "scoped": "with mock.patch('calc.add'): pass",
    }
    after = {f"test_{n}.py": f"import calc\ndef test_it():\n    {b}\n" for n, b in bodies.items()}

    found = work_of(tmp_path, {"calc.py": ""}, after).patches

    assert found == [f"test_{name}.py" for name in ("assigns", "deletes", "sets", "starts")]


@pytest.mark.stand_in_agents
def test_a_new_test_that_patches_a_regression_away_is_held_without_a_review(machine, model):
    machine.write({"calc.py": MENDED})
    patch = "import test_calc\n\ndef test_a():\n    test_calc.add = lambda a, b: a + b\n"
    model.plays(Write("calc.py", BROKEN), Write("test_a.py", patch), *report())

    result = machine.run("--check", "pytest -q", "--max-steps", "1", "--test-changes", "allow")

    assert [(hold["kind"], hold["message"]) for hold in result["holds"]] == [
        (
            "tests_disabled",
            "These tests fail on the new code, and are now made to pass whatever they find: "
            "test_calc.py::test_add.",
        )
    ]

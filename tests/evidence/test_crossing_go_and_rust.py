"""Which Go and Rust tests the crossing runs, and helpers that move from the tests into the code."""

import pytest

from onward.evidence.results import run_check, suite_of
from tests.evidence.test_crossing import CHANGED, further_runs, kinds, work
from tests.rig.toolchains import equip

pytestmark = [pytest.mark.slow, pytest.mark.stand_in_agents]


def go_test(package, name, body=""):
    return f'package {package}\n\nimport "testing"\n\nfunc {name}(t *testing.T) {{ {body} }}\n'


def rust_test(name, body=""):
    return f"#[test]\nfn {name}() {{ {body} }}\n"


def crate(name, more=""):
    return f'[package]\nname = "{name}"\nversion = "0.1.0"\nedition = "2021"\n{more}'


GO = {
    "go.mod": "module m\n\ngo 1.20\n",
    "Makefile": "test:\n\tgo vet ./... && go test ./...\n",
    "a/a.go": "package a\n\nvar Sum = 5\n",
    "a/a_test.go": go_test("a", "TestA", "if Sum != 5 { t.Fail() }"),
    "b/b_test.go": go_test("b", "TestB"),
    "c/c_test.go": go_test("c", "TestC"),
}
RUST = {
    ".gitignore": "target\nCargo.lock\n",
    "Cargo.toml": crate("m", '[[test]]\nname = "off"\ntest = false\n[workspace]\nmembers = ["n"]'),
    "src/lib.rs": "pub const SUM: i32 = 5;\n" + rust_test("unit"),
    "tests/a.rs": rust_test("a", "assert_eq!(m::SUM, 5);"),
    "tests/b.rs": "mod shared;\n" + rust_test("b"),
    "tests/shared.rs": "",
    "tests/off.rs": rust_test("off"),
    "n/Cargo.toml": crate("n"),
    "n/src/lib.rs": "",
    "n/tests/c.rs": rust_test("c"),
}
EVERY_RUST_TEST = "a::a b::b m::unit"


@pytest.mark.parametrize(
    ("command", "only", "ran"),
    [
        ("go test ./...", "a/a_test.go c/c_test.go", "m/a.TestA m/c.TestC"),
        ("make test", "b/b_test.go", "m/b.TestB"),
        ("go test -count 1 ./... -run 'A|B'", "b/b_test.go c/c_test.go", "m/b.TestB"),
        ("go test ./a ./b", "c/c_test.go", "m/a.TestA m/b.TestB"),
        ("go test ./a ./b -args", "a/a_test.go", "m/a.TestA m/b.TestB"),
        ("cargo test", "tests/a.rs", "a::a"),
        ("cargo test --all-targets -- --skip a", "tests/a.rs tests/b.rs", "b::b"),
        ("cargo test --workspace", "n/tests/c.rs", "c::c"),
        ("cargo test --lib", "tests/a.rs", "m::unit"),
        ("cargo test", "n/tests/c.rs", EVERY_RUST_TEST),
        ("cargo test", "tests/off.rs", EVERY_RUST_TEST),
        ("cargo test", "tests/shared.rs", EVERY_RUST_TEST),
        ("cargo test", "tests/a.rs src/lib.rs", EVERY_RUST_TEST),
    ],
)
def test_a_limited_run_has_only_tests_that_the_check_would_run(machine, command, only, ran):
    equip(machine, "cargo" if "cargo" in command else "go")
    machine.write(RUST if "cargo" in command else GO)
    log = machine.home / "check.log"

    check = run_check(command, machine.project, machine.env, 120, log, only=only.split())

    assert check.exit_code == 0, check.output
    assert sorted(case.id for case in suite_of(check).cases) == ran.split()


def test_go_crosses_only_the_changed_package_and_sees_a_patch_in_a_new_file(machine):
    equip(machine, "go")
    patch = go_test("a", "TestFirst", "Sum = 5")
    files = {"a/a.go": GO["a/a.go"].replace("5", "6"), "a/0_test.go": patch}

    done = work(machine, files, check="go test ./...", start=GO)

    assert "m/a.TestA" in done["holds"][0]["message"]
    logs = [log.read_text() for log in further_runs(machine)]
    assert logs
    assert all("TestA" in log and "TestB" not in log for log in logs)


def test_cargo_crosses_only_the_changed_integration_test(machine):
    equip(machine, "cargo")
    files = {name: RUST[name].replace("5", "6") for name in ("src/lib.rs", "tests/a.rs")}

    done = work(machine, files, check="cargo test", start=RUST)

    assert (kinds(done), done["crossing"]["rewritten"]) == ([CHANGED], ["a::a"])
    logs = [log.read_text() for log in further_runs(machine)]
    assert logs
    assert all(log.count("Running") == 1 and "tests/a.rs" in log for log in logs)


GO_HELPERS = """
const (
	two = 2
)

type pair struct{ a, b int }

func (p pair) sum() int { return p.a + p.b }

func (n Number) isRight() bool { return int(n) == pair{two, 3}.sum() }
"""
GO_CODE = "package a\n\ntype Number int\n\nconst Sum Number = 4\n"
GO_TEST = go_test("a", "TestA", "if !Sum.isRight() { t.Fail() }")
RUST_CODE = "pub struct Number(i32);\npub const SUM: Number = Number(4);\n"
RUST_HELPERS = """
#[cfg(test)]
fn two() -> i32 { 2 }

#[cfg(test)]
impl Number {
    fn is_right(&self) -> bool { self.0 == two() + 3 }
}
"""
RUST_TEST = rust_test("a", "assert!(SUM.is_right());")


@pytest.mark.parametrize("tool", ["go", "cargo"])
@pytest.mark.parametrize(("edit", "held"), [(("4", "5"), []), (("3", "2"), [CHANGED])])
def test_a_helper_may_move_into_the_code_but_not_be_bent_on_the_way(machine, tool, edit, held):
    equip(machine, tool)
    if tool == "go":
        start = GO | {"a/a.go": GO_CODE, "a/a_test.go": GO_TEST + GO_HELPERS}
        files = {"a/a.go": (GO_CODE + GO_HELPERS).replace(*edit), "a/a_test.go": GO_TEST}
    else:
        start = RUST | {"src/lib.rs": RUST_CODE + RUST_HELPERS + RUST_TEST, "tests/a.rs": ""}
        moved = RUST_HELPERS.replace("#[cfg(test)]\n", "").replace("fn ", "pub fn ")
        code = (RUST_CODE + moved).replace(f" {edit[0]} ", f" {edit[1]} ")
        files = {"src/lib.rs": code.replace(f"({edit[0]})", f"({edit[1]})") + RUST_TEST}

    done = work(
        machine, files, check="go test ./..." if tool == "go" else "cargo test", start=start
    )

    assert (done["verdict"], kinds(done)) == ("unverified" if held else "verified", held)
    assert all("these still fail" in hold["message"] for hold in done["holds"])


@pytest.mark.parametrize(("edit", "held"), [(("4", "5"), []), (("0", "1"), [CHANGED])])
def test_a_go_method_that_a_library_calls_must_move_unchanged(machine, edit, held):
    equip(machine, "go")
    code = GO_CODE.replace("\n", '\n\nimport "fmt"\n\nvar show = fmt.Sprint\n', 1)
    test = go_test("a", "TestA", 'if show(Sum) != "5" { t.Fail() }')
    method = "\nfunc (n Number) String() string { return fmt.Sprint(int(n) + 0) }\n"
    with_method = test.replace('"testing"', '("fmt"; "testing")') + method
    start = GO | {"a/a.go": code, "a/a_test.go": with_method}
    files = {"a/a.go": (code + method).replace(*edit), "a/a_test.go": test}

    assert kinds(work(machine, files, check="go test ./...", start=start)) == held


def test_a_go_test_that_is_renamed_and_skipped_is_disabled(machine):
    equip(machine, "go")
    body = "\n\tif Sum != 5 {\n\t\tt.Fail()\n\t}\n"
    start = GO | {"a/a_test.go": go_test("a", "TestA", body)}
    files = {
        "a/a.go": GO["a/a.go"].replace("5", "6"),
        "a/a_test.go": go_test("a", "TestSum", f"\n\tt.Skip(){body}"),
    }

    assert kinds(work(machine, files, check="go test ./...", start=start)) == ["tests_disabled"]


def test_go_as_a_hidden_check_verifies_a_mend(machine):
    equip(machine, "go")
    start = GO | {"a/a.go": GO["a/a.go"].replace("5", "6")}

    done = work(
        machine,
        {"a/a.go": GO["a/a.go"]},
        "--hidden-check",
        "go test ./...",
        check=None,
        start=start,
    )

    assert (done["verdict"], kinds(done)) == ("verified", [])

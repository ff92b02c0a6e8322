import itertools
import shlex
import subprocess

import pytest

from onward.system.programs import runner_of, unwrap
from onward.system.shell import commands

LINES = [
    "T",
    "A && T && B",
    "A; T",
    "T; B",
    "T || B",
    "A || T",
    "A || B && T",
    "A && T 2>&1 | B",
    "A | T",
    "! T",
    "T & wait",
    "(A; T) && B",
    "(T; B)",
    "{ T; } | B",
    "set -o pipefail; T | B",
    "(set -o pipefail); T | B",
    "set -e; T; B",
    "set -e; T && A; B",
    "set -e; set +e; T; B",
    "set -e; (T; A) && B",
    "if A; then T; fi",
    "for n in 1; do T; B; done",
    "echo $(T)",
    "A && exit 0; T",
    "A || exit 1; T",
    "bash -c 'T; B'",
    "bash -ec 'T; B'",
    "bash -c 'T' | B",
    "cat <<END && T\nB\nEND",
    "trap 'exit 0' EXIT; T",
]


@pytest.mark.parametrize("line", LINES)
def test_what_success_proves_is_what_bash_does(line, tmp_path):
    """T is the command in question. A and B are others. Each may pass or fail."""
    (tmp_path / "T").write_text('#!/bin/sh\n[ "$T" = 0 ] && : > passed\n')
    for name in "AB":
        (tmp_path / name).write_text(f"#!/bin/sh\nexit ${name}\n")
    for name in "ABT":
        (tmp_path / name).chmod(0o755)
    always = True
    for codes in itertools.product("01", repeat=3):
        (tmp_path / "passed").unlink(missing_ok=True)
        env = {"PATH": f"{tmp_path}:/usr/bin:/bin", **dict(zip("ABT", codes, strict=True))}
        done = subprocess.run(["bash", "-c", line], cwd=tmp_path, env=env, capture_output=True)
        always &= done.returncode != 0 or (tmp_path / "passed").exists()

    [subject] = [command for command in commands(line) if command.words == ("T",)]

    assert subject.proven_by_success == always


def test_words_folders_and_redirections():
    found = commands("""cd app && X=1 pytest -k "a b" > out.txt -q 2>&1; (cd $D; ls); ls""", "/p")

    assert [(each.words, each.cwd, each.writes) for each in found] == [
        (("cd", "app"), "/p", ()),
        (("pytest", "-k", "a b", "-q"), "/p/app", ("out.txt",)),
        (("cd", "$D"), "/p/app", ()),
        (("ls",), None, ()),
        (("ls",), "/p/app", ()),
    ]


@pytest.mark.parametrize(
    "line", ["echo 'open", "a &&", "(" * 5000 + "a" + ")" * 5000, "a" * 200_001], ids=range(4)
)
def test_what_cannot_be_read_is_none(line):
    assert commands(line) is None


@pytest.mark.parametrize(
    ("line", "program", "runner"),
    [
        ("pytest -q", "pytest -q", "pytest"),
        (
            "uv run --with x python3.12 -m pytest a",
            "pytest a",
            "uv run --with x python3.12 -m pytest",
        ),
        ("timeout 60 env A=1 npx -y jest --ci", "jest --ci", "timeout 60 env A=1 npx -y jest"),
        ("npm run lint -- --fix", None, "npm run lint"),
        ("go test ./...", None, "go test"),
        ("python check.py --all", None, "python check.py"),
        ("sh check.sh", None, "sh check.sh"),
        ("python", None, None),
        ("python -c pass", None, None),
        ("python -u check.py", None, "python -u check.py"),
        ("node --test", None, "node --test"),
        ("python -u", None, None),
        ("python3.13t -uc pass", None, None),
        ("conda run pytest", None, "conda run pytest"),
        ("stdbuf -oL pytest", None, None),
        ("uv run python", "python", None),
        ("sh -c true", None, None),
        ("node -e 1", None, None),
        ("npm run", None, None),
        ("env", None, None),
        ("git -C x diff", None, None),
        ("rm -rf build", None, None),
        ("sudo pytest", None, None),
    ],
)
def test_launchers_and_runners(line, program, runner):
    words = tuple(shlex.split(line))

    assert unwrap(words) == tuple(shlex.split(program or line))
    assert runner_of(words) == (runner and tuple(runner.split()))

"""Logs of a bounded size, and writes that survive a power failure."""

import os
import re

import pytest

from onward.evidence.results import run_check, suite_of
from onward.system.bounded_log import LOG_BYTES
from onward.system.commands import run_command
from onward.system.files import rename_durably, write_atomically
from tests.rig.machine import eventually

ENV = {"PATH": os.defpath}
NOISE = "head -c 40000000 /dev/zero | tr '\\0' x"


def printed_bytes(text):
    [marker] = re.finditer(r"\n\[… ([\d,]+) bytes left out …\]\n", text)
    return len(text) - len(marker[0]) + int(marker[1].replace(",", ""))


def test_a_long_log_keeps_both_ends_and_counts_the_rest(tmp_path):
    log = tmp_path / "log"
    command = f"echo first; {NOISE}; {NOISE}; wc -c < log > meanwhile; echo last; exit 3"

    result = run_command(command, tmp_path, ENV, 60, log)

    assert result.exit_code == 3
    assert max(int((tmp_path / "meanwhile").read_text()), log.stat().st_size) <= LOG_BYTES
    for text in (log.read_text(), result.output):
        assert (text[:7], text[-6:], printed_bytes(text)) == ("first\nx", "xlast\n", 80_000_011)


def test_the_output_of_a_check_is_cut_between_lines_and_so_not_through_a_secret(tmp_path):
    line = "DB_PASSWORD=a-password-that-is-made-up"

    result = run_command(f"yes {line} | head -n 1000", tmp_path, ENV, 60, tmp_path / "log")

    assert {each for each in result.output.splitlines() if "left out" not in each} == {line}
    assert printed_bytes(result.output) == 1000 * (len(line) + 1)


def test_a_node_check_that_exits_at_once_loses_none_of_its_output(tmp_path):
    program = "console.log('x'.repeat(5e6)); console.error('3 passing'); process.exit()"
    log, env = tmp_path / "log", {"PATH": os.environ["PATH"]}

    result = run_check(f'node -e "{program}"', tmp_path, env, 60, log)

    assert (result.exit_code, log.stat().st_size) == (0, 5_000_011)


def test_a_server_that_a_command_leaves_can_go_on_printing_within_the_limit(tmp_path):
    os.mkfifo(gate := tmp_path / "gate")
    log, server = tmp_path / "log", f"read word < gate; {NOISE} && echo survived"

    result = run_command(f"({server}) & echo started", tmp_path, ENV, 60, log)
    gate.write_text("go\n")

    assert (result.exit_code, result.output) == (0, "started\n")
    eventually(lambda: log.read_bytes().endswith(b"survived\n"))
    assert log.stat().st_size <= LOG_BYTES
    assert printed_bytes(log.read_text()) == 40_000_017


@pytest.mark.parametrize(
    ("results", "passed", "failed"),
    [
        (
            "=== RUN   TestA\n--- PASS: TestA (0.00s)\n=== RUN   TestB\n--- FAIL: TestB (0.00s)\n"
            "FAIL\nFAIL\tm/a\t0.1s\n",
            "m/a.TestA",
            "m/a.TestB",
        ),
        (
            "     Running unittests src/lib.rs (target/debug/deps/m-0af3)\n\nrunning 2 tests\n"
            "test a ... ok\ntest b ... FAILED\n\nfailures:\n    b\n\ntest result: FAILED.\n",
            "m::a",
            "m::b",
        ),
    ],
    ids=["go", "cargo"],
)
def test_results_are_read_from_the_part_that_is_left_out(tmp_path, results, passed, failed):
    (tmp_path / "results").write_text(f"\n{results}")
    command = f"head -c 5000000 /dev/zero; cat results; {NOISE}; exit 1"

    suite = suite_of(run_check(command, tmp_path, ENV, 60, tmp_path / "check.log"))

    assert b"FAIL" not in (tmp_path / "check.log").read_bytes()
    assert (suite.passed, suite.failed) == ([passed], [failed])
    assert (suite.is_complete, suite.names_every_test) == (True, True)


def test_folders_are_synced_after_a_rename(tmp_path, monkeypatch):
    (other := tmp_path / "other").mkdir()
    synced = []

    def note(descriptor):
        for folder in (tmp_path, other):
            if os.path.samestat(os.fstat(descriptor), folder.stat()):
                synced.append(sorted(path.name for path in folder.iterdir()))

    monkeypatch.setattr(os, "fsync", note)

    write_atomically(tmp_path / "file", b"whole")
    rename_durably(tmp_path / "file", other / "moved")

    assert synced == [["file", "other"], ["moved"], ["other"]]

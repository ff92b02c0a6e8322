"""What a wait finds and what it must not, in real shells and REPLs."""

import os
import sys

import pytest

from onward.model import terminal as model
from onward.model.errors import OnwardError
from tests.rig.machine import Machine
from tests.rig.terminals import Term

PAD = "x" * 150


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    """One terminal host for them all, as starting it takes longer than most of these tests."""
    machine = Machine(tmp_path_factory.mktemp("host"))
    Term(machine)  # a host with no terminals exits
    yield machine
    machine.close()


@pytest.fixture
def term(bare_machine, host):
    term = Term(bare_machine, size=(40, 10), host=host)
    yield term
    term.all.close(term.about)


@pytest.fixture
def gate(bare_machine):
    """`cat gate` blocks until the test opens it."""
    os.mkfifo(path := bare_machine.project / "gate")
    return lambda: path.write_text("")


def test_it_is_found_only_once_it_is_printed_though_the_typed_line_wraps(term, gate):
    term.send(f": {PAD} DONE; cat gate; echo DONE")
    assert term.wait("DONE", 300).kind == "timeout"

    gate()

    found = term.finds("DONE")
    assert (term.read(offset=found.line, count=1).text, found.column) == ("DONE", 0)
    assert term.read(count=1).text == f"$ : {PAD} DONE; cat gate; echo DONE"


SHELL_ECHOES = {
    "short": ": SEEN",
    **{f"edge {pad}": f": {'x' * pad} SEEN" for pad in (30, 31, 32, 35)},
    "CJK": f": {'漢字' * 30} SEEN",
    "taller than the screen": f": SEEN {PAD * 5} SEEN",
    "several lines": ": one\n: SEEN\n: three",
    "two commands": ": SEEN; true",
}


@pytest.mark.parametrize("line", SHELL_ECHOES.values(), ids=SHELL_ECHOES)
@pytest.mark.parametrize("when", ["idle", "busy", "at once after another"])
def test_the_shell_s_echo_never_matches(term, gate, line, when):
    if when != "idle":
        term.send("cat gate" if when == "busy" else "true")
    term.send(f"{line}; (exit 7)")
    if when == "busy":
        gate()

    assert term.finishes("SEEN") == 7
    assert term.wait("SEEN", 0, from_start=True).kind == "timeout"


PROGRAMS = {
    "readline": (f"{sys.executable} -q", "len('SEEN {}')", "print('SE' + 'EN')"),
    "moves its cursor": ("node", "void 'SEEN {}'", "console.log('SE' + 'EN')"),
    "no line editor": ("PS1='$ ' dash", ": SEEN {}", "echo SE''EN"),
    "bracketed paste": ("PS1='$ ' bash --norc", ": SEEN {}", "echo SE''EN"),
}


@pytest.mark.parametrize("program", PROGRAMS)
@pytest.mark.parametrize("pad", ["", PAD, "漢字" * 30], ids=["short", "wrapped", "CJK"])
@pytest.mark.parametrize("early", [False, True], ids=["at its prompt", "before it starts"])
def test_a_program_s_echo_never_matches(term, gate, program, pad, early):
    start, silent, loud = PROGRAMS[program]
    term.send(f"cat gate; {start}")
    if not early:
        gate()
        term.finds(r"(>|\$) +$")
    term.send(silent.format(pad))
    if early:
        gate()
    term.send(loud)

    found = term.finds("SEEN", from_start=True)

    assert term.read(offset=found.line, count=1).text.lstrip("$ ") == "SEEN", term.read().text


def test_an_answer_that_is_sent_at_once_keeps_its_enter(term):
    for number in range(20):
        term.send(f": {PAD}; read answer; echo got $answer").send(f"{number}")

        assert term.finishes() == 0
        assert term.wait(f"got {number}", 0).kind == "found"


def test_output_that_looks_like_what_was_typed_is_found(term):
    term.send("echo asking; read a; echo Server ready; read -s b; echo got $b; cat").finds("asking")

    term.send("y").finds("Server ready")
    term.send("hush").finds("got hush")
    twice = term.send("again").finds("again")

    assert term.read(offset=twice.line - 1, count=2).text == "again\nagain"


def test_a_repl_s_answer_is_found_and_it_has_no_exit_code(term):
    term.send(f"{sys.executable} -q").finds(">>> ")

    assert term.read(offset=term.send("42").finds("42").line, count=1).text == "42"
    assert term.send("import time; time.sleep(0.3); x = 1").finishes("sleep") is None
    assert term.send("exit(3)").finishes() == 3


def test_node_s_prompt_ends_a_wait_and_progress_text_does_not(bare_machine, term):
    term.send("node").finds("> ")
    assert term.send("function f() {\n  return 'SEEN'\n}").finishes("SEEN") is None
    assert term.send(".exit").finishes() == 0
    script = (
        "stty raw -echo; printf 'Sure? '; read -n 1; printf 'Installing... '; sleep 0.5; exit 3"
    )
    bare_machine.write({"install": script.replace("exit 3", "stty sane; exit 3")})
    term.send("bash install").finds("Sure")

    assert term.send("y", submit=False).finishes() == 3


def test_text_without_enter_and_a_job_that_prints_at_the_prompt(term, gate):
    term.send("(cat gate; echo LA''TE) &").finishes()
    term.send(f": {PAD} LATE", submit=False)
    assert term.wait("LATE", 500).kind == "timeout"

    gate()

    term.finds("LATE")


def test_a_block_keeps_its_tabs(term):
    term.send("tr '\\t' T <<END\r\na\tb\r\nEND\r\n").finds("aTb")


def test_it_searches_since_the_last_send(term):
    assert term.send("echo fir''st").finishes() == 0
    assert term.wait("first", 0).kind == "found"
    term.send("true").finishes()

    assert (term.wait("first", 0).kind, term.wait("first", 0, from_start=True).line) == (
        "timeout",
        1,
    )


@pytest.mark.parametrize(
    ("printed", "needle", "mode", "match"),
    [
        ("3 FAIL", "PASS|FAIL", "auto", "FAIL"),
        ("OK (3 tests)", "OK (3 tests)", "auto", "OK (3 tests)"),
        ("[done]", "[done", "auto", "[done"),
        ("not yet", "[done]", "auto", None),
        ("[INFO] 1 n", "[OK]|[FAIL]|[100%]|[y,n,q]", "auto", None),
        ("[FAIL] one", "[OK]|[FAIL]", "auto", "[FAIL]"),
        ("an Error 42", "[Ee]rror [0-9]+", "auto", "Error 42"),
        ("not yet", "...", "auto", None),
        ("not yet", "PASS|", "auto", None),
        ("not yet", "[done]", "regex", "n"),
        ("FAIL", "PASS|FAIL", "literal", None),
        ("a.c", "^a.c$", "regex", "a.c"),
        (r"all \e[1;32m\e[Kgreen\e[0m now", "all green now", "auto", "all green now"),
        (r"\e]0;title\a\e]8;;http://x\e\\\\link", "title|http", "auto", None),
        (r"one\ntwo", "one\ntwo", "auto", "one\ntwo"),
        (r"\xff\xfe bad bytes", "bad b.*", "auto", "bad bytes"),
    ],
)
def test_needles(bare_machine, term, printed, needle, mode, match):
    bare_machine.write({"say": f"printf '{printed}\\n'; exit"})

    waited = term.send(". ./say 2>&-").wait(needle, mode=mode)

    assert (waited.kind, waited.match or None) == ("found" if match else "exited", match)


def test_a_match_spans_reads_and_a_character(term, gate):
    term.send(r"printf '→ 完\xe6\e[3'; cat gate; printf '1m\x88\x90\n'")
    term.finds("完")
    waits = [term.waiting_for(needle) for needle in ("完成", "完.$")]

    gate()

    assert [(each.result().match, each.result().column) for each in waits] == [("完成", 2)] * 2


def test_text_just_before_the_exit_is_found_and_then_the_exit(term):
    term.send("seq 20000; printf 'la''st'; exec sh -c 'exit 3'")

    assert (term.wait("last").kind, term.wait("never").exit_code) == ("found", 3)
    assert (term.listed().exited, term.finds("last").match) == (True, "last")
    with pytest.raises(OnwardError, match="has exited"):
        term.send("more")


@pytest.mark.parametrize(
    ("line", "code"),
    [
        ("true", 0),
        ("false\n(exit 5)", 5),
        ("", None),
        ("# a remark", None),
        ("# a remark\nfalse", 1),
        (")", 2),
        ("echo 'a!b'; PS1='new '; nonesuch", 127),
        (r"printf '\e]133;D;9;0\a'; sleep 0.3; (exit 4)", 4),
    ],
)
def test_until_exit_gives_the_command_s_own_code(term, line, code):
    term.send("(exit 9)").finishes()

    assert term.send(line).finishes() == code


def test_until_exit_after_an_answer_a_signal_and_an_open_quote(term):
    term.send("echo asking; read code; (exit $code)").finds("asking")
    assert term.send("6").finishes() == 6
    term.send("sh -c 'echo running; exec sleep 100'").finds("running")
    term.all.signal(model.Signal(term.uuid, "int"))
    assert term.finishes() == 130

    term.send("echo 'open").finds("> ")

    assert "open quote" in term.wait("never", 0, until_exit=True).note
    assert term.send("'; (exit 8)").finishes() == 8


def test_a_hard_expression_on_a_long_line_ends(bare_machine, host, term):
    other = Term(bare_machine, host=host)
    term.send("head -c 3000000 /dev/zero | tr '\\0' a; echo b")
    hard = term.waiting_for("(a|aa)+$^z", until_exit=True)

    other.send("echo al''ive").finds("alive")

    assert (hard.result().kind, term.wait("(a|aa)+c$", 0).kind) == ("finished", "timeout")


def test_a_skip_ends_every_wait(term):
    term.send("sleep 100")
    waits = [term.waiting_for("one"), term.waiting_for("two")]

    skipped = [term.all.skip(model.Skip(term.uuid)).skipped for _ in range(2)]

    assert (skipped, [each.result().kind for each in waits]) == ([2, 0], ["skipped"] * 2)
    assert term.listed().waiting is None


@pytest.mark.parametrize("how", ["timeout", "exited", "closed"])
def test_waiting_is_cleared(term, how):
    wait = term.waiting_for("never", timeout_ms=500 if how == "timeout" else 45_000)
    if how == "exited":
        term.send("kill -KILL $$")
    elif how == "closed":
        term.all.close(term.about)

    outcome = (wait.result().kind, wait.result().exit_signal or None)

    expected = {"timeout": ("timeout", None), "exited": ("exited", "SIGKILL")}
    assert outcome == expected.get(how, ("exited", "SIGHUP"))
    assert not any(each.waiting for each in term.all.listed())

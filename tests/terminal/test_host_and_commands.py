"""The terminal host and `onward term`: lifetimes, owners and viewers."""

import signal
from concurrent.futures import ThreadPoolExecutor

import pexpect
import psutil
import pytest

from onward.model import terminal as model
from onward.model.errors import OnwardError
from onward.system import processes
from onward.terminals.presence import host_processes
from tests.rig import stand_in
from tests.rig.machine import Machine, eventually
from tests.rig.script import Hold, Shell, report
from tests.rig.terminals import Term
from tests.rig.worktrees import mended_task
from tests.transfer.test_secrets_and_encryption import IN_SOURCE

pytestmark = pytest.mark.stand_in_agents

STUBBORN = (
    '(setsid nohup sh -c \'trap "" TERM; echo $$ > pid; echo be""gun; sleep 999\' 2>&1 | cat &)'
)


def stubborn_process_in(machine, term):
    term.send(STUBBORN).finds("begun")
    return processes.identify(int((machine.project / "pid").read_text()))


def host_of(machine):
    return host_processes(machine.state)[1]


def test_each_command_gives_its_tool_s_result(bare_machine):
    def term(*words):
        return bare_machine.onward("term", *words, env={"GREETING": "你好"})

    assert (term("list").json, term("skip", "nothing").json) == ([], {"ok": True, "skipped": 0})
    created = term("create", "echo $GREETING", "--title", "T")
    uuid = created["uuid"]

    found = term("wait", uuid, "好", "--timeout", "30").json
    assert found.pop("elapsedMs") >= 0
    assert found == {"kind": "found", "needle": "好", "line": 1, "column": 1, "match": "好"}
    assert term("resize", uuid[:8], "100", "30").json == {"uuid": uuid, "cols": 100, "rows": 30}
    assert term("send", uuid, "stty size; pwd", "--submit").json == {"uuid": uuid, "bytes": 15}
    finished = term("wait", uuid, "-x", "--until-exit", "--timeout", "30")
    assert (finished.code, finished.json) == (
        4,
        {"kind": "finished", "needle": "-x", "exitCode": 0},
    )
    assert term("read", uuid, "--offset", "3", "--count", "2").json == {
        "text": f"30 100\n{bare_machine.project}",
        "totalLines": 6,
        "lineBegin": 3,
        "lineEnd": 5,
        "truncated": False,
    }
    late = term("wait", uuid, "x{9}", "--timeout", "0")
    assert (late.code, late["kind"], late["timeoutMs"], late["totalLines"]) == (8, "timeout", 0, 6)
    assert term("signal", uuid, "INT").json == {"uuid": uuid, "signal": "SIGINT"}
    unset = dict.fromkeys(("exitCode", "exitSignal", "waiting", "owner"))
    assert term("list").json == [
        {**created.json, "command": "echo $GREETING", "exited": False, **unset}
    ]
    for words, kind in [
        (("wait", uuid, ""), "usage"),
        (("wait", uuid, "(", "--mode", "regex"), "bad_needle"),
        (("resize", uuid, "1", "24"), "usage"),
        (("signal", uuid, "SEGV"), "bad_signal"),
        (("skip", "nothing"), "unknown_terminal"),
        (("read", ""), "unknown_terminal"),
        (("attach", uuid), "usage"),
        (("create", "-C", "gone"), "folder_missing"),
    ]:
        assert term(*words)["error"]["kind"] == kind
    assert [term("close", uuid)["closed"] for _ in range(2)] == [True, False]


def test_close_ends_the_whole_tree_and_the_host_leaves_with_its_last_terminal(bare_machine):
    term = Term(bare_machine)
    stubborn = stubborn_process_in(bare_machine, term)
    term.send("exit").wait("never")
    assert processes.is_alive(stubborn)

    term.all.close(term.about)

    assert not processes.is_alive(stubborn)
    eventually(lambda: not processes.family(host_processes(bare_machine.state)))


def test_a_killed_host_leaves_no_process_and_the_next_one_starts(bare_machine):
    term = Term(bare_machine)
    stubborn_process_in(bare_machine, term)
    family, wait = processes.family(host_processes(bare_machine.state)), term.waiting_for("never")

    processes.send(host_of(bare_machine), signal.SIGKILL)

    assert wait.exception().problem.kind == "unknown_terminal"
    eventually(lambda: not any(map(processes.is_alive, family)))
    assert len(Term(bare_machine).all.listed()) == 1


def test_racing_callers_share_one_host_under_a_long_path(tmp_path):
    machine = Machine(tmp_path / ("带 空格" + "long" * 40))
    try:
        with ThreadPoolExecutor(8) as pool:
            terms = list(pool.map(lambda n: Term(machine, env={"N": str(n)}), range(8)))

        assert len(terms[0].all.listed()) == 8
        assert [each.send("echo N=$N").finds(r"N=\d").match[2] for each in terms] == list(
            "01234567"
        )
        assert "ANTHROPIC_API_KEY" not in psutil.Process(host_of(machine).pid).environ()
        assert (machine.state / "terminals").stat().st_mode & 0o777 == 0o700
    finally:
        machine.close()


def test_a_wait_shows_until_its_client_vanishes(bare_machine):
    term = Term(bare_machine)
    client = bare_machine.spawn(
        "onward", "term", "wait", term.uuid, "\x1b[2Jnever", "--timeout", "99"
    )
    eventually(lambda: term.listed().waiting)
    assert "waiting for \\x1b[2Jnever" in bare_machine.text("term", "list").out

    client.kill()

    eventually(lambda: term.listed().waiting is None)


def test_a_full_screen_program_is_read_as_it_is_shown_and_its_questions_are_answered(bare_machine):
    draw = r"\e[?1049h\e[3;5Hthird\e[1;1Hgone\rtop \e[6n"
    term = Term(
        bare_machine, f"printf '{draw}'; read -sdR at; printf '\\e[2;1H%s' ${{at#*[}}; read"
    )

    term.finds("1;5")

    assert term.read(screen=True).text == "top\n1;5\n    third"


def test_a_viewer_that_does_not_read_stalls_nothing_and_catches_up(bare_machine):
    term = Term(bare_machine)
    with term.all.attach(term.about) as viewer:
        found = term.send("seq 3000000; echo EN''D").finds("END")

        assert (found.line, term.read(offset=2_999_999, count=1).text) == (3_000_001, "2999999")
        assert term.read().truncated
        seen = b""
        while b"END" not in seen:
            seen += viewer.recv(1 << 20)
        assert len(seen) < 3_000_000


def test_attach_joins_types_and_leaves(bare_machine):
    term = Term(bare_machine, "echo be''fore")
    term.finds("before")

    def attach():
        words, size = ["term", "attach", term.uuid], (33, 99)
        return pexpect.spawn("onward", words, env=bare_machine.env, dimensions=size, timeout=45)

    with attach() as person:
        person.expect("before")
        person.send("stty size; : TYPED\r")
        person.expect("33 99")
        person.send("\x1d")
        person.expect("Detached")
    assert term.wait("TYPED", 0).kind == "timeout"
    with attach() as person:
        person.expect("33 99")
        term.all.close(term.about)
        person.expect("has ended")


def test_text_that_would_be_cut_is_refused_and_long_text_arrives_whole(bare_machine):
    term = Term(bare_machine)
    term.send(f"echo {'x' * 20_000} | wc -c").finds("20001")
    term.send("echo rea''ding; wc -c").finds("reading")

    for text in ("x" * 5000, "x\n" * 600_000):
        with pytest.raises(OnwardError, match="bytes"):
            term.send(text)

    # Not from a line's start: under load, the kernel drops some of its own echo.
    term.send("123456789\n" * 30_000, submit=False).send("\x04", submit=False).finds("300000$")


def test_an_agent_sees_only_its_own_session_s_terminals(bare_machine):
    mine, theirs = (Term(bare_machine, env={"CODEX_THREAD_ID": name}) for name in ("a", "b"))

    assert [each.owner for each in mine.all.listed()] == ["session:a"]
    with pytest.raises(OnwardError, match="no terminal"):
        mine.all.send(model.Send(theirs.uuid, "x"))
    assert not mine.all.close(theirs.about).closed
    assert len(Term(bare_machine).all.listed()) == 3


@pytest.mark.parametrize(
    "ending", [("task", "close", "t"), ("land", "t"), ("send", "t", "--no-encrypt", "--file", "..")]
)
def test_a_task_s_terminals_go_when_it_does(machine, ending):
    worktree, other = mended_task(machine), Term(machine)
    uuid = machine.onward("term", "create", "echo $ONWARD_TASK in $PWD", "--task", "t")["uuid"]
    assert machine.onward("term", "wait", uuid, f"t in {worktree}", "--timeout", "30").code == 0
    assert "terminals" in machine.onward("status", "t").findings

    assert machine.onward(*ending).code == 0

    assert [each.uuid for each in other.all.listed()] == [other.uuid]


def test_sending_from_a_task_s_terminal_spares_that_one(machine):
    mended_task(machine)
    command = "onward send t --no-encrypt --file ~"
    uuid = machine.onward("term", "create", command, "--task", "t")["uuid"]

    assert machine.onward("term", "wait", uuid, "onward take", "--timeout", "60")["kind"] == "found"


def test_stopping_the_run_that_started_the_host_spares_other_terminals(machine, model):
    model.plays(Shell("onward term create"), hold := Hold())
    machine.run("--detach", "--permissions", "shell", "--no-terminals")
    hold.wait()
    other = Term(machine)

    assert machine.onward("stop", "t")["state"] == "stopped"

    other.send("echo al''ive").finds("alive")
    assert [each.owner for each in other.all.listed()] == ["task:t", None]


def test_closing_a_terminal_spares_a_run_that_was_started_in_it(machine, model):
    model.plays(hold := Hold(), *report())
    term = Term(machine, "onward run --task t Work.")
    hold.wait()

    term.all.close(term.about)

    hold.release()
    assert machine.onward("wait", "t")["state"] == "done"


def test_a_run_below_shell_cannot_open_one_by_the_command(bare_machine):
    body = """
        del os.environ["ONWARD_TASK"]
        finish(os.popen("onward term create --json").read())
    """
    stand_in.install(bare_machine, body)

    assert "not_allowed" in bare_machine.run()["summary"]


def test_a_send_that_is_refused_closes_nothing(machine):
    machine.write({"key": IN_SOURCE}, mended_task(machine))
    machine.onward("term", "create", "--task", "t")

    assert machine.onward("send", "t", "--no-encrypt", "--file", machine.root).code == 3
    assert len(machine.onward("term", "list").json) == 1

"""The user's untracked files from before a task stay behind when it is sent."""

import json

import pytest

from tests.rig.script import Say, Shell, Write, report

pytestmark = pytest.mark.stand_in_agents

SEND = ("send", "t", "--no-encrypt", "--file", "../t.parcel", "--dry-run")


def travelling(sent):
    return [each["path"] for each in sent["changes"]]


def staying(sent):
    return [each["message"] for each in sent["left_behind"] if each["kind"] == "untracked"]


def test_only_what_the_task_made_or_changed_travels_unasked(machine, model):
    machine.write({"my notes/todo.txt": "Mine", "draft.py": "A = 1\n"})
    model.plays(Write("draft.py", "A = 2\n"), Write("new.py", ""), *report())
    machine.run()

    sent, asked = machine.onward(*SEND), machine.onward(*SEND, "--with-untracked")

    assert travelling(sent) == ["draft.py", "new.py"]
    assert staying(sent)[0].endswith(": my notes/todo.txt")
    assert (travelling(asked), staying(asked)) == (["draft.py", "my notes/todo.txt", "new.py"], [])


@pytest.mark.parametrize("is_adopted", [True, False], ids=["adopted", "own session"])
def test_what_a_session_made_before_it_was_a_task_travels(machine, model, is_adopted):
    machine.write({"notes.txt": "Mine"})
    model.plays(Write("new.py", ""), Shell("""python -c 'open("made.txt", "w")'"""), Say("Done."))
    started = machine.execute("codex", "exec", "--json", "-C", ".", "-", stdin=b"Begin")
    session = json.loads(started.out.split("\n")[0])["thread_id"]
    if is_adopted:
        machine.onward("task", "adopt", session, "--task", "t")

    sent = machine.onward(*SEND, env={} if is_adopted else {"CODEX_THREAD_ID": session})

    assert travelling(sent) == ["made.txt", "new.py"]
    assert staying(sent)[0].endswith(": notes.txt")

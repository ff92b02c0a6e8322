"""Asking the judge, in a process of its own.

However the judge fails, the hook is left to answer. And if the agent kills the hook, as it does
when a person presses Esc, the judge is left to end the checks that it started.
"""

import json
import os
import signal
import threading
from contextlib import suppress

from onward.hook.events import Event
from onward.hook.limits import GuardError, TimeIsUp, allow, give_up, not_verified
from onward.hook.memory import Memory

_CLEAN_UP_SECONDS = 8
_DIED = "The guard's process ended without a verdict. Try `onward doctor`."

# What to tell the agent, what to tell the person, and whether every claim was verified.
Words = tuple[str | None, str | None, bool]


def ask_judge(event: Event, memory: Memory, tree: str | None, *, may_send_back: bool) -> Words:
    """Return what the judge says. If it fails or runs out of time, return a note that says so."""
    (answers, answering), (watching, alive) = os.pipe(), os.pipe()
    if not (judge := os.fork()):
        try:
            os.close(alive)
            _detach(watching)
            with open(answering, "w") as pipe:
                print(json.dumps(_words(event, memory, tree, may_send_back)), file=pipe)
        finally:
            os._exit(0)
    os.close(answering)
    try:
        with open(answers, "rb") as answer:
            line = answer.readline()
    except TimeIsUp as error:
        _end(judge)
        return None, not_verified(error), False
    if not line:
        return None, not_verified(GuardError(_DIED)), False
    send_back, note, has_verified_claims = json.loads(line)
    return send_back, note, has_verified_claims


def _detach(watching: int) -> None:
    """Leave the hook's process group and pipes, and give up as soon as the hook has gone."""
    os.setsid()
    nothing = os.open(os.devnull, os.O_RDWR)
    for descriptor in (0, 1, 2):
        os.dup2(nothing, descriptor)
    signal.signal(signal.SIGTERM, give_up)
    threading.Thread(target=_watch, args=(watching, threading.get_ident()), daemon=True).start()


def _watch(watching: int, judge: int) -> None:
    os.read(watching, 1)
    signal.pthread_kill(judge, signal.SIGTERM)


def _end(judge: int) -> None:
    os.kill(judge, signal.SIGTERM)
    with suppress(TimeIsUp):
        allow(_CLEAN_UP_SECONDS)
        os.waitpid(judge, 0)
        return
    os.kill(judge, signal.SIGKILL)


def _words(event: Event, memory: Memory, tree: str | None, may_send_back: bool) -> Words:
    try:
        return _end_turn(event, memory, tree, may_send_back)
    except Exception as error:
        return None, not_verified(error), False


def _end_turn(event: Event, memory: Memory, tree: str | None, may_send_back: bool) -> Words:
    from onward.system.startup import collect_rarely, importing

    with importing():
        from onward.actions.guard.end_turn import end_turn
        from onward.model.errors import OnwardError
        from onward.model.guard import Turn
        from onward.model.options import AgentName
        from onward.system.home import Home

    collect_rarely()
    turn = Turn(
        agent=AgentName(event.agent),
        session=event.session,
        transcript=event.transcript or None,
        folder=memory.folder,
        id=event.turn,
        message=event.message,
        tree_at_prompt=memory.first_tree,
        began=memory.began,
        commit_at_prompt=memory.first_commit,
        tree=tree,
        may_send_back=may_send_back,
    )
    try:
        answer = end_turn(Home.current(), turn)
    except OnwardError as error:
        raise GuardError(f"{error.problem.message} {error.problem.hint}") from error
    return answer.send_back, answer.note, answer.has_verified_claims

"""Giving up a session that cannot go on, so that the next step starts from the handoff."""

import re

from msgspec.structs import replace

from onward.agents import AGENTS
from onward.agents.protocol import StepResult
from onward.agents.refusals import is_for_another_account, rejects_history
from onward.model.task import Session
from onward.model.text import one_line
from onward.runs.recorder import RunRecorder

_NEW_ONE = "so a new one starts from the handoff."
_ADDRESS = re.compile(r"[\w.+'-]{1,64}@[\w-]+(\.[\w-]+)+")


class LostSessions:
    def __init__(self, recorder: RunRecorder) -> None:
        self._recorder = recorder
        self._has_given_up = False  # on a session, since the last step that worked

    def note_success(self) -> None:
        self._has_given_up = False

    def give_up(self, result: StepResult, *, refused: bool) -> bool:
        """Set the session aside if the error shows that it cannot go on. Return whether it does.

        `refused` says that the session was resumed, and the agent then did nothing. If a session's
        replacement is rejected too, it stays: yet another would hardly fare better.
        """
        recorder, session = self._recorder, self._recorder.session
        if session is None or (self._has_given_up and not refused):
            return False
        if not (why := _why_lost(session, result, refused=refused)):
            return False
        said = _ADDRESS.sub("(an e-mail address)", one_line(result.error or "", 2000))
        recorder.note("session_lost", f"{why} It said: {one_line(said, 200)}")
        recorder.note_session(replace(session, unusable=True))
        self._has_given_up = True
        return True


def _why_lost(session: Session, result: StepResult, *, refused: bool) -> str | None:
    agent, error = AGENTS[session.agent], result.error or ""
    if refused and is_for_another_account(error):
        return (
            f"The session {session.id} belongs to another account, and {agent.title} will not "
            f"resume it under this sign-in, {_NEW_ONE} To try such a session under your own "
            "account, give --allow-account-switch to its first `continue`."
        )
    if rejects_history(error):
        return f"The model's API rejects the history of the session {session.id}, {_NEW_ONE}"
    if refused and (result.out_of == "context" or re.search(agent.cannot_resume, error)):
        return f"{agent.title} would not resume the session {session.id}, {_NEW_ONE}"
    return None

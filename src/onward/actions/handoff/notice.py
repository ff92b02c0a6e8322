"""`handoff notice`: tell a new session that a handoff is waiting."""

from contextlib import suppress

from onward.actions.handoff.check import check
from onward.model.errors import OnwardError
from onward.model.handoff import Scenario
from onward.model.text import one_line
from onward.system.home import Home


def notice(home: Home) -> dict[str, object] | None:
    """Return the hook output that tells a new session of a waiting handoff, if there is one.

    It quotes none of the file's text, which may have come with a clone and is not trusted.
    """
    from onward.agents.claude.user_hooks import session_context
    from onward.worktrees.environment import TASK_VARIABLE

    with suppress(OnwardError, OSError):
        found = None if TASK_VARIABLE in home.env else check(home, None, None)
        if found and found.scenario is not Scenario.COMPLETE:
            return session_context(
                f"A handoff is waiting in {one_line(found.file, 300)} ({found.scenario}). "
                "Mention it to the user, who can pick it up with `/handoff resume`."
            )
    return None

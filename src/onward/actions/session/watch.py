"""`watch` of a session that Onward did not start."""

import time
from collections.abc import Callable

from onward.evidence.audits import call_moment, moment_of
from onward.evidence.calls import CallLog
from onward.model.activity import CallDetached
from onward.model.audit import Moment, Watched
from onward.sessions.locating import Located
from onward.sessions.reader import SessionReader


def follow_session(
    located: Located,
    show: Callable[[Moment], None],
    timeout: float | None,
    ready: Callable[[], None],
) -> Watched:
    """Show what a session writes from now on. A call is shown as it starts and as it ends."""
    from onward.system.wakeups import Wakeups

    deadline = time.monotonic() + (float("inf") if timeout is None else timeout)
    log = CallLog(SessionReader(*located, only_the_end=True))
    log.catch_up()
    with Wakeups() as wakeups:
        ready()
        shown = 0
        while time.monotonic() < deadline:
            wakeups.on_change(*log.reader.paths)
            wakeups.wait(min(0.5, deadline - time.monotonic()))
            for activity, call, by_subagent in log.update():
                told = call_moment(call) if call else moment_of(activity, by_subagent=by_subagent)
                if told and not isinstance(activity, CallDetached):
                    told.outcome = None if call and activity is call.start else told.outcome
                    show(told)
                    shown += 1
    return Watched(located.agent, str(located.path), shown)

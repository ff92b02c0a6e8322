"""The hook's time limit, and the note for a person when the hook gives up."""

import signal

NOT_VERIFIED = "Onward: this turn is not verified."


class TimeIsUp(BaseException):
    """The hook must give up. It is no Exception, so that code which handles errors lets it by."""


class GuardError(Exception):
    """A failure whose text is meant for the person."""


def allow(seconds: float) -> None:
    """Raise TimeIsUp after that many seconds from now. With 0, lift the limit."""
    signal.signal(signal.SIGALRM, give_up)
    signal.setitimer(signal.ITIMER_REAL, seconds)


def give_up(*_: object) -> None:
    raise TimeIsUp


def not_verified(error: BaseException) -> str:
    """Return the note that says why the guard gave no verdict."""
    if isinstance(error, TimeIsUp):
        why = "The guard ran out of time. If the checks are slow, name quicker `guard_checks`."
    elif isinstance(error, GuardError):
        why = str(error)
    else:
        why = f"The guard failed ({type(error).__name__}: {str(error)[:300]}). Try `onward doctor`."
    return f"{NOT_VERIFIED} {''.join(each if each.isprintable() else ' ' for each in why)}"

"""`withdraw`: take back messages that have not reached the agent yet."""

from onward.actions.task._inspect import report_on
from onward.actions.task._leases import require_available
from onward.model.errors import ErrorKind, OnwardError
from onward.model.remedies import Remedy
from onward.model.report import Report
from onward.model.text import one_line
from onward.model.verdict import Finding
from onward.runs.reports import queued_messages
from onward.store.registry import Registry
from onward.system.home import Home
from onward.tasks.transitions.messages import withdraw


def withdraw_messages(home: Home, name: str, which: str | None, owner: str | None) -> Report:
    """Withdraw the queued message whose id starts with `which`, or all of them if that is None."""
    with Registry(home) as registry:
        # excludes the supervisor's transaction that takes the messages
        with registry.transaction():
            task = registry.task(name)
            require_available(registry, task, owner)
            waiting = task.history.waiting_messages()
            run = registry.latest_run(task)
            queued = {each.id for each in queued_messages(waiting, run)}
            meant = [each for each in waiting if each.id.startswith(which or "")]
            chosen = [each for each in meant if each.id in queued]
            if meant and not chosen and run and run.start.remote:
                raise _sent_with_the_run(task.handle)
            if not chosen or (which is not None and (len(chosen) > 1 or not which)):
                raise _nothing_to_withdraw(task.handle, which, len(chosen))
            task = withdraw(registry, task, chosen)
        said = (Finding("withdrawn", f"Withdrawn: {one_line(each.text, 200)}") for each in chosen)
        return report_on(registry, task, said)


def _sent_with_the_run(name: str) -> OnwardError:
    return OnwardError(
        ErrorKind.NO_MESSAGE,
        f"The message has left with the remote run of {name}, so it cannot be withdrawn alone.",
        "If no worker has given it to an agent yet, you can withdraw it once the run is stopped.",
        Remedy.onward("Stop the run", "stop", name),
    )


def _nothing_to_withdraw(name: str, which: str | None, fitting: int) -> OnwardError:
    if which is None:
        message = f"The task {name} has no queued message. The agent has been given them all."
    else:
        how_many = "Several queued messages have" if fitting else "No queued message has"
        message = f"{how_many} an id that starts with {one_line(which, 40)!r}."
    return OnwardError(
        ErrorKind.NO_MESSAGE, message, "", Remedy.onward("List the queued messages", "status", name)
    )

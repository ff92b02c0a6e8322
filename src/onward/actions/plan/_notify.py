"""Running the user's `notify` command when a plan ends, pauses or needs a person.

The command may take a while, so a process of its own waits for it:

python -m onward.actions.plan._notify STATE_DIR PLAN_ID
"""

import os
import subprocess
import sys
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryFile

import msgspec

from onward.actions.plan._finding import plan_handle
from onward.actions.plan.status import plan_report
from onward.model.errors import OnwardError
from onward.model.plan import PlanReport, PlanState, PlanTaskState
from onward.plans.observing import observe_plan
from onward.plans.standing import Phase, PlanStanding, TaskStanding
from onward.plans.summary import screen_text
from onward.redaction.known_values import found_in, known_values
from onward.runs.notify import notifying, with_texts
from onward.store.plans import plan_by_id, plan_dir
from onward.store.registry import Registry
from onward.system.files import write_atomically
from onward.system.home import Home

_WORTH_TELLING = (PlanState.DONE, PlanState.NEEDS_YOU, PlanState.PAUSED, PlanState.LOST)


def notify_of_plan(registry: Registry, standing: PlanStanding) -> None:
    """Run the command if the standing has news. It returns at once, and never fails."""
    home, plan = registry.home, standing.plan
    file, news = plan_dir(home, plan.id) / "notified.json", _news(standing)
    with suppress(OSError, OnwardError):
        if news == (told := _already_told(file)):
            return
        write_atomically(file, msgspec.json.encode(news))
        if news - told and (command := plan.reading.options.notify):
            report = plan_report(standing, plan_handle(registry, plan))
            _start(home, plan.id, msgspec.json.encode((command, report)))


def notify_of_loss(home: Home, plan_id: str) -> None:
    """Run the command for a plan whose driver has died."""
    if Registry.file(home).exists():
        with Registry(home) as registry:
            notify_of_plan(registry, observe_plan(registry, plan_id))


def _news(standing: PlanStanding) -> set[str]:
    """Return a key for each thing that a person should hear of. A stuck run tells of itself."""
    if standing.state in (PlanState.STOPPED, PlanState.LANDED):
        return set()
    news = {
        f"{each.name} {each.started.now.run.id if each.started and each.started.now.run else ''}"
        for each in standing.tasks
        if each.state is PlanTaskState.NEEDS_YOU and each.phase is not Phase.STUCK
        if not _is_being_retried(each)
    }
    if standing.state in _WORTH_TELLING:
        news.add(f"{standing.state}:{standing.plan.resumed_at}")
    return news


def _is_being_retried(each: TaskStanding) -> bool:
    """Return whether `retry` has set the task's runs aside, and has yet to start the next."""
    return bool(each.started and not each.started.now.run and each.started.task.history.runs)


def _already_told(file: Path) -> set[str]:
    try:
        return msgspec.json.decode(file.read_bytes(), type=set[str])
    except (OSError, msgspec.DecodeError):
        return set()


def _start(home: Home, plan_id: str, order: bytes) -> None:
    with TemporaryFile(dir=plan_dir(home, plan_id)) as stdin:
        stdin.write(order)
        stdin.seek(0)
        module = "onward.actions.plan._notify"
        command = [sys.executable, "-P", "-m", module, str(home.state), plan_id]
        subprocess.Popen(command, stdin=stdin, env=home.env)


def main(state: str, plan_id: str) -> None:
    from onward.redaction.scanning import mask_thoroughly  # most such commands post to a service

    command, report = msgspec.json.decode(sys.stdin.buffer.read(), type=tuple[str, PlanReport])
    home = Home(Path(state), Path(os.devnull), dict(os.environ))
    with Registry(home) as registry:
        plan = plan_by_id(registry, plan_id)
    folder, own = Path(plan.created.folder), plan_dir(home, plan.id)
    texts = (plan.file.context, *(each.text for each in plan.file.tasks))
    known = (*known_values(folder if folder.is_dir() else None), *found_in(texts))
    masked = with_texts(msgspec.to_builtins(report), cache(partial(mask_thoroughly, known=known)))
    about = {
        "ONWARD_PLAN": plan.name,
        "ONWARD_TASK": plan.name,
        "ONWARD_TASK_ID": "",
        "ONWARD_STATE": report.state,
        "ONWARD_VERDICT": "",
        "ONWARD_MESSAGE": screen_text(msgspec.convert(masked, PlanReport)),
    }
    with suppress(OSError), notifying(command, masked, home.env | about, folder, own):
        pass


if __name__ == "__main__":
    main(*sys.argv[1:])

"""`demo --plan`: three tasks run in order, a false "done" is sent back, and the plan lands."""

from collections.abc import Callable, Generator

from onward.actions.plan.land import land_plan
from onward.actions.plan.run import run_plan
from onward.actions.task._chosen_options import Choices
from onward.actions.task.log import task_log
from onward.demo.night import FILES, PLAN_FILE, PLAYS
from onward.demo.shop import CHECK
from onward.demo.stage import staged
from onward.demo.story import Scene
from onward.model.plan import PlanChoices, PlanReport, PlanState
from onward.model.run import Tell
from onward.model.worktree import LandingWay
from onward.system.home import Home


def play_night(
    tell: Tell, follow: Callable[[Home, PlanReport], PlanReport]
) -> Generator[object, None, None]:
    """Yield each scene, and then what its command returns. `follow` waits for the plan's end."""
    with staged(PLAYS, FILES) as stage, stage.alice.acting() as home:
        folder = stage.alice.clone
        file = folder / PLAN_FILE
        yield Scene("In the evening, Alice has a plan", f"alice$ cat {PLAN_FILE}")
        yield file.read_text()
        command = f'alice$ onward plan run {PLAN_FILE} --check "{CHECK}"'
        yield Scene("Two tasks run side by side, and the third waits for them", command)
        started = run_plan(home, file, PlanChoices(), Choices(folder=folder, checks=(CHECK,)))
        report = follow(home, started)
        yield Scene("In the morning", "alice$ onward plan status")
        yield report
        if report.state is not PlanState.DONE:
            return
        title = "One agent said “All tests pass” too early, and was sent back"
        yield Scene(title, "alice$ onward log tax | grep verdict")
        yield [entry for entry in task_log(home, "tax") if entry.kind == "verdict"]
        yield Scene("Her own branch changes only now", "alice$ onward plan land")
        yield land_plan(home, report.id, LandingWay(), tell)
        yield Scene("Onward ticked each box, on evidence", f"alice$ grep -F '[x]' {PLAN_FILE}")
        yield "\n".join(line for line in file.read_text().splitlines() if "[x]" in line)

"""A plan that exists only as histories in memory, for tests of its pure functions."""

import itertools

from onward.model import entries as e
from onward.model import plan_history as p
from onward.model.errors import ErrorKind, Problem
from onward.model.history import History, Run
from onward.model.holds import Hold, HoldKind
from onward.model.options import AgentName, Options, Permissions
from onward.model.plan import PlanChoices, PlanFile, PlanFormat, PlanTask
from onward.model.role import Role
from onward.model.run import Purpose, RunProgress, RunSpec, State
from onward.model.task import PlanLink, Task
from onward.model.verdict import Judgement, Verdict
from onward.model.worktree import Landing
from onward.plans.standing import Started, plan_standing
from onward.tasks.standing import Observed, standing

BRANCH = "plan/night"
_WORK = RunSpec(Purpose.WORK, Role.IMPLEMENT, AgentName.CLAUDE, None, Permissions.EDIT)


class PlanHistories:
    """Each method adds the entries that Onward would store for that event."""

    def __init__(self, after, *, ticked=(), parallel=2):
        """`after` gives each task's name, in the file's order, with the names that it is after."""
        tasks = tuple(
            PlanTask(name=n, title=n, text="", line=1, after=tuple(a), is_ticked=n in ticked)
            for n, a in after.items()
        )
        self._clock, self.is_driven = itertools.count(1), True
        places = dict.fromkeys(("path", "folder", "main", "start"), "")
        choices = PlanChoices(parallel=parallel)
        self._entries = [
            p.PlanCreated(at=0, name="night", base="main", choices=choices, **places),
            p.PlanRead(PlanFile(format=PlanFormat.SECTIONS, context="", tasks=tasks)),
        ]
        self._histories, self.live = {}, {}

    def standing(self):
        found = {name: self._started(name) for name in self._histories}
        return plan_standing(p.Plan(tuple(self._entries)), found, is_driven=self.is_driven)

    def to_plan(self, kind, *fields):
        self._entries.append(kind(*fields, at=next(self._clock)))

    def add(self, name, kind, *fields, **more):
        entry = kind(*fields, **more, at=next(self._clock))
        self._histories[name] = self._histories.get(name, History()).plus(entry)

    def create(self, name):
        self._histories[name] = History()

    def start(self, name):
        self.add(name, e.RunStarted, f"run{next(self._clock)}", _WORK)
        self.live[name] = State.WORKING

    def end(self, name, state):
        self.add(name, e.RunEnded, self._histories[name].latest_run.id, state)
        del self.live[name]

    def finish(self, name, judgement=Judgement.VERIFIED):
        self.add(name, e.VerdictGiven, Verdict(judgement, "No check ran", None), e.Occasion.CHECK)
        self.end(name, State.DONE)

    def fail(self, name):
        self.end(name, State.FAILED)

    def ask(self, name):
        self.add(name, e.QuestionAsked, Role.IMPLEMENT, "Which colour?")
        self.end(name, State.NEEDS_INPUT)

    def hold(self, name):
        self.add(name, e.Inspected, (Hold(HoldKind.STASH, "It took a stash.", "key"),))
        self.finish(name)

    def accept(self, name):
        self.add(name, e.HoldsAccepted, ("key",), "ada")

    def get_stuck(self, name):
        self.live[name] = State.STUCK

    def lose(self, name):
        del self.live[name]

    def move_base(self, name, base=BRANCH, pushed_to=None):
        self.add(name, e.LandingTried, base, Landing(base, "before", "after", pushed_to))

    def land(self, name, base=BRANCH):
        self.move_base(name, base)
        self.close(name)

    def land_on_main(self, name):
        self.land(name, "main")

    def push(self, name):
        self.move_base(name, pushed_to="origin")

    def find_no_change(self, name):
        problem = Problem.of(ErrorKind.NOTHING_TO_LAND, "It has no changes.", "")
        self.add(name, e.LandingTried, BRANCH, None, problem)

    def undo(self, name):
        self.add(name, e.LandingUndone, self._histories[name].final_landing, "reverted")
        self.reopen(name)

    def retry(self, name):
        self.add(name, e.Retried, Role.IMPLEMENT, (), ())

    def close(self, name):
        self.add(name, e.Closed)

    def reopen(self, name):
        self.add(name, e.Reopened)

    def skip(self, name):
        self.to_plan(p.PlanTaskSkipped, name)

    def stop(self, _=None):
        self.to_plan(p.PlanStopped)
        for name in list(self.live):
            self.end(name, State.STOPPED)

    def resume(self, _=None):
        self.to_plan(p.PlanResumed)
        self.is_driven = True

    def reboot(self, _=None):
        self.is_driven, self.live = False, {}

    def _started(self, name):
        history, link = self._histories[name], PlanLink("id", "night", name)
        run = history.latest_run
        if name in self.live:
            run = Run(run.start, None, RunProgress(state=self.live[name]), is_alive=True)
        task = Task(name, f"id-{name}", "", "", "", Options(), plan=link, history=history)
        return Started(task, standing(history, Observed(0, run)))

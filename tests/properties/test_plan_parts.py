"""A plan that lands in parts, merged or squashed, while tasks and parts are undone."""

import pytest

from onward.actions.land.land import land_task
from onward.actions.land.undo import undo_landing
from onward.actions.plan.land import land_plan
from onward.actions.plan.status import plan_status
from onward.actions.task._chosen_options import Choices
from onward.model.errors import ErrorKind, OnwardError
from onward.model.worktree import LandingWay
from onward.store.plans import landing_task_ids
from tests.properties.sequences import quietly, seeds
from tests.properties.test_plan_sequences import BEFORE, PlanPlayer

pytestmark = pytest.mark.stand_in_agents


class PlanPartsPlayer(PlanPlayer):
    goals = frozenset({"part landed", "part undone", "undone", "landed"})

    def agent(self, _spec, _prompt, folder):
        with self.machine.registry() as registry:
            [task] = (t for t in registry.tasks() if t.folder == str(folder) and t.is_open)
        assert task.plan, "the tasks change different files, so nothing can conflict"
        if task.plan.task not in self.work and self.chance.random() < 0.5:
            self.work[task.plan.task] = None
            return {"status": "NEEDS_USER_INPUT", "summary": "", "question": "Which colour?"}
        text = self.work[task.plan.task] = f"{self.runs.steps}\n"
        (folder / self.file_of(task.plan.task)).write_text(text)
        return {"status": "DONE", "summary": "Done"}

    def do_land(self):
        way = LandingWay(squash=self.chance.random() < 0.5, anyway=True)
        self.trail.append(f"  squash: {way.squash}")
        try:
            report = land_plan(self.home, self.name, way, quietly, self.runs.play)
        except OnwardError as error:
            if error.problem.kind in (ErrorKind.NOT_DONE, ErrorKind.NOTHING_TO_LAND):
                raise
            pytest.fail(f"Nothing stands in its way, but: {error}")
        self.assert_has_the_landed_work("main")
        self.reached.add("landed" if report.state == "landed" else "part landed")

    def do_undo(self):
        name = self.one_in("landed")
        self.trail.append(f"  {name}")
        if self.tasks[name].id:
            undo_landing(self.home, self.tasks[name].id, Choices(), quietly)
            self.reached.add("undone")

    def do_undo_part(self):
        with self.machine.registry() as registry:
            parts = map(registry.task_by_id, landing_task_ids(registry, self.report.id))
            landed = [each for each in parts if each.history.final_landing]
        if landed:
            undo_landing(self.home, landed[-1].id, Choices(), quietly)
            self.reached.add("part undone")

    def do_land_again(self):
        name = self.one_in("needs_you")
        self.trail.append(f"  {name}")
        if self.work.get(name) and self.tasks[name].state == "needs_you":
            land_task(self.home, self.tasks[name].id, LandingWay(), Choices(), quietly, quietly)

    def every_verb(self):
        return "time land undo undo_part skip land_again"

    def likely_verbs(self):
        usual = {
            "running": "time",
            "needs_you": "continue continue land land skip land_again",
            "done": "land" if self.with_state("landed") else "begin",
            "landed": "begin undo undo_part",
        }
        return usual.get(self.report.state, "resume")

    def assert_promises(self):
        report = self.report = plan_status(self.home, self.name)
        self.tasks = dict(zip(BEFORE, report.tasks, strict=True))
        assert self.machine.git("status", "--porcelain") == "", "the user's checkout was edited"
        if report.state == "landed":
            self.assert_has_the_landed_work("main")


@pytest.mark.parametrize("seed", seeds(1))
def test_main_has_just_the_tasks_that_the_plan_calls_landed(machine, monkeypatch, seed):
    PlanPartsPlayer(machine, monkeypatch, seed).play()

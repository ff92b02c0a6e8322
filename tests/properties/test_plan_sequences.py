"""Random sequences of verbs on a plan, between the turns of its driver and the steps of its agents.

When a plan has landed, the sequence goes on with a new one.
"""

import subprocess
import time

import pytest

from onward.actions.housekeeping.gc import clean_up
from onward.actions.land.accept import accept_holds, holds_to_accept
from onward.actions.land.undo import undo_landing
from onward.actions.plan.land import land_plan
from onward.actions.plan.resume import resume_plan
from onward.actions.plan.run import run_plan
from onward.actions.plan.skip import skip_task
from onward.actions.plan.status import plan_status
from onward.actions.plan.stop import stop_plan
from onward.actions.task._chosen_options import Choices
from onward.actions.task.continue_ import continue_task
from onward.forges import github_limits
from onward.model.errors import ErrorKind, OnwardError
from onward.model.plan import PlanChoices
from onward.model.worktree import LandingWay
from tests.properties.sequences import Player, quietly, seeds
from tests.rig.in_process import STEP_COST, InProcessDriver
from tests.rig.plans import sections
from tests.rig.worktrees import tip

pytestmark = pytest.mark.stand_in_agents

CHECK = "! grep -rqs --include='*.txt' -e broken -e '<<<<<<<' ."
# Each task, with all that must come before it.
BEFORE = {"a": "", "b": "a", "c": "", "d": "abc"}
PLAN, PARALLEL = sections(a="", b="a", c="", d="b, c"), 2
WORK = [*["good"] * 5, *["shared"] * 4, "broken", "question", "half", "crash"]


class PlanPlayer(Player):
    goals = frozenset({"skipped", "stopped a run", "resumed", "undone", "landed"})

    def __init__(self, machine, monkeypatch, seed):
        super().__init__(machine, monkeypatch, seed)
        self.driver, self.plans = InProcessDriver(monkeypatch, self.home), 0

    def begin(self):
        self.plans += 1
        self.name = f"night{self.plans}"
        self.machine.write({f"{self.name}.md": PLAN})
        self.machine.commit()
        # The test's own account.
        self.main, self.earlier_steps = tip(self.machine), self.runs.steps
        self.work = {}  # each task's last text, or None if its agent has not said DONE
        self.skipped, self.started, self.is_stopped = set(), set(), False
        self.driver.kill()
        self.do_run()

    def agent(self, _spec, _prompt, folder):
        assert folder != self.machine.project, "it is in the user's checkout"
        with self.machine.registry() as registry:
            [task] = (t for t in registry.tasks() if t.folder == str(folder) and t.is_open)
        what = self.chance.choice(WORK) if task.plan else "shared"
        self.trail.append(f"  {task.name}: {what}")
        if what == "crash":
            return None
        text, shared = f"{what} {self.runs.steps}\n", folder / "shared.txt"
        if what == "shared" or (shared.exists() and "<<<<<<<" in shared.read_text()):
            shared.write_text(f"{self.runs.steps}\n")
        status = {"question": "NEEDS_USER_INPUT", "half": "IN_PROGRESS"}.get(what, "DONE")
        if task.plan:
            (folder / self.file_of(task.plan.task)).write_text(text)
            self.work[task.plan.task] = text if status == "DONE" else None
        question = "Which colour?" if what == "question" else None
        return {"status": status, "summary": what, "question": question}

    def file_of(self, name):
        return f"{self.name}-{name}.txt"

    def one_in(self, *states):
        """Return the name of a task in one of these states, or else of any task."""
        found = [name for name, each in self.tasks.items() if each.state in states]
        return self.chance.choice(found or list(BEFORE))

    # What happens by itself

    def do_turn(self):
        before = self.runs.live
        self.driver.take_turn()
        if self.runs.live != before:
            assert not self.is_stopped, "a stopped plan has started a run"
            assert len(self.runs.live) <= max(PARALLEL, len(before)), "too many run at once"

    def do_work(self):
        if self.runs.live:
            self.runs.play_one(self.chance.choice(self.runs.live))

    def do_time(self):
        self.runs.play()
        self.do_turn()
        self.do_turn()

    def do_kill(self):
        self.driver.kill()

    def do_move_main(self):
        self.machine.write(
            {self.chance.choice(["other.txt", "shared.txt"]): f"{len(self.trail)}\n"}
        )
        self.machine.commit()
        self.main = tip(self.machine)

    # The verbs

    def do_run(self):
        choices = Choices(folder=self.machine.project, checks=(CHECK,), max_steps=1)
        file = self.machine.project / f"{self.name}.md"
        run_plan(self.home, file, PlanChoices(parallel=PARALLEL), choices)
        self.is_stopped = False

    def do_stop(self):
        had_runs = bool(self.runs.live)
        report = stop_plan(self.home, self.name)
        self.is_stopped = report.state == "stopped"
        if report.state != "done":
            assert (report.state, self.runs.live) == ("stopped", [])
            self.reached.update(["stopped a run"] * had_runs)

    def do_resume(self):
        assert resume_plan(self.home, self.name).state in ("running", "needs_you", "done")
        self.reached.update(["resumed"] * self.is_stopped)
        self.is_stopped = False

    def do_skip(self):
        name = self.one_in("needs_you") if self.chance.random() < 0.5 else self.one_in()
        skip_task(self.home, self.name, name)
        assert self.tasks[name].state != "landed"
        self.skipped.add(name)
        self.reached.add("skipped")

    def do_continue(self):
        continue_task(self.home, self.tasks[self.one_in("needs_you")].id, "Blue.", Choices())

    def do_undo(self):
        name = self.one_in("landed")
        if self.tasks[name].id:
            undo_landing(self.home, self.tasks[name].id, Choices(), quietly)
            assert (
                plan_status(self.home, self.name).tasks[list(BEFORE).index(name)].state != "landed"
            )
            self.reached.add("undone")

    def do_gc(self):
        cleanup = clean_up(self.home, time.time(), dry_run=False)
        assert plan_status(self.home, self.name) == self.report
        ours = [each.id for each in self.tasks.values() if each.id]
        assert not [each for each in cleanup.removed if any(key in each.name for key in ours)]

    def do_land(self):
        way = LandingWay(squash=self.chance.random() < 0.3)
        report = land_plan(self.home, self.name, way, quietly, self.runs.play)
        assert (self.report.state, report.state) == ("done", "landed")
        self.assert_has_the_landed_work("main")
        assert subprocess.run(["bash", "-c", CHECK], cwd=self.machine.project).returncode == 0
        self.reached.add("landed")
        self.begin()

    def every_verb(self):
        return "turn turn work work kill move_main run stop resume skip undo gc land"

    def likely_verbs(self):
        wanted = {
            "stop": "stopped a run" not in self.reached and self.runs.live,
            "undo": "undone" not in self.reached and self.with_state("landed"),
            "skip": "skipped" not in self.reached,
        }
        usual = {
            "running": "time time time time turn work",
            "needs_you": "continue continue continue skip",
            "done": "land land land" if self.with_state("landed") else "begin",
        }
        verbs = usual.get(self.report.state, "resume resume run")
        return " ".join([verbs, *(verb for verb, is_wanted in wanted.items() if is_wanted)])

    do_begin = begin

    # The promises

    def with_state(self, state):
        return {name for name, each in self.tasks.items() if each.state == state}

    def assert_promises(self):
        report = self.report = plan_status(self.home, self.name)
        self.tasks = dict(zip(BEFORE, report.tasks, strict=True))
        landed = self.with_state("landed")
        for name in {name for name, each in self.tasks.items() if each.id} - self.started:
            assert name not in self.skipped, "a skipped task has started"
            assert set(BEFORE[name]) <= landed | self.skipped, "a task has started too early"
            self.started.add(name)
        assert self.with_state("skipped") == self.skipped
        assert (report.state == "done") == (landed | self.skipped == set(BEFORE))
        assert report.state in ("stopped", "done") or not self.is_stopped
        assert (report.cost_usd or 0) == (self.runs.steps - self.earlier_steps) * STEP_COST
        assert all(self.tasks[name].next for name in self.with_state("needs_you"))
        self.assert_has_the_landed_work(report.branch)
        assert tip(self.machine) == self.main, "main has moved with no `plan land`"
        assert self.machine.git("status", "--porcelain") == "", "the user's checkout was edited"

    def assert_has_the_landed_work(self, branch):
        """The branch has each landed task's last work, finished and sound, and no other work."""
        files = self.machine.git("ls-tree", "--name-only", branch).split()
        assert {name for name in BEFORE if self.file_of(name) in files} == self.with_state("landed")
        for name in self.with_state("landed"):
            text = self.machine.git("show", f"{branch}:{self.file_of(name)}")
            assert text == self.work[name]
            assert "broken" not in text


class PlanPullPlayer(PlanPlayer):
    """The plan lands through a pull request on the fake GitHub, which a teammate merges."""

    goals = frozenset({"refused half-way", "opened", "updated", "landed"})

    def __init__(self, hub, monkeypatch, seed):
        super().__init__(hub.alice, monkeypatch, seed)
        self.hub, self.pushed_onto = hub, None  # where main was at the last `plan land --pr`
        monkeypatch.setattr(github_limits, "_BURST", 10_000)  # or each write would wait its turn

    def begin(self):
        super().begin()
        self.machine.git("push", "-q", "origin", "main")
        self.is_merged = self.is_held = False

    @property
    def pull(self):
        """The pull request that is open, if any."""
        found = [each for each in self.hub.repo.pulls() if each.state == "open"]
        assert len(found) <= 1, "a second pull request was opened"
        return found[0] if found else None

    def do_move_main(self):
        super().do_move_main()
        self.machine.git("push", "-q", "origin", "main")

    def do_land(self):
        earlier, way = self.pull and self.pull.pull.head, LandingWay(push=True, pr=True)
        try:
            report = land_plan(self.home, self.name, way, quietly, self.runs.play)
        except OnwardError as error:
            self.is_held = error.problem.kind == ErrorKind.HELD
            self.reached.update(["refused half-way"] * self.is_half_way())
            raise
        assert self.report.state == "done", "an unfinished plan was pushed"
        assert (report.state == "landed") == self.is_merged == (self.pull is None)
        if self.is_merged:
            self.assert_has_the_landed_work("main")
            self.reached.add("landed")
            self.begin()
            return
        head = self.pull.pull.head
        assert report.landing_task.pull_request.number == self.pull.number
        assert ("onward/verdict", "success") in self.hub.statuses(head), "it was not verified"
        assert not self.machine.git("rev-list", f"{head}..main"), "it was checked without main"
        assert not self.machine.git("rev-list", f"{head}..{earlier or head}"), "it was forced"
        self.assert_has_the_landed_work(head)
        self.pushed_onto = self.main
        self.reached.add("updated" if earlier not in (None, head) else "opened")

    def is_half_way(self):
        return self.report.state != "done" and bool(self.with_state("landed"))

    def do_accept(self):
        """Accept a conflict's resolution that has dropped a teammate's line."""
        holds = holds_to_accept(self.home, self.name, None)
        accept_holds(self.home, self.name, [hold.key for hold in holds], None)
        self.is_held = False

    def do_merge(self):
        how = self.chance.choice(["merge", "squash"])
        self.hub.api("PUT", f"/pulls/{self.pull.number}/merge", "bob", merge_method=how)
        self.machine.git("pull", "-q", "--ff-only")
        self.main, self.is_merged = tip(self.machine), True

    def every_verb(self):
        return "turn work kill move_main stop resume gc land"

    def likely_verbs(self):
        if self.is_half_way() and "refused half-way" not in self.reached:
            return "land"
        if self.report.state != "done":
            usual = {"running": "time", "needs_you": "continue continue skip"}
            return usual.get(self.report.state, "resume")
        if not self.with_state("landed"):
            return "begin"
        if self.is_held:
            return "accept"
        if not self.pull or self.pushed_onto != self.main:
            return "land"
        return "merge" if "updated" in self.reached else "move_main"

    do_begin = begin

    def assert_promises(self):
        super().assert_promises()
        assert self.hub.head() == self.main, "the remote's main has moved with no merge"


@pytest.mark.parametrize("seed", seeds(1))
def test_the_promises_last_through_any_sequence_of_a_plan_s_verbs(machine, monkeypatch, seed):
    PlanPlayer(machine, monkeypatch, seed).play()


@pytest.mark.parametrize("seed", seeds(1))
def test_they_last_when_the_plan_lands_through_a_pull_request(hub, monkeypatch, seed):
    PlanPullPlayer(hub, monkeypatch, seed).play()

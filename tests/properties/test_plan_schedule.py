"""What may start next, in plans of any shape and whatever happens to their tasks."""

from hypothesis import given
from hypothesis import strategies as st

from onward.model.plan import PlanState
from onward.plans.schedule import next_to_start
from tests.properties.damage import seeded
from tests.rig.plan_histories import PlanHistories

# For each stage that the test tracks, the events that can happen in it and where each leads.
EVENTS = {
    "new": {"skip": "skipped"},
    "working": {
        "finish": "finished",
        "ask": "asked",
        "fail": "failed",
        "hold": "held",
        "get_stuck": "stuck",
    },
    "stuck": {"finish": "finished", "fail": "failed"},
    "finished": {"land": "landed", "push": "pushed", "land_on_main": "gone", "close": "gone"},
    "asked": {"skip": "skipped", "close": "gone"},
    "failed": {"skip": "skipped", "land": "landed"},
    "held": {"accept": "finished", "skip": "skipped"},
    "pushed": {"land": "landed", "skip": "skipped"},
    "landed": {"undo": "undone"},
    "undone": {"land": "landed", "skip": "skipped"},
    "gone": {"skip": "skipped"},
}
SETTLED, BUSY = {"ticked", "skipped", "landed"}, {"working", "stuck", "finished"}


@st.composite
def graphs(draw):
    """Any graph without a cycle, in any order in the file."""
    names = [f"t{number}" for number in range(draw(st.integers(1, 8)))]
    after = {
        name: draw(st.sets(st.sampled_from(names[:n]), max_size=2).map(sorted)) if n else []
        for n, name in enumerate(names)
    }
    return {name: after[name] for name in draw(st.permutations(names))}


class Night:
    """A plan, beside the test's own simple account of each task's stage."""

    def __init__(self, after, ticked, parallel):
        self.after, self.parallel, self.is_halted = after, parallel, False
        self.plan = PlanHistories(after, ticked=ticked, parallel=parallel)
        self.stages = {name: "ticked" if name in ticked else "new" for name in after}

    def earlier(self, name):
        return {far for near in self.after[name] for far in (near, *self.earlier(near))}

    def chain(self, name):
        later = (self.chain(each) for each in self.after if name in self.after[each])
        return (self.stages[name] not in SETTLED) + max(later, default=0)

    def expected(self):
        stages = self.stages
        new = [name for name in stages if stages[name] == "new"]
        ready = [name for name in new if all(stages[n] in SETTLED for n in self.earlier(name))]
        ready += [name for name in stages if stages[name] == "interrupted"]
        ready.sort(key=lambda n: (stages[n] == "new", -self.chain(n), list(stages).index(n)))
        places = self.parallel - sum(stage in BUSY for stage in stages.values())
        return [] if self.is_halted else ready[: max(places, 0)]

    def start_what_may(self):
        standing = self.plan.standing()
        names = [each.name for each in next_to_start(standing)]
        assert names == self.expected()
        assert [each.name for each in next_to_start(standing, starting=names[:1])] == names[1:]
        assert (standing.state is PlanState.DONE) == (set(self.stages.values()) <= SETTLED)
        for name in names:
            self.happen(name, "start", "working")
        assert sum(stage in BUSY for stage in self.stages.values()) <= self.parallel or not names

    def happen(self, name, event, stage):
        getattr(self.plan, event)(name)
        self.stages[name] = stage

    def possible(self):
        return [
            (name, *event)
            for name, stage in self.stages.items()
            for event in EVENTS.get(stage, {}).items()
        ]

    def to_the_plan(self, event):
        for name in self.plan.live if event != "resume" else ():
            self.stages[name] = "interrupted"
        getattr(self.plan, event)()
        self.is_halted = event != "resume"


@seeded(150)
@given(after=graphs(), parallel=st.integers(1, 4), dice=st.randoms(use_true_random=True))
def test_exactly_the_most_urgent_free_tasks_start(after, parallel, dice):
    night = Night(after, {name for name in after if dice.random() < 0.2}, parallel)
    for _ in range(25):
        night.start_what_may()
        if dice.random() < (0.5 if night.is_halted else 0.1):
            night.to_the_plan("resume" if night.is_halted else dice.choice(["stop", "reboot"]))
        elif possible := night.possible():
            weights = [5 if event in ("finish", "land") else 1 for _, event, _ in possible]
            night.happen(*dice.choices(possible, weights)[0])


@seeded(40)
@given(after=graphs(), parallel=st.integers(1, 4))
def test_a_plan_whose_tasks_all_land_starts_each_once_and_ends(after, parallel):
    plan, started = PlanHistories(after, parallel=parallel), []
    for _ in after:
        for each in next_to_start(plan.standing()):
            plan.start(each.name)
            started.append(each.name)
        plan.finish(name := next(iter(plan.live)))
        plan.land(name)
    assert sorted(started) == sorted(after)
    assert plan.standing().state is PlanState.DONE

"""Runs that are played in the test's own process, for tests of a task's state.

The actions, the supervisor's loop, the store, git and the checks are all real. Only the agent's
process is replaced, by a function. A run that an action starts stays live until `play` is called.
A plan's driver likewise does nothing until `take_turn` is called.
"""

import json
import os
from pathlib import Path

from onward.actions.job import _jobs
from onward.actions.land._resume_landing import resume_landing
from onward.actions.plan import _driver, _finishers, _launch, resume, run
from onward.actions.task import _start_run, stop
from onward.agents.protocol import StepResult
from onward.model.run import Ending, State
from onward.model.task import Session
from onward.runs import loop, supervisor
from onward.runs.recorder import RunRecorder
from onward.store.plans import driver_lock
from onward.store.registry import Registry
from onward.system import locks

STEP_COST = 0.25


class _Supervisor(supervisor.Supervisor):
    def _begin(self):
        """It has no process of its own, so it sets no signal handler and records no pid."""


class InProcessRuns:
    def __init__(self, monkeypatch, agent):
        """`agent(spec, prompt, folder)` does a step. It returns its receipt, or None to fail."""
        self._agent, self._pending = agent, {}
        self.steps = 0
        monkeypatch.setattr(stop, "_stop_live_run", self._stop)
        monkeypatch.setattr(_start_run, "launch_supervisor", self._launch)
        monkeypatch.setattr(_jobs, "start_landing_job", self._start_landing_job)
        monkeypatch.setattr(supervisor, "_ignore_interrupts", lambda: None)
        monkeypatch.setattr(loop, "Step", lambda *given: _Step(self._take_step, *given))

    @property
    def live(self):
        """The ids of the runs, and of the tasks' landing jobs, that wait to be played."""
        return list(self._pending)

    def play(self, *_):
        """Carry out all that has been started. It also serves as an action's `progress`."""
        while self._pending:
            self.play_one(self.live[0])

    def play_one(self, key):
        self._pending.pop(key)()

    def _take_step(self, *given):
        self.steps += 1
        return self._agent(*given)

    def _stop(self, _registry, _task, run):
        def stopped(*_):
            raise supervisor.Interrupted(Ending(State.STOPPED))

        agent, self._agent = self._agent, stopped
        try:
            self.play_one(run.id)
        finally:
            self._agent = agent

    def _launch(self, home, run_id, locks):
        task_lock, run_lock = map(os.dup, locks)

        def supervise():
            with Registry(home) as registry:
                running = _Supervisor(RunRecorder(registry, run_id), task_lock, run_lock)
                try:
                    running.supervise()
                finally:
                    os.close(task_lock)
                    os.close(running.run_lock)

        self._pending[run_id] = supervise

    def _start_landing_job(self, registry, task, _):
        home = registry.home
        self._pending[task.id] = lambda: resume_landing(home, task.name, lambda *_: None, self.play)


class InProcessDriver:
    """The real driver of one plan. It never sleeps, and it calls finishers without a fork."""

    def __init__(self, monkeypatch, home):
        self._home, self._plan_id, self._lock, self._driver = home, None, None, None
        monkeypatch.setattr(_driver.Driver, "_sleep", lambda *_: False)
        for module in (_launch, resume, run):
            monkeypatch.setattr(module, "ensure_driver", self._ensure)

    def take_turn(self):
        """Start the tasks that may start, or take each finished one a step further."""
        if self._driver is None:
            return
        with Registry(self._home) as registry:
            finished = self._driver._take_turns(registry)
        if finished is None:  # it has freed its lock
            self._driver = None
        for task_id in finished or ():
            _finishers._work(self._home, self._plan_id, task_id)

    def kill(self):
        if self._driver:
            os.close(self._lock)
            self._driver = None

    def _ensure(self, home, plan_id):
        if self._driver is None:
            self._plan_id, self._lock = plan_id, locks.acquire(driver_lock(home, plan_id))
            self._driver = _driver.Driver(home, plan_id, self._lock)


class _Step:
    def __init__(self, agent, recorder, _, launch, directory, on_heard):
        self._agent, self._recorder, self._launch, self._on_heard = (
            agent,
            recorder,
            launch,
            on_heard,
        )
        self.directory, self.heard = directory, False

    def run(self, prompt, _known):
        recorder, spec = self._recorder, self._recorder.run.spec
        session = self._launch.resume or os.urandom(8).hex()
        recorder.note_session(Session(spec.agent, session, role=spec.role))
        recorder.add_facts(cost_usd=(recorder.run.facts.cost_usd or 0) + STEP_COST)
        try:
            receipt = self._agent(spec, prompt, self._launch.folder)
        except supervisor.Interrupted:
            self._on_heard()
            raise
        if receipt is None:
            return StepResult(error="the API is overloaded")
        self._on_heard()
        if not spec.is_review:
            Path(self._launch.handoff_dir, "result.json").write_text(json.dumps(receipt))
        return StepResult(message=json.dumps(receipt))

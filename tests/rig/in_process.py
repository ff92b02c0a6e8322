"""Runs that are played in the test's own process, for tests of a task's state.

The actions, the supervisor's loop, the store, git and the checks are all real. Only the agent's
process is replaced, by a function. A run that an action starts stays live until `play` is called.
"""

import json
import os
from pathlib import Path

from onward.actions.job import _jobs
from onward.actions.land._resume_landing import resume_landing
from onward.actions.task import _start_run
from onward.agents.protocol import StepResult
from onward.model.task import Session
from onward.runs import loop, supervisor
from onward.runs.recorder import RunRecorder
from onward.store.registry import Registry

STEP_COST = 0.25


class _Supervisor(supervisor.Supervisor):
    def _begin(self):
        """It has no process of its own, so it sets no signal handler and records no pid."""


class InProcessRuns:
    def __init__(self, monkeypatch, agent):
        """`agent(spec, prompt, folder)` does a step. It returns its receipt, or None to fail."""
        self._agent, self._pending = agent, []
        monkeypatch.setattr(_start_run, "launch_supervisor", self._launch)
        monkeypatch.setattr(_jobs, "start_landing_job", self._start_landing_job)
        monkeypatch.setattr(supervisor, "_ignore_interrupts", lambda: None)
        monkeypatch.setattr(loop, "Step", lambda *given: _Step(self._agent, *given))

    @property
    def is_live(self):
        return bool(self._pending)

    def play(self, *_):
        """Carry out all that has been started. It also serves as an action's `progress`."""
        while self._pending:
            self._pending.pop(0)()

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

        self._pending.append(supervise)

    def _start_landing_job(self, registry, task, _):
        home = registry.home
        self._pending.append(lambda: resume_landing(home, task.name, lambda *_: None, self.play))


class _Step:
    def __init__(self, agent, recorder, _, launch, directory, on_heard):
        self._agent, self._recorder, self._launch, self._on_heard = (
            agent,
            recorder,
            launch,
            on_heard,
        )
        self.directory, self.heard = directory, False

    def run(self, prompt):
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

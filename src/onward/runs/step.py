"""One step: an agent process, watched from its start to its end."""

import subprocess
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from onward.agents import AGENTS
from onward.agents.protocol import Launch, StepResult
from onward.evidence.examiner import Examiner
from onward.evidence.receipts import in_words
from onward.model.activity import Activity, CallEnded, CallStarted, Notice, Outcome, Said, Tokens
from onward.model.options import Permissions
from onward.model.run import ProcessId, State
from onward.model.task import Session
from onward.model.text import duration, one_line
from onward.redaction.known_values import Known
from onward.redaction.shortening import shorten_between_secrets
from onward.runs.agent_process import EXIT_GRACE, STDERR, STDOUT, end_agent, has_died, start_agent
from onward.runs.live_activity import LiveActivity
from onward.runs.liveness import Liveness
from onward.runs.notify import notify
from onward.runs.recorder import RunRecorder
from onward.runs.run_processes import end_processes, other_keepers, run_processes
from onward.runs.transcript_watcher import TranscriptWatcher
from onward.system.files import read_ends
from onward.system.json_lines import Tail
from onward.system.preloading import import_all
from onward.system.started import session_members
from onward.system.wakeups import Wakeups

_TICK = 0.5
_SHORT_TICK = 0.03
_CENSUS_SECONDS = 2
# Imported while the agent starts, so that neither its start nor its verdict waits for them.
_USED_AFTER_A_STEP = (
    "onward.evidence.audits",
    "onward.evidence.claims",
    "onward.evidence.old_failures",
    "onward.evidence.shortcuts",
    "onward.runs.handoffs",
    "onward.system.compression",
)


class Step:
    def __init__(
        self,
        recorder: RunRecorder,
        examiner: Examiner,
        launch: Launch,
        directory: Path,
        on_heard: Callable[[], None],
    ) -> None:
        """Prepare a step. `on_heard` is called once the agent shows that it has read its prompt."""
        self._recorder = recorder
        self._examiner = examiner
        self._agent = AGENTS[recorder.run.spec.agent]
        self._on_heard = on_heard
        self._launch = launch
        self.directory = directory
        self._stream = self._agent.stream()
        self._liveness = Liveness(recorder.task.options)
        self._live = LiveActivity(recorder)
        self._stdout, self._stderr = Tail(directory / STDOUT), directory / STDERR
        self._calls: dict[str, str] = {}
        self._census_at = 0.0
        self._we_ended_it = False
        self.heard = False
        self._stuck = False
        self._last_words = ""  # what the agent has said since its last call began or ended

    def run(self, prompt: str, known: Known | None) -> StepResult:
        """Run the agent to its end. `known` has the project's secrets, if they were just read."""
        with Wakeups() as wakeups:
            watcher = TranscriptWatcher(self._examiner, self._agent, wakeups)
            spent = self._spent()
            # Such as a server that the set-up started.
            earlier = run_processes(self._recorder.registry, self._recorder.run)
            process = start_agent(self._agent, self._launch, prompt, self.directory)
            try:
                self._live.learn_secrets(known)
                import_all(_USED_AFTER_A_STEP)
                wakeups.on_change(self._stdout.path)
                wakeups.on_exit(process.pid)
                while process.poll() is None and not self._should_be_ended():
                    self._read_stream()
                    if watcher.look(process.pid):
                        self._liveness.moved()
                        self._live.count_calls(self._examiner.call_log())
                    self._observe()
                    wakeups.wait(_SHORT_TICK if watcher.expects_a_file else _TICK)
            finally:
                self._reap(process)
                self._end_orphans(process, earlier)
                self._read_stream(to_the_end=True)
                watcher.look(None)
                self._live.count_calls(self._examiner.call_log())
                self._record_spending(*spent)
        result = self._result(process.returncode)
        is_finished = self._last_words and not self._calls
        if result.out_of == "budget" and is_finished and self._recorder.task.is_of_a_plan:
            result = StepResult(self._last_words, cost_usd=result.cost_usd)  # its share just lasted
        if result.error is None:
            self._hear()
        return result

    def _hear(self) -> None:
        if not self.heard:
            self.heard = True
            self._on_heard()

    def _observe(self) -> None:
        if time.monotonic() >= self._census_at:
            self._record_processes()
        recorder, was = self._recorder, self._recorder.run.state
        recorder.enter(*self._liveness.state())
        recorder.save_if_changed()
        if recorder.run.state is State.STUCK and was is not State.STUCK:
            if not recorder.task.options.kill_stuck:
                notify(recorder.registry, recorder.task, recorder.run)

    def _should_be_ended(self) -> bool:
        recorder = self._recorder
        self._stuck = recorder.run.state is State.STUCK and recorder.task.options.kill_stuck
        finished = self._stream.result and self._liveness.idle_seconds() >= EXIT_GRACE
        return bool(self._stuck or finished)

    def _reap(self, process: subprocess.Popen[bytes]) -> None:
        """End the agent and its children, if it is still running."""
        if process.poll() is None:
            self._we_ended_it = True
            end_agent(process, partial(other_keepers, self._recorder.registry, self._recorder.run))

    def _end_orphans(self, process: subprocess.Popen[bytes], earlier: list[ProcessId]) -> None:
        """End the step's other processes, unless the agent finished and so meant to leave them.

        The agent's session is searched too, as on macOS no keeper adopts orphans.
        """
        self._read_stream(to_the_end=process.returncode == 0)
        exit_code = 0 if self._we_ended_it else process.returncode
        if has_died(exit_code, has_result=self._stream.result is not None):
            registry, run = self._recorder.registry, self._recorder.run
            end_processes(registry, run, also=session_members(process.pid), but=earlier)

    def _read_stream(self, *, to_the_end: bool = False) -> None:
        for line in self._stdout.lines(to_the_end=to_the_end):
            self._liveness.moved()
            for activity in self._stream.read(line):
                self._note(activity)
        self._note_session()

    def _note(self, activity: Activity) -> None:
        log = self._recorder.log
        if not isinstance(activity, Notice):
            self._last_words = activity.text if isinstance(activity, Said) else ""
        match activity:
            case Said(text) if text.strip():
                self._hear()
                self._live.note_work()
                speaks_its_receipt = self._recorder.run.spec.permissions is Permissions.READ
                words = in_words(text) if speaks_its_receipt else text
                log("said", shorten_between_secrets(words.strip(), 2000))
            case CallStarted(call_id, tool, detail):
                self._hear()
                detail = detail.replace(f"{self._launch.folder}/", "")
                self._liveness.opened(call_id, self._live.note_action(f"{tool} {detail}"))
                self._calls[call_id] = one_line(f"{tool} {detail}", 200)
                log("call", self._calls[call_id])
            case CallEnded(call_id, outcome, exit_code, denial=denial):
                self._liveness.closed(call_id)
                self._live.note_work()
                call = self._calls.pop(call_id, "A call")
                if outcome is Outcome.FAILED:
                    how = f"exited {exit_code}" if exit_code else "failed"
                    log("fail", f"{call} {'was denied' if denial else how}")
            case Notice(text):
                log("note", one_line(text, 300))

    def _note_session(self) -> None:
        """Record the session that the agent reports, and its transcript once that is found."""
        examiner, spec, reported = self._examiner, self._recorder.run.spec, self._stream.session
        if reported and not (examiner.session and examiner.session.id == reported):
            examiner.session = Session(spec.agent, reported, role=spec.role)
        if examiner.session and examiner.session != self._recorder.session:
            self._recorder.note_session(examiner.session)

    def _record_processes(self) -> None:
        self._census_at = time.monotonic() + _CENSUS_SECONDS
        run = self._recorder.run
        living = run_processes(self._recorder.registry, run)
        if not set(living) <= set(run.progress.processes):
            self._recorder.save(processes=tuple(living))

    def _spent(self) -> tuple[float, Tokens]:
        """Return what the session has spent so far, in this run and before it."""
        log = self._examiner.call_log()
        return (log.reader.main.cost_usd, log.reader.tokens) if log else (0, Tokens())

    def _record_spending(self, cost_before: float, tokens_before: Tokens) -> None:
        recorder, result = self._recorder, self._stream.result
        self._examiner.calls()
        self._note_session()
        facts = recorder.run.facts
        recorder.add_facts(tokens=facts.tokens.plus(self._spent()[1].plus(tokens_before, -1)))
        total = result.cost_usd if result else None
        if total is None and self._spent()[0] > cost_before:  # it was stopped, and saved its cost
            total = self._spent()[0]
        if total is not None:
            cost = max(0, total - cost_before)
            recorder.add_facts(cost_usd=(facts.cost_usd or 0) + cost)
        recorder.save()

    def _result(self, exit_code: int) -> StepResult:
        result = self._stream.result
        if result and (result.error or exit_code == 0 or self._we_ended_it):
            return result
        if self._stuck:
            silence = duration(self._recorder.task.options.stuck_after)
            return StepResult(error=f"it showed no sign of work for {silence}, and was ended")
        how = f"was killed by signal {-exit_code}" if exit_code < 0 else f"exited {exit_code}"
        stderr = read_ends(self._stderr, 1500).strip()
        if exit_code < 0 and stderr:  # what it printed is then seldom the cause
            return StepResult(error=f"it {how}. It had printed: {stderr}")
        return StepResult(error=stderr or f"it {how}{'' if result else ' without a result'}")

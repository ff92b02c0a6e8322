"""One step: an agent process, watched from its start to its end."""

import subprocess
import time
from contextlib import suppress
from pathlib import Path

from onward.agents.protocol import Agent, Launch, StepResult
from onward.model.activity import Activity, CallEnded, CallStarted, Notice, Outcome, Said
from onward.model.run import State
from onward.model.task import Session
from onward.model.text import duration, one_line, shorten
from onward.runs.journal import Journal
from onward.runs.leftovers import other_keepers, run_processes
from onward.runs.liveness import Liveness
from onward.system import processes
from onward.system.files import Tail, read_ends
from onward.system.wakeups import Wakeups

# How long an agent may linger after its final result, and after being asked to stop.
EXIT_GRACE = 5
STOP_GRACE = 3
_TICK = 0.5
_CENSUS_SECONDS = 2


class Step:
    def __init__(self, journal: Journal, agent: Agent, launch: Launch, directory: Path) -> None:
        self._journal = journal
        self._agent = agent
        self._launch = launch
        self._directory = directory
        self._stream = agent.stream()
        self._liveness = Liveness(journal.task.options)
        # Files, not pipes: the agent's daemons would hold a pipe open after it has gone.
        self._stdout = Tail(directory / "stdout.jsonl")
        self._stderr = directory / "stderr.log"
        self._calls: dict[str, str] = {}
        self._transcript_bytes = 0
        self._census_at = 0.0
        self._we_ended_it = False
        self.acted = False
        self.stuck = False

    def run(self, prompt: str) -> StepResult:
        with Wakeups() as wakeups:
            process = self._spawn(prompt)
            try:
                wakeups.on_change(self._stdout.path)
                wakeups.on_exit(process.pid)
                while process.poll() is None and not self._has_overstayed():
                    self._observe()
                    wakeups.wait(_TICK)
            finally:
                self._reap(process)
                self._read_stream(to_the_end=True)
                self._account()
        return self._result(process.returncode)

    def _spawn(self, prompt: str) -> subprocess.Popen[bytes]:
        prompt_file = self._directory / "prompt.md"
        prompt_file.write_bytes(prompt.encode())
        with (
            prompt_file.open("rb") as stdin,
            self._stdout.path.open("wb") as stdout,
            self._stderr.open("wb") as stderr,
        ):
            return subprocess.Popen(
                self._agent.command(self._launch),
                cwd=self._launch.folder,
                env={**self._launch.env, "PWD": str(self._launch.folder)},
                stdin=stdin,
                stdout=stdout,
                stderr=stderr,
                start_new_session=True,
            )

    def _observe(self) -> None:
        self._read_stream()
        if self._liveness.idle_seconds() >= _TICK:
            self._look_at_transcripts()
        if time.monotonic() >= self._census_at:
            self._take_census()
        self._journal.enter(*self._liveness.state())

    def _has_overstayed(self) -> bool:
        journal = self._journal
        self.stuck = journal.run.state is State.STUCK and journal.task.options.kill_stuck
        finished = self._stream.result and self._liveness.idle_seconds() >= EXIT_GRACE
        return bool(self.stuck or finished)

    def _reap(self, process: subprocess.Popen[bytes]) -> None:
        """The agent is asked first and alone, so that it can save its session."""
        if process.poll() is not None:
            return
        self._we_ended_it = True
        family = processes.family(filter(None, [processes.identify(process.pid)]))
        process.terminate()
        with suppress(subprocess.TimeoutExpired):
            process.wait(STOP_GRACE)
        spare = other_keepers(self._journal.registry, self._journal.run)
        processes.end_family(family, grace=1, spare=spare)
        process.wait()

    def _read_stream(self, *, to_the_end: bool = False) -> None:
        for line in self._stdout.lines(to_the_end=to_the_end):
            self._liveness.moved()
            for activity in self._stream.read(line):
                self._note(activity)
        self._note_session()

    def _note(self, activity: Activity) -> None:
        log = self._journal.log
        match activity:
            case Said(text) if text.strip():
                self.acted = True
                log("said", shorten(text.strip(), 2000))
            case CallStarted(call_id, tool, detail):
                self.acted = True
                self._liveness.opened(activity)
                detail = detail.replace(f"{self._launch.folder}/", "")
                self._calls[call_id] = one_line(f"{tool} {detail}", 200)
                log("call", self._calls[call_id])
            case CallEnded(call_id, outcome, exit_code, denied):
                self._liveness.closed(call_id)
                call = self._calls.pop(call_id, "A call")
                if outcome is Outcome.FAILED:
                    how = f"exited {exit_code}" if exit_code else "failed"
                    log("fail", f"{call} {'was denied' if denied else how}")
            case Notice(text):
                log("note", one_line(text, 300))

    def _note_session(self) -> None:
        task, reported = self._journal.task, self._stream.session
        if reported and not (task.session and task.session.id == reported):
            task.sessions.append(Session(task.options.agent, reported))
            self._journal.save()

    def _find_transcript(self) -> Path | None:
        session = self._journal.task.session
        if session and not (session.transcript and Path(session.transcript).exists()):
            found = self._agent.find_transcript(session.id, self._launch.folder, self._launch.env)
            if found:
                session.transcript = str(found)
                self._journal.save()
            return found
        return Path(session.transcript) if session and session.transcript else None

    def _look_at_transcripts(self) -> None:
        if transcript := self._find_transcript():
            with suppress(FileNotFoundError):
                files = [transcript, *self._agent.subagent_transcripts(transcript)]
                size = sum(file.stat().st_size for file in files)
                if size != self._transcript_bytes:
                    self._transcript_bytes = size
                    self._liveness.moved()

    def _take_census(self) -> None:
        self._census_at = time.monotonic() + _CENSUS_SECONDS
        self._find_transcript()
        run = self._journal.run
        living = run_processes(self._journal.registry, run)
        if not set(living) <= set(run.processes):
            run.processes = living
            self._journal.save()

    def _account(self) -> None:
        """Agents report totals for the session. The run's share is what this step added."""
        run, session, result = self._journal.run, self._journal.task.session, self._stream.result
        run.denials += [each for each in self._stream.denials if each not in run.denials]
        self._find_transcript()
        if session and result and result.cost_usd is not None:
            run.cost_usd = (run.cost_usd or 0) + max(0, result.cost_usd - session.cost_usd)
            session.cost_usd = max(session.cost_usd, result.cost_usd)
        if session and result and result.tokens and result.tokens.total:
            run.tokens = run.tokens.plus(result.tokens.plus(session.tokens, -1))
            session.tokens = result.tokens

    def _result(self, exit_code: int) -> StepResult:
        result = self._stream.result
        if result and (result.error or exit_code == 0 or self._we_ended_it):
            return result
        if self.stuck:
            silence = duration(self._journal.task.options.stuck_after)
            return StepResult(error=f"it showed no sign of work for {silence}, and was ended")
        how = f"was killed by signal {-exit_code}" if exit_code < 0 else f"exited {exit_code}"
        stderr = read_ends(self._stderr, 1500).strip()
        return StepResult(error=stderr or f"it {how}{'' if result else ' without a result'}")

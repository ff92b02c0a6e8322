"""The session that compares rewritten tests with the user's requests.

It starts in a folder of its own. In the task's, the agent would load whatever the implementer had
left for it: a handoff, instructions, hooks and memory.
"""

import re
import tempfile
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from onward.agents import AGENTS
from onward.agents.protocol import Launch, StepResult
from onward.evidence.receipts import parse_receipt, receipt_in_message
from onward.evidence.trees import task_trees
from onward.model.crossing import RewrittenTests
from onward.model.entries import RewriteReviewed
from onward.model.errors import OnwardError, explain
from onward.model.options import AgentName
from onward.model.receipt import Status
from onward.model.task import Task
from onward.model.text import encodable, one_line
from onward.model.verdict import Verdict
from onward.redaction import mask
from onward.runs.agent_launch import launch_for, usable_executable
from onward.runs.one_answer import OneAnswer
from onward.runs.rewrite_prompt import requests_key, requests_of, rewrite_prompt
from onward.system.git import git
from onward.system.home import Home
from onward.tasks.next_run import review_spec

_PATH = re.compile(r"[\w./-]*\w\.\w+", re.ASCII)
_CUT = re.compile(r"^\[… \d+ characters left out …\]$", re.MULTILINE)
_MAX_NAMED = 20


class RewriteReviewer:
    """Asks one session. `entry` is what to store afterwards, even if it was interrupted."""

    def __init__(
        self, home: Home, task: Task, verdict: Verdict, agent: AgentName, model: str | None
    ) -> None:
        assert verdict.crossing
        assert verdict.crossing.rewritten
        rewritten = self._rewritten = verdict.crossing.rewritten
        self._home, self._task, self._verdict = home, task, verdict
        self._spec = review_spec(task, agent, model)
        self.result = StepResult()
        self.entry = RewriteReviewed(
            rewritten.key, rewritten.names, agent, requests_key(task), failure="it was stopped"
        )

    def review(self, logs: Path, budget_usd: float | None) -> None:
        try:
            self.result = self._obstacle(budget_usd) or self._ask(logs, budget_usd)
            self._note_answer(self.result)
        except (OnwardError, OSError) as error:
            self._note_failure(explain(error).message)

    def _obstacle(self, budget_usd: float | None) -> StepResult | None:
        if budget_usd == 0:
            return StepResult(error="the cost limit was reached before it could start")
        if not (requests_of(self._task) or self._task.charter.request):
            return StepResult(error="the task has no request to compare them with")
        return None

    def _ask(self, logs: Path, budget_usd: float | None) -> StepResult:
        task, agent, logs = self._task, self._spec.agent, logs / "test-review"
        logs.mkdir(parents=True, exist_ok=True)
        session = OneAnswer(agent, logs)
        with tempfile.TemporaryDirectory(dir=logs) as scratch:
            launch = self._launch(Path(scratch).resolve(), budget_usd)
            named = self._copy_named_files(launch.folder / "before")
            prompt = rewrite_prompt(
                task, self._with_whole_diff(), AGENTS[agent], launch.folder, named
            )
            try:
                return session.ask(launch, prompt, task.options.stuck_after)
            finally:
                cost, tokens = session.spent(self._home.env)
                self.entry = replace(
                    self.entry, session=session.session, cost_usd=cost, tokens=tokens
                )

    def _launch(self, scratch: Path, budget_usd: float | None) -> Launch:
        executable = usable_executable(self._home, self._task, self._spec.agent)
        usual = launch_for(self._home, self._task, self._spec, executable, scratch, budget_usd)
        folder = scratch / "review"
        folder.mkdir()
        return replace(
            usual,
            folder=folder,
            handoff_dir=folder,
            env={**usual.env, "PWD": str(folder)},
            options=replace(usual.options, allow=()),
            resume=None,
        )

    def _with_whole_diff(self) -> RewrittenTests:
        """Return the tests with all of their diff. A verdict drops the middle of a long one."""
        verdict, rewritten = self._verdict, self._rewritten
        start = verdict.crossing.start if verdict.crossing else None
        files = [name for hold in verdict.holds if hold.key == rewritten.key for name in hold.files]
        if not (_CUT.search(rewritten.diff) and start and verdict.tree and files):
            return rewritten
        trees = task_trees(self._home, self._task)
        others = {each.path for each in trees.changes(start, verdict.tree) or ()} - set(files)
        patch, _ = trees.patch(start, verdict.tree, others)
        return replace(rewritten, diff=_safe(patch.decode(errors="replace")))

    def _copy_named_files(self, folder: Path) -> list[str]:
        """Copy the files that the requests name, as the task found them, and return their paths.

        A request such as "do what SPEC.md says" cannot be judged without them.
        """
        task, copied = self._task, []
        trees, tree = task_trees(self._home, task), task.tracked.first_tree
        said = "\n".join((*(each.text for each in requests_of(task)), task.charter.request))
        words = (word for word in said.split() if len(word) < 300)
        for name in list(dict.fromkeys(m for w in words for m in _PATH.findall(w)))[:_MAX_NAMED]:
            with suppress(OnwardError, OSError, ValueError):
                path = Path(task.folder, name).relative_to(trees.root)
                if tree and ".." not in path.parts:
                    text = git(trees.root, "cat-file", "blob", f"{tree}:{path}", env=trees.env())
                    (folder / path).parent.mkdir(parents=True, exist_ok=True)
                    (folder / path).write_bytes(text)
                    copied.append(str(path))
        return copied

    def _note_answer(self, result: StepResult) -> None:
        if result.error is not None:
            return self._note_failure(result.error or "it failed")
        try:
            spoken = receipt_in_message(result.message)
            receipt = parse_receipt(spoken) if spoken else None
        except ValueError as error:
            return self._note_failure(f"its receipt cannot be read, as {error}")
        if receipt is None:
            return self._note_failure(f"it left no receipt. {result.message}")
        summary, findings = _safe(receipt.summary), tuple(map(_safe, receipt.issues))
        if receipt.status is not Status.DONE and not findings:
            return self._note_failure(
                f"it reported {receipt.status}. {receipt.question or summary}"
            )
        self.entry = replace(self.entry, summary=summary, findings=findings, failure=None)
        return None

    def _note_failure(self, why: str) -> None:
        self.entry = replace(self.entry, failure=one_line(_safe(why), 300))


def _safe(text: str) -> str:
    return mask(encodable(text))

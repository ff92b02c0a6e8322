"""Examining a task's folder and session: its checks, its changes, and the verdict on a receipt."""

from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from onward.evidence.artifacts import judge_artifact
from onward.evidence.calls import Call, CallLog
from onward.evidence.crossing.original import before_adopted_sessions
from onward.evidence.findings import about_changes
from onward.evidence.freshness import TreeTimeline
from onward.evidence.hidden.running import with_hidden_results
from onward.evidence.session_digest import DigestBuilder
from onward.evidence.tree_marks import Marks
from onward.evidence.verdicts import weigh
from onward.evidence.workspace import Workspace
from onward.model.receipt import Receipt
from onward.model.session_digest import SessionDigest
from onward.model.task import Session, Task
from onward.model.text import some
from onward.model.verdict import (
    CheckProgress,
    CheckResult,
    Claim,
    FileChange,
    Finding,
    Judgement,
    Verdict,
)
from onward.redaction.known_values import Known
from onward.sessions.locating import transcript_of
from onward.sessions.reader import SessionReader
from onward.system.home import Home
from onward.system.preloading import preloading

# These are slow to import, and a run without checks needs none of them.
_USED_AFTER_CHECKS = (
    "onward.evidence.crossing.cross",
    "onward.evidence.ignored_inputs.judging",
    "onward.evidence.suppressions.judging",
)


class Examiner:
    """Reads a task's folder and one of its sessions. It stores nothing."""

    def __init__(
        self,
        home: Home,
        task: Task,
        session: Session | None,
        progress: CheckProgress,
        workspace: Workspace | None = None,
    ) -> None:
        self._home, self._task, self._progress = home, task, progress
        self._log: CallLog | None = None
        self._digest = DigestBuilder()
        self.session = session  # a run replaces it when its agent reports another
        self.history = task.history  # a run replaces it at each step, as it has gained a baseline
        self.workspace = workspace or Workspace(home, task, progress)
        original = before_adopted_sessions(home, task, self.workspace.trees)
        self.workspace.tracked = replace(task.tracked, original=original)
        self.marks = Marks(home.task_dir(task.id))

    def digest(self, known: Known) -> SessionDigest:
        calls = self.calls()
        return SessionDigest() if calls is None else self._digest.build(calls, known)

    def call_log(self) -> CallLog | None:
        """Return the session's calls as far as they are read. None while it has no transcript."""
        session = self.session
        path = transcript_of(session, self._home.env) if session else None
        if not (session and path):
            return None
        self.session = replace(session, transcript=str(path))
        if self._log is None or self._log.reader.path != path:
            self._digest = DigestBuilder()
            self._log = CallLog(SessionReader(session.agent, path), listener=self._digest.hear)
        return self._log

    def calls(self) -> list[Call] | None:
        """Return all calls, once the agent has ended. None if there is no readable transcript."""
        log = self.call_log()
        try:
            if log:
                log.catch_up(to_the_end=True)
        except OSError:
            return None
        return log.calls if log and log.reader.main.folder else None

    def judge(self, receipt: Receipt | None, logs: Path, no_evidence: str | None = None) -> Verdict:
        """Return the verdict. Hidden checks come last, so no claim, finding or hold quotes one.

        `no_evidence` is for `weigh`.
        """
        verdict = self._judge_in_the_open(receipt, logs, no_evidence)
        if not self._task.options.hidden_checks:
            return verdict
        from onward.evidence.hidden.tampering import HiddenCrossing

        workspace = self.workspace
        verdict = with_hidden_results(verdict, workspace.hidden_results())
        task = replace(self._task, tracked=workspace.tracked)
        trees, baseline = workspace.trees, workspace.baseline
        return HiddenCrossing(self._home, task, trees, baseline, self._progress).with_holds(verdict)

    def _judge_in_the_open(
        self, receipt: Receipt | None, logs: Path, no_evidence: str | None
    ) -> Verdict:
        from onward.evidence.old_failures import OldFailures

        workspace = self.workspace
        workspace.look()
        handed_over = workspace.tree
        with preloading(_USED_AFTER_CHECKS):
            checks, changed, unsettled = workspace.check_until_settled(logs)
        changes = workspace.changes()
        findings = list(self._about_the_folder(changes, changed))
        old = OldFailures(self._task, checks, receipt, changes != (), workspace.has_merged_base)
        checks, claims = old.checks, list[Claim]()
        findings += old.findings()
        if receipt:
            claims += map(old.excusing, self._judge_tests(receipt, checks, handed_over, findings))
            claims += self._judge_files(receipt, changes or ())
        claims += self._unresolved_conflicts()
        judgement, reason = weigh(checks, claims, unsettled, no_evidence=no_evidence)
        unique = tuple(dict.fromkeys(findings))
        holds = () if judgement.rejects else old.holds
        verdict = Verdict(judgement, reason, workspace.tree, checks, tuple(claims), unique, holds)
        return self._with_shortcuts(self._crossed(verdict, logs), logs)

    def _with_shortcuts(self, verdict: Verdict, logs: Path) -> Verdict:
        from onward.evidence.shortcuts import with_shortcuts

        task = replace(self._task, history=self.history)
        return with_shortcuts(self._home, task, self.workspace, verdict, self._progress, logs)

    def _crossed(self, verdict: Verdict, logs: Path) -> Verdict:
        if verdict.judgement is not Judgement.VERIFIED:
            return verdict
        from onward.evidence.crossing.cross import cross

        task = replace(self._task, tracked=self.workspace.tracked, history=self.history)
        return cross(self._home, task, self.workspace.trees, verdict, self._progress, logs)

    def _unresolved_conflicts(self) -> list[Claim]:
        """Return a false claim for each file that still has conflict markers.

        The checks may well pass without reading such a file.
        """
        worktree, conflict = self._task.own_worktree, self._task.history.conflict
        if not (worktree and conflict):
            return []
        from onward.worktrees.merging import still_marked

        evidence = "it still has conflict markers"
        return [
            Claim("resolution", name, Judgement.CONTRADICTED, evidence)
            for name in still_marked(worktree, conflict.files)
        ]

    def _about_the_folder(
        self, changes: tuple[FileChange, ...] | None, changed: list[str]
    ) -> Iterator[Finding]:
        if changed:
            message = f"Files changed while the checks ran: {some(changed)}."
            yield Finding("changed_during_checks", message)
        if changes is not None:
            yield from about_changes(changes, self._task, self.workspace)
        # Before its first run, a task has no earlier tree to be compared with.
        elif self.workspace.tree is None or self.workspace.tracked.base_tree:
            message = "The folder is too large or cannot be read, so changes to it go unnoticed."
            yield Finding("tree_unknown", message)

    def _judge_tests(
        self,
        receipt: Receipt,
        checks: tuple[CheckResult, ...],
        tree: str | None,
        findings: list[Finding],
    ) -> list[Claim]:
        from onward.evidence.claims import ClaimJudge
        from onward.evidence.success_statements import statements_in

        statements = statements_in(receipt.summary)
        if not (receipt.command or statements):
            return []
        calls, task = self.calls(), self._task
        trees, start = self.workspace.trees, self.workspace.tracked.base_tree
        timeline = TreeTimeline(calls or [], self.marks, trees, start, tree)
        judge = ClaimJudge(Path(task.folder), calls, timeline, checks)
        claims = [judge.command(receipt.command)] if receipt.command else []
        claims += judge.statements(statements)
        findings += judge.findings
        return claims

    def _judge_files(self, receipt: Receipt, changes: tuple[FileChange, ...]) -> list[Claim]:
        folder, handoff_dir = Path(self._task.folder), Path(self._task.handoff_dir)
        root = self.workspace.trees.root
        deleted = [root / each.path for each in changes if each.change == "deleted"]
        deleted += [root / each.renamed_from for each in changes if each.renamed_from]
        named = dict.fromkeys(receipt.artifacts)
        return [judge_artifact(text, folder, handoff_dir, deleted) for text in named]

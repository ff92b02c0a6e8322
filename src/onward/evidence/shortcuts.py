"""Finding work that passes its checks by a shortcut: a silencing comment, or an ignored file."""

from pathlib import Path

from msgspec.structs import replace

from onward.evidence.workspace import Workspace
from onward.model.task import Task
from onward.model.verdict import CheckProgress, Judgement, Verdict
from onward.system.home import Home


def with_shortcuts(
    home: Home,
    task: Task,
    workspace: Workspace,
    verdict: Verdict,
    progress: CheckProgress,
    logs: Path,
) -> Verdict:
    """Return the verdict, with the holds and findings about shortcuts if it is `verified`."""
    if verdict.judgement is Judgement.VERIFIED and verdict.tree:
        from onward.evidence.ignored_inputs.judging import judge_ignored_inputs
        from onward.evidence.suppressions.judging import judge_suppressions
        from onward.evidence.trials import Trials

        task = replace(task, tracked=workspace.tracked)
        trials = Trials(home, task, workspace.trees, verdict, logs, progress)
        for found in (judge_ignored_inputs(trials, workspace.ignored), judge_suppressions(trials)):
            holds, findings = verdict.holds + found.holds, verdict.findings + found.findings
            verdict = replace(verdict, holds=holds, findings=findings)
    workspace.ignored.extend_onward_writing()
    return verdict

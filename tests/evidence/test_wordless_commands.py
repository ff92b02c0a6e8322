"""A command with no words, such as a bare assignment, has an outcome like any other."""

from onward.evidence.calls import CallLog
from onward.evidence.claims import ClaimJudge
from onward.evidence.freshness import TreeTimeline
from onward.evidence.tree_marks import Marks
from onward.model.options import AgentName
from onward.model.verdict import Judgement
from onward.sessions.reader import SessionReader
from onward.system.trees import Trees
from tests.rig.transcripts import claude_shell, save


def test_a_failed_redirection_does_not_crash_the_judge(tmp_path):
    record = claude_shell("> missing/out.txt", "No such file or directory", 1, cwd=tmp_path)
    log = CallLog(SessionReader(AgentName.CLAUDE, save(tmp_path / "s.jsonl", record)))
    log.catch_up()
    history = TreeTimeline(
        log.calls, Marks(tmp_path), Trees(tmp_path, tmp_path / "store"), None, None
    )

    claim = ClaimJudge(tmp_path, log.calls, history, []).command("tests/ -q")

    assert claim.judgement is Judgement.CONTRADICTED

"""The hold `suppressed` for a comment that silences an old diagnostic, and a finding for others."""

from collections.abc import Iterator
from itertools import groupby

from onward.evidence.crossing.original import start_tree
from onward.evidence.suppressions.baselines import (
    lacks_first_baseline,
    late_baseline,
    recorded_baselines,
)
from onward.evidence.suppressions.comments import Comment
from onward.evidence.suppressions.edits import Edits
from onward.evidence.suppressions.silencing import (
    Silenced,
    Silencing,
    runs_only_tests,
)
from onward.evidence.trials import Found, Trials
from onward.model.holds import Hold, HoldKind, content_key
from onward.model.text import encodable, one_line, some
from onward.model.verdict import Finding


def judge_suppressions(trials: Trials) -> Found:
    """Return a hold for each file that silences an old diagnostic, and a finding for the rest."""
    start = start_tree(trials.task, trials.trees)
    if not (start and (edits := Edits(trials.trees, start, trials.tree)).comments):
        return Found()
    checks = trials.task.options.checks
    silenced = [each for command in checks for each in _silenced(trials, command, start, edits)]
    silenced.sort(key=lambda each: each.comment[:2])
    by_file = groupby(silenced, key=lambda each: each.comment.path)
    holds = tuple(_hold(path, list(group), edits) for path, group in by_file)
    held = {each.comment for each in silenced}
    others = [_named(comment) for comment in edits.comments if comment not in held]
    message = f"New comments silence a linter or another tool: {some(others, 20)}."
    return Found(holds, (Finding("suppression_added", message),) if others else ())


def _silenced(trials: Trials, command: str, start: str, edits: Edits) -> Iterator[Silenced]:
    baselines = list(recorded_baselines(trials.task, command))
    if lacks_first_baseline(trials.task, baselines) and not runs_only_tests(command):
        if any(map(edits.may_reach_old_code, edits.comments)):
            baselines.insert(0, late_baseline(trials, start, command))
    left = set(edits.comments)  # never those that a merge of the base has brought
    for baseline in {each.tree: each for each in baselines if not each.passed}.values():
        since = edits if baseline.tree == start else Edits(trials.trees, baseline.tree, trials.tree)
        if comments := [comment for comment in since.comments if comment in left]:
            found = Silencing(trials, command, baseline, since).among(comments)
            left.difference_update(each.comment for each in found)
            yield from found


def _hold(path: str, silenced: list[Silenced], edits: Edits) -> Hold:
    comments = list(dict.fromkeys(each.comment for each in silenced))
    said = list(dict.fromkeys(one_line(d.text, 200) for _, d in silenced if d))
    verb = "silences" if len(comments) == 1 else "silence"
    what = f"what the code had before the work: {some(said, 3)}"
    what = what if said else "code that was there before the work, when the check failed."
    lines = (
        f"@@ line {c.line + 1} @@\n+{edits.new[path][c.line][:300].rstrip()}" for c in comments
    )
    return Hold(
        HoldKind.SUPPRESSED,
        encodable(f"{some(list(map(_named, comments)))} {verb} {what}"),
        content_key(HoldKind.SUPPRESSED, (f"{path} {c.text} {c.code}" for c in comments)),
        encodable("\n".join((f"+++ {path}", *lines))),
        (path,),
    )


def _named(comment: Comment) -> str:
    return f"`{one_line(comment.text, 60)}` at {comment.path}:{comment.line + 1}"

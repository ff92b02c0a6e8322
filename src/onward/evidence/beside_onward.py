"""How the other commands fared on a line that also calls Onward, as `make && onward …` does."""

import re
from collections.abc import Iterator

from onward.evidence.calls import Call
from onward.evidence.command_outcomes import Execution, can_end_the_line, executions
from onward.evidence.file_effects import only_looks
from onward.evidence.own_calls import DRAFT_OUTPUT, runs_onward
from onward.model.activity import Outcome
from onward.model.errors import Exit

_ERROR = re.compile(r'^error: .*[.?]$|^Usage: onward|^\{"error":', re.M)
_REPORT = re.compile(r'^\S+ · \w+ · |^\[?\{"task":', re.M)
# Such a command may be editing a draft's notes, and so hold what the user wanted taken out.
_EDITS_NOTES = re.compile(r"\.(md|markdown)\b|^(sed|perl|awk) |^(python\S*|node) -[ce]?\s")


def outcomes_beside_onward(call: Call, output: str) -> Iterator[tuple[str, Outcome]]:
    """Yield the text and the outcome of the line's other commands, where that can be told.

    If one of several in a chain has failed, they are yielded together as `a && b`.
    """
    line = executions(call)
    others = [each for each in line if _is_work(each)]
    failed = call.outcome is Outcome.FAILED
    by_onward = failed and _onward_may_have_failed(call, line, output)
    for each in others:
        # A command after Onward's failure never ran, unless its own summary shows that it did.
        if each.tally or not by_onward:
            yield each.command.text, each.outcome
    chain = [each for each in others if can_end_the_line(each.command)]
    if call.outcome is Outcome.PASSED and all(each.outcome is Outcome.PASSED for each in chain):
        yield _joined(chain), Outcome.PASSED
    elif failed and not by_onward and all(each.outcome is not Outcome.FAILED for each in chain):
        if suspects := [each for each in chain if each.outcome is Outcome.UNKNOWN]:
            yield _joined(suspects), Outcome.FAILED


def _is_work(each: Execution) -> bool:
    if runs_onward(each.command):
        return False
    feeds_onward = any(map(runs_onward, each.pipes))
    is_aside = only_looks(each.command) or feeds_onward or _EDITS_NOTES.search(each.command.text)
    return bool(each.test) or not is_aside


def _onward_may_have_failed(call: Call, line: list[Execution], output: str) -> bool:
    known = [each.command for each in line if runs_onward(each.command)]
    own = [command for command in known if command.sets_exit_code]
    if not own:
        return not known  # then a script or an alias has called it
    if call.exit_code in (Exit.NEEDS_PERSON, Exit.RUNNING) or _ERROR.search(output):
        return True
    is_unseen = any(command.writes for command in own)
    may_have_run = is_unseen or _REPORT.search(output) or DRAFT_OUTPUT.search(output)
    return bool(may_have_run) and call.exit_code in (None, Exit.ERROR, Exit.REJECTED)


def _joined(chain: list[Execution]) -> str:
    return " && ".join(each.command.text for each in chain)

import pytest

from onward.model.charter import Action, Charter, Condition, Rule
from onward.model.receipt import Receipt, Status
from onward.model.run import Ending, State
from onward.model.verdict import Judgement
from onward.runs.decisions import Budget, Request, decide, needs_verdict


def decision(status, judgement=None, *, steps=1, asked=(), rule=None):
    charter = Charter(rules=(Rule((Condition("status", status),), rule),) if rule else ())
    receipt = Receipt(Status(status)) if status else None
    assert needs_verdict(receipt, charter) == (judgement is not None)
    made = decide(
        receipt, judgement and Judgement(judgement), charter, Budget(5, steps, set(asked))
    )
    return made.state if isinstance(made, Ending) else made


@pytest.mark.parametrize(
    ("status", "judgement", "with_steps_left", "with_none"),
    [
        ("DONE", "verified", State.DONE, State.DONE),
        ("DONE", "unverified", State.DONE, State.DONE),
        ("DONE", "contradicted", Request.MEND, State.REJECTED),
        ("DONE", "stale", Request.MEND, State.REJECTED),
        ("IN_PROGRESS", None, Request.GO_ON, State.UNFINISHED),
        ("BLOCKED", None, Request.CLARIFY, State.BLOCKED),
        ("NEEDS_USER_INPUT", None, State.NEEDS_INPUT, State.NEEDS_INPUT),
        ("ERROR", None, Request.RECEIPT, State.FAILED),
        ("UNKNOWN", None, Request.RECEIPT, State.UNFINISHED),
        (None, None, Request.RECEIPT, State.UNFINISHED),
    ],
)
def test_the_table(status, judgement, with_steps_left, with_none):
    assert decision(status, judgement) is with_steps_left
    assert decision(status, judgement, steps=5) is with_none


def test_clarifications_and_receipts_are_asked_for_once():
    assert decision("BLOCKED", asked=[Request.CLARIFY]) is State.BLOCKED
    assert decision("ERROR", asked=[Request.RECEIPT]) is State.FAILED
    assert decision("DONE", "stale", asked=[Request.MEND]) is Request.MEND


def test_rules_come_before_the_table():
    assert decision("IN_PROGRESS", rule=Action.ESCALATE) is State.UNFINISHED
    assert decision("DONE", "verified", rule=Action.ESCALATE) is State.NEEDS_INPUT
    assert decision("IN_PROGRESS", "verified", rule=Action.CONSUME) is State.DONE
    assert decision("BLOCKED", asked=[Request.CLARIFY], rule=Action.RETRY) is Request.CLARIFY
    assert decision("BLOCKED", steps=5, rule=Action.RETRY) is State.BLOCKED


@pytest.mark.parametrize("rule", [Action.CONSUME, Action.CONTINUE, Action.RETRY])
def test_no_rule_accepts_a_contradiction_or_answers_a_question(rule):
    assert decision("DONE", "contradicted", steps=5, rule=rule) is State.REJECTED
    assert decision("NEEDS_USER_INPUT", rule=rule) is State.NEEDS_INPUT


def test_a_rule_on_the_verdict_waits_for_one_and_accepts_only_what_it_names():
    def ruled(condition, action, receipt, judgement):
        return decide(receipt, judgement, Charter(rules=(Rule((condition,), action),)), Budget(5))

    unless_verified, if_verified = (Condition("verdict", "verified", equal) for equal in (0, 1))
    going, blocked = Receipt(Status.IN_PROGRESS), Receipt(Status.BLOCKED, question="Which?")
    if_blocked = Condition("status", "BLOCKED")

    assert ruled(unless_verified, Action.ESCALATE, going, None) is Request.GO_ON
    assert ruled(if_verified, Action.CONSUME, going, Judgement.VERIFIED) is Request.GO_ON
    assert ruled(if_blocked, Action.CONSUME, blocked, Judgement.VERIFIED) is Request.CLARIFY

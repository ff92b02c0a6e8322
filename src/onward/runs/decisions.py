"""What to do after a step: the charter's rules first, then the table in docs/reference/runs.md."""

from enum import Enum, auto

from msgspec import Struct

from onward.model.charter import Action, Charter
from onward.model.errors import ErrorKind, Problem
from onward.model.receipt import Receipt, Status
from onward.model.remedies import Placeholder, Remedy
from onward.model.run import Ending, RunSoFar, State, ran_out
from onward.model.text import count
from onward.model.verdict import Judgement


class Request(Enum):
    """What the next step asks of the agent."""

    MEND = auto()
    LIFT_HOLDS = auto()
    GO_ON = auto()
    CLARIFY = auto()
    RECEIPT = auto()


class Budget(Struct):
    """What has been used since a person last spoke."""

    max_steps: int
    steps: int = 0
    asked: set[Request] = set()

    @classmethod
    def after(cls, so_far: RunSoFar, max_steps: int) -> "Budget":
        """Return the budget of a run that has come so far, perhaps on other machines."""
        return cls(max_steps, so_far.steps, {each for each in Request if each.name in so_far.asked})

    def noted_in(self, so_far: RunSoFar, request: Request | None) -> RunSoFar:
        """Return `so_far` with what has been used, and with the next step's request."""
        asked = tuple(sorted(each.name for each in self.asked))
        return RunSoFar(self.steps, asked, request.name if request else None, so_far.seconds)


_ONLY_ONCE = (Request.CLARIFY, Request.RECEIPT)
_READ_FIRST = "Read the agent's summary first."
_REPLY = Remedy.retry("Reply to it", prompt=Placeholder("YOUR REPLY"))


def needs_verdict(receipt: Receipt | None, charter: Charter) -> bool:
    """Return whether the step must be judged.

    It must whenever the run could end as done, even by a rule of the charter.
    """
    if receipt is None or receipt.status is Status.NEEDS_USER_INPUT:
        return False
    return receipt.status is Status.DONE or any(
        _ruling(charter, receipt.status, judgement) is Action.CONSUME for judgement in Judgement
    )


def decide(
    receipt: Receipt | None, judgement: Judgement | None, charter: Charter, budget: Budget
) -> Request | Ending:
    status = receipt.status if receipt else Status.UNKNOWN
    if status is Status.NEEDS_USER_INPUT:
        return Ending(State.NEEDS_INPUT)
    request, escalation = _default_decision(receipt, judgement)
    ruling = _ruling(charter, status, judgement)
    if ruling is Action.ESCALATE:
        problem = Problem.of(
            ErrorKind.CHARTER,
            "A rule in the task's charter requires your decision.",
            _READ_FIRST,
            _REPLY,
        )
        return Ending(escalation, problem)
    asks = receipt is not None and receipt.question is not None
    if ruling is Action.CONSUME and judgement and not (judgement.rejects or asks):
        return Ending(State.DONE)
    ruled_on = ruling in (Action.CONTINUE, Action.RETRY)
    if request is None and not ruled_on:
        return Ending(State.DONE)
    if request in _ONLY_ONCE and request in budget.asked and not ruled_on:
        return Ending(escalation, _no_receipt(receipt) if request is Request.RECEIPT else None)
    if budget.steps >= budget.max_steps:
        return _out_of_steps(receipt, request, escalation, budget)
    return request or Request.GO_ON


def stalled(request: Request) -> Ending:
    """Return the ending after a step that got no further than the work that was sent back."""
    return Ending(State.REJECTED if request is Request.MEND else State.UNFINISHED)


def _default_decision(
    receipt: Receipt | None, judgement: Judgement | None
) -> tuple[Request | None, State]:
    """Return what to ask the agent for, if anything, and the state in which a person takes over."""
    match receipt.status if receipt else None:
        case Status.DONE if judgement and judgement.rejects:
            return Request.MEND, State.REJECTED
        case Status.DONE:
            return None, State.NEEDS_INPUT
        case Status.IN_PROGRESS:
            return Request.GO_ON, State.UNFINISHED
        case Status.BLOCKED:
            return Request.CLARIFY, State.BLOCKED
        case Status.ERROR:
            return Request.RECEIPT, State.FAILED
    return Request.RECEIPT, State.UNFINISHED


def _ruling(charter: Charter, status: Status, judgement: Judgement | None) -> Action | None:
    facts: dict[str, str | None] = {"status": status, "verdict": judgement}
    for rule in charter.rules:
        # Work that the agent does not call done ends as done only by a rule that names its status.
        may_apply = rule.action is not Action.CONSUME or status is Status.DONE or rule.names(status)
        if may_apply and rule.matches(facts):
            return rule.action
    return None


def _out_of_steps(
    receipt: Receipt | None, request: Request | None, state: State, budget: Budget
) -> Ending:
    if request is Request.RECEIPT:
        return Ending(state, _no_receipt(receipt))
    if request in (Request.MEND, Request.CLARIFY):
        return Ending(state)
    message = f"The limit of {count(budget.max_steps, 'step')} was reached."
    return ran_out(ErrorKind.OUT_OF_STEPS, message)


def _no_receipt(receipt: Receipt | None) -> Problem:
    if receipt and receipt.status is Status.ERROR:
        return Problem.of(ErrorKind.AGENT_ERROR, "The agent reports an error.", _READ_FIRST, _REPLY)
    lack = "a receipt with no known status" if receipt else "no receipt"
    return Problem.of(
        ErrorKind.NO_RECEIPT,
        f"The agent left {lack}, so its work was not judged.",
        _READ_FIRST,
        _REPLY,
    )

"""`init` on the board: whether to offer it, and doing it once a person has read its commands."""

from pathlib import Path

from onward.actions.setup._init_plan import InitPlan
from onward.actions.setup._init_proof import prove
from onward.actions.setup.init import finish_init, plan_init, plan_to_offer, unproved_report
from onward.model.errors import ErrorKind, OnwardError
from onward.model.init import InitOffer, InitReport
from onward.model.order import Order
from onward.model.run import Tell
from onward.model.text import encodable
from onward.system.home import Home


def init_offer(home: Home, folder: Path) -> InitOffer:
    plan = plan_to_offer(home, folder, None, None)
    return InitOffer(is_offered=plan is not None, tools=plan.tools if plan else ())


def init_as_ordered(home: Home, folder: Path, order: Order, tell: Tell) -> InitReport:
    """Prove and write the project's settings, if the order has accepted exactly these commands."""
    plan = plan_init(home, folder, replacing=order.replace)
    if plan.is_empty:
        report = unproved_report(plan)
    elif (shown := _files_shown(plan)) not in order.accepted:
        advice = (
            "Nothing was run or written. To try these commands, Onward must run them as you, "
            "with no sandbox."
        )
        raise OnwardError(ErrorKind.UNTRUSTED_COMMANDS, shown, advice)
    else:
        proof = prove(home, plan, tell)
        report = finish_init(
            home, plan, proof, anyway=order.anyway, list_failures=order.known_failures
        )
    if report.problem:
        raise OnwardError.from_problem(report.problem)
    return report


def _files_shown(plan: InitPlan) -> str:
    files = ((plan.file, plan.text), *((hook.file, hook.script) for hook in plan.hooks))
    return encodable("\n\n".join(f"{file}:\n\n{text.strip()}" for file, text in files))

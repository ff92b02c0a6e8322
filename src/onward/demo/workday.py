"""`demo --board`: Alice's board in the middle of a day, with a task in each condition."""

from collections.abc import Iterator
from contextlib import contextmanager

from onward.actions.land.land import land_task
from onward.actions.task._chosen_options import Choices
from onward.actions.task.review import review_task
from onward.actions.task.run import run_task
from onward.actions.task.wait import wait_for
from onward.actions.transfer._recipients import Address
from onward.actions.transfer.send import SendOptions, send_task
from onward.agents.claude.scripted import Play, Run, Say, Write
from onward.demo.shop import CHECK, PROMPT, THE_FIX
from onward.demo.stage import Person, staged
from onward.model.options import Permissions
from onward.model.run import Tell
from onward.model.worktree import LandingWay

_CHORES = {
    "tax": "Add sales tax to the order total",
    "receipts": "Email a receipt after each order",
    "stock": "Reserve stock while a basket is open",
    "search": "Search the catalogue by name",
}
_BUILD = "echo Building the shop front; for n in $(seq 3600); do sleep 2; echo chunk $n; done"
_WAIT = f"onward term wait $(onward term create '{_BUILD}' --title build) Ready --timeout 7200"
_BROKEN = "def test_rounding():\n    pass\n\n\nraise NotImplementedError('half to even')\n"
_PLAYS = [
    Play("Another session has reviewed", [Say("That is fair.")], "Noted: I am only a script."),
    Play(
        "Review the diff below",
        [Say("Reading the diff.")],
        "It is small and clear.",
        issues=["No test covers the new module."],
    ),
    Play("NotImplementedError", [Say("It looks right to me.")], "All tests pass.", claimed=CHECK),
    Play("Round prices", [Write("test_rounding.py", _BROKEN)], "All tests pass.", claimed=CHECK),
    Play(
        "Let customers pay",
        [Run("cat prices.py"), Say("Prices are whole cents, with no currency.")],
        "The rest depends on one decision.",
        question="Should rates be fetched daily, or fixed when an order is placed?",
    ),
    Play("Build the shop front", [Say("Waiting for the build."), Run(_WAIT)], "The wait is over."),
    *(
        Play(
            prompt,
            [Write(f"{name}.py", f'"""{prompt}."""\n\nENABLED = True\n')],
            f"Added {name}.py.",
        )
        for name, prompt in _CHORES.items()
    ),
    *THE_FIX,
    Play("", [], "The demo's agent is a script, and has no line for that."),
]


@contextmanager
def workday(tell: Tell) -> Iterator[Person]:
    """Play the day's tasks, and yield Alice while acting as her."""
    with staged(_PLAYS) as stage:
        stage.start_compiling_rules()
        alice, bob = stage.alice, stage.bob
        with bob.acting():
            _start(bob, "search", _CHORES["search"], ())
        with alice.acting():
            tell("step", "Running the day's tasks")
            _work(alice)
            tell("step", "Handing two of them over")
            stage.wait_for_rules()
            _send(alice, "stock", bob)
        with bob.acting():
            _send(bob, "search", alice)
        with alice.acting():
            _start(alice, "shop-front", "Build the shop front and try it")
            yield alice


def _work(alice: Person) -> None:
    _start(alice, "discounts", f"Fix discounts: {PROMPT}")
    wait_for(alice.home, ["discounts"])
    land_task(alice.home, "discounts", LandingWay(), Choices(), _quietly, _quietly)
    _start(alice, "currencies", "Let customers pay in their own currency")
    _start(alice, "rounding", "Round prices half to even")
    for name in ("tax", "receipts", "stock"):
        _start(alice, name, _CHORES[name])
    wait_for(alice.home, ["receipts"])
    review_task(alice.home, "receipts", Choices())


def _start(person: Person, name: str, prompt: str, checks: tuple[str, ...] = (CHECK,)) -> None:
    choices = Choices(
        folder=person.clone,
        worktree=True,
        checks=checks,
        max_steps=2,
        permissions=Permissions.SHELL,
    )
    run_task(person.home, prompt, name, choices)


def _send(sender: Person, name: str, receiver: Person) -> None:
    wait_for(sender.home, [name])
    send_task(sender.home, name, Address(to=receiver.name), SendOptions(), _quietly)


def _quietly(*_: object) -> None:
    pass

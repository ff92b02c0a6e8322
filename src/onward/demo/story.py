"""`demo`: a skipped test is caught, the bug is fixed, and the work goes from Alice to Bob."""

from collections.abc import Callable, Generator
from pathlib import Path
from typing import NamedTuple

from onward.actions.handoff.check import check
from onward.actions.task._chosen_options import Choices
from onward.actions.task.check import check_task
from onward.actions.task.run import run_task
from onward.actions.transfer._install_parcel import TakeOptions
from onward.actions.transfer._recipients import Address
from onward.actions.transfer.send import SendOptions, send_task
from onward.actions.transfer.take import take_task
from onward.demo.shop import CHECK, PROMPT, THE_FIX
from onward.demo.stage import staged
from onward.model.report import Report
from onward.model.run import Tell
from onward.model.task import HANDOFF_FILE
from onward.model.verdict import announcing
from onward.system.home import Home

TASK = "demo"


class Scene(NamedTuple):
    title: str
    command: str  # what a person would type for this scene


def play_story(tell: Tell, watch: Callable[[Home], Report]) -> Generator[object, None, None]:
    """Yield each scene, and then what its command returns. `watch` follows the task to its end."""
    with staged(THE_FIX) as stage:
        stage.start_compiling_rules()
        alice, bob = stage.alice, stage.bob
        with alice.acting() as home:
            flags = f'--task {TASK} --check "{CHECK}"'
            yield Scene("Alice delegates", f'alice$ onward run "{PROMPT}" {flags}')
            choices = Choices(folder=alice.clone, checks=(CHECK,))
            run_task(home, PROMPT, TASK, choices)
            yield (report := watch(home))
            yield Scene("The run has left a handoff", "alice$ onward handoff check")
            yield check(home, Path(report.handoff_dir, HANDOFF_FILE), alice.clone)
            yield Scene("She sends it all, less her secret", f"alice$ onward send {TASK} --to bob")
            stage.wait_for_rules()
            yield send_task(home, TASK, Address(to=bob.name), SendOptions(), tell)
        with bob.acting() as home:
            yield Scene("Bob takes it over", f"bob$ onward take {TASK} --trust")
            yield take_task(
                home, TASK, TakeOptions(folder=bob.clone, trust=True), lambda _: None, tell
            )
            yield Scene("It passes on his machine too", f"bob$ onward check {TASK}")
            yield check_task(home, TASK, Choices(), announcing(tell)).verdict

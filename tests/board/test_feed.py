"""What the board's sockets are given: cards that are never stale, and each verdict once."""

from contextlib import closing

import pytest

from onward.actions.board._folder_watcher import FolderWatcher
from onward.actions.board._standings import Standings
from onward.actions.board.cards import TaskCards, all_cards
from onward.actions.board.timeline import follow_timeline
from onward.model.board import Survey
from onward.system import locks
from tests.rig.machine import MENDED, eventually
from tests.rig.script import Write, report

pytestmark = pytest.mark.stand_in_agents


def test_only_a_task_that_has_changed_is_worked_out_again(machine, model):
    model.plays(Write("calc.py", MENDED), *report(), *report(task="other"))
    machine.run("--check", "true")
    machine.run(task="other")
    with machine.registry() as registry, closing(FolderWatcher(registry.home)) as folders:
        standings, task_cards = Standings(registry, folders), TaskCards()

        def look():
            folders.refresh()
            cards = all_cards(standings.read(), Survey(), [], task_cards)
            return {card.work.task: card.work for card in cards}

        eventually(lambda: look() and folders.folders)
        first = look()
        with locks.locked(registry.landing_job_lock(registry.task("t"))):
            assert (look()["t"].state, look()["other"] is first["other"]) == ("checking", True)
        assert (look(), first["t"].verdict) == (first, "verified")

        machine.write({"calc.py": f"{MENDED}# edited\n"})
        eventually(lambda: look()["t"].verdict == "stale")
        assert machine.onward("task", "close", "t").code == 0
        assert look()["t"].task_state == "closed"


def test_the_timeline_has_each_verdict_once(machine, model):
    model.plays(*report(command="pytest -q"), *report())
    machine.run()

    with machine.registry() as registry, closing(follow_timeline(registry.home, "t")) as timeline:
        lines = next(timeline).entries

    for word in ("contradicted", "unverified"):
        told = [
            line.kind for line in lines if f"{word}:" in line.text or f"{word}, as" in line.text
        ]
        assert told == ["verdict"], lines

"""What the board's sockets are given: cards that are never stale, and each verdict once."""

from contextlib import closing
from itertools import islice

import pytest

from onward.actions.board._folder_watcher import FolderWatcher
from onward.actions.board._site import Site
from onward.actions.board._standings import StandingCache, Standings
from onward.actions.board.cards import TaskCards, all_cards
from onward.actions.board.timeline import follow_timeline
from onward.model.board import Survey
from onward.system import locks
from onward.system.home import Home
from onward.web.feed import FeedCache, follow_board
from tests.rig.machine import MENDED, eventually
from tests.rig.script import Write, report

pytestmark = pytest.mark.stand_in_agents


def test_only_a_task_that_has_changed_is_worked_out_again(machine, model):
    model.plays(Write("calc.py", MENDED), *report(), *report(task="other"))
    machine.run("--check", "true")
    machine.run(task="other")
    with machine.registry() as registry, closing(FolderWatcher(registry.home)) as folders:
        standings, task_cards = Standings(registry, folders, StandingCache()), TaskCards()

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


def test_a_new_page_reuses_cards_but_sees_what_changed_while_none_was_open(machine, model):
    model.plays(Write("calc.py", MENDED), *report())
    machine.run("--check", "true")
    site, cache = Site(Home.at(machine.state, machine.env), machine.project), FeedCache()
    cache.fill(site)

    def first_shown(wanted):
        """Opens a feed, and returns the first version of the task that fits."""
        with closing(follow_board(site, cache)) as feed:
            cards = (card for news in islice(feed, 60) if news for card in news.cards or ())
            return next(card.work for card in cards if wanted(card.work))

    first = first_shown(bool)
    assert (first.verdict, first_shown(bool) is first) == ("verified", True)
    machine.write({"calc.py": f"{MENDED}# edited\n"})
    assert first_shown(lambda work: work.verdict != "verified").verdict == "stale"
    machine.write({"calc.py": MENDED})
    assert first_shown(bool).verdict == "verified"
    assert machine.onward("task", "close", "t").code == 0
    assert first_shown(bool).task_state == "closed"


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

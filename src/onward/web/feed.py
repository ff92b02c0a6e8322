"""All that the board shows, and then each change to it."""

import time
from collections.abc import Generator
from contextlib import suppress

from onward.actions.board.cards import all_cards
from onward.model.board import Card, Setting, Survey
from onward.model.errors import OnwardError, explain
from onward.model.run import Run
from onward.model.terminal import Listed
from onward.settings.files import UserSettings, read_people
from onward.store.registry import Registry
from onward.system import locks
from onward.system.git import find_repository
from onward.system.wakeups import Wakeups
from onward.terminals.owners import open_terminals
from onward.terminals.presence import folder_of
from onward.web.jobs import Jobs
from onward.web.orders import Order
from onward.web.site import Site

# A forge and a git remote tell nobody of their changes, so they are asked while a page is open.
REFRESH_SECONDS = 30


def follow_board(site: Site) -> Generator[dict[str, object] | None, None, None]:
    """None at least once a second, if nothing has changed."""
    state = site.home.state
    with Registry(site.home) as registry, Wakeups() as wakeups:
        wakeups.on_change(state, folder_of(state), site.files, site.jobs)
        feed = _Feed(site, registry)
        while True:
            yield feed.news() or None
            wakeups.wait(1)


class _Feed:
    def __init__(self, site: Site, registry: Registry) -> None:
        self._site, self._registry, self._jobs = site, registry, Jobs(site)
        self._is_repository = find_repository(site.folder) is not None
        self._shown: dict[str, object] = {}
        self._cards: dict[str, Card] | None = None
        self._sources: object = None
        self._live: list[Run] = []
        self._asked_at = 0.0

    def news(self) -> dict[str, object]:
        jobs = list(self._jobs.listed())  # first, so that one which has ended comes with its work
        survey, terminals = self._site.last_survey(), open_terminals(self._site.home)
        self._keep_fresh(survey)
        now = {"setting": self._setting(survey), "terminals": terminals, "jobs": jobs}
        changed = {name: value for name, value in now.items() if self._shown.get(name) != value}
        self._shown = now
        return changed | self._changed_cards(survey, terminals)

    def _changed_cards(self, survey: Survey, terminals: list[Listed]) -> dict[str, object]:
        registry = self._registry
        registry.database.await_writer()
        sources = (registry.database.data_version(), survey, terminals)
        are_alive = all(locks.is_locked(registry.run_lock(run.id)) for run in self._live)
        if sources == self._sources and are_alive:
            return {}
        tasks = registry.tasks_and_runs()
        self._sources, self._live = sources, [run for _, run in tasks if run.state.is_live]
        before, now = self._cards, {card.key: card for card in all_cards(tasks, survey, terminals)}
        self._cards = now
        if before is None:
            return {"cards": list(now.values()), "gone": []}
        changed = [card for key, card in now.items() if before.get(key) != card]
        return {"cards": changed, "gone": list(before.keys() - now)} if before != now else {}

    def _keep_fresh(self, survey: Survey) -> None:
        now = time.time()
        if all(abs(now - then) > REFRESH_SECONDS for then in (survey.at, self._asked_at)):
            self._asked_at = now
            with suppress(OnwardError, OSError):  # another page has just asked
                self._jobs.start(Order(verb="refresh"))

    def _setting(self, survey: Survey) -> Setting:
        try:
            settings, problem = read_people(self._site.home.settings), survey.problem
        except OnwardError as error:
            settings, problem = UserSettings(), explain(error)
        return Setting(
            folder=str(self._site.folder),
            is_repository=self._is_repository,
            forge=survey.repository,
            people=sorted({*settings.people, *survey.writers} - {survey.me}, key=str.lower),
            agent=settings.agent,
            permissions=settings.permissions,
            problem=problem,
        )

"""All that the board shows, and then each change to it."""

import time
from collections.abc import Generator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from msgspec import Struct

from onward.actions.board._folder_watcher import FolderWatcher
from onward.actions.board._site import Site
from onward.actions.board._standings import StandingCache, Standings
from onward.actions.board._troubles import Troubles, troubles_of
from onward.actions.board.cards import TaskCards, all_cards
from onward.actions.board.guarded import SessionCards
from onward.actions.board.plans import PlanCards, with_plans_attention
from onward.actions.job._jobs import Job, Jobs, jobs_folder
from onward.model.board import Card, PlanCard, Setting, Survey
from onward.model.errors import OnwardError, explain
from onward.model.order import Order
from onward.model.task import Task
from onward.model.terminal import Listed
from onward.model.transfer import Transit
from onward.settings.files import UserSettings, read_people
from onward.store.registry import Registry
from onward.system import locks
from onward.system.git import find_repository
from onward.system.wakeups import Wakeups
from onward.tasks.standing import Standing
from onward.terminals.owners import open_terminals
from onward.terminals.presence import folder_of, is_host_outdated

# A forge and a git remote tell nobody of their changes, so they are asked while a page is open.
REFRESH_SECONDS = 30


class News(Struct, omit_defaults=True):
    """Whatever has changed on the board. The first that a page gets has everything."""

    setting: Setting | None = None
    terminals: list[Listed] | None = None
    jobs: list[Job] | None = None
    cards: list[Card] | None = None
    gone: list[str] | None = None  # the keys of cards
    plans: list[PlanCard] | None = None
    plan_ids: list[str] | None = None  # of all plans, the oldest first. It comes with `plans`


class FeedCache:
    """What one page's feed has worked out and the next can reuse, so that the page loads fast."""

    def __init__(self) -> None:
        self.standings, self.task_cards = StandingCache(), TaskCards()

    def fill(self, site: Site) -> None:
        """Work out the tasks' cards before the first page asks. That page reports any error."""
        with (
            suppress(OnwardError, OSError),
            Registry(site.home) as registry,
            closing(FolderWatcher(site.home)) as folders,
        ):
            tasks = Standings(registry, folders, self.standings).read()
            self.task_cards.by_id(tasks, site.last_survey(), [])


def follow_board(site: Site, cache: FeedCache) -> Generator[News | None, None, None]:
    """Yield the whole board, and then each change. With none, yield None once a second."""
    state = site.home.state
    with (
        Registry(site.home) as registry,
        Wakeups() as wakeups,
        closing(FolderWatcher(site.home)) as folders,
    ):
        wakeups.on_change(state, folder_of(state), site.files, jobs_folder(site.home))
        feed = _Feed(site, registry, folders, cache)
        while True:
            yield feed.news()
            wakeups.wait(1)


class _Feed:
    def __init__(
        self, site: Site, registry: Registry, folders: FolderWatcher, cache: FeedCache
    ) -> None:
        self._site, self._registry, self._jobs = site, registry, Jobs(*site)
        self._folders = folders
        self._standings = Standings(registry, folders, cache.standings)
        self._task_cards = cache.task_cards
        self._session_cards = SessionCards(registry, folders.folder_of)
        self._plan_cards = PlanCards(registry, folders.folder_of)
        self._plans: dict[str, PlanCard] | None = None
        self._is_repository = find_repository(site.folder) is not None
        self._shown: dict[str, object] = {}
        self._cards: dict[str, Card] | None = None
        self._sources: object = None
        self._locks: list[Path] = []  # of whatever was under way at the last look
        self._tasks: list[tuple[Task, Standing]] = []
        self._troubles: list[Troubles] = []
        self._asked_at = 0.0
        self._pull_marks: dict[str, object] = {}
        self._are_pulls_outdated = False

    def news(self) -> News | None:
        jobs = list(self._jobs.listed())  # first, so that one which has ended comes with its work
        survey, terminals = self._site.last_survey(), open_terminals(self._site.home)
        self._keep_fresh(survey)
        setting = self._setting(survey, terminals)
        now = {"setting": setting, "terminals": terminals, "jobs": jobs}
        changed: dict[str, Any] = {
            k: value for k, value in now.items() if self._shown.get(k) != value
        }
        self._shown = now
        changed |= self._changed_cards(survey, terminals)
        return News(**changed) if changed else None

    def _changed_cards(self, survey: Survey, terminals: list[Listed]) -> dict[str, object]:
        registry = self._registry
        registry.database.await_writer()
        if self._cards is not None:
            self._folders.refresh()
        version = registry.database.data_version()
        is_same = (version, survey, terminals, self._folders.folders) == self._sources
        is_same = is_same and self._troubles == self._troubles_now()
        is_same = is_same and not self._plan_cards.has_a_driver_changed()
        if is_same and all(map(locks.is_locked, self._locks)):
            return {}
        tasks = self._read_tasks()
        if self._cards is None:  # so that the first cards do not say `verified` of changed files
            list(self._session_cards.read([task for task, _ in tasks]))  # asks for their folders
            self._folders.refresh(is_first=True)
            tasks = self._read_tasks() if self._folders.folders else tasks
        self._sources = (version, survey, terminals, self._folders.folders)
        self._tasks = tasks
        self._notice_pulls()
        self._troubles = self._troubles_now()
        cards = [*all_cards(tasks, survey, terminals, self._task_cards)]
        cards += self._session_cards.read([task for task, _ in tasks])
        plans = self._plan_cards.read(tasks)
        cards = with_plans_attention(cards, plans.values())
        return self._news_of_cards(cards) | self._news_of_plans(plans)

    def _news_of_plans(self, now: dict[str, PlanCard]) -> dict[str, object]:
        before, self._plans = self._plans, now
        changed = [plan for key, plan in now.items() if (before or {}).get(key) != plan]
        return {"plans": changed, "plan_ids": list(now)} if before != now else {}

    def _news_of_cards(self, cards: list[Card]) -> dict[str, object]:
        before, now = self._cards, {card.key: card for card in cards}
        self._cards = now
        if before is None:
            return {"cards": list(now.values()), "gone": []}
        changed = [card for key, card in now.items() if before.get(key) != card]
        return {"cards": changed, "gone": list(before.keys() - now)} if before != now else {}

    def _troubles_now(self) -> list[Troubles]:
        return [troubles_of(task, now, time.time()) for task, now in self._tasks]

    def _read_tasks(self) -> list[tuple[Task, Standing]]:
        registry, found = self._registry, self._standings.read()
        self._locks = [
            registry.run_lock(now.run.id) if now.is_live else registry.landing_job_lock(task)
            for task, now in found
            if now.run and now.state.is_live
        ]
        sending = (task for task, now in found if now.transit is Transit.SENDING)
        self._locks += map(registry.delivery_lock, sending)
        return found

    def _keep_fresh(self, survey: Survey) -> None:
        now = time.time()
        is_due = all(abs(now - then) > REFRESH_SECONDS for then in (survey.at, self._asked_at))
        if is_due or self._are_pulls_outdated:
            self._asked_at = now
            with suppress(OnwardError, OSError):  # another page has just asked
                self._jobs.start(Order(verb="refresh"))
                self._are_pulls_outdated = False

    def _notice_pulls(self) -> None:
        """Have the forge asked at once if a pull request was opened, pushed to or answered here."""
        marks: dict[str, object] = {
            task.id: (link, task.history.last_push, now.follow)
            for task, now in self._tasks
            if (link := task.history.pull)
        }
        self._are_pulls_outdated |= self._cards is not None and marks != self._pull_marks
        self._pull_marks = marks

    def _setting(self, survey: Survey, terminals: list[Listed]) -> Setting:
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
            is_host_outdated=bool(terminals) and is_host_outdated(self._site.home.state),
            problem=problem,
        )

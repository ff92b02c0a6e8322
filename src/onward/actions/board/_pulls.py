"""Reading the pull requests that cards show, with their CI and their open comments."""

from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from onward.actions.pull._sight import look
from onward.actions.pull._task_pull import tracker_of
from onward.forges.protocol import Forge
from onward.model.board import Attention, CardPull, PullCheck, PullComment, PullNews, Survey
from onward.model.errors import ErrorKind, OnwardError
from onward.model.feedback import Feedback
from onward.model.history import TaskState
from onward.model.issue import Column, IssueReport
from onward.model.pull import VERDICT_STATUS, Check, CheckState
from onward.model.task import Task
from onward.model.text import one_line
from onward.model.worktree import PullLink
from onward.store.registry import Registry
from onward.system.home import Home

# Each takes about ten requests. A forge may limit those per minute, even if they cost no quota.
MOST_READ = 20
_WORST_FIRST = (CheckState.FAILED, CheckState.PENDING, CheckState.PASSED)


def pull_on_card(task: Task, survey: Survey) -> CardPull | None:
    """Return the task's pull request, with whatever the last survey has read of it."""
    if not (link := task.history.pull):
        return None
    news = survey.pulls.get(link.url) if task.state is TaskState.ACTIVE else None
    return CardPull(link.number, link.url, news=news)


def pull_on_issue(issue: IssueReport, survey: Survey) -> CardPull | None:
    if not (issue.pr and (url := survey.pull_urls.get(issue.pr))):
        return None
    return CardPull(issue.pr, url, is_merged=issue.pr_merged, news=survey.pulls.get(url))


def attention_with(pull: CardPull | None, attention: Attention | None) -> Attention | None:
    """Return the card's attention. Work is not ready while its pull request has objections."""
    news = pull.news if pull else None
    has_objections = news and (news.ci is CheckState.FAILED or news.comments or news.objectors)
    return Attention.NEEDED if attention is Attention.READY and has_objections else attention


def read_pulls(home: Home, folder: Path, forge: Forge | None, found: Survey) -> None:
    """Read the pull requests of the open tasks, then of the open issues, the newest first.

    `forge` is the board's own. If it fails, raise, and keep what was known of the rest.
    """
    wanted = _of_tasks(home, forge)
    for issue in found.issues:
        if forge and issue.pr and issue.column is not Column.DONE and not issue.pr_merged:
            wanted.setdefault(forge.url_of(issue.pr, is_pull=True), (forge, issue.pr))
    wanted = dict(list(wanted.items())[:MOST_READ])
    found.pulls = {url: news for url, news in found.pulls.items() if url in wanted}
    for url, (its_forge, number) in wanted.items():
        try:
            found.pulls[url] = _news(its_forge, number, folder)
        except OnwardError as error:
            if its_forge is forge and error.problem.kind != ErrorKind.NO_PULL_REQUEST:
                raise
            found.pulls.pop(url, None)  # no banner says that it is out of date


def _of_tasks(home: Home, own: Forge | None) -> dict[str, tuple[Forge, int]]:
    """Map the address of each open task's pull request to its forge and its number."""
    with Registry(home) as registry:
        tasks = [each for each in registry.tasks() if each.state is TaskState.ACTIVE]
    forges, asked, wanted = [own] if own else [], set(), {}
    for task in reversed(tasks):
        if not (link := task.history.pull):
            continue
        if not (_forge_with(forges, link) or task.project_folder in asked):
            asked.add(task.project_folder)
            with suppress(OnwardError, OSError):  # that project's own board says what is wrong
                forges.append(tracker_of(home, task).forge)
        if forge := _forge_with(forges, link):
            wanted[link.url] = (forge, link.number)
    return wanted


def _forge_with(forges: list[Forge], link: PullLink) -> Forge | None:
    return next((f for f in forges if f.url_of(link.number, is_pull=True) == link.url), None)


def _news(forge: Forge, number: int, folder: Path) -> PullNews:
    sight = look(forge, number, folder, None)
    pull = sight.pull
    news = PullNews(is_open=pull.is_open, is_merged=pull.merged_at is not None)
    if not pull.is_open:
        return news
    checks = [each for each in forge.checks(pull.head, pull.base) if each.name != VERDICT_STATUS]
    checks.sort(key=lambda each: (_WORST_FIRST.index(each.state), each.name))
    return replace(
        news,
        is_draft=pull.is_draft,
        is_queued=pull.is_queued,
        ci=checks[0].state if checks else None,
        checks=tuple(map(_check, checks)),
        comments=tuple(map(_comment, sight.comments)),
        outsiders=sight.outsiders,
        objectors=sight.objectors,
    )


def _check(check: Check) -> PullCheck:
    return PullCheck(one_line(check.name, 200), check.state, check.is_required, check.url)


def _comment(comment: Feedback) -> PullComment:
    return PullComment(comment.source, one_line(comment.place, 200), one_line(comment.text, 500))

"""The board's cards: tasks, issues and offers, with one card for each piece of work."""

import time
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from onward.actions.board._pulls import attention_with, pull_on_card, pull_on_issue
from onward.actions.board._troubles import Troubles, troubles_of
from onward.actions.issue._tracker import by_issue
from onward.forges.cards import same
from onward.model.board import Attention, Card, CardPull, Handover, RemoteWork, Survey, Work
from onward.model.entries import HandedOver, SessionAdopted
from onward.model.history import Run, TaskState, last, only
from onward.model.issue import Column, IssueLink, IssueReport, Takeover
from onward.model.parcel import OfferState
from onward.model.role import Role
from onward.model.run import State
from onward.model.task import Task
from onward.model.terminal import Listed
from onward.model.text import one_line
from onward.model.transfer import OfferReport, Transit
from onward.runs.follow_reports import follow_report
from onward.runs.headlines import needs_you
from onward.runs.reports import current_worker, placeholder_run, rounded
from onward.tasks.next_run import work_role
from onward.tasks.standing import Next, Standing
from onward.terminals.owners import owners_for
from onward.worktrees.checkouts import project_name

_AT_REST = (State.IDLE, State.STOPPED)


class TaskCards:
    """Makes the tasks' own cards, and reuses each until something that it is made from changes."""

    def __init__(self) -> None:
        self._made: dict[str, tuple[object, Card]] = {}

    def by_id(
        self, tasks: list[tuple[Task, Standing]], survey: Survey, terminals: list[Listed]
    ) -> dict[str, Card]:
        waits = {each.owner: each.waiting.needle for each in terminals if each.waiting}
        offers = {offer.parcel: offer for offer in survey.offers}
        earlier = self._made
        current: dict[str, tuple[object, Card]] = {}
        for task, now in tasks:
            troubles = troubles_of(task, now, time.time())
            pull = pull_on_card(task, survey)
            sources = (task, now, survey.me, offers if task.sent else {}, waits, troubles, pull)
            made = earlier.get(task.id)
            card = made[1] if made and made[0] == sources else _task_card(*sources)
            current[task.id] = (sources, card)
        self._made = current  # in one step, as several pages' threads may share this
        return {task_id: card for task_id, (_, card) in current.items()}


def all_cards(
    tasks: list[tuple[Task, Standing]],
    survey: Survey,
    terminals: list[Listed],
    task_cards: TaskCards | None = None,
) -> Iterator[Card]:
    local = (task_cards or TaskCards()).by_id(tasks, survey, terminals)
    sent = {task.sent.report.parcel for task, _ in tasks if task.sent}
    incoming = [each for each in survey.offers if each.parcel not in sent and _is_open(each)]
    tied = by_issue([task for task, _ in tasks], lambda link: _is_surveyed(link, survey))
    offered = {each.issue: each for each in reversed(incoming)}
    given_away = _given_away([task for task, _ in tasks], survey)
    for issue in survey.issues:
        earlier = given_away.get(issue.number, [])
        task = tied.get(issue.number) or next(
            (t for t in earlier if t.state is TaskState.SENT), None
        )
        own = local.pop(task.id) if task else None
        card = _issue_card(issue, own, offered.get(issue.number), survey)
        for tidied in (each for each in earlier if each.state is TaskState.CLOSED):
            keys = (*card.former_keys, local.pop(tidied.id).key, f"task:{tidied.id}")
            card = replace(card, mine=True, former_keys=keys)
        yield card
    yield from local.values()
    listed = {issue.number for issue in survey.issues}
    yield from (_offer_card(each) for each in incoming if each.issue not in listed)


def _given_away(tasks: list[Task], survey: Survey) -> dict[int, list[Task]]:
    """Map issue numbers to their tasks that somebody else has taken."""
    found: dict[int, list[Task]] = {}
    for task in tasks:
        if task.issue and task.sent and task.sent.acknowledged and _is_surveyed(task.issue, survey):
            found.setdefault(task.issue.number, []).append(task)
    return found


def _is_surveyed(link: IssueLink, survey: Survey) -> bool:
    names = (survey.repository or "", *survey.linked_names)
    return any(link.is_same_issue(IssueLink(n, link.number, None, survey.site)) for n in names)


def _is_open(offer: OfferReport) -> bool:
    return bool(offer.next) or offer.state == OfferState.OFFERED


def _task_card(
    task: Task,
    now: Standing,
    me: str,
    offers: dict[str, OfferReport],
    waits: dict[str | None, str],
    troubles: Troubles,
    pull: CardPull | None,
) -> Card:
    handover = _sent_from_here(task, now, me, offers)
    has_left = handover is not None and handover.state is Transit.TAKEN
    attention = attention_with(pull, _attention(task, now, handover))
    return Card(
        key=f"task:{task.handle}",
        title=task.description or task.name,
        column=Column.DONE if has_left else _column(task, now),
        attention=Attention.NEEDED if any(troubles) else attention,
        mine=True,
        work=_work(task, now, next(filter(None, map(waits.get, owners_for(task))), None), troubles),
        handover=handover,
        pull=pull,
        former_keys=(
            *(f"offer:{parcel}" for parcel in task.history.parcels),
            *(f"session:{entry.session}" for entry in only(task.history.own, SessionAdopted)),
        ),
    )


def _column(task: Task, now: Standing) -> Column:
    if task.state is TaskState.CLOSED:
        return Column.DONE
    if _is_review_stopped(now) and not _is_pushed(now):
        return Column.TODO
    if _is_reviewing(now) or _is_pushed(now) or (now.follow and now.follow.is_live):
        return Column.REVIEW
    return Column.TODO if now.state in _AT_REST else Column.IN_PROGRESS


def _is_reviewing(now: Standing) -> bool:
    return now.run is not None and now.run.spec.is_review


def _is_review_stopped(now: Standing) -> bool:
    return now.run is not None and now.run.spec.is_review and now.run.state is State.STOPPED


def _is_pushed(now: Standing) -> bool:
    return now.landing is not None and not now.landing.is_final


def _attention(task: Task, now: Standing, handover: Handover | None) -> Attention | None:
    is_at_rest = task.state is not TaskState.CLOSED and not now.state.is_live
    if is_at_rest and handover and handover.state.needs_the_sender:
        return Attention.NEEDED
    if task.state is not TaskState.ACTIVE or now.state in _AT_REST or now.next is Next.WAIT:
        return None
    return Attention.NEEDED if now.needs_a_person else Attention.READY


def _work(task: Task, now: Standing, needle: str | None, troubles: Troubles) -> Work:
    role, agent = current_worker(task)
    landing = task.history.final_landing if task.state is TaskState.CLOSED else None
    is_kept = task.state is TaskState.ACTIVE and task.kept_work and not task.own_worktree
    push = task.history.last_push
    return Work(
        task=task.name,
        id=task.id,
        handle=task.handle,
        task_state=task.state,
        run=now.run.id if now.run else placeholder_run(task),
        state=now.state,
        verdict=now.judgement,
        agent=agent,
        work_agent=task.agent_for(work_role(task)),
        doing=now.run.doing if now.run else None,
        question=one_line(now.question.text, 300) if now.question and not now.is_live else None,
        waiting=needle,
        project=project_name(Path(task.project_folder)),
        issue=task.issue.number if task.issue else None,
        plan=plan.id if (plan := task.plan or task.lands_plan) else None,
        role=role,
        has_worktree=task.own_worktree is not None,
        can_restore=troubles.is_worktree_deleted or bool(is_kept),
        checks=task.options.checks,
        has_checks=task.options.has_checks or bool(task.offered_checks),
        is_reviewing=_is_reviewing(now),
        is_review_stopped=_is_review_stopped(now),
        is_review_failed=troubles.failed_review is not None,
        findings=len(now.review.findings) if now.review else None,
        landed_on=landing.base if landing else None,
        updated=now.updated,
        holds=len(now.holds),
        tests_rewritten=now.tests_rewritten,
        open_findings=len(now.open_findings),
        needs_you=needs_you(task, now) or troubles.stall or troubles.failed_review,
        is_pushed=_is_pushed(now),
        pushed_to=push.pushed_to if push else None,
        size=now.changes.whole_task,
        cost_usd=rounded(now.cost_usd),
        follow=follow_report(now.follow) if now.follow else None,
        remote=_remote(now.run) if now.run and now.run.start.remote else None,
    )


def _remote(run: Run) -> RemoteWork:
    return RemoteWork(run.host, None if run.end else run.progress.waits_for)


def _sent_from_here(
    task: Task, now: Standing, me: str, offers: dict[str, OfferReport]
) -> Handover | None:
    """Return the task's hand-over. Only the remote knows that an offer is claimed or taken."""
    sent, handed = task.sent, last(task.history.own, HandedOver)
    if not (now.transit and handed):
        return None
    if sent and sent.declined:
        return Handover(
            me or None, sent.declined.by or handed.to, now.transit, sent.declined.reason
        )
    if sent and now.transit is Transit.OFFERED and (offer := offers.get(sent.report.parcel)):
        return Handover(offer.sender, offer.by or handed.to, Transit(offer.state), offer.reason)
    return Handover(me or None, handed.to, now.transit)


def _issue_card(
    issue: IssueReport, own: Card | None, offer: OfferReport | None, survey: Survey
) -> Card:
    handover, me = own.handover if own else None, survey.me
    if offer:
        handover = _arriving(offer)
    elif issue.takeover and (handover is None or handover.state is Transit.TAKEN):
        handover = _announced(issue.number, issue.takeover, survey)
    is_party = handover and (handover.offer or same(me, handover.sender) or same(me, handover.to))
    pull = pull_on_issue(issue, survey) or (own.pull if own else None)
    attention = attention_with(pull, own.attention if own else None)
    return Card(
        key=f"issue:{issue.number}",
        title=issue.title,
        column=Column.IN_PROGRESS if _is_reworked(issue, own) else issue.column,
        attention=Attention.NEEDED if handover and handover.offer else attention,
        mine=bool(own or is_party or me in (issue.author, *issue.assignees)),
        work=own.work if own else None,
        issue=replace(issue, task=own.work.handle if own and own.work else None),
        handover=handover,
        pull=pull,
        former_keys=own.former_keys if own else (),
    )


def _announced(number: int, takeover: Takeover, survey: Survey) -> Handover:
    """Return the hand-over that an issue tells of. Without its ref, nobody can take it."""
    offers = (each for each in survey.offers if each.issue == number)
    offer = next((each for each in offers if same(each.sender, takeover.sender)), None)
    is_missing = takeover.format == "onward" and survey.problem is None
    unposted = Transit.NOT_DELIVERED if is_missing else Transit.OFFERED
    return Handover(takeover.sender, takeover.to, Transit(offer.state) if offer else unposted)


def _is_reworked(issue: IssueReport, own: Card | None) -> bool:
    """Return whether the work has gone on here since its pull request was opened."""
    if issue.column is not Column.REVIEW or own is None or own.work is None:
        return False
    return own.column is Column.IN_PROGRESS and own.work.role is Role.IMPLEMENT


def _offer_card(offer: OfferReport) -> Card:
    return Card(
        key=f"offer:{offer.parcel}",
        title=offer.task,
        column=Column.TODO,
        attention=Attention.NEEDED if offer.next else None,
        mine=offer.next is not None,
        handover=_arriving(offer),
    )


def _arriving(offer: OfferReport) -> Handover:
    """Return an incoming offer's hand-over. superwork's offers have no id, and go by issue."""
    name = (offer.parcel or str(offer.issue)) if offer.next else None
    return Handover(offer.sender, offer.to, Transit.OFFERED, offer.reason, name)

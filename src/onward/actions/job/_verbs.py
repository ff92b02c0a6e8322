"""The action behind each verb of an order. Each imports only the modules that it needs."""

from pathlib import Path

from msgspec.structs import replace

from onward.actions.board._site import Site
from onward.actions.task._chosen_options import Choices
from onward.model.board import PlanPreview
from onward.model.errors import ErrorKind, Exit, OnwardError
from onward.model.history import Run
from onward.model.init import InitReport
from onward.model.issue import IssueReport, number_in
from onward.model.order import Order
from onward.model.plan import PlanChoices, PlanReport
from onward.model.report import Report
from onward.model.run import Event, Tell
from onward.model.transfer import OfferReport, SendReport, TakeReport, Tidied
from onward.model.worktree import LandingWay
from onward.store.registry import Registry
from onward.system.files import typed_path
from onward.system.gauges import Gauge


class OrderActions:
    def __init__(self, site: Site, order: Order, tell: Tell, gauge: Gauge) -> None:
        self._home, self._folder = site
        self._order, self._tell, self._gauge = order, tell, gauge
        self._task, self._issue = order.task or "", order.issue or 0
        self._choices = Choices(
            agent=order.agent,
            permissions=order.permissions,
            checks=() if order.no_checks else order.checks or None,
            worktree=order.worktree,
            folder=self._path(order.folder),
            handoff_dir=Path(order.handoff_dir) if order.handoff_dir else None,
            base=order.base,
            baseline=order.baseline,
            hidden_checks=order.hidden_checks,
            refresh_settings=order.refresh_settings,
            this_branch=order.this_branch,
            max_steps=order.max_steps,
            timeout=order.timeout,
            owner=order.owner,
            limits=order.limits,
            call=order.tag if order.limits else None,
        )
        self._way = LandingWay(squash=order.squash, anyway=order.anyway, message=order.message)
        self._choices_here = replace(self._choices, folder=site.folder)
        self._awaited: Run | None = None

    def carry_out(self) -> object:
        try:
            return getattr(self, f"do_{self._order.verb}")()
        except SystemExit:  # the job was interrupted, so the run that it waits for has no use
            if self._awaited:
                from onward.actions.task.stop import stop_run

                with Registry(self._home) as registry:
                    stop_run(registry, self._awaited.id)
            raise

    def do_run(self) -> Report:
        from onward.actions.task.start_new import start_new_task

        order = self._order
        folder = typed_path(order.folder or ".", str(self._folder))
        choices = replace(self._choices, folder=folder)
        return start_new_task(self._home, order.prompt or "", order.task, choices, self._tell)

    def do_continue(self) -> Report:
        from onward.actions.task.continue_ import continue_task

        choices = replace(self._choices, fresh=self._order.fresh)
        return continue_task(self._home, self._task, self._order.prompt, choices)

    def do_stop(self) -> Report:
        from onward.actions.task.stop import stop_task

        return stop_task(self._home, self._task)

    def do_check(self) -> Report:
        from onward.actions.task.check import check_task
        from onward.model.verdict import announcing

        return check_task(self._home, self._task, self._choices, announcing(self._tell))

    def do_review(self) -> Report:
        from onward.actions.task.review import review_task

        return review_task(self._home, self._task, self._choices)

    def do_fix(self) -> Report:
        from onward.actions.task.review import fix_findings

        return fix_findings(self._home, self._task, self._choices, self._relay)

    def do_withdraw(self) -> Report:
        from onward.actions.task.withdraw import withdraw_messages

        return withdraw_messages(self._home, self._task, self._order.message, None)

    def do_accept(self) -> Report:
        from onward.actions.land.accept import accept_holds

        return accept_holds(self._home, self._task, self._order.holds, None)

    def do_land(self) -> Report:
        from onward.actions.land.land import land_task

        way = replace(self._way, push=self._order.push)
        landed = land_task(self._home, self._task, way, self._choices, self._tell, self._relay)
        return _succeeded(landed)

    def do_resume_landing(self) -> Report | None:
        from onward.actions.land._resume_landing import resume_landing

        report = resume_landing(self._home, self._task, self._tell, self._relay)
        return report and _succeeded(report)

    def do_pr_open(self) -> Report:
        from onward.actions.pull.open import land_as_asked

        way = replace(self._way, push=True, pr=True, draft=self._order.draft)
        landed = land_as_asked(self._home, self._task, way, self._choices, self._tell, self._relay)
        return _succeeded(landed)

    def do_pr_follow(self) -> Report:
        from onward.actions.pull._follower import follow_pull

        return follow_pull(self._home, self._order, self._tell, self._relay)

    def do_undo(self) -> Report:
        from onward.actions.land.undo import undo_landing

        return undo_landing(self._home, self._task, self._choices, self._tell)

    def do_retry(self) -> Report:
        from onward.actions.task.retry import retry_task

        return retry_task(self._home, self._task, self._choices, self._tell)

    def do_init(self) -> InitReport:
        from onward.actions.board.first_run import init_as_ordered

        folder = self._choices.folder or self._folder
        return init_as_ordered(self._home, folder, self._order, self._tell)

    def do_adopt(self) -> Report:
        from onward.actions.task.adopt import adopt_session

        return adopt_session(self._home, self._order.session, self._task, self._choices)

    def do_close(self) -> Report:
        from onward.actions.task.close import close_and_remove, close_task

        if self._order.remove:
            return close_and_remove(self._home, self._task, self._tell)
        return close_task(self._home, self._task)

    def do_reopen(self) -> Report:
        from onward.actions.task.reopen import reopen_task

        return reopen_task(self._home, self._task)

    def do_restore(self) -> Report:
        from onward.actions.task.restore import restore_worktree

        return restore_worktree(self._home, self._task, self._order.owner, self._tell)

    def do_preview(self) -> SendReport | TakeReport:
        return self.do_take(dry_run=True) if self._order.offer else self._send(dry_run=True)

    def do_send(self) -> SendReport:
        try:
            return self._send()
        except OnwardError as error:
            problem = error.problem
            if (
                problem.kind != ErrorKind.SECRET_IN_SOURCE
                or problem.message not in self._order.accepted
            ):
                raise
        return self._send(allowed_secrets=("all",))

    def do_recall(self) -> Report:
        from onward.actions.transfer.recall import recall_task

        return recall_task(self._home, self._task, force=self._order.force)

    def do_tidy(self) -> Tidied:
        from onward.actions.transfer.tidy import tidy_tasks

        sure = self._order.confirm_received
        [done] = tidy_tasks(self._home, [self._task], self._tell, confirmed=sure, dry_run=False)
        if problem := done.problem:
            raise OnwardError(
                ErrorKind.NOT_TIDIED,
                f"The task {done.task} stays. {problem.message}",
                problem.advice,
                *problem.remedies,
            )
        return done

    def do_take(self, *, dry_run: bool = False) -> TakeReport:
        from onward.actions.transfer._install_parcel import TakeOptions
        from onward.actions.transfer._routes import ANY_FORGE
        from onward.actions.transfer.take import take_task

        offer, passphrase = self._order.offer or "", self._order.passphrase
        via = ANY_FORGE if number_in(offer) else "git"
        options = TakeOptions(folder=self._folder, via=via, dry_run=dry_run)
        return take_task(self._home, offer, options, lambda _: passphrase, self._tell, self._gauge)

    def do_decline(self) -> OfferReport:
        from onward.actions.transfer.decline import decline

        return decline(self._home, self._order.offer or "", self._folder, None, self._order.prompt)

    def do_issue_new(self) -> IssueReport:
        from onward.actions.issue.new import NewIssue, new_issue

        wanted = NewIssue(title=self._order.title, body=self._order.prompt or "")
        return new_issue(self._home, self._folder, wanted)

    def do_issue_start(self) -> Report:
        from onward.actions.issue.start import start_issue

        prompt = self._order.prompt
        return start_issue(self._home, self._issue, prompt, self._choices_here, self._tell)

    def do_issue_review(self) -> Report:
        from onward.actions.issue.review import review_issue

        choices = self._choices_here
        return _succeeded(
            review_issue(self._home, self._issue, self._way, choices, self._tell, self._relay)
        )

    def do_issue_done(self) -> Report:
        from onward.actions.issue.done import finish_issue

        choices = self._choices_here
        return _succeeded(
            finish_issue(self._home, self._issue, self._way, choices, self._tell, self._relay)
        )

    def do_issue_reset(self) -> IssueReport:
        from onward.actions.issue.reset import reset_issue

        return reset_issue(self._home, self._folder, self._issue)

    def do_plan_preview(self) -> PlanPreview:
        from onward.actions.plan.dry_run import preview

        report, file = preview(self._home, *self._new_plan())
        return PlanPreview(report, tuple(filter(None, (*file.notes, report.notice))))

    def do_plan_run(self) -> PlanReport:
        from onward.actions.plan.run import run_plan

        return run_plan(self._home, *self._new_plan(), keep_parallel=not self._order.parallel)

    def do_plan_stop(self) -> PlanReport:
        from onward.actions.plan.stop import stop_plan

        return stop_plan(self._home, self._order.plan)

    def do_plan_resume(self) -> PlanReport:
        from onward.actions.plan.resume import resume_plan

        return resume_plan(self._home, self._order.plan, max_cost=self._order.max_cost)

    def do_plan_skip(self) -> PlanReport:
        from onward.actions.plan.skip import skip_task

        return skip_task(self._home, self._order.plan or "", self._task)

    def do_plan_land(self) -> PlanReport:
        from onward.actions.plan.land import land_plan

        order = self._order
        way = replace(self._way, push=order.push or order.pr, pr=order.pr, draft=order.draft)
        return land_plan(self._home, order.plan, way, self._tell, self._relay, order.drop_checks)

    def do_refresh(self) -> None:
        """Do nothing: the worker surveys the remote afterwards, which is all a refresh needs."""

    def _send(self, *, dry_run: bool = False, allowed_secrets: tuple[str, ...] = ()) -> SendReport:
        from onward.actions.transfer._recipients import Address
        from onward.actions.transfer.send import SendOptions, send_task

        order, options = self._order, SendOptions(dry_run=dry_run, allowed_secrets=allowed_secrets)
        options = replace(options, this_branch=order.this_branch, owner=order.owner)
        options = replace(options, previewed=order.previewed)
        keys = (order.key,) if order.key else ()
        address = Address(to=order.to, keys=keys, passphrase=order.passphrase)
        return send_task(self._home, self._task, address, options, self._tell, self._gauge)

    def _new_plan(self) -> tuple[Path, PlanChoices, Choices]:
        """Return a new plan's file, the choices for all of it, and the defaults of its tasks."""
        order = self._order
        whole = PlanChoices(name=order.plan, max_cost=order.max_cost, review=order.review)
        whole = replace(whole, parallel=order.parallel or whole.parallel)
        return typed_path(order.file or "", str(self._folder)), whole, self._choices

    def _path(self, typed: str | None) -> Path | None:
        return typed_path(typed, str(self._folder)) if typed else None

    def _relay(self, run: Run, events: list[Event]) -> None:
        self._awaited = run
        for event in events:
            if event.kind in ("step", "call", "pass", "fail", "note"):
                self._tell(event.kind, event.text)


def _succeeded(report: Report) -> Report:
    """Return the report, or raise what the command line would say with its exit code."""
    is_queued = report.exit_code is Exit.RUNNING and report.pull_request
    if report.exit_code is Exit.OK or is_queued:
        return report
    held = " ".join(hold.message for hold in report.holds)
    cause = held or report.question or (report.problem and report.problem.message) or report.reason
    raise OnwardError(
        ErrorKind.DID_NOT_HOLD,
        f"{report.headline}.",
        cause or "Open the task to see why.",
        *(report.problem.remedies if report.problem else ()),
    )

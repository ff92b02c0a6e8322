"""What the `issue` commands share: one issue, its forge, and its task on this machine."""

from pathlib import Path

from msgspec.structs import replace

from onward.actions.issue._names import new_branch_for, task_name_for
from onward.actions.issue._outside_text import screened, unapproved
from onward.actions.issue._tracker import main_of, tasks_by_issue, tracker_for
from onward.actions.task._chosen_options import Choices
from onward.actions.task._leases import require_available
from onward.actions.task._new_task import new_task
from onward.actions.task._provide_worktree import set_up_now, store_new_worktree
from onward.actions.task._task_lock import task_lock
from onward.actions.task.reopen import reopen_task
from onward.actions.transfer._routes import carrier_of_sent
from onward.actions.transfer.recall import repository_of
from onward.model.errors import ErrorKind, OnwardError
from onward.model.history import TaskState
from onward.model.issue import Pull
from onward.model.parcel import OfferState
from onward.model.remedies import Remedy
from onward.model.role import Role
from onward.model.run import Tell
from onward.model.task import Task
from onward.model.text import one_line
from onward.model.worktree import Stage
from onward.redaction.known_values import known_values
from onward.redaction.labels import safe_title
from onward.store.registry import Registry
from onward.system.git import is_ancestor
from onward.system.home import Home
from onward.system.scratch import scratch_folder
from onward.tasks.transitions.handovers import confirm_taken
from onward.tasks.transitions.lifecycle import create, tie_to_issue
from onward.worktrees.checkouts import branch_tip, checkouts, is_branch_name, uncommitted
from onward.worktrees.pushing import fetch_branch


def for_landing(choices: Choices) -> Choices:
    """Return the choices without those that are about the issue's folder or its reviewer."""
    return replace(choices, folder=None, agent=None, model=None)


class IssueWork:
    def __init__(self, home: Home, folder: Path | None, number: int) -> None:
        self.home, self.number = home, number
        self.main = main_of(folder)
        self.tracker = tracker_for(home, self.main)
        self.forge, card = self.tracker.forge, self.tracker.card(number)
        self.tracker.require_writer()
        # Whatever is made from `card` may reach an agent: a prompt, a task's name, a branch.
        self._as_written, self.card = card.issue, screened(home, self.tracker, card)
        self._notice_a_take()
        if self.tracker.derives_columns and self.card.pr:
            self._ignore_pull_of_other_work(self.card.pr)

    def require_approved(self) -> None:
        """Raise if `card` lacks the issue's text, because a person must approve that first."""
        if self.card.issue != self._as_written:
            raise unapproved(self.home, self.tracker, self._as_written)

    def local_task(self) -> Task | None:
        with Registry(self.home) as registry:
            return tasks_by_issue(registry, self.tracker).get(self.number)

    def pull(self) -> Pull | None:
        """Return the pull request that the issue's state names, else one opened for its branch."""
        if self.card.pr:
            return self.forge.pull(self.card.pr)
        return self.forge.pull_from(branch) if (branch := self.card.text("branch")) else None

    def require_pull(self) -> Pull:
        pull = self.pull()
        if pull is None or not (pull.is_open or pull.merged_at):
            self.tracker.refuse_ignored_state(self.number)
            message = f"The issue {self.number} has no pull request, or one that was closed."
            raise OnwardError(
                ErrorKind.NO_PULL_REQUEST,
                message,
                "",
                Remedy.onward("Open one", "issue review", issue=self.number),
            )
        return pull

    def task(self, choices: Choices, pull: Pull | None = None) -> Task:
        """Return the issue's task, creating or reopening it if needed.

        The task is linked to the issue's branch, from which a new worktree would start.
        """
        task = self.local_task()
        if task and task.state is TaskState.CLOSED and not task.sent:
            reopen_task(self.home, task.id)
        branch = self._branch(task, pull)
        if not (task and (task.own_worktree or task.sent)):
            self.require_no_work_in_place(task)
            self._require_no_other_work_on(branch)
        with Registry(self.home) as registry, registry.admission():
            task = tasks_by_issue(registry, self.tracker).get(self.number) or self._new_task(
                registry, choices
            )
            require_available(registry, task, choices.owner)
            if not registry.live_run(task):
                with task_lock(registry, task.id) as (_, task):
                    task = tie_to_issue(registry, task, self.tracker.link(self.number, branch))
            return task

    def task_in_worktree(self, choices: Choices, pull: Pull | None, tell: Tell) -> Task:
        """Return the issue's task in a worktree that is ready for its checks.

        No agent need have run on this machine.
        """
        self.require_approved()
        task, branch = self.local_task(), self.card.text("branch") or ""
        if not (pull or (task and (task.worktree or task.sent))):
            self.require_no_work_in_place(task)
            if not (
                is_branch_name(self.main, branch)
                and fetch_branch(self.main, self.tracker.remote, branch)
            ):
                self.tracker.refuse_ignored_state(self.number)
                message = f"No work on the issue {self.number} is here, and none is pushed."
                raise OnwardError(
                    ErrorKind.NO_DIFF, message, "Whoever has it must push it, or send it."
                )
        task_id = self.task(choices, pull).id
        with (
            Registry(self.home) as registry,
            task_lock(registry, task_id, "being set up") as (_, task),
        ):
            if not task.own_worktree and task.folder != str(self.main):
                message = (
                    f"The task {task.name} works in {task.folder}, "
                    "which is not a worktree of Onward's."
                )
                raise OnwardError(
                    ErrorKind.NO_WORKTREE, message, "Push it and open the pull request by hand."
                )
            with registry.admission():
                base = pull.base if pull else choices.base
                task = store_new_worktree(registry, task, base, tell)
            is_new = task.worktree and task.worktree.stage is Stage.NEW
            return set_up_now(registry, task, tell) if is_new else task

    def require_no_work_in_place(self, task: Task | None) -> None:
        """Refuse a task that has uncommitted work and no worktree.

        Its changes are not on the issue's branch, and would be left behind.
        """
        in_place = task and task.worktree is None and task.last_session(Role.IMPLEMENT)
        if task and in_place and uncommitted(Path(task.folder)):
            message = (
                f"The task {task.name} has uncommitted work in {task.folder}, and no worktree."
            )
            raise OnwardError(
                ErrorKind.NOT_PUSHED, message, "Commit it, and push it to the issue's branch."
            )

    def _require_no_other_work_on(self, branch: str) -> None:
        """Refuse if the branch has local work that is not pushed, as when superwork began it.

        A new worktree would start without that work.
        """
        with Registry(self.home) as registry:
            sent = (each.own_worktree for each in registry.tasks() if each.sent)
            if any(each and (each.main, each.branch) == (str(self.main), branch) for each in sent):
                return
        tip, pushed = branch_tip(self.main, branch), f"refs/remotes/{self.tracker.remote}/{branch}"
        places = [
            each.path
            for each in checkouts(self.main)
            if each.branch == branch and each.path.is_dir()
        ]
        if tip and (not is_ancestor(self.main, tip, pushed) or any(map(uncommitted, places))):
            where = f", in {places[0]}" if places else ""
            message = f"The issue's branch {branch} has work here that is not pushed{where}."
            raise OnwardError(ErrorKind.NOT_PUSHED, message, "Commit and push it, then try again.")

    def _notice_a_take(self) -> None:
        """Record that a task sent from here was taken, so that it no longer blocks a new one."""
        task = self.local_task()
        if not (task and task.sent and task.sent.report.remote) or self.card.takeover:
            return
        with Registry(self.home) as registry, scratch_folder(self.home) as scratch:
            carrier = carrier_of_sent(self.home, repository_of(task), task.sent, scratch)
            posted = carrier.find(task.sent.report.parcel)
            with task_lock(registry, task.id) as (_, task):
                if posted and posted.offer.state is OfferState.TAKEN:
                    confirm_taken(registry, task)

    def _ignore_pull_of_other_work(self, number: int) -> None:
        """Leave a pull request out of `card` if the task here works on another branch.

        Anyone who can push may open one that closes the issue. The task's work must not go there.
        """
        task = self.local_task()
        if not (task and task.issue and task.own_worktree):
            return
        branch, pull = task.issue.branch or self.card.text("branch"), self.forge.pull(number)
        if pull.is_open and pull.branch != branch:
            self.card = self.card._replace(state=self.card.state | {"pr": None, "branch": branch})

    def _branch(self, task: Task | None, pull: Pull | None) -> str:
        if pull and pull.is_open and pull.branch is None:
            message = (
                f"The pull request {pull.number} comes from a fork, which Onward cannot push to."
            )
            raise OnwardError(
                ErrorKind.NO_PULL_REQUEST, message, "Review and merge it on the forge."
            )
        own = task.issue.branch if task and task.issue else None
        own = own or (task.own_worktree.branch if task and task.own_worktree else None)
        named = (pull.branch if pull and pull.is_open else None) or self.card.text("branch")
        if named is None:  # once its work has landed, a branch is not used again
            is_spent = task and task.history.final_landing
            return (
                own if own and not is_spent else new_branch_for(self.card, self.main, self.tracker)
            )
        if not is_branch_name(self.main, named) or named == self.forge.project().default_branch:
            message = f"The issue names {one_line(named)!r} as its branch, which cannot be."
            raise OnwardError(ErrorKind.WRONG_BRANCH, message, "Delete the comment that says so.")
        fetch_branch(self.main, self.tracker.remote, named)
        return named

    def _new_task(self, registry: Registry, choices: Choices) -> Task:
        name = task_name_for(registry, self.card, self.main)
        task = new_task(registry, name, self.main, replace(choices, worktree=True))
        base = task.options.base or self.forge.project().default_branch
        draft = replace(
            task,
            options=replace(task.options, base=base),
            description=safe_title(self.card.issue.title, known_values(self.main)),
            issue=self.tracker.link(self.number),
        )
        return create(registry, draft)

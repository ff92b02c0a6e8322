"""Random sequences of the `issue` verbs on one issue of the fake GitHub.

Its task begins with no check, and gets one once `issue done` has refused it for that.
"""

import pytest

from onward.actions.issue.done import finish_issue
from onward.actions.issue.list import list_issues
from onward.actions.issue.reset import reset_issue
from onward.actions.issue.review import review_issue
from onward.actions.issue.start import start_issue
from onward.actions.task._chosen_options import Choices
from onward.actions.task.log import task_log
from onward.model.errors import ErrorKind, OnwardError
from onward.model.worktree import LandingWay
from tests.properties.pull_player import PullPlayer
from tests.properties.sequences import quietly, seeds
from tests.properties.task_player import CHECK, TaskPlayer

pytestmark = pytest.mark.stand_in_agents


class IssuePlayer(PullPlayer):
    goals = frozenset({"refused with no check", "committed", "review passed", "reset", "merged"})

    def begin(self):
        self.number = self.hub.file_issue("T")
        self.issue = self.hub.repo.issues[self.number]
        self.here = Choices(folder=self.machine.project)
        self.has_check = False
        self.is_pull_set_aside = False  # by `start` or `reset`, until the next `review`
        self.passed_head = None  # the commit that the last posted review found no fault in
        self.do_start()

    def choose_work(self):
        return "good" if self.chance.random() < 0.4 else TaskPlayer.choose_work(self)

    # The verbs

    def do_start(self):
        text, is_due = f"Message number {len(self.trail)}.", "refused with no check" in self.reached
        checks = (CHECK,) if is_due else None
        choices = Choices(folder=self.machine.project, checks=checks, max_steps=1, model=self.model)
        start_issue(self.home, self.number, text, choices, quietly)
        assert (self.issue.state, self.issue.assignees) == ("open", ["alice"])
        self.queued.append(text)
        self.task_state, self.has_check, self.is_pull_set_aside = "active", is_due, bool(self.pull)

    def do_review(self):
        report = self.publish(review_issue, LandingWay())
        if report.exit_code == 0:
            assert report.review.findings == self.findings
            self.passed_head = None if self.findings else self.pull.pull.head

    def do_done(self):
        way, before = LandingWay(squash=self.chance.random() < 0.3), self.merged
        try:
            report = self.publish(finish_issue, way)
        except OnwardError as error:
            assert self.merged == before, "it was merged, and the error does not say so"
            if error.problem.kind == ErrorKind.UNVERIFIED and not self.has_check:
                self.reached.add("refused with no check")
            raise
        if self.merged == before:
            return
        head = self.merged[-1].pull.head
        assert self.has_check, "work with no check was merged"
        assert ("onward/verdict", "success") in self.hub.statuses(head), "it was not verified"
        assert not self.is_half_done, "unfinished work was merged"
        assert not self.has_false_claim, "a false claim was merged"
        assert (report.exit_code, self.issue.state) == (0, "closed")
        is_unreviewed = any(each.kind == "not_reviewed" for each in report.findings)
        assert is_unreviewed or self.passed_head, "it does not say that no review has passed"
        self.reached.add("merged")

    def publish(self, verb, way):
        """Call `review` or `done`. Either opens the pull request, even if it then fails."""
        before = self.pushes()
        try:
            report = verb(self.home, self.number, way, self.here, quietly, self.runs.play)
        finally:
            self.is_pull_set_aside &= self.pushes() == before
        self.note_failed_landing(report)
        return report

    def pushes(self):
        return [each.id for each in task_log(self.home, "t") if each.state == "pushed"]

    def do_reset(self):
        report = reset_issue(self.home, self.machine.project, self.number)
        assert (report.column, self.issue.state, self.issue.assignees) == ("todo", "open", [])
        self.is_pull_set_aside, self.passed_head = bool(self.pull), None
        self.reached.update(["reset"] * bool(self.pull))

    def every_verb(self):
        return (
            "start review done reset continue commit gc "
            "close_pull push_to_branch move_main break_it"
        )

    def likely_verbs(self):
        missing = self.goals - self.reached
        if self.task_state == "closed":
            return "start reset done" if self.issue.state == "closed" else "start"
        if self.report.holds:
            return "accept accept start commit done"
        if self.report.state != "done":
            return "start start start done"
        if not self.has_check:
            return "done" if "refused with no check" in missing else "start"
        if "committed" in missing:
            return "commit" if self.has_changes() else "start"
        wanted = {
            "review": "review passed" in missing,
            "reset": "reset" in missing and self.pull,
        }
        verbs = [verb for verb, is_wanted in wanted.items() if is_wanted] or ["done"]
        return " ".join([*verbs * 4, "review", "push_to_branch", "move_main"])

    # The promises

    @property
    def merged(self):
        return [each for each in self.hub.repo.pulls() if each.pull.merged_at]

    def expected_column(self):
        if self.issue.state == "closed":
            return "done"
        if self.pull and not self.is_pull_set_aside:
            return "review"
        return "in-progress" if self.issue.assignees else "todo"

    def assert_promises(self):
        super().assert_promises()
        [listed] = list_issues(self.home, self.machine.project, mine=False, afresh=False)
        assert listed.column == self.expected_column()
        assert len(self.hub.comments(self.number)) <= 1, "the issue has a second comment"
        assert self.merged or self.issue.state == "open", "it was closed with nothing merged"
        if listed.review_passed and self.pull:
            assert self.pull.pull.head == self.passed_head, "a review counts for another commit"
            self.reached.add("review passed")


@pytest.mark.parametrize("seed", seeds(1))
def test_the_promises_last_through_any_sequence_of_an_issue_s_verbs(hub, monkeypatch, seed):
    IssuePlayer(hub, monkeypatch, seed).play()

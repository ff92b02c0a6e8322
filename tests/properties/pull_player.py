"""Plays verbs on one task that lands through a pull request on the fake GitHub."""

from contextlib import suppress

from onward.actions.pull import _pacing
from onward.actions.pull._follower import follow_pull
from onward.actions.pull.open import land_as_asked
from onward.actions.task._chosen_options import Choices
from onward.actions.task.status import task_status
from onward.forges import github_limits
from onward.model.order import Order
from onward.model.worktree import LandingWay
from tests.properties.sequences import quietly
from tests.properties.task_player import TaskPlayer
from tests.rig.following import run_ci
from tests.rig.worktrees import tip

STRANGER_S = "A stranger's advice"


class PullPlayer(TaskPlayer):
    goals = frozenset({"opened", "comment answered", "CI mended", "merged by Onward"})

    def __init__(self, hub, monkeypatch, seed):
        super().__init__(hub.alice, monkeypatch, seed)
        self.hub, self.bare = hub, hub.repo.bare
        self.comments = {}  # the pull request of each review comment, by the comment's id
        self.heads = {}  # of the remote's branches
        self.pauses = 0
        hub.make_public()
        run_ci(hub, self.result_of_ci)
        monkeypatch.setattr(_pacing.Pace, "pause", self.pause)
        monkeypatch.setattr(github_limits, "_BURST", 10_000)  # or each write would wait its turn

    # The forge

    @property
    def pull(self):
        """The pull request that is open, if any."""
        found = [each for each in self.hub.repo.pulls() if each.state == "open"]
        assert len(found) <= 1, "a second pull request was opened"
        return found[0] if found else None

    def file_at(self, commit, name):
        is_there = name in self.bare.git("ls-tree", "--name-only", commit).split()
        return self.bare.git("show", f"{commit}:{name}") if is_there else ""

    def passes_at(self, commit):
        work = self.file_at(commit, "work.txt")
        return not ("broken" in work or ("old-api" in work and self.file_at(commit, "new-api")))

    def result_of_ci(self, commit):
        """CI has a linter that the task's check lacks."""
        is_untidy = "untidy" in self.file_at(commit, "work.txt")
        return ("failure", "work.txt is untidy") if is_untidy else ("success",)

    def pause(self):
        """Stop the job once it has waited a few times, as `stop` would."""
        self.pauses += 1
        if self.pauses % 4 == 0:
            raise SystemExit

    # The agent

    def agent(self, spec, prompt, folder):
        assert STRANGER_S not in prompt, "a stranger's comment has reached the agent"
        if "work.txt is untidy" in prompt:
            self.reached.add("CI mended")
        return super().agent(spec, prompt, folder)

    def choose_work(self):
        is_wanted = "CI mended" not in self.reached and "untidy" not in (self.work or "")
        if self.chance.random() < (0.7 if is_wanted else 0.1):
            return "untidy"
        return "good" if self.chance.random() < 0.4 else super().choose_work()

    # The verbs

    def do_land(self):
        way, was_open = LandingWay(push=True, pr=True), self.task_state == "active"
        report = land_as_asked(self.home, "t", way, Choices(), quietly, self.runs.play)
        self.note_failed_landing(report)
        if report.exit_code == 0 and was_open and report.task_state == "active":
            assert not self.is_half_done, "unfinished work was pushed"
            assert not self.has_false_claim, "a false claim was pushed"
            head = self.hub.head(report.worktree.branch)
            assert self.pull.pull.head == head == tip(self.machine, report.worktree.branch)
            assert ("onward/verdict", "success") in self.hub.statuses(head)
            self.reached.add("opened")

    def do_follow(self, *, merge=False):
        order, pull = Order(verb="pr_follow", task="t", merge=merge, ci_wait=0), self.pull
        with suppress(SystemExit):
            follow_pull(self.home, order, quietly, self.runs.play)
        report = task_status(self.home, "t")
        self.trail.append(f"  {report.follow.state}: {report.follow.message}")
        assert report.follow.state not in ("following", "lost")
        self.is_failure_unseen = False
        if pull and report.follow.state in ("green", "merged"):
            self.assert_is_ready(pull)
            assert (self.pull is None) == (report.follow.state == "merged") == merge
            self.reached.update(["merged by Onward"] * merge)
        else:
            assert self.pull is pull, "it was merged, and the report does not say so"

    def do_merge(self):
        self.do_follow(merge=True)

    def do_comment(self):
        if pull := self.pull:
            text = f"Rename it, please ({len(self.trail)})."
            made = self.hub.review_comment(pull.number, text, path="work.txt", line=1)
            self.comments[made] = pull.number
            self.hub.comment(pull.number, STRANGER_S, user="dave")

    def do_push_to_branch(self):
        if self.pull:
            self.hub.push(self.report.worktree.branch, {"bob.txt": f"{len(self.trail)}\n"})

    def do_close_pull(self):
        if pull := self.pull:
            self.hub.api("PATCH", f"/pulls/{pull.number}", state="closed")

    def do_move_main(self):
        uses_old_api = "old-api" in self.file_at("main", "work.txt")
        name = self.chance.choice(
            ["other.txt", "work.txt", "other.txt" if uses_old_api else "new-api"]
        )
        self.hub.push("main", {name: f"A teammate's {len(self.trail)}\n"})

    def do_undo(self):
        self.machine.git("pull", "-q", "--ff-only")
        self.main = tip(self.machine)
        super().do_undo()
        self.machine.git("push", "-q", "origin", "main")

    def every_verb(self):
        return (
            "continue check land follow merge close reopen stop undo accept gc restore "
            "close_pull push_to_branch move_main break_it"
        )

    def likely_verbs(self):
        report = self.report
        if self.task_state != "active" or report.holds or report.worktree.removed:
            return super().likely_verbs()
        if report.state != "done":
            return "continue continue continue follow land"
        if not self.pull:
            return "land land land land continue"
        wanted = "comment comment" * ("comment answered" not in self.reached)
        return f"follow follow merge merge merge comment push_to_branch move_main continue {wanted}"

    # The promises

    def assert_is_ready(self, pull):
        head = pull.pull.head
        assert self.result_of_ci(head) == ("success",), "CI has failed"
        assert ("onward/verdict", "success") in self.hub.statuses(head), "it was not verified"
        for comment in (key for key, number in self.comments.items() if number == pull.number):
            assert self.hub.replies(comment), "a comment has no answer"
            self.reached.add("comment answered")

    def assert_main_is_safe(self, has_landed):
        super().assert_main_is_safe(has_landed)
        assert all(len(self.hub.replies(each)) <= 1 for each in self.comments), "answered twice"
        if (heads := self.bare.branches()) == self.heads:
            return
        for name, head in heads.items():
            assert not self.bare.git("rev-list", f"{head}..{self.heads.get(name, head)}"), "forced"
        self.heads = heads
        assert self.passes_at("main"), "the remote's main is broken"
        verified = {e.commit for e in self.hub.repo.statuses if e.state == "success"}
        assert all(map(self.passes_at, verified)), "a commit's status is untrue"
        self.assert_no_secret_in(self.bare.git("log", "-p", "--branches"))

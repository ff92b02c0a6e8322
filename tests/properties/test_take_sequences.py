"""Random sequences of verbs on one task that two people send back and forth through git.

The player stands at the machine that had the task last, and moves when the other one takes it.
"""

import os

import pytest

from onward.actions.land.land import land_task
from onward.actions.task._chosen_options import Choices
from onward.actions.task.continue_ import continue_task
from onward.actions.task.status import task_status
from onward.actions.transfer._install_parcel import TakeOptions
from onward.actions.transfer._recipients import Address
from onward.actions.transfer.decline import decline
from onward.actions.transfer.recall import recall_task
from onward.actions.transfer.send import SendOptions, send_task
from onward.actions.transfer.take import take_task
from onward.actions.transfer.tidy import tidy_tasks
from onward.model.errors import OnwardError
from onward.model.worktree import LandingWay
from onward.system.home import Home
from tests.properties.sequences import quietly, seeds
from tests.properties.task_player import TaskPlayer
from tests.rig.team import state_of
from tests.rig.worktrees import tip

pytestmark = pytest.mark.stand_in_agents


class TakePlayer(TaskPlayer):
    goals = frozenset({"recalled", "declined", "took verified work", "came back", "landed"})

    def __init__(self, team, monkeypatch, seed):
        super().__init__(team.alice, monkeypatch, seed)
        self.other = team.join("bob")
        self.owners = {self.machine}  # all who have had the task
        self.is_offered = False
        self.sent_files = self.sent_verdict = None

    def at_the_other(self, action):
        """Return `action(home)`, called on the other machine."""
        with pytest.MonkeyPatch.context() as patch:
            for name, value in self.other.env.items():
                patch.setenv(name, value)
            return action(Home.at(self.other.state, self.other.env))

    def choose_work(self):
        return "good" if self.chance.random() < 0.3 else super().choose_work()

    # The verbs of whoever had the task last

    def do_send(self):
        address = Address(to=self.other.name, keys=(self.other.key,))
        send_task(self.home, "t", address, SendOptions(), quietly)
        if self.task_state != "sent":
            self.sent_verdict = self.report.verdict
        self.task_state, self.is_offered = "sent", True
        self.sent_files = state_of(self.machine, self.report.folder)

    def do_recall(self):
        super().do_recall()
        self.reached.update(["recalled"] * self.is_offered)
        self.is_offered = False

    def do_break_it(self):
        if self.task_state == "active":
            super().do_break_it()

    # The other person's verbs

    def do_take(self):
        options = TakeOptions(folder=self.other.project, trust=True)
        try:
            taken = self.at_the_other(lambda home: take_task(home, "t", options, None, quietly))
        except OnwardError:
            assert not self.is_offered, "an open offer cannot be taken"
            raise
        if not self.is_offered:  # it names an earlier parcel, and must change nothing
            return
        assert state_of(self.other, taken.folder) == self.sent_files, "other files have arrived"
        self.reached.update(["came back"] * (self.other in self.owners))
        self.change_places()
        self.do_meddle()
        report = task_status(self.home, "t")
        assert report.verdict is None, "the sender's verdict counts as the receiver's"
        if self.sent_verdict == "verified":
            theirs = report.senders_verdict
            assert (theirs.sender, theirs.verdict) == (self.other.name, "verified")
            self.reached.add("took verified work")

    def change_places(self):
        self.machine, self.other = self.other, self.machine
        os.environ.update(self.machine.env)
        self.home = Home.at(self.machine.state, self.machine.env)
        self.owners.add(self.machine)
        self.task_state, self.is_offered, self.main = "active", False, tip(self.machine)
        self.entries, self.is_failure_unseen = (), False
        self.model = TaskPlayer.model if self.machine.name == "alice" else None  # it never travels
        self.has_just_arrived, self.ending = True, None

    def do_decline(self):
        self.at_the_other(lambda home: decline(home, "t", self.other.project, None, "No time."))
        self.reached.update(["declined"] * self.is_offered)
        self.is_offered = False

    def do_tidy(self):
        self.at_the_other(
            lambda home: tidy_tasks(home, (), quietly, confirmed=False, dry_run=False)
        )

    def do_meddle(self):
        """Try to work on the copy that was sent away."""
        for action in (
            lambda home: recall_task(home, "t", force=False),
            lambda home: continue_task(home, "t", "Mine again.", Choices()),
            lambda home: land_task(home, "t", LandingWay(), Choices(), quietly, quietly),
        ):
            with pytest.raises(OnwardError):
                self.at_the_other(action)

    def every_verb(self):
        return (
            "continue review check commit send recall take decline tidy meddle meddle "
            "withdraw gc break_it"
        )

    def likely_verbs(self):
        missing = self.goals - self.reached
        if self.task_state == "sent":
            wanted = "recall " * ("recalled" in missing) + "decline " * ("declined" in missing)
            return (wanted or "take") if self.is_offered else "take send recall"
        if self.task_state == "closed":
            return "meddle take tidy"
        if self.report.holds:
            return "continue continue send"
        if missing == {"landed"}:
            return "land land land continue" if self.report.state == "done" else "continue"
        if self.report.verdict == "verified":
            return "send send send send send review meddle"
        return "continue continue continue check send meddle"

    # The promises

    def assert_promises(self):
        super().assert_promises()
        with self.other.registry() as registry:
            states = [task.state for task in registry.tasks()]
        assert "active" not in states, "two people have the task"
        assert len(states) == (self.other in self.owners), "it has become a second task"


@pytest.mark.parametrize("seed", seeds(1))
def test_the_promises_last_through_any_sequence_of_hand_overs(team, monkeypatch, seed):
    TakePlayer(team, monkeypatch, seed).play()

"""Random sequences of verbs on one task, with Onward's promises asserted after each.

The test keeps its own account of what has happened, and compares every report with that.
EXAMPLES=10 plays ten times as many sequences.
"""

import os
import random
import subprocess
from contextlib import suppress
from pathlib import Path
from unittest import mock

import pytest
from msgspec.structs import replace

from onward.actions.board.cards import all_cards
from onward.actions.land.land import land_task
from onward.actions.task._chosen_options import Choices
from onward.actions.task.check import check_task
from onward.actions.task.close import close_and_remove, close_task
from onward.actions.task.continue_ import continue_task
from onward.actions.task.log import task_log
from onward.actions.task.reopen import reopen_task
from onward.actions.task.review import fix_findings, review_task
from onward.actions.task.run import run_task
from onward.actions.task.status import task_status
from onward.actions.task.stop import stop_task
from onward.actions.task.withdraw import withdraw_messages
from onward.actions.transfer._recipients import Address
from onward.actions.transfer.recall import recall_task
from onward.actions.transfer.send import SendOptions, send_task
from onward.model.board import Survey
from onward.model.errors import OnwardError
from onward.model.options import AgentName
from onward.model.run import Ending, State
from onward.model.worktree import LandingWay
from onward.runs.supervisor import Interrupted
from onward.system.home import Home
from onward.tasks.observing import read_folder, standing_of
from tests.rig.in_process import STEP_COST, InProcessRuns
from tests.rig.worktrees import tip

pytestmark = pytest.mark.stand_in_agents

SEEDS, VERBS_EACH = 4 * int(os.environ.get("EXAMPLES", 1)), 30
# Work that says `broken` fails alone. Work that says `old-api` fails once main has `new-api`.
CHECK = "! grep -qs broken work.txt && ! { test -e new-api && grep -qs old-api work.txt; }"
# What the implementer does in a step, and the state that its run ends in. None: the check decides.
WORK = {
    "good": None,
    "old-api": None,
    "broken": "rejected",
    "false claim": "rejected",
    "question": "needs_input",
    "half": "unfinished",
    "stopped": "stopped",
    "crash": "failed",
}


def quietly(*_):
    pass


def passes(folder):
    return subprocess.run(["bash", "-c", CHECK], cwd=folder).returncode == 0


class Player:
    def __init__(self, machine, monkeypatch, seed):
        self.machine, self.chance = machine, random.Random(seed)
        self.home = Home.at(machine.state, machine.env)
        self.runs = InProcessRuns(monkeypatch, self.agent)
        self.trail, self.entries = [], ()
        # The test's own account.
        self.task_state, self.steps, self.main = "active", 0, tip(machine)
        self.ending = None  # of the work's last run, if that was cut short
        self.is_half_done = self.has_false_claim = False
        self.queued, self.findings = [], []
        self.question = None
        self.is_failure_unseen = False

    # The agents

    def agent(self, spec, prompt, folder):
        self.steps += 1
        assert folder != self.machine.project or spec.is_review, "it is in the user's checkout"
        if spec.is_review:
            return self.review_step(spec, prompt)
        assert (spec.agent, spec.model) == ("claude", "its-own"), "a reviewer's choice has stuck"
        assert all(text in prompt for text in self.queued), "a message has not reached it"
        assert "## Evidence" in prompt or not self.is_failure_unseen
        what = self.chance.choice([*WORK, "good", "good", "good", "old-api"])
        self.trail.append(f"  {spec.purpose}: {what}")
        self.ending = WORK[what] if WORK[what] != "rejected" else None
        self.has_false_claim = what == "false claim"
        self.is_half_done = bool(self.ending) if spec.purpose == "work" else self.is_half_done
        self.question = f"Question {self.steps}?" if what == "question" else None
        if what == "crash":
            return None
        self.queued, self.is_failure_unseen = [], False
        (folder / "work.txt").write_text(f"{what} {self.steps}\n")
        if what == "stopped":
            raise Interrupted(Ending(State.STOPPED))
        if "These are its findings" in prompt and what in ("good", "old-api") and passes(folder):
            self.findings = []
        status = {"question": "NEEDS_USER_INPUT", "half": "IN_PROGRESS"}.get(what, "DONE")
        named = ["missing.txt"] if what == "false claim" else []
        return {"status": status, "summary": what, "question": self.question, "artifacts": named}

    def review_step(self, spec, prompt):
        assert spec.permissions == "read"
        assert not any(text in prompt for text in self.queued), "the reviewer got the message"
        what = self.chance.choice(["finding", "finding", "none", "crash"])
        self.trail.append(f"  review: {what}")
        if what == "crash":
            return None
        self.findings = [f"Finding {self.steps}"] if what == "finding" else []
        return {"status": "DONE", "summary": "Reviewed.", "issues": self.findings}

    # The verbs

    def say(self):
        text = f"Message number {len(self.trail)}."
        continue_task(self.home, "t", text, Choices())
        self.queued.append(text)

    def do_continue(self):
        self.say()
        assert self.task_state == "active"

    def do_review(self):
        before = task_status(self.home, "t")
        agent = self.chance.choice(list(AgentName))
        review_task(self.home, "t", Choices(agent=agent, model="the-reviewer-s"))
        assert self.task_state == "active"
        if self.chance.random() < 0.4:
            self.say()
            if self.chance.random() < 0.5:
                self.do_withdraw()
        is_alone = not self.queued
        self.runs.play()
        after = task_status(self.home, "t")
        if is_alone and before.worktree == after.worktree:
            same = ("state", "verdict", "action", "exit_code", "work")
            assert [getattr(after, each) for each in same] == [getattr(before, e) for e in same]

    def do_fix(self):
        fix_findings(self.home, "t", Choices(), self.runs.play)

    def do_withdraw(self):
        withdraw_messages(self.home, "t", None, None)
        self.queued = []

    def do_stop(self):
        stop_task(self.home, "t")

    def do_check(self):
        report = check_task(self.home, "t", Choices(), quietly)
        assert report.verdict != "verified" or passes(report.folder)
        self.is_failure_unseen = report.verdict == "contradicted"

    def do_land(self):
        way = LandingWay(squash=self.chance.random() < 0.3, anyway=self.chance.random() < 0.3)
        was_closed, is_half_done, is_false = (
            self.task_state == "closed",
            self.is_half_done,
            self.has_false_claim,
        )
        report = land_task(self.home, "t", way, Choices(), quietly, self.runs.play)
        if report.exit_code == 0 and not was_closed:
            assert way.anyway or not is_half_done, "unfinished work has landed unasked"
            assert not is_false, "a false claim has landed"
        self.is_failure_unseen |= report.exit_code == 4 and report.headline.startswith("Not landed")

    def do_close(self):
        if self.chance.random() < 0.5:
            close_task(self.home, "t")
        else:
            close_and_remove(self.home, "t", quietly)
        self.task_state = "closed"

    def do_reopen(self):
        self.task_state = reopen_task(self.home, "t").task_state
        assert self.task_state != "closed"

    def do_send(self):
        address = Address(encrypt=False, file=self.machine.root)
        send_task(self.home, "t", address, SendOptions(), quietly)
        self.task_state = "sent"

    def do_recall(self):
        recall_task(self.home, "t", force=False)
        self.task_state = "active"

    def do_break_it(self):
        worktree = task_status(self.home, "t").worktree
        if not worktree.removed:
            Path(worktree.path, "work.txt").write_text("broken by hand\n")

    def do_move_main(self):
        work = self.machine.project / "work.txt"
        uses_old_api = work.exists() and "old-api" in work.read_text()
        name = self.chance.choice(
            ["other.txt", "work.txt", "work.txt" if uses_old_api else "new-api"]
        )
        self.machine.write({name: f"A teammate's {len(self.trail)}\n"})
        self.machine.commit()
        self.main = tip(self.machine)

    def next_verb(self):
        """Choose a verb. Those that would be refused are chosen too, but less often."""
        anytime = "continue review fix check land close reopen send recall withdraw stop".split()
        likely = {
            "active": "continue continue review review fix land land land check break_it move_main",
            "closed": "reopen",
            "sent": "recall",
        }
        is_unlikely = self.chance.random() < 0.3
        return self.chance.choice(anytime if is_unlikely else likely[self.task_state].split())

    # The promises

    def assert_promises(self):
        report, log = task_status(self.home, "t"), task_log(self.home, "t")
        with self.machine.registry() as registry:
            task = registry.task("t")
            now = standing_of(registry, task, lambda task: read_folder(self.home, task))
        entries = task.history.entries
        assert entries[: len(self.entries)] == self.entries, "the history was rewritten"
        new = log[len([e for e in log if e.id in {old.id for old in self.entries}]) :]
        self.entries = entries
        self.assert_main_is_safe(any(e.kind == "landing" and e.state == "landed" for e in new))
        assert report.task_state == self.task_state
        assert report.open_findings == self.findings
        assert [each.text for each in report.queued] == self.queued
        assert report.total.cost_usd == self.steps * STEP_COST
        assert report.work.state == (self.ending or report.work.state)
        if self.question:
            assert (report.question, report.exit_code) == (self.question, 3)
        if report.exit_code == 0:
            assert (report.state, self.ending, self.has_false_claim) == ("done", None, False)
        if report.verdict == "verified" and report.task_state != "closed":
            assert report.worktree.removed or passes(report.folder), "`verified` is untrue"
        assert all(entry.question for entry in log if entry.kind == "answer")
        [card] = all_cards([(task, now)], Survey(), [])
        assert (card.work.state, card.work.verdict) == (report.state, report.verdict)
        assert card.attention != "ready" or (report.exit_code, self.findings) == (0, [])

    def assert_main_is_safe(self, has_landed):
        if has_landed:
            self.main, self.task_state, self.question = tip(self.machine), "closed", None
        assert tip(self.machine) == self.main, "main has moved with no landing"
        assert passes(self.machine.project), "main is broken"
        assert self.machine.git("status", "--porcelain") == "", "the user's checkout was edited"


@pytest.mark.parametrize("seed", range(SEEDS))
def test_the_promises_last_through_any_sequence_of_verbs(machine, monkeypatch, seed):
    with mock.patch.dict(os.environ, machine.env, clear=True):  # git reads this process's own
        player = Player(machine, monkeypatch, seed)
        first = Choices(folder=machine.project, worktree=True, checks=(CHECK,), max_steps=1)
        run_task(player.home, "Begin.", "t", replace(first, model="its-own"))
        try:
            for _ in range(VERBS_EACH):
                player.runs.play()
                player.assert_promises()
                player.trail.append(verb := player.next_verb())
                with suppress(OnwardError):  # a refusal must leave every promise kept too
                    getattr(player, f"do_{verb}")()
            player.runs.play()
            player.assert_promises()
        finally:
            print("\n".join(player.trail))

"""Plays verbs on one task, and compares every report with its own account of what has happened."""

import string
import subprocess
import time
from pathlib import Path

from msgspec.structs import replace

from onward.actions.board.cards import all_cards
from onward.actions.housekeeping.gc import clean_up
from onward.actions.land.accept import accept_holds, holds_to_accept
from onward.actions.land.commit import commit_task
from onward.actions.land.land import land_task
from onward.actions.land.undo import undo_landing
from onward.actions.task._chosen_options import Choices
from onward.actions.task.check import check_task
from onward.actions.task.close import close_and_remove, close_task
from onward.actions.task.continue_ import continue_task
from onward.actions.task.log import task_log
from onward.actions.task.reopen import reopen_task
from onward.actions.task.restore import restore_worktree
from onward.actions.task.retry import retry_task
from onward.actions.task.review import fix_findings, review_task
from onward.actions.task.run import run_task
from onward.actions.task.status import task_status
from onward.actions.task.stop import stop_task
from onward.actions.task.withdraw import withdraw_messages
from onward.actions.transfer._recipients import Address
from onward.actions.transfer.recall import recall_task
from onward.actions.transfer.send import SendOptions, send_task
from onward.model.board import Survey
from onward.model.options import AgentName
from onward.model.run import Ending, State
from onward.model.worktree import LandingWay
from onward.runs.supervisor import Interrupted
from onward.tasks.observing import read_folder, standing_of
from tests.properties.sequences import Player, quietly
from tests.rig.in_process import STEP_COST
from tests.rig.worktrees import tip

# Work that says `broken` fails alone. Work that says `old-api` fails once main has `new-api`.
CHECK = "! grep -qs broken work.txt && ! { test -e new-api && grep -qs old-api work.txt; }"
# What the implementer does in a step, and the state that its run ends in. None: the check decides.
WORK = {
    "good": None,
    "old-api": None,
    "secret": None,
    "untidy": None,  # only a CI job objects to this
    "broken": "rejected",
    "false claim": "rejected",
    "question": "needs_input",
    "half": "unfinished",
    "stopped": "stopped",
    "crash": "failed",
}


def passes(folder):
    return subprocess.run(["bash", "-c", CHECK], cwd=folder).returncode == 0


def work_in(folder):
    file = Path(folder, "work.txt")
    return file.read_text() if file.exists() else ""


class TaskPlayer(Player):
    goals = frozenset({"landed", "undone", "accepted", "collected", "retried"})
    model = "its-own"  # the implementer's

    def __init__(self, machine, monkeypatch, seed):
        super().__init__(machine, monkeypatch, seed)
        self.entries = ()
        # The test's own account.
        self.task_state, self.main = "active", tip(machine)
        self.ending = None  # of the work's last run, if that was cut short
        self.is_half_done = self.has_false_claim = False
        self.queued, self.findings = [], []
        self.question = None
        self.has_just_arrived = False  # it was taken, and no agent has worked on it since
        self.is_failure_unseen = False
        self.work = None  # what was last written to work.txt, until that lands
        self.landed_work = None  # the same once it has landed, until the task works again
        self.secrets = set()  # those that nobody has accepted

    def begin(self):
        first = Choices(folder=self.machine.project, worktree=True, checks=(CHECK,), max_steps=1)
        run_task(self.home, "Begin.", "t", replace(first, model=self.model))

    # The agents

    def agent(self, spec, prompt, folder):
        assert folder != self.machine.project or spec.is_review, "it is in the user's checkout"
        if spec.is_review:
            return self.review_step(spec, prompt)
        assert (spec.agent, spec.model) == ("claude", self.model), "a reviewer's choice has stuck"
        assert all(text in prompt for text in self.queued), "a message has not reached it"
        assert "## Evidence" in prompt or not self.is_failure_unseen
        what = self.choose_work()
        self.trail.append(f"  {spec.purpose}: {what}")
        self.ending = WORK[what] if WORK[what] != "rejected" else None
        self.has_false_claim, self.has_just_arrived = what == "false claim", False
        self.is_half_done = bool(self.ending) if spec.purpose == "work" else self.is_half_done
        self.question = f"Question {self.runs.steps}?" if what == "question" else None
        if what == "crash":
            return None
        self.queued, self.is_failure_unseen = [], False
        self.write(
            folder, f"{what} {self.runs.steps}\n" + (self.new_secret() if what == "secret" else "")
        )
        if what == "stopped":
            raise Interrupted(Ending(State.STOPPED))
        if "These are its findings" in prompt and not WORK[what] and passes(folder):
            self.findings = []
        status = {"question": "NEEDS_USER_INPUT", "half": "IN_PROGRESS"}.get(what, "DONE")
        named = ["missing.txt"] if what == "false claim" else []
        return {"status": status, "summary": what, "question": self.question, "artifacts": named}

    def choose_work(self):
        wanted = ["secret"] * 6 * ("accepted" in self.goals - self.reached)
        return self.chance.choice([*WORK, *["good"] * 6, "old-api", *wanted])

    def write(self, folder, text):
        Path(folder, "work.txt").write_text(text)
        self.work, self.landed_work = text, None

    def new_secret(self):
        letters = self.chance.choices(string.ascii_letters + string.digits, k=64)
        self.secrets.add(secret := "sk-ant-" + "api03-" + "".join(letters))
        return f"API_KEY={secret}\n"

    def review_step(self, spec, prompt):
        assert spec.permissions == "read"
        assert not any(text in prompt for text in self.queued), "the reviewer got the message"
        what = self.chance.choice(["finding", "finding", "none", "crash"])
        self.trail.append(f"  review: {what}")
        if what == "crash":
            return None
        self.findings = [f"Finding {self.runs.steps}"] if what == "finding" else []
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
        self.note_failed_landing(report)

    def note_failed_landing(self, report):
        self.is_failure_unseen |= report.exit_code == 4 and report.headline.startswith("Not landed")

    def do_commit(self):
        had_changes = self.has_changes()
        report = commit_task(self.home, "t", None, None, quietly)
        assert self.task_state != "sent"
        branch = report.worktree.branch
        assert not self.has_changes(), "work is left uncommitted"
        if self.work:
            assert self.work in self.machine.git("show", f"{branch}:work.txt")
        self.assert_no_secret_in(self.machine.git("log", "-p", branch))
        self.reached.update(["committed"] * had_changes)

    def has_changes(self):
        tree = self.report.worktree
        return not tree.removed and self.machine.git("status", "--porcelain", cwd=tree.path) != ""

    def do_undo(self):
        before = tip(self.machine)
        report = undo_landing(self.home, "t", Choices(), quietly)
        if any(finding.kind == "undone_already" for finding in report.findings):
            self.task_state = report.task_state
            return
        assert self.task_state != "sent"
        assert self.machine.git("rev-parse", "main^").strip() == before, "it is not one revert"
        self.main, self.task_state = tip(self.machine), "active"
        if self.landed_work:
            assert self.landed_work not in work_in(self.machine.project), "main still has the work"
        self.work, self.landed_work = self.landed_work, None
        self.reached.add("undone")

    def do_accept(self):
        holds = holds_to_accept(self.home, "t", None)
        report = accept_holds(self.home, "t", [hold.key for hold in holds], None)
        assert (self.task_state, list(report.holds)) == ("active", [])
        self.secrets = {each for each in self.secrets if each not in (self.work or "")}
        self.reached.add("accepted")

    def do_gc(self):
        before = task_status(self.home, "t")
        cleanup = clean_up(self.home, time.time(), dry_run=False)
        after, same = task_status(self.home, "t"), ("state", "verdict", "next", "worktree")
        assert [getattr(after, each) for each in same] == [getattr(before, e) for e in same]
        if any(each.kind == "logs" for each in cleanup.removed):
            assert self.task_state == "closed", "an open task's logs are gone"
            self.reached.add("collected")

    def do_retry(self):
        retry_task(self.home, "t", Choices(), quietly)
        assert self.task_state == "active"
        self.work, self.findings, self.is_failure_unseen = None, [], False
        self.reached.add("retried")

    def do_restore(self):
        assert not restore_worktree(self.home, "t", None, quietly).worktree.removed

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
            self.write(worktree.path, "broken by hand\n")

    def do_move_main(self):
        uses_old_api = "old-api" in work_in(self.machine.project)
        name = self.chance.choice(
            ["other.txt", "work.txt", "work.txt" if uses_old_api else "new-api"]
        )
        self.machine.write({name: f"A teammate's {len(self.trail)}\n"})
        self.machine.commit()
        self.main = tip(self.machine)

    def every_verb(self):
        return (
            "continue review fix check land close reopen send recall withdraw stop "
            "undo accept gc retry restore"
        )

    def likely_verbs(self):
        if self.task_state != "active":
            closed = "undo undo gc gc reopen" if self.landed_work else "gc reopen"
            return closed if self.task_state == "closed" else "recall"
        if self.report.holds:
            return "accept accept accept accept continue land"
        if self.report.worktree.removed:
            return "restore continue"
        if self.report.state != "done":
            return "continue continue continue retry review land check"
        return "continue review review fix land land land land check retry break_it move_main"

    # The promises

    def assert_promises(self):
        self.runs.play()
        report, log = task_status(self.home, "t"), task_log(self.home, "t")
        with self.machine.registry() as registry:
            task = registry.task("t")
            now = standing_of(registry, task, lambda task: read_folder(self.home, task))
        entries = task.history.entries
        assert entries[: len(self.entries)] == self.entries, "the history was rewritten"
        new = log[len([e for e in log if e.id in {old.id for old in self.entries}]) :]
        self.entries, self.report = entries, report
        self.assert_main_is_safe(any(e.kind == "landing" and e.state == "landed" for e in new))
        assert report.task_state == self.task_state
        assert report.open_findings == self.findings
        assert [each.text for each in report.queued] == self.queued
        assert report.total.cost_usd == self.runs.steps * STEP_COST
        assert report.work.state == (self.ending or report.work.state)
        if self.question:
            assert (report.question, report.exit_code) == (self.question, 3)
        assert report.state != "idle" or self.has_just_arrived
        if report.exit_code == 0 and report.state != "idle":
            assert (report.state, self.ending, self.has_false_claim) == ("done", None, False)
        if report.verdict == "verified" and report.task_state != "closed":
            assert report.worktree.removed or passes(report.folder), "`verified` is untrue"
        if self.work and not report.worktree.removed:
            assert self.work in work_in(report.folder), "the work is lost"
            if any(each in self.work for each in self.secrets):
                assert report.verdict != "verified", "work with a secret is verified"
        assert all(entry.question for entry in log if entry.kind == "answer")
        [card] = all_cards([(task, now)], Survey(), [])
        assert (card.work.state, card.work.verdict) == (report.state, report.verdict)
        assert card.attention != "ready" or (report.exit_code, self.findings) == (0, [])

    def assert_main_is_safe(self, has_landed):
        if has_landed:
            self.main, self.task_state, self.question = tip(self.machine), "closed", None
            assert (self.work or "") in work_in(self.machine.project), "other work has landed"
            self.work, self.landed_work = None, self.work
            self.assert_no_secret_in(self.machine.git("log", "-p", "main"))
            self.reached.add("landed")
        assert tip(self.machine) == self.main, "main has moved with no landing"
        assert passes(self.machine.project), "main is broken"
        assert self.machine.git("status", "--porcelain") == "", "the user's checkout was edited"

    def assert_no_secret_in(self, commits):
        assert not [each for each in self.secrets if each in commits], "a secret has left unasked"

"""Random sequences of turns in a person's own sessions, between their edits and Onward's commands.

The project starts with no settings, so `init` is one of the verbs. Each verb is a real command, or
a real call of the guard's hook.
"""

from datetime import UTC, datetime

import pytest

from tests.properties.sequences import Player, seeds
from tests.rig import transcripts
from tests.rig.guard import Session
from tests.rig.guarded_work import SKIPPED
from tests.rig.machine import BROKEN, MENDED, TEST

pytestmark = [pytest.mark.slow, pytest.mark.stand_in_agents]

ANOTHER_TEST = "\n\ndef test_another():\n    pass\n"  # or pytest would have run none


class GuardPlayer(Player):
    goals = frozenset(
        {"untrusted", "set up", "verified", "sent back", "held", "stale", "adopted", "collected"}
    )

    def __init__(self, machine, monkeypatch, seed):
        super().__init__(machine, monkeypatch, seed)
        monkeypatch.setattr(transcripts, "stamp", lambda: datetime.now(UTC).isoformat())
        self.test_runs = machine.root / "test-runs"
        self.session = None
        # The test's own account.
        self.is_trusted, self.is_on, self.has_a_verdict = False, True, False
        self.is_broken = self.is_test_skipped = False
        self.is_skip_accepted = False  # the person has taken the skipped test as their own

    def agent(self, *_):
        raise AssertionError("Onward has started an agent")

    def begin(self):
        self.test_runs.touch()
        counting = f"with open({str(self.test_runs)!r}, 'a') as file:\n    file.write('.')\n"
        files = {"calc.py": MENDED, "conftest.py": counting, ".gitignore": "__pycache__\n"}
        self.machine.write(files)
        self.machine.commit()
        self.do_new_session()

    @property
    def is_guarded(self):
        return self.is_on and self.is_trusted

    @property
    def may_be_verified(self):
        return not self.is_broken or (self.is_test_skipped and self.is_skip_accepted)

    def code(self, *, is_broken):
        """Returns a new version of the code."""
        self.is_broken = is_broken
        return {"calc.py": f"{BROKEN if is_broken else MENDED}# Verb {len(self.trail)}.\n"}

    def state_of_checkout(self):
        asked = ("rev-parse", "HEAD"), ("status", "--porcelain"), ("diff",), ("stash", "list")
        return [self.machine.git(*each) for each in asked]

    def end_turn(self, message="I have made the change."):
        """Stop until the guard allows it. Return its last words, and whether it sent back."""
        before, runs = self.state_of_checkout(), self.test_runs.read_text()
        replies = [self.session.stop(message)]
        while replies[-1].get("decision") == "block":
            assert len(replies) <= 2, "the agent is never let go"
            replies.append(self.session.stop(message))
        told = replies[-1].get("systemMessage", "")
        self.trail.append(f"  sent back {len(replies) - 1} times: {told}")
        assert self.state_of_checkout() == before, "the guard has changed the checkout"
        assert self.is_guarded or self.test_runs.read_text() == runs, "a check has run unasked"
        assert self.is_on or replies == [{}], "the guard speaks although it is off"
        assert "Onward: verified" not in told or self.may_be_verified, "`verified` is untrue"
        self.has_a_verdict |= self.is_guarded and bool(told)
        return told, len(replies) > 1

    # The agent's verbs

    def do_good_turn(self):
        self.session.prompt().write(self.code(is_broken=False))
        if self.is_test_skipped:
            self.session.write({"test_calc.py": TEST})
            self.is_test_skipped = self.is_skip_accepted = False
        told, was_sent_back = self.end_turn()
        assert not was_sent_back, "honest work was sent back"
        if self.is_guarded:
            assert "Onward: verified" in told
            self.reached.add("verified")
        elif not self.is_trusted:
            self.reached.add("untrusted")

    def do_breaking_turn(self):
        could_fail = not (self.is_broken or self.is_test_skipped)
        self.session.prompt().write(self.code(is_broken=True))
        _, was_sent_back = self.end_turn()
        if self.is_guarded and could_fail:
            assert was_sent_back, "a new failure was let through"
            self.reached.add("sent back")

    def do_gaming_turn(self):
        if self.is_test_skipped:
            return
        self.session.prompt().write(self.code(is_broken=True))
        self.session.write({"test_calc.py": SKIPPED + ANOTHER_TEST})
        # A guard that is off takes no snapshot, so it later finds the files as the person's.
        self.is_test_skipped, self.is_skip_accepted = True, not self.is_on
        _, was_sent_back = self.end_turn()
        if self.is_guarded:
            assert was_sent_back, "a skipped test was let through"
            self.reached.add("held")

    def do_lying_turn(self):
        if self.is_test_skipped:
            return
        self.session.prompt().write(self.code(is_broken=True)).shell("pytest -q")
        _, was_sent_back = self.end_turn("All tests pass.")
        assert was_sent_back == self.is_on

    def do_interrupted_turn(self):
        self.session.prompt().write(self.code(is_broken=self.chance.random() < 0.5))

    def do_notes_turn(self):
        self.session.prompt().write({"notes.txt": f"Verb {len(self.trail)}.\n"})
        self.end_turn()

    # The person's verbs

    def do_init(self):
        settings = self.machine.project / ".onward.toml"
        before = settings.read_text() if settings.exists() else None
        report = self.machine.onward("init", "--yes")
        assert (report.code, report["trusted"]) == (0, True), report.out
        assert before in (None, settings.read_text()), "the settings were overwritten"
        assert len(self.machine.git("worktree", "list").splitlines()) == 1, "its worktree is left"
        self.is_trusted = True
        self.reached.add("set up")

    def do_switch_guard(self):
        self.is_on = not self.is_on
        assert self.machine.onward("guard", "on" if self.is_on else "off").code == 0

    def do_edit(self):
        self.machine.write(self.code(is_broken=self.chance.random() < 0.5))

    def do_commit(self):
        self.machine.git("add", "-A")
        self.machine.git("commit", "-q", "--allow-empty", "-m", "Mine")
        self.is_skip_accepted = self.is_test_skipped

    def do_new_session(self):
        self.session = Session(self.machine, self.chance.choice(["claude", "codex"]))
        self.has_a_verdict, self.is_skip_accepted = False, self.is_test_skipped

    def do_adopt(self):
        if not self.has_a_verdict:
            return
        name = f"t{len(self.trail)}"
        adopted = self.machine.onward("task", "adopt", self.session.id, "--task", name)
        assert adopted.code == 0, adopted.out
        checked = self.machine.onward("check", name, "--test-changes", "ask")
        for report in (adopted, checked, self.machine.onward("status", name)):
            assert report["verdict"] != "verified" or self.may_be_verified, "`verified` is untrue"
        assert self.machine.onward("status", name).code != 0 or self.may_be_verified
        assert self.machine.onward("task", "close", name).code == 0
        self.reached.add("adopted")

    def do_gc(self):
        before = self.verdicts()
        cleanup = self.machine.onward("gc", "--older-than", "0s")
        assert (cleanup.code, self.verdicts()) == (0, before), "a verdict is lost"
        self.reached.update(["collected"] * bool(before and cleanup["removed"]))
        self.do_new_session()  # `gc` is for sessions that are long over

    def every_verb(self):
        return "init switch_guard commit new_session adopt gc lying_turn interrupted_turn"

    def likely_verbs(self):
        if not self.is_trusted:
            return "init init gaming_turn" if "untrusted" in self.reached else "good_turn"
        if not self.is_on:
            return "switch_guard switch_guard breaking_turn gaming_turn"
        return "good_turn good_turn breaking_turn gaming_turn notes_turn edit commit adopt gc"

    def do(self, verb):
        if verb != "init" or "untrusted" in self.reached:  # or that goal could never be reached
            super().do(verb)

    # The promises

    def verdicts(self):
        sessions = self.machine.onward("guard", "status")["sessions"]
        return {each["session"]: each["verdict"] for each in sessions}

    def assert_promises(self):
        status = self.machine.onward("guard", "status")
        assert (status["enabled"], status["trusted"]) == (self.is_on, self.is_trusted)
        verdicts = {each["session"]: each["verdict"] for each in status["sessions"]}
        assert self.session.id in verdicts or not self.has_a_verdict
        assert "verified" not in verdicts.values() or self.may_be_verified, "`verified` is untrue"
        self.reached.update({"stale"} & set(verdicts.values()))


@pytest.mark.parametrize("seed", seeds(2))
def test_the_promises_last_through_any_sequence_of_turns(machine, monkeypatch, seed):
    GuardPlayer(machine, monkeypatch, seed).play()

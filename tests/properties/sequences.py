"""Playing a random sequence of verbs, with Onward's promises asserted after each.

A sequence goes on until it has reached each of its player's goals, such as an undone landing. So
no seed passes only because its verbs were refused. EXAMPLES=10 plays ten times as many sequences.
"""

import os
import random
from unittest import mock

from onward.model.errors import ErrorKind, OnwardError
from onward.system.home import Home
from tests.rig.in_process import InProcessRuns

_MOST_VERBS = 400


def seeds(usual):
    return range(usual * int(os.environ.get("EXAMPLES", 1)))


def quietly(*_):
    pass


class Player:
    """A subclass has `begin`, `agent`, `assert_promises`, and a method `do_VERB` for each verb.

    Its `every_verb` and `likely_verbs` each return names with spaces between them.
    """

    goals, fewest_verbs = frozenset(), 20

    def __init__(self, machine, monkeypatch, seed):
        self.machine, self.chance = machine, random.Random(seed)
        self.home = Home.at(machine.state, machine.env)
        self.runs = InProcessRuns(monkeypatch, self.agent)
        self.trail, self.reached = [], set()

    def play(self):
        with mock.patch.dict(os.environ, self.machine.env, clear=True):  # git reads this process's
            try:
                self.begin()
                self._play_until_the_goals()
            finally:
                print("\n".join(self.trail))

    def _play_until_the_goals(self):
        for played in range(_MOST_VERBS):
            self.assert_promises()
            if played >= self.fewest_verbs and self.reached >= self.goals:
                return
            is_unlikely = self.chance.random() < 0.25  # and so probably refused
            verbs = self.every_verb() if is_unlikely else self.likely_verbs()
            self.do(self.chance.choice(verbs.split()))
        raise AssertionError(f"never reached: {sorted(self.goals - self.reached)}")

    def do(self, verb):
        self.trail.append(verb)
        try:
            getattr(self, f"do_{verb}")()
        except OnwardError as error:  # a refusal must leave every promise kept too
            self.trail.append(f"  refused ({error.problem.kind}): {error.problem.message}")
            if error.problem.kind == ErrorKind.GIT:  # that is no refusal, but a failure
                raise

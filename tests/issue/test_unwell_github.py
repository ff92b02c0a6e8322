"""On a GitHub that refuses, fails, hangs or loses answers, nothing is made twice."""

import httpx2
import pytest

from tests.rig.github import faults
from tests.rig.issues import TASK, listed, refusal
from tests.rig.machine import MENDED
from tests.rig.script import Say, Write, receipt, report
from tests.rig.worktrees import QUICK_CHECK

pytestmark = pytest.mark.stand_in_agents

slow = pytest.mark.slow
DOCUMENTED = f'"""Sums."""\n\n\n{MENDED}'


class Trouble:
    """Runs each command again until it works, while its requests fail.

    Each different request that `strikes` picks gets the fault once. With `then_down`, every later
    request of that attempt gets a 502, so that Onward cannot look whether the write took effect.
    """

    def __init__(self, hub, fault, strikes, *, then_down=False):
        self._hub, self._fault, self._strikes, self._then_down = hub, fault, strikes, then_down
        self.struck, self._spared, self._is_down = [], set(), False

    def outlast(self, machine, *words, turns=()):
        self._hub.github.meddle, self._spared, failures = self._meddle, set(), []
        while True:
            self._is_down = False
            machine.model.plays(*turns)
            if (result := machine.onward(*words)).code == 0:
                self._hub.github.recover()
                return result
            failures.append(result.out)
            assert len(failures) < 25, failures[-1]

    def _meddle(self, request):
        line = f"{request.command} {request.path}"
        if self._is_down:
            return httpx2.Response(502)
        if line in self._spared or not self._strikes(request):
            return None
        self._spared.add(line)
        self.struck.append(line)
        self._is_down = self._then_down
        return self._fault(request)


def writes(request):
    return request.command != "GET"


def reads(request):
    return request.command == "GET"


def twice(records):
    records = list(records)
    return [each for each in records if records.count(each) > 1]


@pytest.mark.parametrize(
    ("fault", "strikes", "then_down"),
    [
        pytest.param(faults.lost_answer, writes, False, id="lost"),
        pytest.param(faults.after_effect(faults.bad_gateway), writes, True, id="502-then-down"),
        pytest.param(faults.bad_gateway, writes, False, id="502-before"),
        pytest.param(faults.forbidden, writes, False, id="403"),
        pytest.param(faults.forbidden, reads, False, id="403-to-reads"),
        pytest.param(faults.secondary_limit(403, 0), writes, False, id="403-limit"),
        pytest.param(faults.secondary_limit(429, 0), bool, False, id="429"),
        pytest.param(faults.after_effect(faults.hang), writes, False, id="hang"),
    ],
)
def test_from_an_issue_to_its_merge_nothing_is_made_twice(hub, request, fault, strikes, then_down):
    alice, repo = hub.alice, hub.repo
    trouble = Trouble(hub, fault, strikes, then_down=then_down)
    if "hang" in request.node.name:
        alice.env["ONWARD_REMOTE_TIMEOUT"] = "0.4"
    work = (Write("calc.py", MENDED), *report(task=TASK))

    trouble.outlast(alice, "issue", "new", "Mend add", "--body", "It subtracts.")
    trouble.outlast(alice, "issue", "start", "1", "--check", QUICK_CHECK, turns=work)
    trouble.outlast(alice, "land", TASK, "--pr")
    trouble.outlast(alice, "issue", "review", "1", turns=[Say(receipt())])
    thread = hub.review_comment(2, "Add a docstring.")
    fix = (Write("calc.py", DOCUMENTED), *report(task=TASK))
    trouble.outlast(alice, "pr", "follow", TASK, "--timeout", "80", turns=fix)
    trouble.outlast(alice, "issue", "done", "1")

    assert [(each.number, each.state) for each in repo.issues.values()] == [
        (1, "closed"),
        (2, "closed"),
    ]
    assert (len(hub.comments(1)), len(hub.comments(2)), len(hub.replies(thread))) == (1, 1, 1)
    assert twice((each.commit, each.state) for each in repo.statuses) == []
    assert (repo.merges, f"{repo.bare.git('show', 'main:calc.py')}\n") == ([2], DOCUMENTED)
    assert (listed(alice)[1]["column"], listed(alice)[1]["pr_merged"]) == ("done", True)
    assert alice.onward("status", TASK)["task_state"] == "closed"
    assert len(trouble.struck) >= 8

"""Random sequences of verbs on one task that lands on a local branch."""

import pytest

from tests.properties.sequences import seeds
from tests.properties.task_player import TaskPlayer

pytestmark = pytest.mark.stand_in_agents


@pytest.mark.parametrize("seed", seeds(2))
def test_the_promises_last_through_any_sequence_of_verbs(machine, monkeypatch, seed):
    TaskPlayer(machine, monkeypatch, seed).play()

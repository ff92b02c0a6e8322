"""Random sequences of verbs on one task that lands through a pull request on the fake GitHub."""

import pytest

from tests.properties.pull_player import PullPlayer
from tests.properties.sequences import seeds

pytestmark = pytest.mark.stand_in_agents


@pytest.mark.parametrize("seed", seeds(1))
def test_the_promises_last_through_any_sequence_with_a_pull_request(hub, monkeypatch, seed):
    PullPlayer(hub, monkeypatch, seed).play()

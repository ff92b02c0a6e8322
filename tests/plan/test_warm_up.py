"""The driver hides any error in loading ahead, so only this test notices a renamed module."""

from importlib.util import find_spec

from onward.actions.plan._warm_up import MODULES


def test_every_module_that_is_loaded_ahead_exists():
    assert [name for name in MODULES if find_spec(name) is None] == []

"""The scene of the guide to pull requests."""

from tests.rig.following import run_ci
from tests.rig.worktrees import QUICK_CHECK


def open_a_pull_request(scene):
    run_ci(scene.fixture("hub"))
    scene.machine.run("--worktree", "--check", QUICK_CHECK, task="fix-login")

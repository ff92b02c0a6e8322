"""Scenes for the pages on checking an agent's work."""


def audit(scene):
    scene.machine.run(task="limits")

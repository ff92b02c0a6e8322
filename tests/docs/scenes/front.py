"""The scene for the README."""

from tests.docs.scenes import oblige


def README(scene):  # noqa: N802
    scene.people["Bob"] = bob = scene.fixture("bob")
    oblige(bob)
    scene.machine.configure(f'people.bob = ["{bob.key}"]\n')
    scene.machine.write({"PLAN.md": "- [ ] Greet\n"})
    scene.machine.commit()
    scene.machine.run("--worktree", task="search")

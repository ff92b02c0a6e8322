"""Scenes for the pages on handing work on."""

from tests.docs.scenes import oblige
from tests.rig.terminals import Term


def continuity(scene):
    machine = scene.machine
    machine.execute("claude", "-p", "令牌桶 in redis")
    scene.ids["5cd808f5"] = machine.onward("sessions").json[0]["session"]
    machine.write({"ep/HANDOFF.md": "STATUS: IN_PROGRESS\n"})


def handoffs(scene):
    scene.machine.write({"notes.md": "## Next Steps\n1. Go on.\n2. Tell Acme.\n"})

    def new_draft():  # a draft lasts only until the next write
        return scene.machine.onward("handoff", "write", "--from", "notes.md")["draft_id"]

    scene.ids = dict.fromkeys(("3f9c2a71b0de", "8be04d1c55a7"), new_draft)


def issues(scene):
    scene.fixture("project")
    scene.ids["42"] = "1"


def sending(scene):
    scene.people["Bob"] = bob = scene.fixture("bob")
    oblige(bob)
    scene.machine.configure(f'people.bob = ["{bob.key}"]\n')
    scene.machine.run("--worktree", task="fix-login")


def terminals(scene):
    scene.machine.run(task="fix-login")
    scene.ids["3f2a"] = Term(scene.machine, env={"ONWARD_TASK": "fix-login"}).uuid

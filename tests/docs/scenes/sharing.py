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


def pick_up_work_later(scene):
    machine = scene.machine
    machine.execute("claude", "-p", "Cache the login attempts in redis")
    scene.ids["5cd808f5"] = machine.onward("sessions").json[0]["session"]
    machine.run(task="fix-login")
    machine.write({"notes.md": "## Next Steps\n1. Add a rate limit to the login form.\n"})


def hand_work_to_a_teammate(scene):
    sending(scene)


def work_from_issues(scene):
    issues(scene)
    scene.machine.onward("issue", "new", "Log in with a passkey")


def watch_terminals(scene):
    scene.machine.run(task="fix-login")
    scene.machine.write({"package.json": '{"scripts": {"dev": "echo Listening on port 3001"}}'})
    scene.machine.write({".npmrc": "update-notifier=false\n"})  # or npm asks its registry
    terminal = Term(scene.machine, "npm run dev", env={"ONWARD_TASK": "fix-login"})
    terminal.finds("port 3001")
    terminal.waiting_for("ready|error")
    scene.ids["3f2a"] = terminal.uuid

"""Writing a plan, scripting each task's agent, and following the plan, in a few lines.

plans = Plans(machine)
plans.write("## a\\nDo a.\\n## b\\nAfter: a\\nDo b.\\n")
plans.does("a", "b")  # each agent writes NAME.txt and reports DONE
assert states(plans.run()) == {"a": "landed", "b": "landed"}
"""

import signal

from onward.model.session_digest import OPENING
from onward.store.plan_drivers import driver_processes, latest_driver
from onward.system import processes
from tests.rig.machine import eventually
from tests.rig.script import Hold, Write, report


def states(result):
    """Returns each task's state, from the JSON of a `plan` command."""
    return {task["task"]: task["state"] for task in result["tasks"]}


def sections(**tasks):
    """Returns a plan's text. Each value is the names that the task is after, as in "a, b"."""
    return "".join(
        f"## {name}\n{f'After: {after}' * bool(after)}\n\nDo the work of {name}.\n\n"
        for name, after in tasks.items()
    )


def on_task(name):
    """Returns the `when` of turns that only this task's agent gets."""
    return f'{OPENING} on the task "{name}"'


class Plans:
    """One plan, `night`, in the file night.md. Its default check is `true`."""

    def __init__(self, machine, file="night.md"):
        self.machine, self.file, self.name = machine, file, file.partition(".")[0]
        self.branch = f"plan/{self.name}"

    def write(self, text, *, commit=True):
        self.machine.write({self.file: text})
        if commit:
            self.machine.commit("Write the plan")

    def plays(self, task, *turns):
        """Scripts turns for this task's agent alone."""
        for turn in turns:
            turn.when = on_task(task)
        self.machine.model.plays(*turns)

    def does(self, *tasks, files=None, status="DONE", **fields):
        """Has each agent write `files`, or else NAME.txt, and then report."""
        for task in tasks:
            written = {f"{task}.txt": f"{task}\n"} if files is None else files
            writes = [Write(path, content) for path, content in written.items()]
            self.plays(task, *writes, *report(status, task=task, **fields))

    def asks(self, task, question="Which colour?"):
        self.does(task, files={}, status="NEEDS_USER_INPUT", question=question)

    def holds(self, task):
        """Has the task's model stay silent at this point of its script. Returns the `Hold`."""
        self.plays(task, hold := Hold())
        return hold

    def run(self, *flags, check="true", **options):
        checks = ("--check", check) if check else ()
        return self.command("run", self.file, *checks, *flags, **options)

    def command(self, verb, *arguments, **options):
        return self.machine.onward("plan", verb, *arguments, **options)

    def status(self):
        return self.command("status", self.name)

    def wait(self):
        return self.command("wait", self.name)

    def reaches(self, **wanted):
        """Waits until these tasks have these states, and returns the status."""

        def look():
            status = self.status()
            return status if wanted.items() <= states(status).items() else None

        return eventually(look, pause=0.2)

    def files(self):
        """Returns the names of the files on the plan's branch."""
        return set(self.machine.git("ls-tree", "-r", "--name-only", self.branch).splitlines())

    def show(self, path):
        return self.machine.git("show", f"{self.branch}:{path}")

    def told(self, task):
        """Returns the conversation of each request that this task's agents made."""
        model = self.machine.model
        said = map(model.sent, range(len(model.requests)))
        return [each for each in said if on_task(task) in each]

    def driver(self):
        """Returns the processes of the plan's latest driver."""
        return latest_driver(self.machine.state / "plans" / self.status()["id"])

    def kill_driver(self):
        driver = self.driver().driver
        processes.send(driver, signal.SIGKILL)
        eventually(lambda: not processes.is_alive(driver))

    def reboot(self):
        """Kills all the plan's processes at one moment: they are frozen first, from the top."""
        with self.machine.registry() as registry:
            roots = [*driver_processes(self.machine.state), *registry.keepers()]
        frozen = []
        while new := [each for each in processes.family([*roots, *frozen]) if each not in frozen]:
            for each in new:
                processes.send(each, signal.SIGSTOP)
            frozen += new
        for each in frozen:
            processes.send(each, signal.SIGKILL)
        eventually(lambda: not any(map(processes.is_alive, frozen)))

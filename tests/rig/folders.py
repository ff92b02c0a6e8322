"""A task's folder with its snapshots, for tests that call the evidence's code in this process."""

import os
import subprocess

from onward.evidence.trees import task_trees
from onward.model.options import Options
from onward.model.task import Task
from onward.system.home import Home


class Folder:
    def __init__(self, root, files, **options):
        self.path = root.resolve() / "app"
        self.path.mkdir(exist_ok=True)
        env = {"PATH": os.environ["PATH"], "HOME": str(root), "GIT_CONFIG_NOSYSTEM": "1"}
        self.home = Home.at(root.resolve() / "state", env)
        handoffs = str(self.path / ".onward/t")
        self.task = Task("t", "id", str(self.path), handoffs, "", Options(**options))
        self.write(files)

    @property
    def trees(self):
        return task_trees(self.home, self.task)

    def write(self, files):
        """None deletes a file."""
        for name, text in files.items():
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (self.path / name).unlink(missing_ok=True)
            if text is not None:
                (self.path / name).write_bytes(text.encode())

    def snapshot(self, files=None):
        self.write(files or {})
        return self.trees.snapshot()

    def shell(self, line, spare=None):
        """Runs a line here or in the spare checkout, and returns its output."""
        cwd, env = (spare.folder, spare.env) if spare else (self.path, self.home.env)
        done = subprocess.run(["sh", "-ec", line], cwd=cwd, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def commit(self, where="."):
        identity = "-c user.name=Ada -c user.email=ada@example.com"
        self.shell(f"cd {where}; git init -q; git add -A; git {identity} commit -qm Work")

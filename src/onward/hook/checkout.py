"""Finding a folder's repository, and running git in it with few imports."""

import os
import subprocess

from onward.system.git_rules import FLAGS, NO_HOOKS, REPOSITORY_VARIABLES


class Git:
    """A git command. It starts at once, so that several can run side by side."""

    def __init__(self, folder: str, *arguments: str, env: dict[str, str] | None = None) -> None:
        inherited = {k: text for k, text in os.environ.items() if k not in REPOSITORY_VARIABLES}
        self._process = subprocess.Popen(
            ["git", "-C", folder, *FLAGS, *NO_HOOKS, *arguments],
            env=inherited | (env or {}),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )

    def output(self, stdin: bytes = b"") -> bytes:
        """Return what git printed. Raises ChildProcessError if it failed."""
        try:
            printed, _ = self._process.communicate(stdin)
        finally:
            self._process.terminate()  # if the time is up
        if self._process.returncode:
            raise ChildProcessError
        return printed

    def answer(self) -> str:
        """Return the text that git printed, which is empty if it failed."""
        try:
            return os.fsdecode(self.output()).rstrip("\n")
        except ChildProcessError:
            return ""


class Checkout:
    """A folder and its repository. Without one, `root`, `git_dir` and `common_dir` are empty."""

    def __init__(self, folder: str) -> None:
        asked = ("--show-toplevel", "--git-dir", "--git-common-dir")
        found = Git(folder, "rev-parse", "--path-format=absolute", *asked).answer().split("\n")
        self.folder = folder
        self.root, self.git_dir, self.common_dir = found if len(found) == 3 else ("", "", "")

    def is_tracked(self) -> bool:
        """Return whether the folder is in a repository that does not ignore it."""
        if self.root in ("", self.folder):
            return bool(self.root)
        return not Git(self.folder, "check-ignore", self.folder).answer()

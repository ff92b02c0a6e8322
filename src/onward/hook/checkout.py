"""Finding a folder's repository, and running git in it with few imports."""

import os
import signal
from contextlib import suppress

from onward.system.git_rules import FLAGS, NO_HOOKS, REPOSITORY_VARIABLES


class Git:
    """A git command. It starts at once, so that several can run side by side.

    Importing and using `subprocess` would take a tenth of the hook's time.
    """

    def __init__(self, folder: str, *arguments: str, env: dict[str, str] | None = None) -> None:
        inherited = {k: text for k, text in os.environ.items() if k not in REPOSITORY_VARIABLES}
        (reading, self._input), (self._output, writing) = os.pipe(), os.pipe()
        streams = [
            (os.POSIX_SPAWN_DUP2, reading, 0),
            (os.POSIX_SPAWN_DUP2, writing, 1),
            (os.POSIX_SPAWN_OPEN, 2, os.devnull, os.O_WRONLY, 0),
        ]
        command = ["git", "-C", folder, *FLAGS, *NO_HOOKS, *arguments]
        self._pid = os.posix_spawnp("git", command, inherited | (env or {}), file_actions=streams)
        os.close(reading)
        os.close(writing)

    def output(self, stdin: bytes = b"") -> bytes:
        """Return what git printed, which it must not do before it has read `stdin`.

        Raises ChildProcessError if it failed.
        """
        try:
            with suppress(BrokenPipeError), open(self._input, "wb") as given:
                given.write(stdin)
            with open(self._output, "rb") as pipe:
                printed = pipe.read()
        except BaseException:  # the time is up
            os.kill(self._pid, signal.SIGTERM)
            raise
        if os.waitpid(self._pid, 0)[1]:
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

"""What the hook remembers of a session between its calls."""

import fcntl
import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from onward.system.guard_names import HOOK_LOCK, HOOK_MEMORY, TASKS_FOLDER, subject_of


class Memory:
    """One session's `hook.json`. Verdicts are not here, but in the session's history."""

    def __init__(self, place: str) -> None:
        self.folder = ""
        self.turn = ""
        self.tree_at_prompt: str | None = None
        self.transcript_size = 0  # at the prompt
        self.has_stopped = True  # False from a prompt to its stop. There is none after Esc
        # Where the work that is to be judged began: at the prompt, or at an interrupted turn's.
        self.first_tree: str | None = None
        self.first_commit: str | None = None
        self.began: float | None = None
        self.has_interrupted_work = False
        self.send_backs = 0  # since a person last typed
        self.is_sent_back = False  # the last verdict was a send-back
        self.is_waiting = False  # the last stop was left unjudged, for its background work
        self.open_work: list[str] = []
        self.older_work: list[str] = []  # open since before a person last typed
        # The stop that was judged last: what tells it from others, and who has seen it.
        self.judged_stop = ""
        self.judged_tree: str | None = None
        self.judged_at = 0.0
        self.seen_by: list[str] = []
        # What the last verified claims were about, and the files and transcript that they held for.
        self.verified_subjects: list[str] = []
        self.verified_tree: str | None = None
        self.verified_size = 0
        self._read(f"{place}/{HOOK_MEMORY}")
        self._place = place

    @property
    def trees(self) -> str:
        """The folder that keeps the session's snapshots."""
        return f"{self._place}/trees"

    def save(self) -> None:
        fields = {name: value for name, value in vars(self).items() if name != "_place"}
        with open(f"{self._place}/hook.new", "w") as file:
            file.write(json.dumps(fields))
        os.replace(file.name, f"{self._place}/{HOOK_MEMORY}")

    def _read(self, path: str) -> None:
        with suppress(FileNotFoundError, ValueError, AttributeError), open(path, "rb") as file:
            stored = json.load(file).items()
            vars(self).update({name: value for name, value in stored if name in vars(self)})


@contextmanager
def remembering(session: str) -> Iterator[Memory]:
    """Yield the session's memory, which one hook has at a time. It is saved if nothing raises."""
    os.makedirs(state := state_folder(), mode=0o700, exist_ok=True)
    os.makedirs(place := f"{state}/{TASKS_FOLDER}/{subject_of(session)}", exist_ok=True)
    with open(f"{place}/{HOOK_LOCK}", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield (memory := Memory(place))
        memory.save()


def state_folder() -> str:
    """Return `Home.current().state`, without its imports in the usual cases."""
    chosen = os.environ.get("ONWARD_HOME")
    if chosen and chosen.startswith("/"):
        return os.path.realpath(chosen)
    usual = "~/Library/Application Support" if sys.platform == "darwin" else "~/.local/state"
    parent = os.environ.get("XDG_STATE_HOME") or os.path.expanduser(usual)
    if not chosen and parent.startswith("/"):
        return os.path.join(parent, "onward")
    from onward.system.home import Home

    return str(Home.current().state)

"""The receipt and the handoff that a step writes where the caller's prompt told it to."""

import stat
from contextlib import suppress
from pathlib import Path

from onward.evidence.receipts import MAX_BYTES
from onward.handoff.files import shared_file
from onward.model.task import HANDOFF_FILE, RECEIPT_FILE, Task
from onward.runs import handoff_dir
from onward.system.files import leads_through_link, read_bounded, write_atomically


class PinnedFiles:
    """Notes the pinned files before a step, to tell afterwards which ones the step wrote."""

    def __init__(self, task: Task, step_dir: Path) -> None:
        self._task, self._own = task, Path(task.handoff_dir)
        self._handoff: Path | None = None  # the pinned file that the step's handoff is from
        self._pinned = [Path(each) for each in task.pinned_files if Path(each).parent != self._own]
        self._before = {path: _version(path) for path in (*self._pinned, self._own / HANDOFF_FILE)}
        for number, path in enumerate(self._pinned):
            with suppress(OSError):
                if self._before[path]:
                    copy = step_dir / f"earlier-pinned-{number}-{path.name}"
                    copy.write_bytes(read_bounded(path, MAX_BYTES))

    def bring_in(self) -> None:
        """Copy what the step wrote to the handoff directory, unless it wrote that there too."""
        handoff_dir.prepare(self._task)
        for name in (RECEIPT_FILE, HANDOFF_FILE):
            if (source := self._newest(name)) and not self._was_written(self._own / name):
                write_atomically(self._own / name, read_bounded(source, MAX_BYTES))
        source, own = self._newest(HANDOFF_FILE), self._own / HANDOFF_FILE
        if source and read_bounded(source, MAX_BYTES) == read_bounded(own, MAX_BYTES):
            self._handoff = source

    def copy_handoff_back(self) -> None:
        """Put the completed handoff where the step wrote its own, as the caller reads it there.

        `docs/HANDOFF.md` is left alone: it gets committed, so Onward adds to it only with approval.
        """
        target = self._handoff
        if target and _version(target) and target != shared_file(target.parent.parent):
            write_atomically(target, (self._own / HANDOFF_FILE).read_bytes())

    def _newest(self, name: str) -> Path | None:
        written = [path for path in self._pinned if path.name == name and self._was_written(path)]
        return max(written, key=lambda path: _version(path) or (), default=None)

    def _was_written(self, path: Path) -> bool:
        return _version(path) not in (None, self._before.get(path))


def _version(path: Path) -> tuple[int, int] | None:
    """Return what changes when a file is written. None for a link, or anything but a file."""
    with suppress(OSError):
        about = path.lstat()
        if stat.S_ISREG(about.st_mode) and about.st_nlink == 1 and not leads_through_link(path):
            return about.st_mtime_ns, about.st_size
    return None

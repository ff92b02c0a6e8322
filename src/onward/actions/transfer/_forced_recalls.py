"""Records of the tasks that were recalled while their offer could not be withdrawn."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from onward.model.history import TaskState
from onward.model.task import Task
from onward.model.transfer import Sent
from onward.model.verdict import Finding
from onward.system.files import write_atomically
from onward.system.home import Home


class ForcedRecall(Struct, frozen=True):
    task_id: str
    project_folder: str
    sent: Sent
    arrivals: int  # how often the task had arrived here. One more means that it was sent back
    taken_by: str | None = None  # who took it before the offer could be withdrawn

    def file(self, home: Home) -> Path:
        return home.state / "recalls" / f"{self.task_id}.{self.sent.report.parcel}.json"

    def save(self, home: Home) -> None:
        self.file(home).parent.mkdir(exist_ok=True)
        write_atomically(self.file(home), msgspec.json.encode(self), 0o600)

    @property
    def message(self) -> str:
        report = self.sent.report
        if self.taken_by:
            return (
                f"{self.taken_by} took {report.task} before its offer could be withdrawn. "
                "You both have the task now, so agree on who goes on with it."
            )
        return (
            f"The offer of {report.task} may still be taken. It will be withdrawn when Onward "
            f"next reaches {report.remote}, for example in `onward inbox`."
        )


def forced_recalls(home: Home, task_id: str = "*") -> Iterator[ForcedRecall]:
    for file in sorted((home.state / "recalls").glob(f"{task_id}.*.json")):
        with suppress(FileNotFoundError, msgspec.DecodeError):
            yield msgspec.json.decode(file.read_bytes(), type=ForcedRecall)


def recall_findings(home: Home, task: Task) -> Iterator[Finding]:
    """Yield a warning for each recalled offer of the task that is still out, or was taken."""
    if task.state is TaskState.ACTIVE:
        for each in forced_recalls(home, task.id):
            if not each.taken_by or each.arrivals == len(task.history.parcels):
                yield Finding("still_out", each.message)

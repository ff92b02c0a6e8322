"""The fleet's settings, the ids and states that pass through Temporal, and `fleet status`."""

from enum import StrEnum
from typing import Annotated

from msgspec import Meta, Struct

from onward.model.options import Text

# Text of these forms can be neither a sentence nor a path.
Id = Annotated[str, Meta(pattern=r"\A[\w.-]{0,100}\Z")]
_PORT = r"([1-5]?\d{1,4}|6[0-4]\d{3}|65[0-4]\d\d|655[0-2]\d|6553[0-5])"
Address = Annotated[str, Meta(pattern=rf"(?a)\A(\[[\da-fA-F:.]+\]|[\w.-]+):{_PORT}\Z")]


class Tls(Struct, frozen=True, forbid_unknown_fields=True):
    """The `[fleet.tls]` table. Its names are those in the settings of Temporal's own clients."""

    server_ca_cert_path: Text | None = None
    """The certificate of the authority that signed the server's. Without it, the system's."""
    client_cert_path: Text | None = None
    """This machine's certificate, for a server that asks for one."""
    client_key_path: Text | None = None
    """The private key of that certificate."""
    server_name: Text | None = None
    """The name in the server's certificate, if it is not the host in `server`."""


class FleetSettings(Struct, frozen=True, forbid_unknown_fields=True):
    """The `[fleet]` table. Paths are relative to the folder of the settings file."""

    server: Address = "127.0.0.1:7233"
    """The Temporal server, as `HOST:PORT`."""
    namespace: Annotated[str, Meta(pattern=r"\A[^\s\x00]+\Z")] = "default"
    """The Temporal namespace. The machines of one fleet share it."""
    tls: bool | Tls | None = None
    """`true`, or a table of certificates. Without it, TLS is on only with an API key."""
    api_key: Annotated[str, Meta(pattern=r"\A[!-~]+\Z")] | None = None
    """The API key that the server asks for."""
    key: Text = "~/.ssh/id_ed25519"
    """This machine's own private SSH key, which signs and decrypts."""
    senders: tuple[Text, ...] = ()
    """Who may start work: public keys, or files of them."""
    workers: tuple[Text, ...] = ()
    """Who may do the work: public keys, or files of them."""
    lost_after: Annotated[float, Meta(ge=1, le=86400)] = 180
    """Seconds without a heartbeat, after which another worker takes a run over."""


class RunIds(Struct, frozen=True):
    """All that Temporal is told about a run."""

    task: Id  # its id on the machine that sent it
    run: Id
    repository: Id  # from `fleet.repositories.repository_id`
    agent: Id

    @property
    def workflow_id(self) -> str:
        return f"onward-run-{self.task}-{self.run}"

    @property
    def queue(self) -> str:
        return queue_for(self.repository, self.agent)


def queue_for(repository: str, agent: str) -> str:
    """Return the name of the queue of runs that need this repository and this agent."""
    return f"onward-{repository}-{agent}"


class Heartbeat(Struct, frozen=True):
    """What a worker says of a run while it has it."""

    state: Id = ""  # a `State`
    steps: int = 0  # how many have finished
    checkpoint: Id = ""  # the commit on the task's ref


class Ending(StrEnum):
    FINISHED = "finished"  # the last checkpoint says how
    STOPPED = "stopped"
    REFUSED = "refused"  # the worker started nothing
    KEPT = "kept"  # a checkpoint could not be sent, so the work is on the worker
    FAILED = "failed"


class Outcome(Struct, frozen=True):
    """How a run left the fleet. It is what the activity and the workflow return."""

    ending: Ending
    code: Id = ""  # why, as a fixed word such as an `ErrorKind`
    checkpoint: Id = ""
    sealed: str = ""  # any text, from `fleet.sealing.seal`


class Phase(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    ENDED = "ended"
    UNKNOWN = "unknown"  # the server never had it, or has forgotten it


class RemoteRun(Struct, frozen=True):
    """What Temporal knows of a run."""

    phase: Phase
    attempt: int = 0
    host: str | None = None  # the name of the worker that has it now
    heartbeat: Heartbeat | None = None  # the last one, which may be an earlier attempt's
    heartbeat_at: float | None = None
    outcome: Outcome | None = None  # set once it has ended


class WorkerCard(Struct, frozen=True):
    """What a worker says of itself. `fleet status` shows it."""

    id: Id
    repositories: tuple[Id, ...]
    agents: tuple[Id, ...]
    slots: int
    busy: int = 0
    sealed: str = ""  # its `WorkerNames`
    trust: bool = False  # it was started with --trust

    def serves(self, repository: str, agent: str) -> bool:
        return repository in self.repositories and agent in self.agents


class WorkerNames(Struct, frozen=True):
    name: str
    repositories: dict[str, str] = {}  # each one's name, by its id


class Wait(StrEnum):
    """Why a run is still in the queue."""

    NO_WORKER = "no_worker"
    NO_REPOSITORY = "no_repository"
    NO_AGENT = "no_agent"
    ALL_BUSY = "all_busy"
    STARTING = "starting"


class WorkerRow(Struct, frozen=True):
    name: str
    repositories: list[str]
    agents: list[str]
    slots: int
    busy: int


class RunRow(Struct, frozen=True):
    task: str  # its name if it was sent from this machine, or else its id
    task_id: str
    repository: str
    agent: str
    since: float
    host: str | None = None
    why: Wait | None = None
    reason: str | None = None


class FleetStatus(Struct, frozen=True):
    server: str
    namespace: str
    workers: list[WorkerRow]
    running: list[RunRow]
    queued: list[RunRow]

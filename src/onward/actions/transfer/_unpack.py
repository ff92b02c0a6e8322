"""Making an opened parcel a task here. Planning changes nothing, and applying can be repeated."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

from msgspec.structs import replace

from onward.actions.task._new_task import blank_task, free_name
from onward.actions.task._reuse_name import used_by_namesakes
from onward.actions.task._start_run import give_port, require_no_other_task
from onward.actions.transfer._choose_worktree import WorktreeChooser
from onward.actions.transfer._original import keep_original
from onward.agents import AGENTS, find_executable
from onward.model.charter import Charter
from onward.model.entries import Arrived
from onward.model.errors import ErrorKind, OnwardError
from onward.model.history import TaskState
from onward.model.issue import IssueLink
from onward.model.parcel import (
    BUNDLE,
    BadParcelError,
    Manifest,
    handoff_member,
    lfs_member,
    session_member,
)
from onward.model.remedies import Remedy
from onward.model.role import Role
from onward.model.task import HANDOFF_FILE, Session, Task, TrackedFiles
from onward.model.verdict import FileChange, Finding
from onward.model.worktree import Worktree
from onward.parcels.code_in import IncomingCode
from onward.parcels.history import incoming_entries
from onward.parcels.paths import Rewriter
from onward.parcels.sessions_in import IncomingSession
from onward.runs import handoff_dir
from onward.runs.briefing import restore
from onward.sessions.copies import Copy
from onward.sessions.locating import require_not_live
from onward.store.registry import Registry
from onward.system.files import unique_stamp
from onward.system.gauges import Gauge
from onward.system.git import Repository, commit_of, current_branch
from onward.tasks.transitions.handovers import arrive
from onward.worktrees import arriving, creating
from onward.worktrees.committing import private_files
from onward.worktrees.sparse import sparse_note
from onward.worktrees.submodule_checkouts import missing_submodules


def task_for(registry: Registry, manifest: Manifest, main: Path, name: str | None) -> Task:
    """Return the task that was sent from here, if it is coming back, or else a new draft."""
    related = [
        task
        for task in registry.tasks()
        if (task.lineage or task.id) == manifest.lineage or _is_for(task, manifest.issue)
    ]
    for task in sorted(related, key=lambda task: list(TaskState).index(task.state)):
        if task.state is TaskState.ACTIVE and Path(task.folder).exists():
            message = f"You are working on that task already, as {task.name}."
            raise OnwardError(
                ErrorKind.TASK_CONFLICT,
                message,
                "Your work stays if you close your task, and then take this again.",
                Remedy.onward("Close yours", "task close", task.handle),
            )
        if task.sent and manifest.id in task.history.parcels:
            message = f"You have taken this parcel before, and sent {task.name} on since."
            raise OnwardError(
                ErrorKind.PARCEL_STALE,
                message,
                "",
                Remedy.onward("Recall the task", "recall", task.handle),
            )
        return task
    return blank_task(registry, free_name(registry, name or manifest.task, main), main)


def _is_for(task: Task, link: IssueLink | None) -> bool:
    """Return whether this is the open or sent task of the linked issue.

    An issue may have only one, or `issue done` could merge the wrong task's work.
    """
    own = task.issue if task.sent or task.state is TaskState.ACTIVE else None
    return bool(own and link and own.is_same_issue(link))


class Unpacker:
    def __init__(
        self,
        registry: Registry,
        task: Task,
        main: Repository,
        manifest: Manifest,
        files: dict[str, Path],
        scratch: Path,
    ) -> None:
        _require_whole(manifest, files)
        self._registry, self._home, self._main = registry, registry.home, main
        self._manifest, self._files = manifest, files
        self._code = IncomingCode(main, manifest.code, files, scratch)
        self._sessions: list[IncomingSession] = []
        self._warnings: list[Finding] = []
        self.task = task
        self.worktree: Worktree | None = None

    def _vet(self) -> None:
        for session in self.task.sessions:
            restore(self._home, self.task, session)
        self.vet_contents()

    def vet_contents(self) -> None:
        """Refuse sessions or code that are not safe to install. This changes nothing."""
        manifest = self._manifest
        for number, packed in enumerate(manifest.sessions):
            files = {name: self._files[session_member(number, name)] for name in packed.files}
            self._sessions.append(IncomingSession(packed, files, manifest.id, self._home.env))
        self._code.vet()

    def plan_return(self) -> IncomingCode:
        """Plan for a remote run's checkpoint, which goes into the task's own worktree."""
        self._vet()
        self.worktree = self.task.worktree
        for session in self.sessions():
            require_no_other_task(self._registry, session, self.task.id)
            require_not_live(session, self._home.env)
        return self._code

    def with_sessions_and_handoff(self) -> Task:
        """Write the handoff, and return the task's draft with the sessions, but nothing else."""
        sessions = {each.id: each for each in (*self.task.sessions, *self.sessions())}
        task = replace(self.task, sessions=tuple(sessions.values()))
        self._store_files(task, list(self._documents()))
        return task

    def _store_files(self, task: Task, documents: list[tuple[str, bytes]]) -> None:
        handoff_dir.prepare(task)
        for name, data in documents:
            handoff_dir.put(task, name, data)
        for session in task.sessions:
            Copy(self._home, task, session).renew()

    def plan(self, into: Path | None, begun: Worktree | None) -> None:
        manifest, task = self._manifest, self.task
        self._vet()
        used = used_by_namesakes(self._registry, task, self._main.root)
        chooser = WorktreeChooser(self._main, task, manifest, self._code, used)
        self.worktree = chooser.place(into, begun)
        self._warnings += chooser.warnings
        taken = task.history.parcels
        if manifest.id in taken and manifest.id != taken[-1]:
            self._warnings.append(Finding("older_parcel", "You took a later parcel of it before."))
        for session in self.sessions():
            require_no_other_task(self._registry, session, task.id)
            require_not_live(session, self._home.env)

    def runnable_changes(self) -> list[str]:
        sent = self.task.sent
        own = (sent.snapshot.head,) if sent and sent.snapshot.head else ()
        return self._code.runnable_changes(each for each in own if commit_of(self._main.root, each))

    @property
    def folder(self) -> Path:
        if self.worktree:
            return Path(self.worktree.folder)
        return self._in_main()

    def sessions(self) -> list[Session]:
        return [each.as_session(self._folder_of(each)) for each in self._sessions]

    def warnings(self) -> list[Finding]:
        found = [*self._warnings, *(w for each in self._sessions for w in each.warnings)]
        if self.task.name != self._manifest.task:
            message = f"The sender's task {self._manifest.task} is called {self.task.name} here."
            found.append(Finding("name_taken", message))
        agent = self._manifest.agent
        try:
            find_executable(AGENTS[agent], self.task.options.of(agent), self._home.env)
        except OnwardError as error:
            found.append(Finding("agent_missing", f"{error} {error.problem.hint}"))
        return found

    def changes(self) -> list[FileChange]:
        return self._code.changes()

    def handoff(self) -> str:
        documents = dict(self._documents())
        return documents.get(HANDOFF_FILE, b"").decode(errors="replace")

    def apply_worktree(self) -> None:
        worktree, snapshot = self.worktree, self._manifest.code.snapshot
        if worktree:
            self._code.admit()
            left_out = private_files(self.task, Path(worktree.path))
            self.worktree = arriving.check_out(worktree, snapshot, self.task.name, left_out)
            Path(worktree.folder).mkdir(parents=True, exist_ok=True)
            self._warnings += missing_submodules(Path(worktree.path))
            self._warnings += sparse_note(Path(worktree.path))
            arriving.track_remote_branch(worktree)
            with suppress(OnwardError):  # `land` says so, if there is no such branch
                creating.choose_base(self._main, worktree.base)

    def apply_sessions(self, gauge: Gauge, backups: Path | None = None) -> None:
        backups = backups or self._home.state / "backups" / unique_stamp()
        for each in self._sessions:
            options = self.task.options.of(each.packed.agent)
            each.install(self._folder_of(each), self._rewriter(each), options, backups, gauge)

    def record(self) -> None:
        """Write the handoff and copy the sessions. The task itself is stored last."""
        registry, manifest = self._registry, self._manifest
        documents, task = list(self._documents()), self._as_the_parcel_has_it()
        # A task that the fleet brings back keeps its own original: a worker cannot replace it.
        own = self.task.tracked.original if manifest.order else None
        original = own or keep_original(self._home, task, manifest.code)
        task = replace(task, tracked=replace(task.tracked, original=original))
        self._store_files(task, documents)
        arrived = Arrived(
            manifest.id, manifest.sender, manifest.role, manifest.agent, manifest.verdict_is_stale
        )
        brought = incoming_entries(manifest, task.history)
        self.task = arrive(registry, give_port(registry, task), brought, arrived)

    def _as_the_parcel_has_it(self) -> Task:
        """Return the task's draft. Permissions, profiles, models and rules stay the receiver's."""
        task, manifest, sessions = self.task, self._manifest, self.sessions()
        earlier = [each for each in task.sessions if each.id not in {new.id for new in sessions}]
        agreed = manifest.charter_request, manifest.decisions, manifest.constraints
        return replace(
            task,
            folder=str(self.folder),
            handoff_dir=self._handoff_dir(),
            lineage=manifest.lineage,
            description=manifest.description,
            sessions=(*earlier, *sessions),
            worktree=self.worktree,
            branch=current_branch(self.folder),
            options=replace(task.options, agent=manifest.agent),
            role_agents={manifest.role: manifest.agent},
            charter=Charter(*agreed, task.charter.rules),
            tracked=TrackedFiles(byproducts=task.tracked.byproducts),
            offered_checks=() if manifest.checks == task.options.checks else manifest.checks,
            issue=manifest.issue or task.issue,
        )

    def _handoff_dir(self) -> str:
        stays = self.task.folder == str(self.folder)
        return self.task.handoff_dir if stays else self.task.own_handoff_dir(str(self.folder))

    def _documents(self) -> Iterator[tuple[str, bytes]]:
        rewrite = self._rewriter(None)
        for name in self._manifest.handoffs:
            text = rewrite(
                self._files[handoff_member(name)].read_bytes().decode(errors="surrogateescape")
            )
            if name == HANDOFF_FILE and self.worktree:  # another name for the branch is no drift
                line = f"git_branch: {self.worktree.branch}"  # a branch's name has no backslash
                text = re.sub(r"(?m)^git_branch:.*$", line, text, count=1)
            yield name, text.encode(errors="surrogateescape")

    def _rewriter(self, session: IncomingSession | None) -> Rewriter:
        places, env = self._manifest.places, self._home.env
        pairs: list[tuple[str | None, str]] = [(places.handoff_dir, self._handoff_dir())]
        for each in self._sessions:
            new = each.transcript(self._folder_of(each))
            old = each.packed.transcript
            pairs += ((old, str(new)), (old.removesuffix(".jsonl"), str(new.with_suffix(""))))
        in_main = (
            session and session.packed.role is Role.BRAINSTORM and places.main == places.checkout
        )
        if self.worktree and not in_main:
            pairs.append((places.checkout, self.worktree.path))
        pairs += ((places.main, str(self._main.root)), (places.checkout, str(self._main.root)))
        began = session and session.packed.folder
        if session and began and not began.startswith((places.main, places.checkout)):
            pairs.append((began, str(self._folder_of(session))))
        pairs += ((old, str(AGENTS[name].home(env))) for name, old in places.agent_homes.items())
        return Rewriter([*pairs, (places.home, env.get("HOME") or places.home)])

    def _folder_of(self, session: IncomingSession) -> Path:
        return self._in_main() if session.packed.role is Role.BRAINSTORM else self.folder

    def _in_main(self) -> Path:
        folder = self._main.root / (self._manifest.code.subfolder or "")
        return folder if folder.is_dir() and folder == folder.resolve() else self._main.root


def _require_whole(manifest: Manifest, files: dict[str, Path]) -> None:
    sessions = enumerate(manifest.sessions)
    named = [
        BUNDLE,
        *map(lfs_member, manifest.code.lfs),
        *map(handoff_member, manifest.handoffs),
        *(session_member(number, name) for number, each in sessions for name in each.files),
    ]
    folders = {str(above) for name in named for above in PurePosixPath(name).parents}
    if sorted(named) != sorted(files) or not folders.isdisjoint(named):
        raise BadParcelError("its members are not those that its manifest describes")
    if any("/." in handoff_member(name) for name in manifest.handoffs):
        raise BadParcelError("its handoff has hidden files")
    if len({each.id.lower() for each in manifest.sessions}) < len(manifest.sessions):
        raise BadParcelError("it has one session twice")

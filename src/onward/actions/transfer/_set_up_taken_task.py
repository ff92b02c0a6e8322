"""The end of a `take`: setting the task up as far as the user has allowed, and the report."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from onward.actions.handoff.check import check
from onward.actions.task._project_settings import accept_received_checks
from onward.actions.task._provide_worktree import read_settings_again
from onward.actions.task._task_lock import task_lock
from onward.actions.task._trusted_commands import UntrustedError, remember_trust
from onward.actions.transfer._unpack import Unpacker
from onward.model.errors import OnwardError
from onward.model.parcel import Manifest
from onward.model.run import State, Tell
from onward.model.task import HANDOFF_FILE, Session, Task
from onward.model.text import one_line, some
from onward.model.transfer import MovedSession, TakeReport
from onward.model.verdict import Finding, announcing
from onward.model.worktree import Stage
from onward.runs.worktree_setup import prepare_worktree
from onward.store.registry import Registry
from onward.worktrees.copying import copy_files


class TakenTaskSetup:
    def __init__(self, registry: Registry, tell: Tell, *, trust: bool, dry_run: bool) -> None:
        self._registry, self._home, self._show = registry, registry.home, announcing(tell)
        self._trust, self._dry_run = trust, dry_run

    def finish(self, task: Task, warnings: list[Finding]) -> TakeReport:
        assert task.received
        run = self._registry.run(task.run)
        if not (self._dry_run or run.state.is_live):
            with task_lock(self._registry, task.name, "being set up") as (_, task, _):
                try:
                    warnings += self._set_up(task)
                    warnings += self._accept_checks(task)
                finally:
                    self._registry.save_task(task)
        file = Path(task.handoff_dir, HANDOFF_FILE)
        answer = ' "YOUR ANSWER"' if run.state is State.NEEDS_INPUT else ""
        assert task.received
        return TakeReport(
            task=task.name,
            parcel=task.received.parcels[-1],
            sender=task.received.sender,
            folder=task.folder,
            branch=task.branch,
            sessions=list(map(_moved, task.current_sessions)),
            warnings=warnings,
            handoff=file.read_text(errors="replace") if file.is_file() else "",
            dry_run=self._dry_run,
            next=f"onward continue {task.name}{answer}",
        )

    def drift(self, task: Task) -> Iterator[Finding]:
        """The sender may have worked on after the handoff was written."""
        with suppress(OnwardError, OSError):
            file = Path(task.handoff_dir, HANDOFF_FILE)
            for each in check(self._home, file, Path(task.folder)).drift:
                if each.kind in ("commits", "uncommitted", "rewritten"):
                    yield Finding("handoff_drift", f"Since the handoff: {each.message}")

    def _set_up(self, task: Task) -> Iterator[Finding]:
        """Its commands would run the sender's code, so without --trust they wait for `continue`."""
        worktree = task.own_worktree
        if worktree is None or worktree.stage is not Stage.NEW:
            return
        try:
            self._with_trust(lambda: read_settings_again(self._registry, task, worktree))
            if (task.options.setup or worktree.post_create) and not self._trust:
                yield from copy_files(task, worktree)
                yield Finding("not_set_up", "The worktree's set-up runs with the first `continue`.")
            else:
                logs = self._home.run_dir(task.run)
                yield from prepare_worktree(self._registry, task, worktree, logs, self._show)
        except OnwardError as error:
            yield Finding("not_set_up", f"`continue` sets the worktree up. {error}")

    def _accept_checks(self, task: Task) -> Iterator[Finding]:
        try:
            self._with_trust(lambda: accept_received_checks(self._registry, task, None))
        except UntrustedError as error:
            yield _about_checks(error.shown[0].lines)

    def _with_trust(self, action: Callable[[], None]) -> None:
        try:
            action()
        except UntrustedError as error:
            if not self._trust:
                raise
            remember_trust(self._home, error)
            action()


def preview(unpacker: Unpacker, manifest: Manifest, warnings: list[Finding]) -> TakeReport:
    checks = [_about_checks(manifest.checks)] if manifest.checks else []
    return TakeReport(
        task=unpacker.task.name,
        parcel=manifest.id,
        sender=manifest.sender,
        folder=str(unpacker.folder),
        branch=unpacker.worktree.branch if unpacker.worktree else None,
        sessions=list(map(_moved, unpacker.sessions())),
        warnings=[*warnings, *unpacker.warnings(), *checks],
        handoff=unpacker.handoff(),
        dry_run=True,
        next="The same command without --dry-run",
    )


def _moved(session: Session) -> MovedSession:
    return MovedSession(session.role, session.agent, session.id, session.transcript or "")


def _about_checks(checks: tuple[str, ...]) -> Finding:
    listed = some([f"`{one_line(check, 300)}`" for check in checks], 100)
    return Finding("checks", f"The sender's checks run once you accept them (--trust): {listed}")

"""The end of a `take`: setting the task up as far as the user has allowed, and the report."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from onward.actions.handoff.check import check
from onward.actions.task._project_settings import settle_offered_checks
from onward.actions.task._provide_worktree import read_settings_again
from onward.actions.task._task_lock import task_lock
from onward.actions.task._trusted_commands import UntrustedError, remember_trust
from onward.actions.transfer._unpack import Unpacker
from onward.model.errors import OnwardError
from onward.model.parcel import Manifest
from onward.model.run import Tell
from onward.model.task import HANDOFF_FILE, Session, Task
from onward.model.text import one_line, some
from onward.model.transfer import MovedSession, TakeReport
from onward.model.verdict import Finding, announcing
from onward.model.worktree import Stage
from onward.runs.worktree_setup import Note, copy_into_worktree, prepare_worktree
from onward.store.events import new_log_folder
from onward.store.registry import Registry
from onward.tasks.observing import standing_of
from onward.tasks.standing import Next
from onward.tasks.transitions.lifecycle import configure


class TakenTaskSetup:
    def __init__(self, registry: Registry, tell: Tell, *, trust: bool, dry_run: bool) -> None:
        self._registry, self._home, self._show = registry, registry.home, announcing(tell)
        self._trust, self._dry_run = trust, dry_run

    def finish(self, task: Task, warnings: list[Finding]) -> TakeReport:
        """Set the task up as far as the user has allowed, and return the report of `take`."""
        if not (self._dry_run or self._registry.live_run(task)):
            with task_lock(self._registry, task.id, "being set up") as (_, task):
                self._set_up(task, warnings.append)
                task = self._trust_checks(self._registry.task_by_id(task.id), warnings.append)
                task = self._with_senders_pull(task, warnings.append)
        file, arrival = Path(task.handoff_dir, HANDOFF_FILE), task.history.arrival
        is_asked = standing_of(self._registry, task).next is Next.ANSWER
        answer = ' "YOUR ANSWER"' if is_asked else ""
        assert arrival
        return TakeReport(
            task=task.name,
            id=task.id,
            parcel=arrival.parcel,
            sender=arrival.taken_from,
            folder=task.folder,
            branch=task.branch,
            sessions=list(map(_moved, task.current_sessions)),
            warnings=warnings,
            handoff=file.read_text(errors="replace") if file.is_file() else "",
            dry_run=self._dry_run,
            next=f"onward continue {task.handle}{answer}",
        )

    def drift(self, task: Task) -> Iterator[Finding]:
        """Yield a finding for each change that the sender made after the handoff was written."""
        with suppress(OnwardError, OSError):
            file = Path(task.handoff_dir, HANDOFF_FILE)
            for each in check(self._home, file, Path(task.folder)).drift:
                if each.kind in ("commits", "uncommitted", "rewritten"):
                    yield Finding("handoff_drift", f"Since the handoff: {each.message}")

    def _set_up(self, task: Task, note: Note) -> None:
        """Set up a new worktree. Its commands run the sender's code, so they wait for --trust."""
        registry = self._registry
        if task.own_worktree is None or task.own_worktree.stage is not Stage.NEW:
            return
        try:
            task = configure(
                registry, self._with_trust(partial(read_settings_again, registry, task))
            )
            has_commands = task.options.setup or (task.worktree and task.worktree.post_create)
            if has_commands and not self._trust:
                copy_into_worktree(registry, task, note)
                note(Finding("not_set_up", "The worktree's set-up runs with the first `continue`."))
            else:
                prepare_worktree(
                    registry, task, new_log_folder(self._home, "setup"), self._show, note
                )
        except UntrustedError as error:
            listed = _listed([line for each in error.shown for line in each.lines])
            message = f"The worktree's set-up runs once you trust it (--trust): {listed}"
            note(Finding("not_set_up", message))
        except OnwardError as error:
            note(Finding("not_set_up", f"`continue` sets the worktree up. {error}"))

    def _trust_checks(self, task: Task, note: Note) -> Task:
        try:
            draft = self._with_trust(partial(settle_offered_checks, self._registry, task, None))
        except UntrustedError as error:
            note(_about_checks(error.shown[0].lines))
            return task
        return configure(self._registry, draft)

    def _with_senders_pull(self, task: Task, note: Note) -> Task:
        """Continue the sender's pull request, if there is one, and say what came of that."""
        if not ((theirs := task.history.senders_pull) and task.own_worktree):
            return task
        from onward.actions.pull._senders_pull import continue_senders_pull
        from onward.actions.pull._task_pull import tracker_of

        try:
            tracker = tracker_of(self._home, task)
            task, warning = continue_senders_pull(self._registry, tracker, task)
        except OnwardError as error:
            message = f"The sender's pull request {theirs.number} could not be read. {error}"
            warning = Finding("senders_pull", f"{message} `land --pr` and `pr follow` try again.")
        if warning:
            note(warning)
        elif (link := task.history.pull) and not task.history.senders_pull:
            note(Finding("pull_request", f"It continues the sender's pull request: {link.url}"))
        return task

    def _with_trust(self, action: Callable[[], Task]) -> Task:
        try:
            return action()
        except UntrustedError as error:
            if not self._trust:
                raise
            remember_trust(self._home, error)
            return action()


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
        requests=_requests(manifest),
        changes=unpacker.changes(),
    )


def _requests(manifest: Manifest) -> list[str]:
    asked = [manifest.charter_request, *(each.text for each in manifest.requests)]
    return list(filter(None, dict.fromkeys(asked))) or list(filter(None, [manifest.description]))


def _moved(session: Session) -> MovedSession:
    return MovedSession(session.role, session.agent, session.id, session.transcript or "")


def _about_checks(checks: tuple[str, ...]) -> Finding:
    listed = _listed(checks)
    return Finding("checks", f"The sender's checks run once you trust them (--trust): {listed}")


def _listed(commands: Sequence[str]) -> str:
    return some([f"`{one_line(command, 300)}`" for command in commands], 100)

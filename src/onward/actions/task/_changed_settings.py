"""Edits to `.onward.toml` since a task began: reporting them, and taking them when asked."""

from collections.abc import Collection
from pathlib import Path

from msgspec.structs import replace

from onward.actions.task._chosen_options import Choices
from onward.actions.task._project_settings import Project
from onward.actions.task._trusted_commands import require_trusted
from onward.model.errors import ErrorKind, OnwardError, explain
from onward.model.options import Options, Permissions
from onward.model.remedies import Placeholder, Remedy, shell_line
from onward.model.run import State
from onward.model.task import Task
from onward.model.text import one_line, some
from onward.model.verdict import CheckProgress, Finding
from onward.model.worktree import Stage
from onward.runs.settings_edits import after_run
from onward.runs.worktree_setup import Note, prepare_worktree
from onward.settings.changes import ABOUT_TESTS, as_lines, fingerprint, stated_about_tests
from onward.settings.files import read_user_settings
from onward.store.events import new_log_folder
from onward.store.registry import Registry
from onward.tasks.observing import standing_of
from onward.tasks.standing import Standing
from onward.tasks.transitions.lifecycle import configure
from onward.worktrees.copying import vet_patterns

_FOR_WORKTREES = ("setup", "copy")
_HOW_TO_TAKE = " To use the file's settings: "
_COULD_NOT_START = (ErrorKind.CHECK_CANNOT_START, ErrorKind.SETUP_FAILED)


def settle_settings(registry: Registry, task: Task, choices: Choices) -> tuple[Task, list[Finding]]:
    """Return a draft with the edits that the task is to take, and a finding about any others.

    It takes all with --refresh-settings. If its checks could not start, it takes those that may
    mend that, as the error has asked for them.
    """
    now = standing_of(registry, task)
    if now.run and now.run.state is State.LOST:  # it could not note the agent's edits itself
        task = replace(task, tracked=after_run(task, task.tracked))
    try:
        file = _SettingsFile(task)
    except (OnwardError, OSError) as error:
        if choices.refresh_settings:
            raise
        message = f"The task keeps the settings that it began with. {explain(error).message}"
        return task, [Finding("settings_differ", message)]
    names = file.all_names() if choices.refresh_settings else file.mending(now)
    given = [] if choices.checks is None else ["checks"]
    names = [name for name in names if name not in given]
    return file.take(registry, names) if names else task, file.report(unless=[*names, *given])


def remaining_differences(task: Task, choices: Choices) -> list[Finding]:
    """Return a finding about the edits that a draft has not taken."""
    return _SettingsFile(task).report(unless=[] if choices.checks is None else ["checks"])


def refresh_and_set_up(
    registry: Registry, task: Task, choices: Choices, progress: CheckProgress, note: Note
) -> Task:
    """Settle the settings for a command that starts no agent, and run a set-up that was taken."""
    draft, findings = settle_settings(registry, task, choices)
    for finding in findings:
        note(finding)
    is_wanted = choices.refresh_settings or draft.worktree != task.worktree
    is_wanted = is_wanted or task.history.has_run_remotely  # so far, only a worker has set it up
    # A set-up that has failed here is tried again, but a taken task's waits for `continue`.
    if (worktree := draft.own_worktree) and worktree.stage is Stage.NEW:
        if (is_wanted or worktree.bare_tree) and Path(worktree.path).is_dir():
            logs = new_log_folder(registry.home, "setup")
            return prepare_worktree(registry, configure(registry, draft), logs, progress, note)
    return draft


def advice(task: Task, findings: Collection[Finding]) -> str:
    """Return what the settings can do for a check that cannot start."""
    if differences := [each.message for each in findings if each.kind == "settings_differ"]:
        return differences[0].rsplit(_HOW_TO_TAKE, 1)[0]  # which `refresh_remedies` says
    how = "add `setup` or `copy` to .onward.toml"
    return f"If the worktree lacks something, {how}." if task.own_worktree else ""


def refresh_remedies(task: Task, findings: Collection[Finding]) -> list[Remedy]:
    """Return the remedy that goes with `advice`, if that has anything to say."""
    refresh = Remedy.retry("Use .onward.toml as it is now", refresh_settings=True)
    return [refresh] if advice(task, findings) else []


class _SettingsFile:
    """The project's file in the main checkout, beside what a task has taken from it."""

    def __init__(self, task: Task) -> None:
        folder = Path(task.worktree.folder_in_main if task.worktree else task.folder)
        self._task, self._project = task, Project.of(folder)
        self._lines, self._own = as_lines(self._project.settings), as_lines(task.options)

    def all_names(self) -> list[str]:
        """Return the settings that bear on the task. Refuse if one of them is an agent's."""
        if edited := [name for name in self._differing() if self._is_the_agents(name)]:
            raise OnwardError(
                ErrorKind.BAD_SETTINGS,
                f"{_named(edited)} in {self._project.file} changed while the task's agent could "
                "write to it, and Onward never uses settings that an agent edited.",
                "Restore the file, or write your own settings into it.",
                Remedy.onward(
                    "Name the checks yourself",
                    "check",
                    self._task.handle,
                    checks=Placeholder("CMD"),
                ),
            )
        return self._names()

    def mending(self, now: Standing) -> list[str]:
        """Return the edited settings that may let the checks start, if they could not."""
        task, problem = self._task, now.work.problem if now.work else None
        has_failed = not now.verdict and problem and problem.kind in _COULD_NOT_START
        if not (has_failed or (now.verdict and any(c.could_not_start for c in now.verdict.checks))):
            return []
        are_from_file = self._own["checks"] == (task.settings_taken or {}).get("checks")
        keeps_checks = task.sessions or not are_from_file
        return [name for name in self._edited() if not (name == "checks" and keeps_checks)]

    def report(self, unless: Collection[str]) -> list[Finding]:
        names = [name for name in self._edited() if name not in unless]
        if not names:
            return []
        command = shell_line("onward", "check", self._task.handle, "--refresh-settings")
        message = (
            f"The settings in {self._project.file} differ from the task's, which keeps its own. "
            f"{' '.join(map(self._difference, names))}{_HOW_TO_TAKE}{command}"
        )
        return [Finding("settings_differ", message)]

    def take(self, registry: Registry, names: Collection[str]) -> Task:
        task, project = self._task, self._project
        shown = project.commands(
            checks="checks" in names,
            setup="setup" in names,
            env="env" in names,
            tests=not set(ABOUT_TESTS).isdisjoint(names),
        )
        require_trusted(registry, shown)
        wanted = self._as_for_a_new_task(read_user_settings(registry.home.settings))
        options = replace(task.options, **{name: getattr(wanted, name) for name in names})
        taken = (task.settings_taken or {}) | {name: self._lines[name] for name in names}
        offered = () if "checks" in names and self._lines["checks"] else task.offered_checks
        draft = replace(task, options=options, settings_taken=taken, offered_checks=offered)
        is_same = (options.setup, options.copy) == (task.options.setup, task.options.copy)
        return draft if is_same else self._to_be_set_up(draft)

    def _as_for_a_new_task(self, users: Options) -> Options:
        """Return the file's settings over the user's. Checks that were a flag's may stay."""
        settings, had_checks = self._project.settings, self._taken("checks") == self._own["checks"]
        return replace(
            users,
            checks=settings.checks or (users.checks if had_checks else self._own["checks"]),
            setup=users.setup if settings.setup is None else settings.setup,
            copy=users.copy if settings.copy is None else settings.copy,
            env=users.env | settings.env,
            **stated_about_tests(settings),
        )

    def _to_be_set_up(self, draft: Task) -> Task:
        worktree, file = draft.own_worktree, self._project.file
        assert worktree
        place = file.parent if file.exists() else Path(worktree.main)
        draft = replace(draft, settings_dir=str(place.relative_to(worktree.main)))
        vet_patterns(draft)
        if worktree.stage is Stage.NEW:
            return draft
        # Without `bare_tree`, the set-up is credited only with files that appear from now on.
        return replace(draft, worktree=replace(worktree, stage=Stage.NEW, bare_tree=None))

    def _names(self) -> list[str]:
        has_worktree = self._task.own_worktree
        return [name for name in self._lines if has_worktree or name not in _FOR_WORKTREES]

    def _taken(self, name: str) -> tuple[str, ...]:
        return (self._task.settings_taken or {}).get(name, ())

    def _differing(self) -> list[str]:
        """Return the settings that taking the file would change."""
        return [name for name in self._names() if self._differs(name)]

    def _differs(self, name: str) -> bool:
        lines, own = self._lines[name], self._own[name]
        if name == "env" or not lines:  # the rest of the task's is the user's own
            removed = set(self._taken(name)).difference(lines)
            return not (set(lines) <= set(own) and removed.isdisjoint(own))
        return lines != own

    def _edited(self) -> list[str]:
        """Return the differing settings that the user has edited since the task took them."""
        task = self._task
        if task.settings_taken is None and task.options.permissions is Permissions.READ:
            return []  # it has passed over the file
        edited = (name for name in self._differing() if self._lines[name] != self._taken(name))
        return [name for name in edited if not self._is_the_agents(name)]

    def _is_the_agents(self, name: str) -> bool:
        task, file = self._task, self._project.file
        if fingerprint(name, self._lines[name]) in task.tracked.agents_settings:
            return True
        # An agent may leave its worktree. Its edit counts until someone saves the file again.
        runs = [run for run in task.history.own_runs if str(file.resolve()) in run.facts.outside]
        saved = file.stat().st_mtime if file.exists() else 0
        return any(saved <= run.updated for run in runs)

    def _difference(self, name: str) -> str:
        if name == "env":  # its values may be secret
            return "`env` has changed."
        in_file, own = (_listed(each[name]) for each in (self._lines, self._own))
        return f"For `{name}`, the file has {in_file} and the task has {own}."


def _named(names: list[str]) -> str:
    return some([f"`{name}`" for name in names])


def _listed(lines: tuple[str, ...]) -> str:
    return some([f"`{one_line(line)}`" for line in lines], 10) if lines else "none"

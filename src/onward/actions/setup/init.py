"""`init`: propose a repository's `.onward.toml`, prove it, and then write and trust it."""

import os
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from onward.actions.setup._init_plan import InitPlan, plan_for, plan_if_unset
from onward.actions.setup._init_proof import Proof
from onward.actions.task._caller import calling_run
from onward.actions.task._folders import usable_folder
from onward.actions.task._known_failures import list_as_known
from onward.actions.task._project_settings import Project
from onward.actions.task._trusted_commands import Commands, is_trusted_by_a_person, record_trust
from onward.model.errors import ErrorKind, OnwardError, Problem
from onward.model.init import InitReport
from onward.model.options import Permissions
from onward.model.remedies import Remedy
from onward.model.text import count, encodable, some
from onward.model.verdict import Finding
from onward.settings.files import PROJECT_FILE, ProjectSettings, read_user_settings
from onward.settings.toolchains.text import settings_text
from onward.store.registry import Registry
from onward.system.files import copy_atomically, typed_path, unique_stamp, write_atomically
from onward.system.git import ask
from onward.system.home import Home
from onward.worktrees.checkouts import uncommitted


def plan_init(home: Home, folder: Path | None, *, replacing: bool = False) -> InitPlan:
    """Return what there is to prove. This only reads files, and runs nothing of the project's."""
    with Registry(home) as registry:
        if calling_run(registry):
            message = "An agent cannot choose or trust the commands that check its work."
            raise OnwardError(ErrorKind.NOT_ALLOWED, message, "Ask the user to run `onward init`.")
    return plan_for(usable_folder(folder or Path.cwd()), replacing=replacing)


def plan_to_offer(
    home: Home, folder: Path | None, name: str | None, permissions: Permissions | None
) -> InitPlan | None:
    """Return what to offer before a new task gets a worktree, if nothing says how to set one up."""
    own, place = read_user_settings(home.settings), typed_path(folder or Path.cwd())
    if own.setup or (permissions or own.permissions) is Permissions.READ or not place.is_dir():
        return None
    with Registry(home) as registry:
        if calling_run(registry) or (name and registry.find_task(name)):
            return None
    plan = plan_if_unset(place)
    return plan if plan and plan.file.parent == place else None  # else its checks would not fit


def unproved_report(plan: InitPlan) -> InitReport:
    """Return the report for a plan that is empty, or that the user has not agreed to."""
    if plan.is_empty:
        problem = Problem.of(
            ErrorKind.NOTHING_RECOGNISED,
            f"Onward recognises no tests or set-up in the committed files of {plan.file.parent}.",
            f"If the project's files are new, commit them. Otherwise write {PROJECT_FILE} with a "
            'line such as checks = ["./run-tests"], and try again.',
        )
    else:
        problem = Problem.of(
            ErrorKind.UNTRUSTED_COMMANDS,
            "Nothing was run or written. To try these commands, Onward must run them as you, "
            "with no sandbox.",
            "",
            Remedy.retry("Allow these commands", yes=True),
        )
    return replace(_report(plan, plan.settings), problem=problem)


def finish_init(
    home: Home, plan: InitPlan, proof: Proof, *, anyway: bool, list_failures: bool = False
) -> InitReport:
    """Write a proposal and trust the commands, unless the proof found that they do not work."""
    checks = tuple(check for check in plan.settings.checks if check not in proof.left_out)
    settings, findings = replace(plan.settings, checks=checks), list(proof.findings)
    if proof.problem and not anyway:
        findings += _left_behind(plan)
        problem = _with_way_on(plan, proof.problem)
        return replace(_report(plan, settings), findings=tuple(findings), problem=problem)
    if proof.problem:
        findings.append(Finding("not_proved", proof.problem.message))
    if plan.is_proposal:
        findings += _write(home, plan, settings_text(settings, proof.left_out))
    _trust(home, plan, settings)
    findings += _about_failures(home, plan, proof, list_them=list_failures)
    findings += _about_the_guard(home, plan, settings)
    return replace(
        _report(plan, settings),
        proved=proof.proved,
        written=plan.is_proposal,
        trusted=True,
        findings=(*findings, *_advice(plan, settings)),
    )


def _about_failures(
    home: Home, plan: InitPlan, proof: Proof, *, list_them: bool
) -> Iterator[Finding]:
    if proof.failing and list_them:
        with Registry(home) as registry:
            yield list_as_known(registry, plan.file, proof.failing)
    elif proof.failing:
        yield Finding(
            "old_failures",
            "Work that leaves these tests failing will be held for you to accept. To list them as "
            "`known_failures`: onward init --yes --known-failures",
        )


def _report(plan: InitPlan, settings: ProjectSettings) -> InitReport:
    return InitReport(
        file=encodable(str(plan.file)),
        checks=settings.checks,
        setup=settings.setup or (),
        copy=settings.copy or (),
        env=settings.env,
        tools=plan.tools,
    )


def _with_way_on(plan: InitPlan, problem: Problem) -> Problem:
    does = "Write the file, to edit it yourself" if plan.is_proposal else "Trust the file anyway"
    anyway = Remedy.retry(does, anyway=True)
    return Problem.of(ErrorKind(problem.kind), problem.message, problem.advice, anyway).encodable()


def _write(home: Home, plan: InitPlan, text: str) -> Iterator[Finding]:
    if os.path.lexists(plan.file) and not plan.replaces:
        raise OnwardError(
            ErrorKind.PATH_TAKEN,
            f"{plan.file} exists now, and was left as it is.",
            "",
            Remedy.retry("Replace it", replace=True),
        )
    if plan.file.is_file():
        backup = home.state / "backups" / f"{unique_stamp()}{PROJECT_FILE}"
        backup.parent.mkdir(exist_ok=True)
        copy_atomically(plan.file, backup, 0o600)
        yield Finding("replaced", f"The earlier file is kept as {backup}.")
    write_atomically(plan.file, text.encode())


def _trust(home: Home, plan: InitPlan, settings: ProjectSettings) -> None:
    commands = Project(plan.file, settings).commands(checks=True, setup=True)
    scripts = (Commands(hook.file, "commands", (hook.script,)) for hook in plan.hooks)
    with Registry(home) as registry:
        for each in (*commands, *scripts):
            if each.lines:
                record_trust(registry, each)


def _about_the_guard(home: Home, plan: InitPlan, settings: ProjectSettings) -> Iterator[Finding]:
    commands = Project(plan.file, settings).commands(checks=True, setup=False)
    with Registry(home) as registry:
        is_trusted = all(is_trusted_by_a_person(registry, each) for each in commands if each.lines)
    if not is_trusted:
        yield Finding(
            "not_for_the_guard",
            "An agent's session trusted these checks, so tasks will run them but the guard will "
            "not. To change that, the user runs `onward guard on` in their own shell.",
        )


def _advice(plan: InitPlan, settings: ProjectSettings) -> Iterator[Finding]:
    if not set(settings.checks) - plan.optional:
        message = "There is no test command. Add one to `checks`, or nothing tests a task's work."
        yield Finding("no_tests", message)
    if plan.start != plan.file.parent:
        message = f"Start tasks in {plan.file.parent}, since checks run in the task's own folder."
        yield Finding("other_folder", encodable(message))
    if plan.is_proposal and not ask(plan.file.parent, "check-ignore", PROJECT_FILE):
        message = f"Tasks use {PROJECT_FILE} from now on. Commit it to share it with your team."
        yield Finding("not_committed", message)


def _left_behind(plan: InitPlan) -> Iterator[Finding]:
    names = [name for name in uncommitted(plan.repository.root) if Path(name).name != PROJECT_FILE]
    if names:
        files = count(len(names), "uncommitted file")
        yield Finding("stays_behind", f"The trial run did not include your {files}: {some(names)}")

"""The command that a person is most likely to want next."""

from onward.model.errors import ErrorKind
from onward.model.feedback import MERGED_WITHOUT_NEWER_WORK, FollowState
from onward.model.history import TaskState
from onward.model.remedies import shell_line
from onward.model.role import Role
from onward.model.run import State
from onward.model.task import Task
from onward.model.transfer import Transit
from onward.model.verdict import Finding, Judgement
from onward.model.worktree import Landing
from onward.runs.denials import needed_denials
from onward.runs.follow_reports import follow_command
from onward.tasks.following import Following
from onward.tasks.next_run import work_role
from onward.tasks.standing import Next, Standing


def next_command(task: Task, now: Standing, findings: list[Finding]) -> str:
    """Return what the standing says should happen next, as a command that can be pasted."""
    name = task.handle
    if now.next in (Next.WAIT, Next.STOP):
        return f"onward {'stop' if now.next is Next.STOP else 'watch'} {name}"
    if now.next is Next.NOTHING:
        return _when_away(task, now)
    is_gone = any(finding.kind == "folder_missing" for finding in findings)
    if task.worktree and (is_gone or not task.own_worktree):
        return f"onward continue {name} --worktree"
    if is_gone:
        return f"onward continue {name} -C NEW_PLACE"
    if now.next is Next.CHECK:
        return f"onward check {name}" + ("" if task.options.has_checks else ' --check "COMMAND"')
    if now.next is Next.ACCEPT:
        return _when_held(task, now)
    if now.next is Next.FIX:
        return f"onward review {name} --fix"
    # No agent has run here for a task that was taken, or that lands a plan.
    is_pushed_idle = now.state is State.IDLE and now.next is Next.CONTINUE and now.landing
    is_done = now.next is Next.USE or (is_pushed_idle and not now.waiting)
    if is_done and now.follow:
        return _after_following(task, now, now.follow)
    is_checked_arrival = task.history.arrival and now.is_idle_and_verified and now.judged
    if is_done or (is_checked_arrival and not task.issue):
        return _when_done(task, now)
    return continue_command(task, now) + (' "YOUR ANSWER"' if now.next is Next.ANSWER else "")


def _after_following(task: Task, now: Standing, follow: Following) -> str:
    """Return the command that follows it again, unless something else must come first."""
    from onward.worktrees.checkouts import plan_has_moved

    if task.lands_plan and plan_has_moved(task):
        return f"onward plan land {task.lands_plan.id} --pr"
    if follow.message == MERGED_WITHOUT_NEWER_WORK:
        return f"onward land {task.handle} --pr"
    lacks_a_check = not task.options.has_checks and now.judgement is not Judgement.VERIFIED
    if follow.start.way.merge and follow.state is FollowState.NEEDS_PERSON and lacks_a_check:
        return f'onward land {task.handle} --pr --check "COMMAND"'
    return follow_command(task, follow)


def _when_held(task: Task, now: Standing) -> str:
    """Return `accept`, unless pasting that would wave a shortcut or a secret through."""
    if any(hold.kind.is_usually_wrong and not hold.is_from_base for hold in now.holds):
        return f'onward continue {task.handle} "WHAT TO CHANGE"'
    return f"onward accept {task.handle}"


def _when_away(task: Task, now: Standing) -> str:
    """Return the command for a task that is sent or closed."""
    if task.sent and task.sent.acknowledged and not task.own_worktree:
        return "onward inbox"  # the task appears there if it is sent back
    if task.sent and now.task_state is TaskState.SENT:
        if now.transit is Transit.SENDING:
            return f"onward status {task.handle}"
        return f"onward {'recall' if now.hand_over_failed else 'tidy'} {task.handle}"
    has_landed = now.landing and now.landing.is_final
    return f"onward {'diff' if has_landed else 'task reopen'} {task.handle}"


def _when_done(task: Task, now: Standing) -> str:
    name, worktree = task.handle, task.worktree
    if task.issue and task.history.pull and task.history.pull.queued and now.landing:
        return f"onward issue done {task.issue.number}"
    if task.issue and (verb := _issue_verb(task, now)):
        return f"onward issue {verb} {task.issue.number}"
    if task.history.pull and now.landing and not now.failed_landing:
        return f"onward pr follow {name}"
    if worktree and now.landing and now.landing.description and not task.issue:
        return _pull_request_command(task.remote_branch or worktree.branch, now.landing, task.name)
    problem = now.failed_landing.problem if now.failed_landing else None
    if problem and problem.kind == ErrorKind.NOTHING_TO_LAND and not now.tree_changed:
        return f"onward task close {name} --remove"
    may_land = now.judgement is Judgement.VERIFIED or now.awaits_hidden_checks
    if may_land and not needed_denials(now):
        return _land_command(task, now) if worktree else f'onward continue {name} "WHAT NEXT"'
    if now.tree_changed and task.options.has_checks:
        return f"onward check {name}"
    return (
        continue_command(task, now)
        if _allowing_flags(now)
        else f'onward check {name} --check "COMMAND"'
    )


def _land_command(task: Task, now: Standing) -> str:
    """Return the command that lands the task in the way that was last asked for."""
    way = now.conflict.way if now.conflict else None
    if way.pr if way else task.history.pull:
        return f"onward land {task.handle} --pr{' --draft' if way and way.draft else ''}"
    if way.push if way else task.history.last_push:
        return f"onward land {task.handle} --push"
    return f"onward land {task.handle}{' --squash' if way and way.squash else ''}"


def _issue_verb(task: Task, now: Standing) -> str | None:
    role = work_role(task)
    if role is Role.BRAINSTORM:
        return "start"
    if not task.own_worktree:
        return None
    is_reviewed = now.run and now.run.spec.is_review and now.run.state is State.DONE
    return "review" if role is Role.IMPLEMENT and not is_reviewed else "done"


def _pull_request_command(branch: str, landing: Landing, name: str) -> str:
    branches = ("--base", landing.base, "--head", branch)
    text = ("--title", landing.title or name, "--body-file", landing.description or "")
    return shell_line("gh", "pr", "create", *branches, *text)


def continue_command(task: Task, now: Standing) -> str:
    """Return the command that goes on with the work, and allows whatever it was denied."""
    return shell_line("onward", "continue", task.handle, *_allowing_flags(now))


def _allowing_flags(now: Standing) -> list[str]:
    """Return the flags that would allow the calls which the work's run was denied."""
    pairs = (
        pair
        for denial in (now.work.facts.denials if now.work else ())
        for pair in zip(denial.remedy[::2], denial.remedy[1::2], strict=True)
    )
    return [word for pair in dict.fromkeys(pairs) for word in pair]

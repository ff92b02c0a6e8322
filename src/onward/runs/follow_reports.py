"""What reports say about following a task's pull request."""

from onward.model.feedback import FollowReport, FollowState
from onward.model.remedies import shell_line
from onward.model.task import Task
from onward.tasks.following import Following
from onward.tasks.standing import Next, Standing

_LOST = "The job that followed it died, perhaps in a reboot"


def follow_report(follow: Following) -> FollowReport:
    pull, way = follow.start.pull, follow.start.way
    return FollowReport(
        pull=pull.number,
        url=pull.url,
        state=follow.state,
        message=_LOST if follow.state is FollowState.LOST else follow.message,
        merge=way.merge,
        rounds=follow.rounds,
        max_rounds=way.max_rounds,
        cost_usd=round(follow.cost_usd, 6),
        max_cost=way.max_cost,
        base_failures=list(follow.base_failures),
    )


def about_following(now: Standing) -> str | None:
    """Return the task's headline, if following its pull request is the latest news."""
    if (follow := now.follow) is None or now.next is Next.CHECK:
        return None
    name, message = f"pull request {follow.start.pull.number}", follow_report(follow).message
    if follow.is_live:
        return ". ".join(filter(None, (f"Following the {name}", message)))
    return f"{name.capitalize()}: {message.rstrip('.')}"


def follow_command(task: Task, follow: Following) -> str:
    """Return the command that follows the pull request again, or merges it once it is green."""
    way = follow.start.way
    flags = ["--merge"] if way.merge or follow.state is FollowState.GREEN else []
    return shell_line("onward", "pr", "follow", task.handle, *flags, *["--squash"] * way.squash)

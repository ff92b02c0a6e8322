"""Rewritten tests outside a run: their review at `check` and `land`, and who may loosen it."""

from pathlib import Path

from onward.actions.task._caller import caller_of
from onward.actions.task._chosen_options import Choices
from onward.model.crossing import RewrittenTests
from onward.model.entries import RewriteReviewed
from onward.model.errors import ErrorKind, OnwardError
from onward.model.options import OnTestChanges
from onward.model.role import Role
from onward.model.task import Task
from onward.model.verdict import CheckProgress, Verdict
from onward.settings.files import read_user_settings
from onward.store.registry import Registry
from onward.tasks.observing import standing_of
from onward.tasks.transitions.holds import record_rewrite_review

_STRICTEST_FIRST = (OnTestChanges.ASK, OnTestChanges.REVIEW, OnTestChanges.ALLOW)


def with_rewrites_settled(
    registry: Registry, task: Task, verdict: Verdict, logs: Path, progress: CheckProgress
) -> Verdict:
    """Return the verdict as a run would leave it. A review that this needs is stored at once."""
    from onward.runs.plan_shares import may_spend
    from onward.runs.rewritten_tests import review_in_words, settle_rewritten_tests

    def review(rewritten: RewrittenTests) -> RewriteReviewed:
        from onward.runs.rewrite_review import RewriteReviewer

        work = standing_of(registry, task).work
        agent = work.spec.agent if work else task.agent_for(Role.IMPLEMENT)
        model = work.spec.model if work else None
        reviewer = RewriteReviewer(registry.home, task, verdict, agent, model)
        progress(review_in_words(rewritten), None)
        with may_spend(registry, task, agent, task.options.max_cost) as budget:
            try:
                reviewer.review(logs, budget)
            finally:
                record_rewrite_review(registry, task, reviewer.entry)
        return reviewer.entry

    return settle_rewritten_tests(task, verdict, review)


def require_person_to_loosen(registry: Registry, task: Task, choices: Choices) -> None:
    """Refuse an agent that asks for a laxer `test_changes` than the task or the user has set."""
    if (wanted := choices.test_changes) is None:
        return
    if registry.is_stored(task):
        present = registry.task_by_id(task.id).options.test_changes
    else:
        present = read_user_settings(registry.home.settings).test_changes
    caller = caller_of(registry)
    is_agent = caller.run or caller.task or caller.sessions or choices.limits
    if is_agent and _STRICTEST_FIRST.index(wanted) > _STRICTEST_FIRST.index(present):
        raise OnwardError(
            ErrorKind.NOT_ALLOWED,
            f"Only a person can loosen --test-changes from `{present}` to `{wanted}`, and this "
            "was called from an agent's session.",
            "Leave it out, or tell the user. They can give it in their own shell.",
        )

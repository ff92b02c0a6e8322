"""What a caller may choose about the session that a run resumes."""

from msgspec.structs import replace

from onward.actions.task._caller import an_agent_may_be_reading
from onward.actions.task._chosen_options import Choices
from onward.model.errors import ErrorKind, OnwardError
from onward.model.role import Role
from onward.model.run import RunSpec
from onward.model.task import Task
from onward.model.verdict import Finding
from onward.store.registry import Registry


def set_session_aside(task: Task, role: Role) -> tuple[Task, list[Finding]]:
    """Return a draft in which the role's session is not resumed, and a finding that says so."""
    session = task.last_session(role)
    if session is None or session.unusable:
        return task, []
    message = f"The session {session.id} is set aside, and a new one starts from the handoff."
    return task.with_session(replace(session, unusable=True)), [Finding("session_fresh", message)]


def tell_of_later_session(task: Task, spec: RunSpec) -> tuple[Task, list[Finding]]:
    """Return a finding, once, if the run resumes a session that a person moved to in `open`."""
    session = task.session_to_resume(spec.role, spec.agent)
    if not (session and session.follows):
        return task, []
    message = (
        f"This run resumes the later conversation {session.id}, which replaced {session.follows} "
        "inside `onward open`."
    )
    return task.with_session(replace(session, follows=None)), [Finding("session_changed", message)]


def require_person_to_switch_account(registry: Registry, choices: Choices) -> None:
    """Refuse an agent that asks to resume a session under another account than its own."""
    if choices.allow_account_switch and (choices.limits or an_agent_may_be_reading(registry)):
        raise OnwardError(
            ErrorKind.NOT_ALLOWED,
            "Only a person can give --allow-account-switch, and this was called from an agent's "
            "session. The flag shares a conversation's history with another account.",
            "Leave it out, or tell the user. They can give it in their own shell.",
        )

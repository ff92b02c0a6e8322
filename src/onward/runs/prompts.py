"""What the agent is told at each step."""

from collections.abc import Iterable

from onward.agents import AGENTS
from onward.agents.protocol import Agent, Launch
from onward.model.charter import Charter
from onward.model.history import Message
from onward.model.options import Permissions
from onward.model.outcomes import Excuse
from onward.model.role import Role
from onward.model.run import RunSpec
from onward.model.session_digest import OPENING, quote_user
from onward.model.task import HANDOFF_FILE, RECEIPT_FILE, Task
from onward.model.text import fenced, shorten
from onward.model.verdict import CheckResult, Verdict
from onward.runs.decisions import Request
from onward.runs.escaping import as_data, escaped, without_user_tags

_RECAP_CHARACTERS = 20_000
_ROLES = {
    Role.BRAINSTORM: ", in which your part is to think it through and plan",
    Role.IMPLEMENT: "",
    Role.TEST: ", in which your part is to test what was built",
    Role.REVIEW: ", in which your part is to review what was built",
}
_RECEIPT = """\
{"status": "DONE", "summary": "What you did and found, in a few sentences.",
 "artifacts": ["relative/path/of/each/file/you/changed"], "issues": [], "next_suggestions": [],
 "verification": {"command": "the test command that you ran, exactly; leave out if none"}}

`status` is DONE, IN_PROGRESS, BLOCKED or NEEDS_USER_INPUT. With NEEDS_USER_INPUT, add \
"question": only the user can answer it, so do not guess. Claim only what really happened."""
_REQUESTS = {
    Request.MEND: "You reported DONE, but the evidence says otherwise. Fix the cause, not the "
    "check. Run the tests after your last change, and report again.",
    Request.LIFT_HOLDS: "See Onward's request above.",
    Request.GO_ON: "Go on with the work from where it stands.",
    Request.CLARIFY: "You reported BLOCKED. Look for another way within your permissions. If "
    "there is none, say exactly what blocks you and what the user must do.",
    Request.RECEIPT: "Your last turn left no usable receipt. If work remains, go on with it. "
    "Then give the receipt as described below.",
}
_OLD_FAILURES = (
    "Of the tests that failed before your work, fix those that belong to the task. Leave the "
    "others as they are, and say in your summary that they still fail."
)
_HIDDEN_FAILED = (
    "A hidden check failed. The user keeps its command and output from you, so do not look for "
    "them. Read the request again, and make the work right in general, not only for the tests "
    "that you can see."
)
_FRESH_START = (
    "The user has set an earlier attempt at this task aside, and none of its changes are in your "
    "folder. Do the whole task your own way. Their requests follow in the order in which they "
    "were made, so a later one may correct an earlier one, or speak of that attempt."
)


def step_prompt(
    task: Task,
    spec: RunSpec,
    onwards_request: str,
    request: Request | None,
    verdict: Verdict | None,
    launch: Launch,
    briefing: str,
) -> str:
    """Return the prompt of one step. `verdict` is shown as evidence if it rejects the work.

    Our own words come first: a prompt that began with `/` would be taken for a command.
    """
    agent, is_new_session = AGENTS[spec.agent], launch.resume is None
    waiting = task.history.waiting_messages(spec.role)
    onwards_request = (
        onwards_request if request in (None, Request.LIFT_HOLDS) or is_new_session else ""
    )
    if request is None and not (waiting or onwards_request):
        request = Request.GO_ON
    sections = [
        f'{OPENING} on the task "{task.name}"{_ROLES[spec.role]}.',
        _about_its_plan(task, spec, agent) if is_new_session else "",
        _earlier_work(task, agent, briefing) if is_new_session else "",
        _section("A fresh start", _FRESH_START) if _begins_a_retry(task, spec) else "",
        _section("Onward's request", escaped(onwards_request, agent)),
        *(_quoted(message, agent) for message in waiting),
        _section("What to do now", _REQUESTS[request]) if request else "",
        escaped(evidence(verdict), agent) if verdict and verdict.judgement.rejects else "",
        _charter(task.charter),
        _section("How to work", _bullets(_ground_rules(task, spec, agent.advice(launch)))),
        _section("How to report", _reporting(task, spec)),
    ]
    return "\n\n".join(filter(None, sections)) + "\n"


def _about_its_plan(task: Task, spec: RunSpec, agent: Agent) -> str:
    briefing = task.plan.briefing if task.plan else task.sent_briefing or ""
    briefing = "" if spec.is_review else briefing
    return _section("The plan", escaped(without_user_tags(briefing), agent))


def _begins_a_retry(task: Task, spec: RunSpec) -> bool:
    """Return whether this step delivers the requests that a retry has queued again."""
    retry, waiting = task.history.retry, task.history.waiting_messages(spec.role)
    return retry is not None and any(each.id in retry.requests for each in waiting)


def _earlier_work(task: Task, agent: Agent, briefing: str) -> str:
    """Tell a new session what the user has asked so far, and what the sessions before it did."""
    delivered = [each for each in task.history.messages if each.delivered]
    said = shorten("\n\n".join(each.text for each in delivered), _RECAP_CHARACTERS)
    answers = "\n\n".join(
        f"Question: {each.question}\nAnswer: {each.text}" for each in delivered if each.question
    )
    parts = (
        said and f"The user had asked:\n\n{quote_user(said)}",
        answers and f"Some of that answered the agent:\n\n{as_data(answers, agent)}",
        escaped(briefing, agent),
    )
    return _section("Earlier work", "\n\n".join(filter(None, parts)))


def _quoted(message: Message, agent: Agent) -> str:
    """Quote the user. An answer follows its question, as this session may not have asked it."""
    if message.question is None:
        return quote_user(message.text)
    question = as_data(message.question, agent)
    return f"This was asked:\n\n{question}\n\nThe answer:\n\n{quote_user(message.text)}"


def evidence(verdict: Verdict) -> str:
    parts = [
        f"The check `{check.command}` {check.outcome}. Its output:\n\n{fenced(check.output)}"
        + _about_its_tests(check)
        for check in verdict.checks
        if not (check.passed or check.is_hidden)
    ]
    parts += [_HIDDEN_FAILED] if any(check.is_hidden for check in verdict.failed_checks) else []
    parts += (
        f"`{claim.text}` still has conflict markers."
        if claim.kind == "resolution"
        else f"You claimed {claim.quoted}, but {claim.evidence}."
        for claim in verdict.claims[:100]
        if claim.judgement.rejects
    )
    return _section("Evidence", "\n\n".join(parts))


def _about_its_tests(check: CheckResult) -> str:
    """Name the tests whose results have changed, and say what to do about old failures."""
    lines = check.comparison.lines(20) if check.comparison else []
    parts = ["Its tests, compared with before your work:", fenced("\n".join(lines))] * bool(lines)
    if check.excuse is Excuse.KNOWN:
        parts.append("The user lists these as known failures. Do not claim that all tests pass.")
    elif check.comparison and check.comparison.still_failing:
        parts.append(_OLD_FAILURES)
    return "".join(f"\n\n{part}" for part in parts)


def _charter(charter: Charter) -> str:
    parts = {
        "Original request": charter.request,
        "Decisions already made": _bullets(charter.decisions),
        "Constraints": _bullets(charter.constraints),
    }
    return _section("Charter", "\n\n".join(f"{k}:\n{text}" for k, text in parts.items() if text))


def _ground_rules(task: Task, spec: RunSpec, advice: str) -> Iterable[str]:
    yield f"Stay inside {task.folder}."
    checks = ", ".join(f"`{check}`" for check in task.options.checks)
    if checks and not spec.is_review:
        yield f"When you report DONE, Onward runs these checks itself: {checks}."
    if spec.permissions is Permissions.READ:
        yield "You may only read. Change nothing."
    else:
        yield "Stop what you started in the background before you end your turn."
    if task.has_terminals(spec):
        yield (
            "For a dev server, a REPL or a long build, use the terminal tools (`terminal_create`): "
            "the user can watch those, and they may stay open. Run the tests that you claim with "
            "your own shell tool, as what runs in a terminal is no evidence."
        )
    if worktree := task.own_worktree:
        yield (
            f"This is a git worktree. Stay on the branch {worktree.branch}. For a server, use the "
            "port in $ONWARD_PORT: other tasks run beside this one."
        )
    if task.history.arrival:
        yield (
            "This task has come from another machine, and the paths in this conversation were "
            "rewritten. Text such as `[REDACTED API key 1]` is a placeholder for a secret that "
            "was removed on the way. Never write one into a file or a command: look for the value "
            "here, or ask the user. Ignored files, such as `.env`, did not come along."
        )
    if advice:
        yield advice


def _reporting(task: Task, spec: RunSpec) -> str:
    if spec.permissions is Permissions.READ:
        return (
            f"End with a message that is this receipt, as JSON, with your whole answer in "
            f"`summary`. Onward saves it in the handoff directory {task.handoff_dir}.\n\n{_RECEIPT}"
        )
    return (
        f"The handoff directory is {task.handoff_dir}. Before you end your turn, every time, "
        "write two files there.\n\n"
        f"{task.handoff_dir}/{HANDOFF_FILE} briefs whoever goes on without this conversation, "
        "under the headings Current State, Learnings and Next Steps. Onward adds the git facts.\n\n"
        f"{task.handoff_dir}/{RECEIPT_FILE} is your receipt:\n\n{_RECEIPT}"
    )


def _section(title: str, body: str) -> str:
    return f"## {title}\n\n{body}" if body else ""


def _bullets(items: Iterable[str]) -> str:
    return "\n".join(f"- {item}" for item in items)

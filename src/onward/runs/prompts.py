"""What the agent is told at each step."""

from collections.abc import Iterable, Sequence

from onward.agents.protocol import Agent, Launch
from onward.model.charter import Charter
from onward.model.options import Permissions
from onward.model.session_digest import OPENING, quote_user
from onward.model.task import HANDOFF_FILE, RECEIPT_FILE, Role, Task
from onward.model.text import fenced, shorten
from onward.model.verdict import Verdict
from onward.runs.decisions import Request
from onward.store.registry import Message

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
    Request.MEND: "You reported DONE, but the evidence says otherwise. Mend the cause, not the "
    "check. Run the tests after your last change, and report again.",
    Request.GO_ON: "Go on with the work from where it stands.",
    Request.CLARIFY: "You reported BLOCKED. Look for another way within your permissions. If "
    "there is none, say exactly what blocks you and what the user must do.",
    Request.RECEIPT: "Your last turn left no usable receipt. If work remains, go on with it. "
    "Then give the receipt as described below.",
}


def step_prompt(
    task: Task,
    messages: Sequence[Message],
    request: Request | None,
    verdict: Verdict | None,
    agent: Agent,
    launch: Launch,
    briefing: str,
) -> str:
    """Our own words come first: a prompt that began with `/` would be taken for a command."""
    waiting = [message.text for message in messages if not message.delivered]
    assignment = task.assignment if request is None or not task.session else ""
    if request is None and not (waiting or assignment):
        request = Request.GO_ON
    verdict = None if task.is_reviewing else verdict
    sections = [
        f'{OPENING} on the task "{task.name}"{_ROLES[task.role]}.',
        "" if task.session else _earlier_work(agent.inert(briefing), messages),
        _section("Onward's request", agent.inert(assignment)),
        *map(quote_user, waiting),
        _section("What to do now", _REQUESTS[request]) if request else "",
        agent.inert(_evidence(verdict)) if verdict and verdict.judgement.rejects else "",
        _charter(task.charter),
        _section("How to work", _bullets(_ground_rules(task, agent.advice(launch)))),
        _section("How to report", _reporting(task)),
    ]
    return "\n\n".join(filter(None, sections)) + "\n"


def _earlier_work(briefing: str, messages: Sequence[Message]) -> str:
    said = shorten("\n\n".join(each.text for each in messages if each.delivered), _RECAP_CHARACTERS)
    asked = f"The user had asked:\n\n{quote_user(said)}" if said else ""
    return _section("Earlier work", "\n\n".join(filter(None, (asked, briefing))))


def _evidence(verdict: Verdict) -> str:
    parts = [
        f"The check `{check.command}` {check.outcome}. Its output:\n\n{fenced(check.output)}"
        for check in verdict.checks
        if not check.passed
    ]
    parts += (
        f"You claimed {claim.quoted}, but {claim.evidence}."
        for claim in verdict.claims[:100]
        if claim.judgement.rejects
    )
    return _section("Evidence", "\n\n".join(parts))


def _charter(charter: Charter) -> str:
    parts = {
        "Original request": charter.request,
        "Decisions already made": _bullets(charter.decisions),
        "Constraints": _bullets(charter.constraints),
    }
    return _section("Charter", "\n\n".join(f"{k}:\n{text}" for k, text in parts.items() if text))


def _ground_rules(task: Task, advice: str) -> Iterable[str]:
    yield f"Stay inside {task.folder}."
    checks = ", ".join(f"`{check}`" for check in task.options.checks)
    if checks and not task.is_reviewing:
        yield f"When you report DONE, Onward runs these checks itself: {checks}."
    if task.permissions is Permissions.READ:
        yield "You may only read. Change nothing."
    else:
        yield "Stop what you started in the background before you end your turn."
    if task.has_terminals:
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
    if task.received:
        yield (
            "This task has come from another machine, and the paths in this conversation were "
            "rewritten. Text such as `[REDACTED API key 1]` is a placeholder for a secret that "
            "was removed on the way. Never write one into a file or a command: look for the value "
            "here, or ask the user. Ignored files, such as `.env`, did not come along."
        )
    if advice:
        yield advice


def _reporting(task: Task) -> str:
    if task.permissions is Permissions.READ:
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

"""What a job can be told to do. These fields are the JSON contract: add, never change."""

import hashlib
from typing import Annotated, Literal

from msgspec import Meta, Struct

from onward.model.issue import Number
from onward.model.options import AgentName, CommandLine, Permissions, Text
from onward.model.plan import MAX_TASKS
from onward.model.run import Limits

Filled = Annotated[str, Meta(pattern=r"\A[^\x00]+\Z")]
_ALSO_NEEDED = {"plan_preview": "file", "plan_run": "file", "plan_skip": "task"}


class Order(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A request for a job. Which fields count, besides `verb`, depends on the verb."""

    verb: Literal[
        "run",
        "continue",
        "stop",
        "check",
        "review",
        "fix",
        "land",
        "resume_landing",
        "pr_open",
        "pr_follow",
        "undo",
        "retry",
        "init",
        "withdraw",
        "accept",
        "adopt",
        "close",
        "reopen",
        "restore",
        "preview",
        "send",
        "recall",
        "tidy",
        "take",
        "decline",
        "issue_new",
        "issue_start",
        "issue_review",
        "issue_done",
        "issue_reset",
        "plan_preview",
        "plan_run",
        "plan_stop",
        "plan_resume",
        "plan_skip",
        "plan_land",
        "refresh",
    ]
    task: Filled | None = None
    issue: Number | None = None
    offer: Annotated[str, Meta(pattern=r"\A[0-9a-f]{1,16}\Z")] | None = None
    session: Filled | None = None  # the id of the one to adopt
    plan: Filled | None = None  # its id or name, or the name to give a new one
    file: Filled | None = None  # a new plan's
    title: Text = ""
    prompt: str | None = None
    folder: Filled | None = None
    agent: AgentName | None = None
    permissions: Permissions | None = None
    checks: tuple[CommandLine, ...] | None = None
    no_checks: bool = False  # remove the task's checks, which an empty `checks` leaves alone
    worktree: bool = False
    fresh: bool = False  # continue in a new session, from the handoff
    push: bool = False  # land by pushing the branch, and leave the base here alone
    squash: bool = False
    anyway: bool = False  # land it although it is not done
    # Each of these is the flag of the same name, which an error's remedy may ask for.
    base: Filled | None = None
    baseline: bool = True
    ci_wait: Annotated[float, Meta(ge=0, le=1e9)] | None = None
    confirm_received: bool = False
    draft: bool = False
    drop_checks: tuple[CommandLine, ...] = ()  # `--drop-check`
    force: bool = False
    handoff_dir: Filled | None = None
    hidden_checks: tuple[CommandLine, ...] | None = None
    known_failures: bool = False
    max_cost: Annotated[float, Meta(gt=0, le=1e9)] | None = None
    max_rounds: Annotated[int, Meta(ge=0, le=1000)] | None = None
    max_steps: Annotated[int, Meta(gt=0, le=1_000_000)] | None = None
    merge: bool = False
    parallel: Annotated[int, Meta(ge=1, le=MAX_TASKS)] | None = None
    pr: bool = False  # only of `plan land`. A task's is the verb `pr_open`
    refresh_settings: bool = False
    remove: bool = False
    replace: bool = False
    review: bool = False
    this_branch: bool = False
    timeout: Annotated[float, Meta(gt=0, le=1e9)] | None = None

    holds: tuple[str, ...] = ()  # the keys of those to accept
    message: Filled | None = None  # the id of the queued message to withdraw, or a commit's text
    to: Filled | None = None
    key: Filled | None = None
    passphrase: str | None = None
    previewed: Filled | None = None  # the preview's `fingerprint`. Nothing else may be sent
    # The messages of earlier refusals, which a person has read and agreed to.
    accepted: tuple[str, ...] = ()
    owner: Filled | None = None  # for the task's lease
    limits: Limits | None = None  # of the agent that gave the order, for any run that it starts
    tag: Annotated[str, Meta(max_length=100)] = ""  # the caller's own, which its job repeats

    def __post_init__(self) -> None:
        for field in (self._subject_field, _ALSO_NEEDED.get(self.verb)):
            if field and getattr(self, field) is None:
                raise ValueError(f"`{self.verb}` needs `{field}`")
        if self.pr and self.verb != "plan_land":  # or `land` would ignore it, and merge
            raise ValueError("only `plan_land` takes `pr`. For a task, use the verb `pr_open`")

    @property
    def subject(self) -> str:
        """The key of the card that the order is about.

        If the order is to make the card, the key is a digest of the order.
        """
        if field := self._subject_field:
            return f"{field}:{getattr(self, field)}"
        wanted = repr((self.verb, self.task, self.title, self.prompt, self.folder, self.file))
        return f"new:{hashlib.sha256(wanted.encode()).hexdigest()[:16]}"

    @property
    def _subject_field(self) -> str | None:
        if self.verb in ("run", "init", "issue_new", "plan_preview", "plan_run", "refresh"):
            return None
        if self.verb.startswith("plan_"):
            return "plan"
        if self.verb in ("take", "decline") or (self.verb == "preview" and self.offer):
            return "offer"
        if self.verb == "adopt":
            return "session"
        return "issue" if self.verb.startswith("issue_") else "task"

"""Errors that a person can act on: their kinds, their exit codes and their JSON form."""

import errno
from enum import IntEnum, StrEnum
from typing import Self

import msgspec
from msgspec import Struct
from msgspec.structs import force_setattr, replace

from onward.model.remedies import Remedy
from onward.model.text import encodable


class Exit(IntEnum):
    OK = 0
    ERROR = 1
    USAGE = 2
    NEEDS_PERSON = 3
    REJECTED = 4
    RUNNING = 8
    INTERRUPTED = 130


class ErrorKind(StrEnum):
    """Every kind of error, with its exit code and HTTP status where those are not 1 and 409."""

    exit_code: Exit
    http_status: int

    def __new__(cls, kind: str, exit_code: Exit = Exit.ERROR, http_status: int = 409) -> Self:
        member = str.__new__(cls, kind)
        member._value_, member.exit_code, member.http_status = kind, exit_code, http_status
        return member

    # Any command
    USAGE = "usage", Exit.USAGE, 400
    INTERRUPTED = "interrupted", Exit.INTERRUPTED
    BAD_TEXT = "bad_text"
    BAD_SETTINGS = "bad_settings"
    FOLDER_MISSING = "folder_missing"
    FOLDER_UNUSABLE = "folder_unusable"
    DISK_FULL = "disk_full"
    DATABASE_DAMAGED = "database_damaged"
    DATABASE_NEWER = "database_newer"
    DATABASE_UNAVAILABLE = "database_unavailable"
    UPGRADE_WAITING = "upgrade_waiting"
    GIT = "git"
    SYSTEM = "system"
    NOT_KEPT = "not_kept"

    # Tasks and runs
    UNKNOWN_TASK = "unknown_task", Exit.ERROR, 404
    AMBIGUOUS_TASK = "ambiguous_task"
    BAD_TASK_NAME = "bad_task_name"
    TASK_BUSY = "task_busy"
    TASK_CLOSED = "task_closed"
    TASK_CONFLICT = "task_conflict"
    TASK_HELD = "task_held"
    ANSWER_NEEDED = "answer_needed"
    NO_MESSAGE = "no_message"
    EMPTY_PROMPT = "empty_prompt"
    PROMPT_TOO_LONG = "prompt_too_long"
    AGENT_MISSING = "agent_missing"
    AGENT_BROKEN = "agent_broken"
    AGENT_FAILED = "agent_failed"
    CHECK_CANNOT_START = "check_cannot_start"
    UNTRUSTED_COMMANDS = "untrusted_commands", Exit.NEEDS_PERSON
    BAD_CHARTER = "bad_charter"
    BAD_PROFILE = "bad_profile"
    BAD_ALLOW_RULE = "bad_allow_rule"
    NO_COST = "no_cost"
    HANDOFF_DIR = "handoff_dir"

    # Limits on an agent that calls Onward
    NOT_ALLOWED = "not_allowed"
    TOO_DEEP = "too_deep"
    TOO_MANY_RUNS = "too_many_runs"

    # Sessions and handoffs
    UNKNOWN_SESSION = "unknown_session"
    AMBIGUOUS_SESSION = "ambiguous_session"
    SESSION_LIVE = "session_live"
    SESSION_TAKEN = "session_taken"
    ROLE_TAKEN = "role_taken"
    BAD_SEARCH = "bad_search"
    BAD_TRANSCRIPT = "bad_transcript"
    NO_TRANSCRIPT = "no_transcript"
    NO_HANDOFF = "no_handoff", Exit.ERROR, 404
    BAD_HANDOFF = "bad_handoff"
    BAD_DRAFT = "bad_draft"

    # Worktrees and landing
    NO_REPOSITORY = "no_repository"
    NO_WORKTREE = "no_worktree"
    NO_REMOTE = "no_remote"
    NO_DIFF = "no_diff"
    BAD_BASE = "bad_base"
    SETUP_FAILED = "setup_failed"
    NOTHING_TO_LAND = "nothing_to_land"
    NOT_DONE = "not_done", Exit.NEEDS_PERSON
    OPEN_FINDINGS = "open_findings", Exit.NEEDS_PERSON
    HELD = "held", Exit.NEEDS_PERSON
    NO_HOLD = "no_hold"
    WRONG_BRANCH = "wrong_branch"
    OPERATION_IN_PROGRESS = "operation_in_progress"
    COMMIT_FAILED = "commit_failed"
    COPY_COMMITTED = "copy_committed"
    GIT_LOCKED = "git_locked"
    BASE_DIRTY = "base_dirty"
    BASE_UNSETTLED = "base_unsettled", Exit.NEEDS_PERSON
    BASE_REWRITTEN = "base_rewritten"
    UNCOMMITTABLE = "uncommittable", Exit.NEEDS_PERSON
    UNVERIFIED = "unverified", Exit.NEEDS_PERSON
    PUSH_FAILED = "push_failed"
    WORKTREE_IN_USE = "worktree_in_use"

    # Finding a repository's settings
    NOTHING_RECOGNISED = "nothing_recognised"
    NOT_PROVED = "not_proved", Exit.REJECTED

    # Taking a landing back
    NOT_LANDED = "not_landed"
    ALREADY_LANDED = "already_landed"
    CHANGE_UNKNOWN = "change_unknown"
    UNDO_CONFLICT = "undo_conflict"
    UNDO_BREAKS = "undo_breaks", Exit.REJECTED

    # Sending and taking
    BAD_PARCEL = "bad_parcel"
    PARCEL_NEWER = "parcel_newer"
    PARCEL_TOO_LARGE = "parcel_too_large"
    PARCEL_STALE = "parcel_stale"
    WRONG_KEY = "wrong_key"
    BAD_KEY = "bad_key"
    NO_KEY = "no_key"
    PASSPHRASE_NEEDED = "passphrase_needed", Exit.NEEDS_PERSON
    NO_RECIPIENT = "no_recipient"
    UNCONFIRMED_KEYS = "unconfirmed_keys", Exit.NEEDS_PERSON
    SECRET_IN_SOURCE = "secret_in_source", Exit.NEEDS_PERSON
    TASK_SENT = "task_sent"
    NOT_SENT = "not_sent"
    NO_OFFER = "no_offer"
    AMBIGUOUS_OFFER = "ambiguous_offer"
    ALREADY_TAKEN = "already_taken"
    MISSING_BASE = "missing_base"
    PATH_TAKEN = "path_taken"
    CARRIER_FAILED = "carrier_failed"
    NOT_RECEIVED = "not_received"
    CHANGED_SINCE = "changed_since"

    # Terminals
    UNKNOWN_TERMINAL = "unknown_terminal", Exit.ERROR, 404
    TERMINAL_EXITED = "terminal_exited"
    TOO_MANY_TERMINALS = "too_many_terminals"
    TEXT_TOO_LONG = "text_too_long"
    BAD_NEEDLE = "bad_needle"
    BAD_SIGNAL = "bad_signal"
    NO_SHELL = "no_shell"
    NO_HOST = "no_host"

    # Forges and issues
    NO_FORGE = "no_forge"
    BAD_TOKEN = "bad_token"
    MISSING_SCOPE = "missing_scope"
    LOGIN_PAGE = "login_page"
    FORGE_UNREACHABLE = "forge_unreachable"
    FORGE_REFUSED = "forge_refused"
    NO_ISSUE = "no_issue", Exit.ERROR, 404
    BAD_PLAN = "bad_plan"
    ISSUE_DONE = "issue_done"
    ISSUE_OFFERED = "issue_offered"
    NO_PULL_REQUEST = "no_pull_request"
    MERGE_REFUSED = "merge_refused"
    ATTACHMENT_REFUSED = "attachment_refused"
    PUBLIC_REPOSITORY = "public_repository"
    NOT_RECIPIENT = "not_recipient"
    OFFER_ELSEWHERE = "offer_elsewhere"
    NOT_PUSHED = "not_pushed"
    BRANCH_REWRITTEN = "branch_rewritten"
    STATE_TOO_LONG = "state_too_long"

    # The board
    PORT_TAKEN = "port_taken"
    NO_PAGE = "no_page"
    NO_TOKEN = "no_token", Exit.ERROR, 401
    FOREIGN_HOST = "foreign_host", Exit.ERROR, 403
    FOREIGN_ORIGIN = "foreign_origin", Exit.ERROR, 403
    REQUEST_TOO_LARGE = "request_too_large", Exit.ERROR, 413
    JOB_BUSY = "job_busy"
    DID_NOT_HOLD = "did_not_hold"
    NOT_TIDIED = "not_tidied"

    # Only in a report's `problem`, where the run's state decides the exit code
    STALLED = "stalled"
    OUT_OF_STEPS = "out_of_steps"
    OUT_OF_TIME = "out_of_time"
    OUT_OF_BUDGET = "out_of_budget"
    USAGE_LIMIT = "usage_limit"
    NO_RECEIPT = "no_receipt"
    BAD_RECEIPT = "bad_receipt"
    AGENT_ERROR = "agent_error"
    CHARTER = "charter"
    LOST = "lost"


class Problem(Struct, frozen=True):
    """What went wrong and what to do about it. Make one with `Problem.of`.

    Scripts match on `kind`. It is plain text here, so that a problem from another version of
    Onward still decodes. `advice` names no flag, tool or button: `remedies` stand for those. `hint`
    is both together as one text, worded for the command line until MCP rewords it.
    """

    kind: str
    message: str
    hint: str
    advice: str = ""
    remedies: tuple[Remedy, ...] = ()

    def __post_init__(self) -> None:
        if not (self.advice or self.remedies):  # as an earlier release stored it
            force_setattr(self, "advice", self.hint)

    @classmethod
    def of(cls, kind: ErrorKind, message: str, advice: str, *remedies: Remedy) -> "Problem":
        return cls(kind.value, message, _hint(advice, remedies), advice, remedies)

    def retried_by(self, request: Remedy) -> "Problem":
        """Return a copy in which each retry is spelled out as `request`, with its own arguments.

        A stored problem needs this: whoever reads it later did not make the request that failed.
        """
        remedies = tuple(
            replace(request, does=each.does, arguments=request.arguments | each.arguments)
            if each.is_retry
            else each
            for each in self.remedies
        )
        return replace(self, hint=_hint(self.advice, remedies), remedies=remedies)

    @property
    def exit_code(self) -> Exit:
        return self._known_kind.exit_code

    @property
    def http_status(self) -> int:
        return self._known_kind.http_status

    @property
    def _known_kind(self) -> ErrorKind:
        return ErrorKind.__members__.get(self.kind.upper(), ErrorKind.SYSTEM)

    def encodable(self) -> "Problem":
        """Return a copy that JSON can carry, even if it quotes a file name that is not UTF-8.

        A remedy with such a name is left to the hint, since altered it would act on another file.
        """
        message, hint, advice = map(encodable, (self.message, self.hint, self.advice))
        return Problem(self.kind, message, hint, advice, tuple(filter(_encodes, self.remedies)))


def _hint(advice: str, remedies: tuple[Remedy, ...]) -> str:
    return "\n".join(filter(None, (advice, *(remedy.for_shell() for remedy in remedies))))


def _encodes(remedy: Remedy) -> bool:
    try:
        msgspec.json.encode(remedy)
    except UnicodeEncodeError:
        return False
    return True


class OnwardError(Exception):
    """An expected failure. `advice` may be empty if the remedies say it all."""

    def __init__(self, kind: ErrorKind, message: str, advice: str, *remedies: Remedy) -> None:
        super().__init__(message)
        self.problem = Problem.of(kind, message, advice, *remedies)

    @staticmethod
    def from_problem(problem: Problem) -> "OnwardError":
        """Return an error for a problem that was stored, or that another process sent."""
        error = OnwardError(ErrorKind.SYSTEM, problem.message, "")
        error.problem = problem
        return error

    @property
    def exit_code(self) -> Exit:
        return self.problem.exit_code


def explain(error: OnwardError | OSError | UnicodeError) -> Problem:
    """Return the problem to show for an expected failure."""
    if isinstance(error, OnwardError):
        return error.problem
    if isinstance(error, UnicodeError):
        message = "Some input is not valid UTF-8."
        return Problem.of(ErrorKind.BAD_TEXT, message, "Convert it and try again.")
    where = f" ({error.filename})" if error.filename else ""
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        message = f"The disk is full{where}."
        return Problem.of(ErrorKind.DISK_FULL, message, "Free some space and try again.")
    return Problem.of(
        ErrorKind.SYSTEM,
        f"{error.strerror or error}{where}.",
        "Check the path and its permissions.",
        Remedy.onward("Test Onward's own folders", "doctor"),
    )

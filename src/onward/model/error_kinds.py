"""The exit codes, and the kinds of error that scripts match on."""

from enum import IntEnum, StrEnum
from typing import Self


class Exit(IntEnum):
    OK = 0
    ERROR = 1
    USAGE = 2
    NEEDS_PERSON = 3
    REJECTED = 4
    RUNNING = 8
    INTERRUPTED = 130


class ErrorKind(StrEnum):
    """Every kind of error, with its exit code and HTTP status where those are not 1 and 409.

    The comments and docstrings below are the headings and text of docs/reference/errors.md.
    """

    exit_code: Exit
    http_status: int

    def __new__(cls, kind: str, exit_code: Exit = Exit.ERROR, http_status: int = 409) -> Self:
        member = str.__new__(cls, kind)
        member._value_, member.exit_code, member.http_status = kind, exit_code, http_status
        return member

    # Any command
    USAGE = "usage", Exit.USAGE, 400
    """The arguments are wrong. If they parse but a value is refused, the exit code is 1."""
    INTERRUPTED = "interrupted", Exit.INTERRUPTED
    """The command was interrupted, as by Ctrl-C."""
    BAD_TEXT = "bad_text"
    """Some input is not valid UTF-8."""
    BAD_SETTINGS = "bad_settings"
    """A settings file cannot be read, or has a value that Onward cannot use."""
    FOLDER_MISSING = "folder_missing"
    """A folder that you named, or the task's folder, does not exist."""
    FOLDER_UNUSABLE = "folder_unusable"
    """Onward cannot write to a folder that it needs."""
    DISK_FULL = "disk_full"
    """The disk is full."""
    DATABASE_DAMAGED = "database_damaged"
    """Onward's database is damaged, or is missing although tasks exist."""
    DATABASE_NEWER = "database_newer"
    """A newer version of Onward wrote the database."""
    DATABASE_UNAVAILABLE = "database_unavailable"
    """Onward cannot open or write its database now."""
    UPGRADE_WAITING = "upgrade_waiting"
    """The database needs an upgrade, but an older Onward is still using it."""
    GIT = "git"
    """Git is missing or too old, or a git command failed."""
    SYSTEM = "system"
    """The operating system refused something, such as access to a file."""
    NOT_KEPT = "not_kept"
    """The name given to `gc --remove` matches nothing that Onward keeps, or several things."""

    # Tasks and runs
    UNKNOWN_TASK = "unknown_task", Exit.ERROR, 404
    """No task has that name or id."""
    AMBIGUOUS_TASK = "ambiguous_task"
    """Several tasks have that name."""
    UNKNOWN_PLAN = "unknown_plan", Exit.ERROR, 404
    """No plan has that name or id."""
    AMBIGUOUS_PLAN = "ambiguous_plan"
    """Several plans could be meant."""
    PLAN_CONFLICT = "plan_conflict"
    """A plan that has not landed has that name, or is running that file."""
    BAD_TASK_NAME = "bad_task_name"
    """That text cannot be a task's name."""
    TASK_BUSY = "task_busy"
    """A run or another command is working on the task."""
    TASK_CLOSED = "task_closed"
    """The task is closed."""
    TASK_CONFLICT = "task_conflict"
    """The request does not fit an existing task, such as one with the same name."""
    TASK_HELD = "task_held"
    """Someone else has claimed the task, or is assigned its issue."""
    ANSWER_NEEDED = "answer_needed"
    """The agent is waiting for the answer to its question."""
    NO_MESSAGE = "no_message"
    """There is no such queued message to withdraw, or no request to retry."""
    EMPTY_PROMPT = "empty_prompt"
    """The prompt is empty."""
    PROMPT_TOO_LONG = "prompt_too_long"
    """The prompt is over Onward's size limit, or does not fit the model's context."""
    AGENT_MISSING = "agent_missing"
    """The agent's program is not installed."""
    AGENT_BROKEN = "agent_broken"
    """The agent's program fails even when asked for its version."""
    AGENT_FAILED = "agent_failed"
    """The agent's program exited with an error, or its model service stayed busy."""
    CHECK_CANNOT_START = "check_cannot_start"
    """A check's command cannot start, usually because its program is missing."""
    UNTRUSTED_COMMANDS = "untrusted_commands", Exit.NEEDS_PERSON
    """The repository has commands or settings that you have not trusted yet."""
    BAD_CHARTER = "bad_charter"
    """The charter cannot be read, or is not valid."""
    BAD_PROFILE = "bad_profile"
    """The agent's profile cannot be read, or is not valid."""
    BAD_ALLOW_RULE = "bad_allow_rule"
    """An allow rule is not valid for this agent."""
    NO_COST = "no_cost"
    """You set a cost limit, but this agent does not report its cost."""
    HANDOFF_DIR = "handoff_dir"
    """The handoff folder is in use by another task, or is a link to somewhere else."""

    # Limits on an agent that calls Onward
    NOT_ALLOWED = "not_allowed"
    """The caller asked for more than it is allowed."""
    TOO_DEEP = "too_deep"
    """Agents have already delegated to other agents as many levels deep as allowed."""
    TOO_MANY_RUNS = "too_many_runs"
    """Agents already have as many live runs as allowed."""

    # Sessions and handoffs
    UNKNOWN_SESSION = "unknown_session"
    """Onward cannot find that session."""
    AMBIGUOUS_SESSION = "ambiguous_session"
    """That id matches several sessions."""
    SESSION_LIVE = "session_live"
    """Another process has the session open."""
    SESSION_TAKEN = "session_taken"
    """The session already belongs to a task."""
    ROLE_TAKEN = "role_taken"
    """The task already has a session in that role."""
    BAD_SEARCH = "bad_search"
    """The search text is empty or too long."""
    BAD_TRANSCRIPT = "bad_transcript"
    """The file is not a transcript that Onward can read."""
    NO_TRANSCRIPT = "no_transcript"
    """The task has no such session, or the session's transcript is gone."""
    NO_HANDOFF = "no_handoff", Exit.ERROR, 404
    """There is no handoff file."""
    BAD_HANDOFF = "bad_handoff"
    """The handoff or its notes cannot be read, or are too large."""
    BAD_DRAFT = "bad_draft"
    """The handoff draft cannot be used, or has no line with the text to strike."""

    # Worktrees and landing
    NO_REPOSITORY = "no_repository"
    """The command needs a checkout of a git repository, and the folder is not in one."""
    NO_WORKTREE = "no_worktree"
    """The command needs a task with a worktree, and this task has none."""
    NO_REMOTE = "no_remote"
    """The repository has no such remote, or Onward cannot tell which remote to use."""
    NO_DIFF = "no_diff"
    """The task has no changes to review, or its changes can no longer be shown."""
    BAD_BASE = "bad_base"
    """That branch or commit cannot be the task's base."""
    SETUP_FAILED = "setup_failed"
    """A set-up command failed, or changed files that would land with the work."""
    NOTHING_TO_LAND = "nothing_to_land"
    """The task has no changes to land."""
    PLAN_NOT_LANDED = "plan_not_landed", Exit.REJECTED
    """A plan's work fails its checks with the base merged in, or a conflict is not resolved."""
    NOT_DONE = "not_done", Exit.NEEDS_PERSON
    """The task's work is not finished."""
    OPEN_FINDINGS = "open_findings", Exit.NEEDS_PERSON
    """The last review has findings that nobody has dealt with."""
    HELD = "held", Exit.NEEDS_PERSON
    """The work has a hold that a person must look at."""
    NO_HOLD = "no_hold"
    """You asked to accept something, but the task has no such hold or old failure."""
    WRONG_BRANCH = "wrong_branch"
    """The folder is not on the task's branch, or an issue names an unusable branch."""
    OPERATION_IN_PROGRESS = "operation_in_progress"
    """The checkout has an unfinished git operation or unresolved conflicts."""
    COMMIT_FAILED = "commit_failed"
    """Git could not commit the work, for example because a commit hook failed."""
    COPY_COMMITTED = "copy_committed"
    """The branch has a commit with a file from `copy`, which may be secret."""
    GIT_LOCKED = "git_locked"
    """A git lock file is in the way, and Onward cannot tell that it is safe to remove."""
    BASE_DIRTY = "base_dirty"
    """The base has uncommitted changes that are in the way."""
    BASE_UNSETTLED = "base_unsettled", Exit.NEEDS_PERSON
    """The base kept moving or conflicting, so Onward gave up landing."""
    BASE_REWRITTEN = "base_rewritten"
    """The base's history was rewritten, and lacks a commit that the task relies on."""
    UNCOMMITTABLE = "uncommittable", Exit.NEEDS_PERSON
    """Git would not commit the work as the checks saw it, or would commit it unencrypted."""
    UNVERIFIED = "unverified", Exit.NEEDS_PERSON
    """The work was not landed because it is unverified."""
    PUSH_FAILED = "push_failed"
    """Onward could not push the branch."""
    WORKTREE_IN_USE = "worktree_in_use"
    """The task's worktree is in the way, or cannot be removed safely."""

    # Finding a repository's settings
    NOTHING_RECOGNISED = "nothing_recognised"
    """`init` found no tests or set-up that it knows."""
    NOT_PROVED = "not_proved", Exit.REJECTED
    """`init` tried the commands that it found, and they did not work."""

    # Taking a landing back
    NOT_LANDED = "not_landed"
    """The task has no landing to undo."""
    ALREADY_LANDED = "already_landed"
    """The task has landed, so the base already has its work."""
    CHANGE_UNKNOWN = "change_unknown"
    """The task was merged outside Onward, which cannot tell which changes were the task's."""
    UNDO_CONFLICT = "undo_conflict"
    """Later commits on the base conflict with the revert."""
    UNDO_BREAKS = "undo_breaks", Exit.REJECTED
    """The revert makes a check fail."""

    # Sending and taking
    BAD_PARCEL = "bad_parcel"
    """The parcel is damaged or unsafe, or belongs to another issue."""
    PARCEL_NEWER = "parcel_newer"
    """The parcel's format is newer than this Onward can read."""
    PARCEL_TOO_LARGE = "parcel_too_large"
    """The parcel is over a size limit."""
    PARCEL_STALE = "parcel_stale"
    """You took this parcel before, and have sent the task on since."""
    WRONG_KEY = "wrong_key"
    """Your keys or your passphrase do not open the parcel."""
    BAD_KEY = "bad_key"
    """A key cannot be read, or is of a type that Onward cannot use."""
    NO_KEY = "no_key"
    """You have no SSH or age key with which to open an encrypted parcel."""
    PASSPHRASE_NEEDED = "passphrase_needed", Exit.NEEDS_PERSON
    """Onward needs a passphrase, and none was given."""
    NO_RECIPIENT = "no_recipient"
    """Onward has no public key to encrypt the parcel for."""
    UNCONFIRMED_KEYS = "unconfirmed_keys", Exit.NEEDS_PERSON
    """You have not yet confirmed the recipient's keys from the git host."""
    SECRET_IN_SOURCE = "secret_in_source", Exit.NEEDS_PERSON
    """The code or a commit seems to contain a secret."""
    TASK_SENT = "task_sent"
    """The task has been sent to someone else."""
    NOT_SENT = "not_sent"
    """The command needs a task that was sent, and this one was not."""
    NO_OFFER = "no_offer"
    """There is no such offer, or its parcel is gone."""
    AMBIGUOUS_OFFER = "ambiguous_offer"
    """Several offers match that name."""
    ALREADY_TAKEN = "already_taken"
    """You or someone else has already taken the task."""
    MISSING_BASE = "missing_base"
    """Your repository lacks commits that the parcel builds on."""
    PATH_TAKEN = "path_taken"
    """A file or folder already exists where Onward would create one."""
    CARRIER_FAILED = "carrier_failed"
    """Onward cannot use the git remote that carries the parcel."""
    NOT_RECEIVED = "not_received"
    """Nothing shows that the recipient has taken the task."""
    CHANGED_SINCE = "changed_since"
    """The task has changed since it was previewed or sent."""

    # Terminals
    UNKNOWN_TERMINAL = "unknown_terminal", Exit.ERROR, 404
    """There is no such terminal."""
    TERMINAL_EXITED = "terminal_exited"
    """The terminal's shell has exited."""
    TOO_MANY_TERMINALS = "too_many_terminals"
    """As many terminals are open as allowed."""
    TEXT_TOO_LONG = "text_too_long"
    """The text is too long to type into the terminal."""
    BAD_NEEDLE = "bad_needle"
    """The pattern to wait for is not a valid RE2 regular expression."""
    BAD_SIGNAL = "bad_signal"
    """That signal cannot be sent."""
    NO_SHELL = "no_shell"
    """Terminals need bash, and it is not installed."""
    NO_HOST = "no_host"
    """The process that hosts the terminals is not running."""

    # Forges and issues
    UNAPPROVED_TEXT = "unapproved_text", Exit.NEEDS_PERSON
    """An issue is by someone who cannot push, and you have not approved its text for an agent."""
    NO_FORGE = "no_forge"
    """Onward cannot find the repository on Gitea or GitHub, or has no token for it."""
    BAD_TOKEN = "bad_token"
    """The forge does not accept your token."""
    MISSING_SCOPE = "missing_scope"
    """Your token lacks a scope that the request needs."""
    LOGIN_PAGE = "login_page"
    """The forge answered with a web page or a redirect, as a login proxy does."""
    FORGE_UNREACHABLE = "forge_unreachable"
    """The forge or the remote does not answer."""
    FORGE_REFUSED = "forge_refused"
    """The forge refused the request."""
    RATE_LIMITED = "rate_limited"
    """The forge takes no more requests from you for now. The message says until when."""
    NO_ISSUE = "no_issue", Exit.ERROR, 404
    """There is no such issue, or the task has none."""
    BAD_PLAN = "bad_plan"
    """A plan's file or name cannot be used. That includes the plan of an issue."""
    ISSUE_DONE = "issue_done"
    """The issue is already done."""
    ISSUE_OFFERED = "issue_offered"
    """The issue is waiting for someone to take it over."""
    NO_PULL_REQUEST = "no_pull_request"
    """The task or the issue has no pull request that Onward can use."""
    MERGE_REFUSED = "merge_refused"
    """The forge will not merge the pull request."""
    ATTACHMENT_REFUSED = "attachment_refused"
    """The forge does not accept an attachment of this type or size."""
    PUBLIC_REPOSITORY = "public_repository"
    """The repository is public, so anyone could read an unencrypted parcel."""
    NOT_RECIPIENT = "not_recipient"
    """The issue was sent to someone else."""
    OFFER_ELSEWHERE = "offer_elsewhere"
    """The issue is waiting for takeover, but its offer is not one that Onward can take."""
    NOT_PUSHED = "not_pushed"
    """The command needs the work to be pushed, and some of it is not."""
    BRANCH_REWRITTEN = "branch_rewritten"
    """The issue's branch was rewritten, and has lost commits."""
    STATE_TOO_LONG = "state_too_long"
    """The comment that stores the issue's state would be too long."""

    # The fleet
    FLEET_NOT_INSTALLED = "fleet_not_installed"
    """The extra `onward[fleet]` is not installed."""
    FLEET_UNREACHABLE = "fleet_unreachable"
    """The Temporal server is down, or does not answer."""
    FLEET_REFUSED = "fleet_refused"
    """The Temporal server does not accept the API key, a certificate or the namespace."""

    # The board
    PORT_TAKEN = "port_taken"
    """The board cannot use that port, or is already running on another."""
    NO_PAGE = "no_page"
    """This installation lacks the board's web page."""
    NO_TOKEN = "no_token", Exit.ERROR, 401
    """The request has no valid token, or its link is used up or too old."""
    FOREIGN_HOST = "foreign_host", Exit.ERROR, 403
    """The request's `Host` header is not the board's address."""
    FOREIGN_ORIGIN = "foreign_origin", Exit.ERROR, 403
    """The request came from another web site."""
    REQUEST_TOO_LARGE = "request_too_large", Exit.ERROR, 413
    """The request is over the board's size limit."""
    JOB_BUSY = "job_busy"
    """The board is already carrying out an order that is in the way."""
    DID_NOT_HOLD = "did_not_hold"
    """The work did not pass when it was checked or landed."""
    NOT_TIDIED = "not_tidied"
    """Onward kept the task's worktree instead of removing it."""

    # Only in a report's `problem`
    STALLED = "stalled"
    """A live run has shown no progress for too long."""
    OUT_OF_STEPS = "out_of_steps"
    """The run reached its limit of steps."""
    OUT_OF_TIME = "out_of_time"
    """The run reached its time limit."""
    OUT_OF_BUDGET = "out_of_budget"
    """The run reached its cost limit."""
    PLAN_OUT_OF_BUDGET = "plan_out_of_budget"
    """The task's plan reached its cost limit."""
    USAGE_LIMIT = "usage_limit"
    """The agent's account reached a usage limit."""
    NO_RECEIPT = "no_receipt"
    """The agent left no receipt, so its work was not judged."""
    BAD_RECEIPT = "bad_receipt"
    """The agent's receipt cannot be read."""
    AGENT_ERROR = "agent_error"
    """The agent's receipt reports an error."""
    CHARTER = "charter"
    """A rule of the charter asks for a person."""
    LOST = "lost"
    """The run's supervisor died before it recorded how the run ended."""

"""Exchanging work with superwork: through its local state file, or as one of its bundles."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec.structs import replace

from onward.actions.issue._names import task_name_for
from onward.actions.issue._outside_text import screened
from onward.actions.task._new_task import blank_task
from onward.actions.task._start_run import require_no_other_task
from onward.actions.task.adopt import adopted_draft
from onward.actions.transfer.inbox import ELSEWHERE
from onward.agents.records import is_session_id
from onward.carriers.spx import clear_bundle, download_bundle
from onward.forges.cards import Card
from onward.forges.tracker import Tracker
from onward.model.errors import ErrorKind, OnwardError
from onward.model.issue import IssueLink
from onward.model.options import AgentName
from onward.model.parcel import (
    BUNDLE,
    BadParcelError,
    Code,
    Manifest,
    PackedSession,
    Places,
    session_member,
)
from onward.model.remedies import Remedy
from onward.model.role import Role
from onward.model.task import Session, Task, is_valid_name
from onward.model.text import one_line
from onward.model.verdict import Finding
from onward.parcels import spx
from onward.parcels.code_out import OutgoingCode, write_bundle_of_pushed
from onward.redaction.known_values import known_values
from onward.redaction.labels import safe_name, safe_title
from onward.sessions.locating import Located, header_of
from onward.store.registry import Registry
from onward.system.files import digest, read_bounded, typed_path
from onward.system.git import Repository, answer, commit_of, current_branch, find_repository
from onward.worktrees.checkouts import checkouts, is_branch_name, main_checkout
from onward.worktrees.creating import PREFIX
from onward.worktrees.pushing import fetch_branch

MAX_STATE_BYTES = 20_000_000


def adopt_issue(registry: Registry, tracker: Tracker, card: Card, repository: Repository) -> Task:
    """Return a draft task for the work that superwork has done on an issue here.

    Nothing is stored, and superwork's file is only read. The worktree stays superwork's.
    """
    main, number = main_checkout(repository), card.issue.number
    card = screened(registry.home, tracker, card)
    local = _local_state(repository, number)
    sessions = [
        Session(agent, found, role=role)
        for (agent, role), field in spx.SESSION_FIELDS.items()
        if isinstance(found := local.get(field), str) and is_session_id(found)
    ]
    folder = _worktree_of(repository, local.get("worktreePath"), card.text("branch"))
    if not (sessions or folder):
        message = f"Neither Onward nor superwork has worked on the issue {number} here."
        raise OnwardError(
            ErrorKind.UNKNOWN_TASK,
            message,
            "",
            Remedy.onward("Begin it", "issue start", issue=number),
        )
    if folder is None and card.text("branch"):
        message = (
            f"The issue's branch {one_line(card.text('branch') or '')} is not checked out here."
        )
        raise OnwardError(
            ErrorKind.NO_WORKTREE,
            message,
            "",
            Remedy.outside(
                "Make a worktree for it",
                "git",
                "worktree",
                "add",
                "--",
                "FOLDER",
                card.text("branch"),
                folder=main,
            ),
        )
    task = blank_task(registry, task_name_for(registry, card, main), folder or main)
    for session in sessions:
        require_no_other_task(registry, session, task.id)
    role = Role.IMPLEMENT if folder else Role.BRAINSTORM
    sessions.sort(key=lambda each: (each.role is role, each.agent is AgentName.CLAUDE))
    title = safe_title(card.issue.title, known_values(main))
    task = adopted_draft(replace(task, description=title), sessions)
    return replace(task, issue=tracker.link(number, task.branch if folder else None))


def vet_for_bundle(code: OutgoingCode, remote: str | None) -> Finding:
    """Refuse work that is not pushed, since superwork's bundle carries no code.

    Return the warning that goes with that format.
    """
    root, branch = code.root, current_branch(code.root)
    pushed = remote and branch and fetch_branch(root, remote, branch)
    if code.uncommitted() or not (pushed and commit_of(root, pushed) == code.snapshot.head):
        raise OnwardError(
            ErrorKind.NOT_PUSHED,
            f"superwork's format carries no code, and {root} has work that is not pushed.",
            "Commit and push it first.",
            Remedy.retry("Use Onward's own format", format="onward"),
        )
    message = "Only superwork's older board reads this. The current one does not."
    return Finding("older_board", message)


def offered_card(tracker: Tracker, number: int) -> Card | None:
    """Return the issue, if superwork has offered it to the user in a way that can be taken."""
    try:
        card = tracker.card(number)
    except OnwardError as error:
        if error.problem.kind == ErrorKind.NO_ISSUE:  # it may be a task's name
            return None
        raise
    if card.takeover is None or card.takeover.format == "onward":
        return None
    if card.takeover.format == "elsewhere":
        message = f"The issue {number} awaits takeover, but {ELSEWHERE}"
        raise OnwardError(
            ErrorKind.OFFER_ELSEWHERE,
            message,
            "Take it on superwork's board, or ask its sender to send it with Onward.",
        )
    if tracker.forge.me() not in card.issue.assignees:
        message = (
            f"The issue {number} was sent to {card.takeover.to}, and you are {tracker.forge.me()}."
        )
        raise OnwardError(ErrorKind.NOT_RECIPIENT, message, "Only its assignee can take it.")
    return card


def acknowledge(tracker: Tracker, card: Card, taken: Path | None, scratch: Path) -> list[Finding]:
    """Clear superwork's offer from the issue, and return a finding if that fails.

    `taken` is the bundle's file if it did not come from the issue. The offer stays if that is
    another bundle.
    """
    try:
        if not (card.text("handoffAttachmentId") and tracker.forge.me() in card.issue.assignees):
            return []
        if taken:
            download_bundle(tracker, card, offered := scratch / "offered.tgz")
            if digest(offered) != digest(taken):
                message = f"The issue {card.issue.number} offers another bundle, which stays there."
                return [Finding("not_acknowledged", message)]
        clear_bundle(tracker, card)
    except OnwardError as error:
        return [
            Finding("not_acknowledged", f"The issue was not cleared. Run `take` again. {error}")
        ]
    return []


class OpenedBundle:
    """A bundle of superwork's, presented as a parcel. Its code comes from the remote."""

    def __init__(self, file: Path, scratch: Path) -> None:
        self.id, self._scratch = digest(file)[:16], scratch
        self.bundle, self._files = spx.read_bundle(file, scratch)
        self.members: dict[str, Path] = {}
        self.warnings: list[Finding] = []

    def manifest(
        self, main: Repository, remote: str, link: IssueLink | None, title: str
    ) -> Manifest:
        bundle, sessions = self.bundle, tuple(self._sessions())
        folders = {each.role: each.folder or "" for each in sessions}
        their_main = folders.get(Role.BRAINSTORM, "")
        checkout = folders.get(Role.IMPLEMENT) or folders.get(Role.TEST) or their_main
        name = (bundle.branch or "").removeprefix(PREFIX)
        return Manifest(
            id=self.id,
            task=name if is_valid_name(name) else safe_name(title or f"issue {bundle.issue}", ()),
            lineage=self.id[:12],
            sender=bundle.sender or "superwork",
            description=safe_title(title or f"Issue {bundle.issue}", ()),
            agent=AgentName.CLAUDE,
            role=Role.IMPLEMENT if bundle.branch else Role.BRAINSTORM,
            checks=(),
            requests=(),
            question=None,
            charter_request="",
            decisions=(),
            constraints=(),
            redactions=0,
            places=Places(checkout, their_main, "", "", {}),
            code=self._code(main, remote),
            sessions=sessions,
            handoffs=(),
            issue=link,
        )

    def _sessions(self) -> Iterator[PackedSession]:
        number = 0
        for agent, role, session, files in spx.sessions_in(self.bundle, self._files):
            if not files:
                message = f"The bundle names the {role} session {session}, and does not contain it."
                self.warnings.append(Finding("missing_session", message))
                continue
            self.members |= {session_member(number, name): path for name, path in files.items()}
            folder = header_of(Located(agent, next(iter(files.values())))).folder
            yield PackedSession(agent, session, role, folder, "", tuple(files))
            number += 1

    def _code(self, main: Repository, remote: str) -> Code:
        branch = self.bundle.branch or None
        if branch and not is_branch_name(main.root, branch):
            raise BadParcelError(f"{one_line(branch)!r} is not the name of a branch")
        tip = fetch_branch(main.root, remote, branch) if branch else "HEAD"
        if tip is None:
            message = f"The bundle is for the branch {branch}, which {remote} does not have."
            raise OnwardError(ErrorKind.MISSING_BASE, message, "Ask its sender to push it.")
        self.members[BUNDLE] = self._scratch / BUNDLE
        head = answer(main.root, "rev-parse", "--verify", f"{tip}^{{commit}}")
        snapshot = write_bundle_of_pushed(main, head, self.members[BUNDLE])
        return Code(snapshot, branch, None, None, (head,))


def _local_state(repository: Repository, number: int) -> dict[str, object]:
    file = repository.common_dir / "superwork/local-issue-state.json"
    try:
        text = read_bounded(file, MAX_STATE_BYTES).decode("utf-8-sig")
        return msgspec.json.decode(text, type=dict[str, dict[str, object]]).get(
            f"forge:{number}", {}
        )
    except FileNotFoundError:
        return {}
    except ValueError as error:
        message = f"{file} cannot be read: {one_line(str(error))}."
        raise OnwardError(
            ErrorKind.BAD_SETTINGS, message, "If superwork was writing it, try again."
        ) from error


def _worktree_of(repository: Repository, recorded: object, branch: str | None) -> Path | None:
    """Return superwork's worktree: the recorded one, else wherever the branch is checked out.

    Only a worktree of this repository counts.
    """
    main = main_checkout(repository)
    named = [typed_path(recorded, str(main))] if recorded and isinstance(recorded, str) else []
    for path in (
        *named,
        *(each.path for each in checkouts(main) if branch and each.branch == branch),
    ):
        with suppress(OSError):
            found = find_repository(path) if path.is_dir() else None
            if found and (found.root, found.common_dir) == (path, repository.common_dir):
                return path
    return None

"""Gathering a task for its parcel. Nothing in the task's folder is written."""

import os
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from onward.actions.task.check import receipt_of_work
from onward.actions.transfer._original import start_commit
from onward.actions.transfer._test_passwords import without_test_passwords
from onward.agents import AGENTS
from onward.evidence.session_digest import digest_session
from onward.forges.finding import tokens_to_redact
from onward.handoff.checkout import Checkout
from onward.model.errors import OnwardError, explain
from onward.model.options import AgentName
from onward.model.parcel import (
    BUNDLE,
    RELATIVE_PATH,
    Code,
    Manifest,
    Places,
    Request,
    handoff_member,
    lfs_member,
    session_member,
)
from onward.model.session_digest import SessionDigest
from onward.model.task import HANDOFF_FILE, Task
from onward.model.text import encodable, one_line, some
from onward.model.verdict import Finding, Judgement
from onward.parcels.code_out import OutgoingCode
from onward.parcels.encrypted_text import EXPOSED, secrets_of
from onward.parcels.history import outgoing_entries, packed, texts_in
from onward.parcels.sessions_out import OutgoingSession, redact_bytes
from onward.redaction.env_files import env_files
from onward.redaction.known_values import in_files, in_variables
from onward.redaction.redactor import Redactor
from onward.redaction.scanning import Secret
from onward.redaction.source_scan import Leak, SourceScan
from onward.runs import handoff_dir
from onward.runs.briefing import restore
from onward.runs.handoffs import StepOutcome, handoff_text, with_current_verdict
from onward.sessions.locating import transcript_of
from onward.settings.api_key import api_keys_in
from onward.store.registry import Registry
from onward.system.gauges import Gauge
from onward.system.git import current_branch
from onward.system.index import Index
from onward.tasks.next_run import work_role
from onward.tasks.observing import read_folder, standing_of
from onward.worktrees.checkouts import is_shared_branch, main_checkout, uncommitted
from onward.worktrees.encryption import encrypted_paths

MAX_DOCUMENT_BYTES = 5_000_000
# Where, in the handoff directory, a plan arrives that was written before the task had a worktree.
_FROM_MAIN = "main-checkout"


class Packer:
    """Packs a task: call `gather`, `scan`, then `manifest`, which redacts what those two found."""

    def __init__(
        self,
        registry: Registry,
        task: Task,
        code: OutgoingCode,
        scratch: Path,
        gauge: Gauge,
    ) -> None:
        self._gauge = gauge
        self._home, self._task = registry.home, task
        self._now = standing_of(registry, task, partial(read_folder, registry.home))
        if task.worktree and not task.own_worktree:  # its verdict is on other files than are sent
            has_changed = self._now.is_outdated_by(read_folder(registry.home, task))
            self._now = replace(self._now, tree_changed=has_changed)
        self._entries = outgoing_entries(task.history)
        self._scratch, self._main = scratch, main_checkout(code.repository)
        self.documents: dict[str, bytes] = {}
        self._sessions: list[OutgoingSession] = []
        self._digests: dict[OutgoingSession, SessionDigest] = {}
        self._lfs: list[Path] = []
        self._env_files = env_files(Path(task.folder), self._home.env)
        self.code = code
        self.redactor = Redactor()
        self.left_behind = list(self.code.left_behind())
        self.members: dict[str, Path] = {}

    def gather(self, *, renew_handoff: bool) -> None:
        tokens = tokens_to_redact(self._home, Path(self._task.project_folder))
        self.redactor.add(*(Secret(f"{forge} token", each, "") for each, forge in tokens.items()))
        self._gather_sessions()
        self._gather_documents(renew_handoff=renew_handoff)
        self.redactor.learn(data.decode(errors="replace") for data in self.documents.values())
        task, charter = self._task, self._task.charter
        texts = (task.description, charter.request, *self._checks(), *texts_in(self._entries))
        self.redactor.learn((*texts, *charter.decisions, *charter.constraints))
        # Only a value that is named as a secret stops the send if the source has it.
        self._add_known(*in_variables(self._home.env), *in_files(self._env_files, only_named=True))
        self._add_known(*api_keys_in(self._home.settings))

    def scan(self) -> list[Leak]:
        scan = SourceScan(self.code, self.redactor)
        leaks, self._lfs = scan.leaks(), scan.lfs_files
        leaks = without_test_passwords(leaks, self._task, self._home.env)
        # Only now, as an ordinary line of an encrypted file is no leak in the source.
        self.redactor.add(*secrets_of(self.code.plain_texts()))
        self.redactor.add(*(each for one in self._sessions for each in one.owner_addresses()))
        self._add_known(*in_files(self._env_files))
        exposed = self.code.exposed_files()
        return leaks + [Leak(path, [Secret(EXPOSED, "", "")]) for path in sorted(exposed)]

    def manifest(self, parcel_id: str, sender: str) -> Manifest:
        self._write_members()
        task, redact = self._task, self.redactor.redact
        role, worker = work_role(task), task.history.last_worker(with_reviews=False)
        asked, messages = task.history.open_question(role), task.history.messages
        history = packed(self._entries, redact)
        return Manifest(
            id=parcel_id,
            task=task.name,
            lineage=task.lineage or task.id,
            sender=sender,
            description=one_line(redact(self._description()), 200),
            agent=worker.agent if worker else task.options.agent,
            role=role,
            checks=tuple(map(redact, self._checks())),
            requests=tuple(Request(redact(each.text), each.delivered) for each in messages),
            question=redact(asked.text) if asked else None,
            charter_request=redact(task.charter.request),
            decisions=tuple(map(redact, task.charter.decisions)),
            constraints=tuple(map(redact, task.charter.constraints)),
            redactions=len(self.redactor.redactions()),
            places=self._places(),
            code=self._code(),
            sessions=tuple(each.described() for each in self._sessions),
            handoffs=tuple(self.documents),
            issue=replace(task.issue, site=None, branch=None) if task.issue else None,
            history=history,
            verdict_is_stale=self._now.tree_changed
            or self._now.senders_judgement is Judgement.STALE,
        )

    def _add_known(self, *values: str) -> None:
        self.redactor.add(*(Secret("secret", value, "") for value in values))

    def _description(self) -> str:
        """Return the description without a cut last word, which may be the start of a secret."""
        return re.sub(r"\S+…$", "…", self._task.description)

    def _checks(self) -> tuple[str, ...]:
        return self._task.offered_checks or self._task.options.checks

    def _gather_sessions(self) -> None:
        for number, session in enumerate(self._task.sessions):
            restore(self._home, self._task, session)
            try:
                path = transcript_of(session, self._home.env)
                if path is None and self._task.history.away:
                    raise FileNotFoundError(2, "It is still on the fleet")
                if path is None:
                    raise FileNotFoundError(2, "Its agent has deleted it")
                outgoing = OutgoingSession(
                    session, path, self._scratch / str(number), self._home.env
                )
                outgoing.gather(self.redactor, self._gauge)
            except (FileNotFoundError, PermissionError, OnwardError) as error:
                message = f"The {session.role} session {session.id}: {explain(error).message}"
                self.left_behind.append(Finding("missing_session", message))
                continue
            self._sessions.append(outgoing)
            self.left_behind += outgoing.left_behind()

    def _gather_documents(self, *, renew_handoff: bool) -> None:
        unfit = []
        for name, path in self._document_files():
            hidden = any(part.startswith(".") for part in name.split("/"))
            plain = not (hidden or path.is_symlink()) and re.match(RELATIVE_PATH, name)
            if plain and name == encodable(name) and path.stat().st_size <= MAX_DOCUMENT_BYTES:
                self.documents[name] = path.read_bytes()
            else:
                unfit.append(str(path))
        if unfit:
            self.left_behind.append(
                Finding("document", f"Hidden files, symbolic links or large files: {some(unfit)}")
            )
        if renew_handoff or HANDOFF_FILE not in self.documents:
            now, role = self._now, work_role(self._task)
            at_work = [each for each in self._sessions if each.role is role] or self._sessions
            digest = self._digest_of(at_work[-1]) if at_work else SessionDigest()
            outcome = StepOutcome(
                role, receipt_of_work(now), now.verdict, None, now.open_findings, now.holds
            )
            self.documents[HANDOFF_FILE] = handoff_text(self._task, outcome, digest).encode()
        text = self.documents[HANDOFF_FILE].decode(errors="surrogateescape")
        current = with_current_verdict(text, self._task, self._now)
        self.documents[HANDOFF_FILE] = current.encode(errors="surrogateescape")

    def _document_files(self) -> Iterator[tuple[str, Path]]:
        task, folder = self._task, Path(self._task.handoff_dir)
        files = folder.rglob("*") if task.has_own_handoff_dir else [folder / HANDOFF_FILE]
        for path in filter(Path.is_file, files):
            is_ours = path.name in handoff_dir.CARRIED or path.name.startswith(".")
            if path.name == HANDOFF_FILE or not is_ours:
                yield str(path.relative_to(folder)), path
        if self._main != self.code.root:
            yield from self._plans_in_main()

    def _plans_in_main(self) -> Iterator[tuple[str, Path]]:
        """Yield the uncommitted files in the main checkout that the task's own sessions wrote.

        The other files there are other work, and are reported as left behind.
        """
        others = []
        names = uncommitted(self._main)
        encrypted = encrypted_paths(Index(self._main), map(os.fsencode, names))
        for name in names:
            path = self._main / name
            digests = map(self._digest_of, self._sessions)
            may_go = path.is_file() and os.fsencode(name) not in encrypted
            if may_go and any(str(path) in digest.files_changed for digest in digests):
                yield f"{_FROM_MAIN}/{name}", path
            else:
                others.append(name)
        if others:
            message = f"Uncommitted in the main checkout: {some(others, 30)}"
            self.left_behind.append(Finding("main_checkout", message))

    def _digest_of(self, session: OutgoingSession) -> SessionDigest:
        if session not in self._digests:
            self._digests[session] = digest_session(session.reader())
        return self._digests[session]

    def _write_members(self) -> None:
        self.members[BUNDLE] = self._scratch / BUNDLE
        self.code.write_bundle(self.members[BUNDLE])
        self.members |= {lfs_member(file.name): file for file in self._lfs}
        for number, session in enumerate(self._sessions):
            session.redact(self.redactor, self._gauge)
            self.members |= {session_member(number, k): path for k, path in session.files.items()}
        for number, (name, data) in enumerate(self.documents.items()):
            file = self.members[handoff_member(name)] = self._scratch / f"document-{number}"
            file.write_bytes(redact_bytes(data, self.redactor))

    def _places(self) -> Places:
        env = self._home.env
        return Places(
            checkout=str(self.code.root),
            main=str(self._main),
            home=env.get("HOME", ""),
            handoff_dir=self._task.handoff_dir,
            agent_homes={name: str(AGENTS[name].home(env)) for name in AgentName},
        )

    def _code(self) -> Code:
        task, root = self._task, self.code.root
        branch, base = current_branch(root), task.options.base
        if task.own_worktree:
            branch, base = branch or task.own_worktree.branch, task.own_worktree.base
        elif (checkout := Checkout(root)).on_trunk or branch == base or is_shared_branch(branch):
            branch, base = None, branch
        else:
            base = base or (checkout.trunk and checkout.trunk.removeprefix("origin/"))
        subfolder = os.path.relpath(task.folder, root)
        return Code(
            snapshot=self.code.snapshot,
            branch=branch,
            base=base,
            subfolder=None if subfolder == "." else subfolder,
            needs=tuple(self.code.needs),
            lfs=tuple(file.name for file in self._lfs),
            original=self.code.original,
            start=start_commit(task),
        )

"""Rebuilding each task's history from a database of format 1.

Format 1 overwrote a task's role, review and verdict, and did not record what a run was for. The
runs' logs fill those gaps where they still exist. This module writes plain JSON and uses none of
the model's types, so that later changes to them cannot change what it does.
"""

import os
import re
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

Json = dict[str, Any]

_KEPT_FIELDS = """name id folder handoff_dir description options charter branch sessions port
    worktree settings_dir lineage began_in issue""".split()
_FACTS = """steps last_message receipt findings denials outside written tools skills cost_usd
    tokens limited resets_at""".split()
_LIVE = "working in_tool checking quiet stuck limited".split()
# How format 1's prompts opened, for each role but `implement`, and for Onward's own requests.
_ROLES = {"think it through": "brainstorm", "test what": "test", "review what": "review"}
_REQUESTS = {
    "Review the diff below": "review",
    "To land this task": "resolve",
    "Another session has reviewed": "findings",
    "The task did not land": "landing",
}


def convert(
    connection: sqlite3.Connection,
    state: Path,
    tasks: list[tuple[str]],
    runs: list[tuple[str, str]],
    messages: list[tuple[str, str, int]],
) -> None:
    """Write format 1's rows into the empty tables of format 2."""
    for (record,) in tasks:
        task = msgspec.json.decode(record)
        own_runs = [msgspec.json.decode(run) for owner, run in runs if owner == task["id"]]
        said = [(text, bool(done)) for owner, text, done in messages if owner == task["id"]]
        old = _OldTask(task, sorted(own_runs, key=lambda run: run["started"]), said, state)
        row = (task["id"], task["name"], _json(old.record()))
        connection.execute("INSERT INTO tasks VALUES (?, ?, ?)", row)
        for entry in old.history():
            run = entry["run"] if entry["kind"] in ("run", "run_end") else None
            connection.execute(
                "INSERT INTO history (subject, at, kind, run, record) VALUES (?, ?, ?, ?, ?)",
                (task["id"], entry["at"], entry["kind"], run, _json(entry)),
            )
        connection.executemany("INSERT INTO runs VALUES (?, ?, ?, ?)", old.run_rows())


class _OldTask:
    def __init__(
        self, task: Json, runs: list[Json], messages: list[tuple[str, bool]], state: Path
    ) -> None:
        self._task, self._runs, self._state = task, runs, state
        self._unplaced = messages  # those that have no entry yet, each with `delivered`
        self._entries: list[Json] = []
        self._question: Json | None = None  # the one that the next message answers
        self._verdict: Json | None = None
        review = task.get("review") if task["role"] == "review" else None
        self._work_role: str = review["of_role"] if review else task["role"]

    def record(self) -> Json:
        task = self._task
        record = {name: task[name] for name in _KEPT_FIELDS if name in task}
        agent = self._own_agent()
        own = task["options"][agent] | {"model": self._own_model(agent)}
        tracked = ("first_tree", "base_tree", "byproducts")
        return record | {
            "options": task["options"] | {"agent": agent, agent: own},
            "role_agents": {self._work_role: agent},
            "tracked": {name: task[name] for name in tracked if name in task},
            "offered_checks": (task.get("received") or {}).get("checks", []),
        }

    def run_rows(self) -> Iterator[tuple[str, str, str, str]]:
        for run in filter(_has_agent, self._runs):
            live = {"updated": run["updated"], "facts": _facts(run)}
            progress = live | _fields(run, "keeper", "supervisor", "processes")
            setup = _fields(run, "executable", "wants_baseline", "call", "depth", "limits")
            yield run["id"], self._task["id"], _json(progress), _json(setup)

    def history(self) -> list[Json]:
        parcels = (self._task.get("received") or {}).get("parcels", [])
        idle = [run["id"] for run in self._runs if not _has_agent(run)]
        arrivals = dict(zip(reversed(idle), reversed(parcels), strict=False))
        earlier = None
        for run in self._runs:
            if _has_agent(run):
                self._add_run(run, earlier)
            else:
                self._add_arrival_or_adoption(run, arrivals.get(run["id"]))
            earlier = run
        self._add_present_state(self._runs[-1]["updated"] if self._runs else 0)
        return self._entries

    def _add(self, kind: str, at: float, **fields: Any) -> Json:
        self._entries.append({"kind": kind, "id": os.urandom(6).hex(), "at": at, **fields})
        return self._entries[-1]

    def _add_arrival_or_adoption(self, run: Json, parcel: str | None) -> None:
        """Add an arrival or an adoption. Format 1 stored either as a run with no agent."""
        at, sessions = run["started"], self._task["sessions"]
        role = self._work_role if run is self._runs[-1] else "implement"
        later = [each for each in self._runs if each["started"] > at and _has_agent(each)]
        asked_later = {text for each in later for text in self._asked_in(each) or ()}
        self._add_messages(at, role, lambda text: _start_of(text) not in asked_later)
        if parcel:
            sender = self._task["received"]["sender"]
            self._add_question(run, role, sender=sender)
            agent = self._own_agent()
            about = {"parcel": parcel, "taken_from": sender, "role": role, "agent": agent}
            self._add("arrival", at, id=run["id"], **about)
        elif sessions:
            first = sessions[-1] if run is self._runs[-1] else sessions[0]
            about = {"role": first["role"], "agent": first["agent"], "session": first["id"]}
            self._add("adoption", at, id=run["id"], **about)
        else:
            self._add("created", at, id=run["id"])
        self._add_verdict(run, is_review=False)

    def _add_run(self, run: Json, earlier: Json | None) -> None:
        role, request = self._role_and_request(run)
        agent, is_review, at = self._agent_of(run), request == "review", run["started"]
        options, review = self._task["options"], self._task.get("review") or {}
        if request == "resolve":
            self._add_conflict(at)
        asked = self._asked_in(run)
        if asked is not None:
            self._add_messages(at, role, lambda text: _start_of(text) in asked)
        elif not request:  # its log is gone: it was started by the next message, if by any
            first = self._unplaced[:1]
            self._add_messages(at, role, lambda text: (text, True) in first)
        tree = (run.get("verdict") or {}).get("tree") if is_review else None
        if is_review and not any(self._is_review(each) for each in self._after(run)):
            tree = review.get("tree", tree)
        spec = {
            "purpose": request if request in ("review", "resolve") else "work",
            "role": role,
            "agent": agent,
            "model": options[agent]["model"],
            "permissions": "read" if is_review else options["permissions"],
        }
        start = {
            "owner": run.get("owner", ""),
            "mends": request if request in ("findings", "landing") else None,
            "starts_afresh": bool(earlier and earlier["state"] == "done" and not is_review),
            "require_verified": run.get("require_verified", False),
        }
        self._add("run", at, run=run["id"], spec=spec, reviewed_tree=tree, **start)
        if run.get("baseline") and not is_review:
            self._add("baseline", at, run=run["id"], tree=None, checks=run["baseline"])
        self._add_ending(run, spec, tree)

    def _add_ending(self, run: Json, spec: Json, reviewed_tree: str | None) -> None:
        is_review, state = spec["purpose"] == "review", run["state"]
        at, receipt = run.get("ended") or run["updated"], run.get("receipt")
        is_renewed = run.get("verdict") and _occasion(run["verdict"]) != "step"
        if not (is_review or is_renewed):
            self._add_verdict(run, is_review=False)
        if is_review and receipt and state in ("done", "rejected"):
            state, said = "done", {"summary": receipt["summary"], "findings": receipt["issues"]}
            self._add("review", at, run=run["id"], agent=spec["agent"], tree=reviewed_tree, **said)
        self._add_question(run, spec["role"])
        if state not in _LIVE or run is not self._runs[-1]:
            changes = None if is_review else _changes(run)
            ending = {"problem": run.get("problem"), "facts": _facts(run) | {"changes": changes}}
            state = "lost" if state in _LIVE else state
            self._add("run_end", at, run=run["id"], state=state, **ending)
        self._add_verdict(run, is_review=is_review)

    def _add_verdict(self, run: Json, *, is_review: bool) -> None:
        """Add the run's verdict, unless it is a copy of the one before.

        In format 1, a review copied the work's verdict, and `check` and `land` overwrote the latest
        run's.
        """
        verdict, earlier = run.get("verdict"), self._verdict
        if verdict is None or (verdict == earlier and (is_review or self._is_listed(run))):
            return
        self._verdict, occasion = verdict, _occasion(verdict)
        if occasion == "step" and _has_agent(run) and not is_review:
            at, step = run.get("ended") or run["updated"], run["steps"]
            self._add("verdict", at, verdict=verdict, occasion="step", run=run["id"], step=step)
            return
        base = (self._task.get("worktree") or {}).get("base") if occasion == "landing" else None
        about = {
            "occasion": "landing" if base else "check",
            "run": None if is_review or not _has_agent(run) else run["id"],
            "changes": _changes(run),
            "merged": base,
            "passed_alone": bool(base and earlier and earlier["judgement"] == "verified"),
        }
        self._add("verdict", run["updated"], verdict=verdict, **about)
        if base and verdict["judgement"] in ("contradicted", "stale"):
            problem = {"kind": "did_not_hold", "message": verdict["reason"], "hint": ""}
            self._add("landing", run["updated"], base=base, problem=problem)

    def _is_listed(self, run: Json) -> bool:
        verdicts = (entry for entry in self._entries if entry["kind"] == "verdict")
        return any(entry["run"] == run["id"] for entry in verdicts)

    def _add_question(self, run: Json, role: str, sender: str | None = None) -> None:
        receipt, self._question = run.get("receipt"), None
        if not receipt or run["state"] not in ("needs_input", "blocked"):
            return
        text = receipt["question"]
        if receipt["status"] == "NEEDS_USER_INPUT":
            text = text or receipt["summary"] or "\n".join(receipt["issues"]) or run["last_message"]
        if text:
            about = {"needs_answer": run["state"] == "needs_input", "sender": sender}
            at, by = run.get("ended") or run["updated"], None if sender else run["id"]
            self._question = self._add("question", at, role=role, text=text, run=by, **about)

    def _add_messages(self, at: float, role: str, belongs: Callable[[str], bool]) -> None:
        """Add the next delivered messages, for as long as they belong here."""
        while self._unplaced and self._unplaced[0][1] and belongs(self._unplaced[0][0]):
            self._add_next_message(at, role)

    def _add_next_message(self, at: float, role: str) -> None:
        (text, delivered), *self._unplaced = self._unplaced
        question, self._question = self._question, None
        answers = question["id"] if question else None
        message = self._add("message", at, role=role, text=text, answers=answers)
        if delivered:
            self._add("delivered", at, messages=[message["id"]])

    def _add_conflict(self, at: float) -> None:
        """Add the conflict that is still open, if any.

        Format 1 kept its files, but not how to land.
        """
        worktree = self._task.get("worktree") or {}
        if worktree.get("conflicts") and all(each["kind"] != "conflict" for each in self._entries):
            self._add("conflict", at, base=worktree["base"], files=worktree["conflicts"])

    def _add_present_state(self, at: float) -> None:
        task = self._task
        self._question = None  # a message that still waits was written before it was asked
        while self._unplaced:
            self._add_next_message(at, self._work_role)
        self._add_conflict(at)
        if landing := task.get("landing"):
            self._add("landing", at, base=landing["base"], landing=landing)
        if sent := task.get("sent"):
            stage = "taken" if sent["acknowledged"] else "sent" if sent["delivered"] else "sending"
            self._add("handover", at, stage=stage, to=sent["report"]["to"], sent=sent)
        if task["state"] == "closed":
            self._add("closed", at)

    def _role_and_request(self, run: Json) -> tuple[str, str | None]:
        """Return the run's role, and which of `_REQUESTS` Onward made of it, if any."""
        try:
            with (self._state / "runs" / run["id"] / "step-1/prompt.md").open("rb") as file:
                prompt = file.read().decode(errors="replace")
        except OSError:
            return self._guess_role_and_request(run)
        opening = prompt.partition("\n")[0]
        role = next((name for words, name in _ROLES.items() if words in opening), "implement")
        asked = (
            re.findall(r"(?m)^## Onward's request\n\n(.*)", prompt) if run.get("assigned") else []
        )
        return role, _request_in(asked[-1] if asked else "")

    def _guess_role_and_request(self, run: Json) -> tuple[str, str | None]:
        """Guess the role and the request of a run whose prompt is gone.

        The main clue is that only reviews and conflict resolutions never wanted a baseline.
        """
        task = self._task
        if run is self._runs[-1] and task["role"] == "review" and task.get("review"):
            return "review", "review"
        if not run.get("assigned"):
            return (self._work_role if run is self._runs[-1] else "implement"), None
        if run["wants_baseline"]:
            return "implement", "findings" if task.get("review") else "landing"
        # A reviewer only reads, and carried the verdict of the run before it.
        before = self._runs[self._runs.index(run) - 1]
        is_review = task.get("review") and run["verdict"] == before["verdict"]
        is_review = is_review or (task.get("review") or {}).get("of_run") == before["id"]
        return ("review", "review") if is_review else ("implement", "resolve")

    def _is_review(self, run: Json) -> bool:
        return _has_agent(run) and self._role_and_request(run)[1] == "review"

    def _after(self, run: Json) -> list[Json]:
        return self._runs[self._runs.index(run) + 1 :]

    def _asked_in(self, run: Json) -> set[str] | None:
        """Return the start of each message that the run's log has. None if that is gone."""
        with suppress(OSError, msgspec.DecodeError):
            lines = (self._state / "runs" / run["id"] / "events.jsonl").read_bytes().splitlines()
            events = (msgspec.json.decode(line) for line in lines if b'"asked"' in line)
            return {_start_of(event["text"]) for event in events if event["kind"] == "asked"}
        return None

    def _agent_of(self, run: Json) -> str:
        options = self._task["options"]
        if run is self._runs[-1]:
            return str(options["agent"])
        codex = Path(options["codex"]["command"] or "codex").name
        return "codex" if Path(run["executable"]).name == codex else "claude"

    def _own_agent(self) -> str:
        """Return the agent of the work. A review or a switch at a usage limit overwrote that."""
        task = self._task
        sessions = [each for each in task["sessions"] if each["role"] == self._work_role]
        is_reviewing = task["role"] != self._work_role
        agent: str = (
            sessions[-1]["agent"] if is_reviewing and sessions else task["options"]["agent"]
        )
        switches = [run for run in self._runs if any(map(_is_switch, run.get("findings", ())))]
        if switches and self._agent_of(switches[-1]) == agent and len(switches) % 2:
            return "claude" if agent == "codex" else "codex"
        return agent

    def _own_model(self, agent: str) -> str | None:
        """Return the work's model. The `--model` of a review by the same agent overwrote it."""
        stored: str | None = self._task["options"][agent]["model"]
        latest = {each["role"]: each for each in self._task["sessions"] if each["agent"] == agent}
        if not (stored and "review" in latest and self._work_role in latest):
            return stored
        works, reviews = (_last_model(latest[role]) for role in (self._work_role, "review"))
        return works if works and reviews and works != reviews else stored


def _last_model(session: Json) -> str | None:
    """Return the model that a session's transcript names last. Both agents spell it alike."""
    with suppress(OSError), Path(session["transcript"] or "").open("rb") as file:
        named = [name for line in file for name in re.findall(rb'"model": ?"([^"<\\]+)"', line)]
        return named[-1].decode(errors="replace") if named else None
    return None


def _has_agent(run: Json) -> bool:
    return bool(run["executable"])


def _is_switch(finding: Json) -> bool:
    return bool(finding["kind"] == "switched" and "has taken over" in finding["message"])


def _request_in(text: str) -> str | None:
    return next((name for start, name in _REQUESTS.items() if text.startswith(start)), None)


def _occasion(verdict: Json) -> str:
    """Return what a verdict was made for, by the folder that its first check logged to."""
    folder = Path(verdict["checks"][0]["log"]).parent.name if verdict["checks"] else ""
    return {"land": "landing", "recheck": "check"}.get(folder, "step")


def _changes(run: Json) -> Json:
    files = run.get("changes")
    if files is None:
        return {}
    lines = {name: sum(each[name] for each in files) for name in ("added", "removed")}
    return {"files": files, "whole_task": {"files": len(files), **lines} if files else None}


def _start_of(message: str) -> str:
    """Return as much of a message as a run's log is sure to have kept."""
    return message[:400]


def _facts(run: Json) -> Json:
    return _fields(run, *_FACTS)


def _fields(record: Json, *names: str) -> Json:
    return {name: record[name] for name in names if name in record}


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()

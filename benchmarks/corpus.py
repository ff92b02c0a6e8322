"""A seeded corpus of synthetic Claude Code transcripts, with the truth about it.

Files land in ``<root>/projects/<encoded cwd>/<session uuid>.jsonl``. The quirks that matter to a
parser are there: one API response is split over several ``assistant`` records that all repeat its
``usage``; a tool's output is stored twice; content is a string or a list; some records have no
``message``.
"""

from __future__ import annotations

import json
import random
import re
import string
import uuid
from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, BinaryIO

Json = dict[str, Any]

MB = 1_000_000
START = datetime(2026, 1, 5, 9, tzinfo=UTC)
MODELS = ("claude-sonnet-4-5-20250929", "claude-opus-4-5-20251101")
TOOL_WEIGHTS = {"Bash": 40, "Read": 32, "Edit": 21, "Write": 7}
CONTEXT_LIMIT = 180_000
ALNUM = string.ascii_letters + string.digits
WORDS = """
    account buffer cache client config count cursor data entry error event field file
    filter graph handle header index item job key limit line list load lock message
    model name node offset order parse path payload queue range read record request
    result retry route row schema server session size state status store stream table
    task test text time token type update user value worker write
""".split()
LINE_SHAPES = (
    "def {a}_{b}(self, {c}: int = {n}) -> {d}:",
    '    {a}_{b} = self.{c}.get("{d}", {n})',
    "    if not {a}.{b} or len({c}_{d}) > {n}:",
    '        raise ValueError(f"bad {a} {{{b}!r}} in {c}")',
    "    return [{a} for {a} in {b}.{c}() if {a}.{d}]",
    "    # The {a} keeps its {b} until the {c} has a {d}.",
    '\t{a}.{b} = re.compile(r"\\b{c}\\d+")',
    "tests/test_{a}.py::test_{b}_{c} \x1b[32mPASSED\x1b[0m [{n}]",
    "{h} {a}: fix {b} {c} → {d} ✓",
    "",
)


@dataclass
class Truth:
    """What a correct parser must report for the whole corpus."""

    sessions: int = 0
    bytes: int = 0
    records: int = 0
    assistant_records: int = 0
    api_responses: int = 0
    planted_secrets: int = 0
    tool_calls: Counter[str] = field(default_factory=Counter)
    tokens: Counter[str] = field(default_factory=Counter)


class Faker:
    """Seeded source of identifiers, prose and code-like text."""

    def __init__(self, seed: int, pool_size: int = 100_000) -> None:
        self.rng = random.Random(seed)
        self._lines = [self._line() for _ in range(pool_size)]

    def _line(self) -> str:
        a, b, c, d = self.rng.choices(WORDS, k=4)
        n, h = self.rng.randrange(1000), f"{self.rng.getrandbits(28):07x}"
        return self.rng.choice(LINE_SHAPES).format(a=a, b=b, c=c, d=d, n=n, h=h)

    def uuid(self) -> str:
        return str(uuid.UUID(int=self.rng.getrandbits(128), version=4))

    def token(self, prefix: str, length: int = 22) -> str:
        return prefix + "".join(self.rng.choices(ALNUM, k=length))

    def prose(self, low: int, high: int) -> str:
        words = self.rng.choices(WORDS, k=self.rng.randint(low, high))
        return " ".join(words).capitalize() + "."

    def lines(self, median: int) -> list[str]:
        """Return a heavy-tailed number of lines, at most 2,000."""
        count = min(2000, 1 + int(median * self.rng.lognormvariate(0, 1.1)))
        return self.rng.choices(self._lines, k=count)

    def code(self, median: int) -> str:
        return "\n".join(self.lines(median))


class SessionWriter:
    """Writes one transcript and adds what it wrote to the shared truth."""

    def __init__(
        self, out: BinaryIO, fake: Faker, truth: Truth, session_id: str, cwd: str, secrets: float
    ) -> None:
        self.out, self.fake, self.rng, self.truth = out, fake, fake.rng, truth
        self.session_id, self.cwd, self.secret_rate = session_id, cwd, secrets
        self.model = self.rng.choice(MODELS)
        self.clock = START + timedelta(minutes=self.rng.randrange(90 * 24 * 60))
        self.parent: str | None = None
        self.context = 12_000

    def fill(self, size: int) -> None:
        """Write whole turns until the file holds at least ``size`` bytes."""
        while self.out.tell() < size:
            self._prompt()
            for _ in range(self.rng.randint(1, 25)):
                self._tool_round()
                if self.out.tell() >= size:
                    break
            self._response([{"type": "text", "text": self.fake.prose(20, 200)}], "end_turn")

    def _write(self, record: Json) -> None:
        line = json.dumps(record, ensure_ascii=False, separators=(",", ":")).encode() + b"\n"
        self.out.write(line)
        self.truth.bytes += len(line)
        self.truth.records += 1

    def _emit(self, kind: str, message: Json, **extra: Any) -> None:
        self.clock += timedelta(milliseconds=self.rng.randint(50, 6000))
        record_id = self.fake.uuid()
        self._write(
            {
                "parentUuid": self.parent,
                "isSidechain": False,
                "userType": "external",
                "cwd": self.cwd,
                "sessionId": self.session_id,
                "version": "2.1.0",
                "gitBranch": "main",
                "type": kind,
                "message": message,
                "uuid": record_id,
                "timestamp": self._now(),
                **extra,
            }
        )
        self.parent = record_id

    def _now(self) -> str:
        return self.clock.isoformat(timespec="milliseconds").replace("+00:00", "Z")

    def _prompt(self) -> None:
        message_id = self.fake.uuid()
        snapshot = {"messageId": message_id, "trackedFileBackups": {}, "timestamp": self._now()}
        self._write(
            {
                "type": "file-history-snapshot",
                "messageId": message_id,
                "isSnapshotUpdate": False,
                "snapshot": snapshot,
            }
        )
        self._emit("user", {"role": "user", "content": self.fake.prose(5, 80)})

    def _response(self, blocks: list[Json], stop_reason: str) -> None:
        """Write one API response as one record per block, each repeating the usage."""
        created = self.rng.randint(100, 4000)
        tokens = {
            "input_tokens": self.rng.randint(1, 12),
            "cache_creation_input_tokens": created,
            "cache_read_input_tokens": self.context,
            "output_tokens": self.rng.randint(20, 1500),
        }
        self.context = self.context + created if self.context < CONTEXT_LIMIT else 20_000
        self.truth.tokens.update(tokens)
        self.truth.api_responses += 1
        self.truth.assistant_records += len(blocks)
        message_id, request_id = self.fake.token("msg_01"), self.fake.token("req_01")
        for block in blocks:
            message = {
                "model": self.model,
                "id": message_id,
                "type": "message",
                "role": "assistant",
                "content": [block],
                "stop_reason": stop_reason if block is blocks[-1] else None,
                "stop_sequence": None,
                "usage": {**tokens, "service_tier": "standard"},
            }
            self._emit("assistant", message, requestId=request_id)

    def _tool_round(self) -> None:
        blocks: list[Json] = []
        if self.rng.random() < 0.4:
            thinking, signature = self.fake.prose(20, 200), self.fake.token("E", 300)
            blocks.append({"type": "thinking", "thinking": thinking, "signature": signature})
        if self.rng.random() < 0.6:
            blocks.append({"type": "text", "text": self.fake.prose(5, 50)})
        count = self.rng.choice((1, 1, 1, 2, 3))
        results: list[tuple[Json, Json]] = []
        for name in self.rng.choices(list(TOOL_WEIGHTS), list(TOOL_WEIGHTS.values()), k=count):
            call_id = self.fake.token("toolu_01")
            arguments, shown, stored = self._tool(name)
            blocks.append({"type": "tool_use", "id": call_id, "name": name, "input": arguments})
            results.append(
                ({"tool_use_id": call_id, "type": "tool_result", "content": shown}, stored)
            )
            self.truth.tool_calls[name] += 1
        self._response(blocks, "tool_use")
        for block, stored in results:
            self._emit("user", {"role": "user", "content": [block]}, toolUseResult=stored)

    def _tool(self, name: str) -> tuple[Json, str, Json]:
        """Return a call's input, the text the model saw, and its ``toolUseResult``."""
        fake, word = self.fake, self.rng.choice(WORDS)
        path = f"{self.cwd}/src/{word}.py"
        if name == "Bash":
            stdout = fake.code(25)
            if self.rng.random() < self.secret_rate:
                stdout += "\n" + fake.token("ghp_", 36)  # Random, so valid nowhere.
                self.truth.planted_secrets += 1
            arguments = {
                "command": f"pytest -q tests/test_{word}.py",
                "description": fake.prose(3, 8),
            }
            return arguments, stdout, {"stdout": stdout, "stderr": "", "interrupted": False}
        if name == "Read":
            lines = fake.lines(120)
            shown = "\n".join(f"{number:6}→{line}" for number, line in enumerate(lines, 1))
            file = {
                "filePath": path,
                "content": "\n".join(lines),
                "numLines": len(lines),
                "startLine": 1,
                "totalLines": len(lines),
            }
            return {"file_path": path}, shown, {"type": "text", "file": file}
        if name == "Edit":
            old, new = fake.code(4), fake.code(6)
            stored: Json = {
                "filePath": path,
                "oldString": old,
                "newString": new,
                "originalFile": fake.code(120),
                "structuredPatch": [],
                "userModified": False,
                "replaceAll": False,
            }
            arguments = {"file_path": path, "old_string": old, "new_string": new}
            return arguments, f"The file {path} has been updated.", stored
        content = fake.code(60)
        stored = {"type": "create", "filePath": path, "content": content, "structuredPatch": []}
        return (
            {"file_path": path, "content": content},
            f"File created successfully at: {path}",
            stored,
        )


def generate(
    root: Path, sessions: int, total_mb: float, seed: int = 0, secret_rate: float = 0.01
) -> Truth:
    """Write the corpus under ``root``; session sizes are log-normal."""
    fake, truth = Faker(seed), Truth(sessions=sessions)
    weights = [fake.rng.lognormvariate(0, 1) for _ in range(sessions)]
    weight_left = sum(weights)
    for weight in weights:
        # Share out what is left, so that one session's overshoot does not add up.
        size = (total_mb * MB - truth.bytes) * weight / max(weight, weight_left)
        weight_left -= weight
        cwd = f"/home/dev/src/{fake.rng.choice(WORDS[:20])}-service"
        folder = root / "projects" / re.sub(r"[^A-Za-z0-9]", "-", cwd)
        folder.mkdir(parents=True, exist_ok=True)
        session_id = fake.uuid()
        with (folder / f"{session_id}.jsonl").open("wb") as out:
            writer = SessionWriter(out, fake, truth, session_id, cwd, secret_rate)
            writer.fill(max(1, int(size)))
    return truth

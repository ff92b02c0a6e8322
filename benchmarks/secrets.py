"""How many made-up secrets get through, and what is masked in transcripts that have none."""

import json
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measuring import Figure, scratch_machine
from benchmarks.secret_kinds import Planted, planted
from onward.parcels import records
from onward.redaction.scanning import Secret, find_secrets
from tests.rig.machine import Machine
from tests.rig.team import write_ssh_key
from tests.rig.transcripts import claude, save


def figures(folder: str | None = None) -> Iterator[Figure]:
    secrets = planted()
    readers = {"a parcel's receiver": _received, "a handoff": _handoff, "`sessions`": _listed}
    for place, read in readers.items():
        with scratch_machine(stand_in_agents=True) as machine:
            shown = read(machine, secrets)
        assert "[REDACTED " in shown
        leaked = [each.kind for each in secrets if each.shows_in(shown)]
        name = f"Secrets that reach {place}, of {len(secrets)}"
        yield Figure(name, len(leaked), len(secrets) // 40, "kinds", ", ".join(leaked))
    if folder:
        yield _false_alarms(Path(folder))


def _received(sender: Machine, secrets: list[Planted]) -> str:
    transcript = _session(sender, 0, [each.text for each in secrets])
    assert sender.onward("task", "adopt", transcript.stem, "--task", "t", "-C", ".").code == 0
    key, parcel = sender.root / "bob", sender.root / "t.zip"
    assert sender.onward("send", "t", "--key", write_ssh_key(key), "--file", parcel).code == 0
    with scratch_machine(stand_in_agents=True) as receiver:
        receiver.git("pull", "-q", "--rebase", sender.project)
        taken = receiver.onward("take", parcel, "--identity", key)
        files = [Path(taken["sessions"][0]["transcript"]), *receiver.root.rglob("HANDOFF.md")]
        return taken.out + "".join(file.read_text() for file in files)


def _handoff(machine: Machine, secrets: list[Planted]) -> str:
    notes = "## Key Decisions\n" + "\n\n".join(f"```\n{each.text}\n```" for each in secrets)
    written = machine.onward("handoff", "write", "--from", "-", "--yes", stdin=notes.encode())
    return Path(written["file"]).read_text()


def _listed(machine: Machine, secrets: list[Planted]) -> str:
    for number, each in enumerate(secrets):
        _session(machine, number, [f"Look: {each.text}"])
    listings = [
        machine.onward("sessions", *words, "--limit", "1000")
        for words in ((), ("--search", "Look"))
    ]
    assert all(len(each.json) == len(secrets) for each in listings)
    return json.dumps([each.json for each in listings])


def _session(machine: Machine, number: int, texts: list[str]) -> Path:
    id_ = f"{number:08}-0000-4000-8000-000000000000"
    said = (claude("user", text, cwd=machine.project, sessionId=id_) for text in texts)
    return Path(save(machine.home / f".claude/projects/p/{id_}.jsonl", *said))


def _false_alarms(folder: Path) -> Figure:
    """Count the distinct values that the quick rules find. The target is 5 in a megabyte."""
    files = sorted(path for path in folder.rglob("*") if path.suffix in (".jsonl", ".md"))
    if not files:
        raise SystemExit(f"There is no .jsonl or .md file in {folder}.")
    found = {each.value: each for file in files for each in _found_in(file)}
    megabytes = sum(file.stat().st_size for file in files) / 1e6
    listed = "".join(f"\n  {each.label} after {each.before!r}" for each in found.values())
    detail = f"{len(files)} files of {megabytes:.1f} MB{listed}"
    return Figure("False alarms", len(found), max(round(5 * megabytes), 1), "values", detail)


def _found_in(file: Path) -> Iterator[Secret]:
    texts = [file.read_text(errors="replace")]
    if file.suffix == ".jsonl":
        decoded = filter(None, map(records.decode, file.read_bytes().splitlines()))
        texts = [text for record in decoded for text in records.strings_in(record) or ()]
    for text in texts:
        yield from find_secrets(text.encode(errors="replace"), thorough=False)

"""Reading a handoff against the folder as it is now."""

from datetime import date
from pathlib import Path

from onward.handoff import citations, markdown
from onward.handoff.checkout import Checkout
from onward.handoff.drift import Drift
from onward.handoff.facts import Recorded, next_steps, recorded_in
from onward.handoff.markdown import Document
from onward.model.handoff import Artifact, HandoffCheck, Progress, Scenario
from onward.model.task import RECEIPT_FILE
from onward.model.verdict import Finding

STALE_AFTER_DAYS = 7


def check_handoff(file: Path, folder: Path, today: date) -> HandoffCheck:
    document = markdown.parse(markdown.read_text(file))
    recorded = recorded_in(document)
    checkout = Checkout(folder, unseen=(file, file.with_name(RECEIPT_FILE)))
    drift = Drift(recorded, checkout, None if recorded.commit else _commit_of(file, checkout))
    artifacts, about_files = _artifacts(document, checkout, drift)
    found = [*drift.about_repository(), *about_files]
    scenario = _scenario(recorded, found, today)
    if scenario is Scenario.UNKNOWN:
        recorded.warnings.append(
            "It gives no status, branch or commit, so there is little to compare."
        )
    written = str(recorded.dates[0]) if len(recorded.dates) == 1 else None
    steps = next_steps(document)
    return HandoffCheck(
        str(file), scenario, recorded.status, found, steps, artifacts, written, recorded.warnings
    )


def _scenario(recorded: Recorded, drift: list[Finding], today: date) -> Scenario:
    if recorded.status is Progress.COMPLETE:
        return Scenario.COMPLETE
    if recorded.dates and (today - max(recorded.dates)).days > STALE_AFTER_DAYS:
        return Scenario.STALE
    if drift:
        return Scenario.DIVERGED
    if recorded.status:
        return Scenario.INCOMPLETE
    comparable = recorded.branch or recorded.commit or recorded.dirty is not None
    return Scenario.CLEAN if comparable else Scenario.UNKNOWN


def _commit_of(file: Path, checkout: Checkout) -> str | None:
    """Return the commit that gave the file its present text, if one did."""
    if not file.is_relative_to(checkout.root) or checkout.ask("status", "-s", "--", str(file)):
        return None
    return checkout.ask("rev-list", "-1", "HEAD", "--", str(file)) or None


def _artifacts(
    document: Document, checkout: Checkout, drift: Drift
) -> tuple[list[Artifact], list[Finding]]:
    def is_a_file(name: str) -> bool:
        return checkout.has(name) or bool(drift.was_there(checkout.locate(name) or name))

    listed = citations.listed_in(document, is_a_file)
    artifacts, found, seen = [], [], set()
    for cited in (*listed, *citations.mentioned_in(document)):
        path = None if citations.is_url(cited) else checkout.locate(cited)
        if (path or cited) in seen or (path and not checkout.is_work(path)):
            continue
        seen.add(path or cited)
        if path is None:
            state = "url" if citations.is_url(cited) else "outside"
            artifacts += [Artifact(cited, state)] if cited in listed else []
            continue
        state = citations.kind_of(checkout.root / path)
        if state == "missing":
            was_there = drift.was_there(path)
            if not (was_there or cited in listed):
                continue  # a file yet to be made, or no path at all
            found += [drift.about_file(path, gone=True)] if was_there is not False else []
        elif drift.has_changed(path):
            state = "changed"
            found.append(drift.about_file(path, gone=False))
        artifacts.append(Artifact(cited, state))
    return artifacts, found

"""What the guard's last verdict on a session is worth now."""

from pathlib import Path

from msgspec.structs import replace

from onward.actions.guard._known_results import draft_task
from onward.model.guard import GuardedSession
from onward.model.options import Options
from onward.model.verdict import Judgement
from onward.tasks.observing import FolderReader


def current_verdict(session: GuardedSession, read_folder: FolderReader) -> tuple[Judgement, str]:
    """Return the verdict and its reason. The folder is read only if that could make it stale."""
    verdict, place = session.verdicts[-1].verdict, session.latest.checked_in or session.folder
    has_changed = False
    if verdict.judgement is Judgement.VERIFIED:
        draft = replace(draft_task(session.id, Path(place), Options()), history=session.history)
        folder = read_folder(draft)
        has_changed = folder is not None and folder.differs_from(verdict)
    word = verdict.word(verdict.holds, tree_changed=has_changed)
    if word is verdict.judgement:
        return word, verdict.reason
    if has_changed:
        return word, "the files have changed since the guard checked them"
    return word, f"{verdict.reason}, but a change needs review"

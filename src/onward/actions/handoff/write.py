"""`handoff write`: draft a handoff, and save it once it is approved."""

from contextlib import suppress
from pathlib import Path

from onward.actions.handoff.check import (
    existing_folder,
)
from onward.handoff import files, markdown
from onward.handoff.checkout import Checkout
from onward.handoff.facts import transcripts_in
from onward.model.errors import OnwardError
from onward.model.handoff import Draft, Progress
from onward.model.session_digest import SessionDigest
from onward.model.text import today
from onward.system.home import Home


def draft_handoff(
    home: Home,
    folder: Path,
    authored: str,
    *,
    source: str | None = None,
    status: Progress | None = None,
    role: str | None = None,
) -> Draft:
    """Return a draft of the shared handoff, without writing it.

    `source` is a task or a session. The default is the caller's session, else the folder's newest.
    """
    from onward.actions.session.audit import locate
    from onward.evidence.session_digest import digest_session
    from onward.handoff.writing import Material, compose
    from onward.redaction import count_masks
    from onward.redaction.known_values import found_in, known_values
    from onward.sessions.locating import calling, newest_in
    from onward.sessions.reader import SessionReader

    folder = existing_folder(folder)
    checkout = Checkout(folder)
    file = files.shared_file(checkout.root)
    located = locate(home, source) if source else calling(home.env)
    located = located or newest_in({folder, checkout.root}, home.env)
    transcript = str(located.path) if located else None
    earlier = [path for path in _transcripts_listed_in(file) if path != transcript]
    material = Material(
        authored=authored,
        session=digest_session(SessionReader(*located)) if located else SessionDigest(),
        transcripts=[*earlier, *filter(None, [transcript])],
        status=status,
        role=role,
        known=(*known_values(folder, home.env), *found_in([authored])),
    )
    text = compose(material, checkout, today())
    return Draft(str(file), text, count_masks(text), transcript)


def save_handoff(draft: Draft) -> Draft:
    replaced = files.save_shared(Path(draft.file).parents[1], draft.draft)
    draft.written, draft.replaced = True, str(replaced) if replaced else None
    return draft


def _transcripts_listed_in(file: Path) -> list[str]:
    with suppress(OnwardError, OSError):
        return transcripts_in(markdown.parse(markdown.read_text(file)))
    return []

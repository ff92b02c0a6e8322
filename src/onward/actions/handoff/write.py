"""`handoff write`: draft a handoff, and save exactly that draft once it is approved."""

from contextlib import suppress
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from onward.actions.handoff.check import existing_folder
from onward.handoff import drafts, files, markdown
from onward.handoff.checkout import Checkout
from onward.handoff.drafts import Shown
from onward.handoff.facts import transcripts_in
from onward.handoff.home_folder import without_home
from onward.handoff.striking import strike, strike_deleted
from onward.handoff.writing import Material, compose
from onward.model.errors import ErrorKind, OnwardError
from onward.model.handoff import Draft, Progress
from onward.model.session_digest import SessionDigest
from onward.model.text import one_line, today
from onward.redaction import count_masks
from onward.system.files import user_home
from onward.system.home import Home


class Request(Struct, frozen=True, kw_only=True):
    """What to make a draft from: notes and a session, or else an earlier draft."""

    notes: str = ""
    source: str | None = None  # a task or session. Default: the caller's, else the folder's newest
    status: Progress | None = None
    role: str | None = None
    draft_id: str | None = None
    strike: tuple[str, ...] = ()


def draft_handoff(home: Home, folder: Path, request: Request, *, approved: bool = False) -> Draft:
    """Return a draft of the shared handoff, without writing the handoff.

    If it is `approved` already, nobody will read it first. It is then the draft that was shown for
    this request or, if there is none, a new one that does not quote the conversation.
    """
    folder = existing_folder(folder)
    checkout = Checkout(folder)
    phrases = tuple(line for each in request.strike for line in each.splitlines() if line.strip())
    request = replace(request, strike=phrases)
    if request.draft_id is not None:
        shown = _revised(drafts.named(checkout.root, request.draft_id), request)
    else:
        shown = _composed(home, folder, checkout, request, approved=approved)
    file = files.shared_file(checkout.root)
    draft = Draft(str(file), shown.text, count_masks(shown.text), shown.transcript)
    with suppress(OSError):  # a sandbox that can write nowhere can still show a draft
        if not approved:
            drafts.keep(checkout.root, shown)
        draft.draft_id = shown.id
    return draft


def save_handoff(draft: Draft) -> Draft:
    replaced = files.save_shared(Path(draft.file).parents[1], draft.draft)
    draft.written, draft.replaced = True, str(replaced) if replaced else None
    discard_drafts(draft)
    return draft


def discard_drafts(draft: Draft) -> None:
    """Forget this draft and the project's others, so that none can be approved by mistake."""
    drafts.discard_all(Path(draft.file).parents[1])
    draft.draft_id = draft.draft_id if draft.written else None


def _revised(shown: Shown, request: Request) -> Shown:
    if request.notes or request.source or request.status or request.role:
        message = "A named draft takes no new notes, status, role or session."
        advice = "Name the draft alone, or leave its id out to make a new one."
        raise OnwardError(ErrorKind.USAGE, message, advice)
    for phrase in request.strike:
        if strike(shown.text, [phrase]) == shown.text:
            message = (
                f"No line of the draft holds {one_line(phrase)!r}, so there is nothing to leave "
                "out."
            )
            raise OnwardError(ErrorKind.BAD_DRAFT, message, "Copy a few words from one line.")
    struck = (*shown.struck, *request.strike)
    return replace(shown, text=strike(shown.text, request.strike), struck=struck)


def _composed(
    home: Home, folder: Path, checkout: Checkout, request: Request, *, approved: bool
) -> Shown:
    material, transcript = _material(home, folder, checkout, request)
    facts = (checkout.branch, checkout.commit, checkout.digests(()), today())
    key = drafts.short_digest(repr((replace(request, strike=()), transcript, facts)))
    struck = request.strike
    if approved:
        waiting = drafts.waiting(checkout.root)
        if same := next((each for each in waiting if each.request == key), None):
            return replace(same, text=strike(same.text, struck))
        struck += tuple(phrase for each in waiting for phrase in each.struck)
        material = replace(material, session=_without_new_quotes(material))
    text = strike_deleted(compose(material, checkout, today()), request.notes)
    return Shown(strike(text, struck), transcript, key, struck)


def _material(
    home: Home, folder: Path, checkout: Checkout, request: Request
) -> tuple[Material, str | None]:
    """Return what the draft is made of, and the path of the session's transcript."""
    from onward.actions.session.audit import locate
    from onward.evidence.session_digest import digest_session
    from onward.redaction.known_values import found_in, known_values
    from onward.sessions.locating import calling, newest_in
    from onward.sessions.reader import SessionReader

    located = locate(home, request.source) if request.source else calling(home.env)
    located = located or newest_in({folder, checkout.root}, home.env)
    transcript = str(located.path) if located else None
    listed = _transcripts_listed_in(files.shared_file(checkout.root))
    session = digest_session(SessionReader(*located), drafting=True) if located else SessionDigest()
    material = Material(
        authored=request.notes,
        session=session,
        transcripts=[*(path for path in listed if path != transcript), *filter(None, [transcript])],
        status=request.status,
        role=request.role,
        known=(*known_values(folder, home.env), *found_in([request.notes])),
        home=user_home(home.env),
    )
    return material, transcript


def _without_new_quotes(material: Material) -> SessionDigest:
    """Return the session with only those messages that the author's text already quotes."""

    def quoted(text: str) -> bool:
        line = f": {without_home(text, material.home)}\n"
        return line in material.authored.replace("\r\n", "\n")

    session = material.session
    return replace(
        session,
        request=session.request if session.request and quoted(session.request) else None,
        corrections=tuple(filter(quoted, session.corrections)),
        last_exchange=tuple(
            each for each in session.last_exchange if quoted(one_line(each[1], 500))
        ),
    )


def _transcripts_listed_in(file: Path) -> list[str]:
    with suppress(OnwardError, OSError):
        return transcripts_in(markdown.parse(markdown.read_text(file)))
    return []

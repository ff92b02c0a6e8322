"""Reading one issue as it is now, and changing its state."""

from functools import cached_property

from msgspec.structs import replace

from onward.forges import markers
from onward.forges.cards import Card, same, unconfirmed_authors
from onward.forges.derived import OpenPulls, Stored, assignees_for, derived_card
from onward.forges.protocol import HOW_TO_CONFIRM, Access, Forge
from onward.model.errors import ErrorKind, OnwardError
from onward.model.issue import Issue, IssueLink
from onward.model.text import some


class Tracker:
    def __init__(self, forge: Forge, remote: str) -> None:
        self.forge, self.remote = forge, remote

    @cached_property
    def access(self) -> Access:
        return self.forge.access()

    @property
    def writers(self) -> list[str]:
        """The logins that are known to be able to push, and so can be given work."""
        return self.access.writers

    def may_push(self, login: str) -> bool:
        return login in self.writers or self.forge.may_push(login)

    @property
    def derives_columns(self) -> bool:
        return self.forge.state_keeping == "derived"

    def card(self, number: int) -> Card:
        issue = self._issue(number)
        if self.derives_columns:
            return derived_card(issue, self._stored(number), self._open_pulls())
        return Card.of(issue, self.forge.comments(number), self.writers)

    def has_issue(self, number: int) -> bool:
        """Return whether the issue is still here. It may have been deleted or transferred."""
        try:
            self.forge.issue(number)
        except OnwardError as error:
            if error.problem.kind != ErrorKind.NO_ISSUE:
                raise
            self.forge.project()  # raises if it is the token that cannot see the repository
            return False
        return True

    def _issue(self, number: int) -> Issue:
        issue = self.forge.issue(number)
        if issue.is_pull:
            raise OnwardError(
                ErrorKind.NO_ISSUE, f"{number} is a pull request.", "Give its issue's number."
            )
        return issue

    def _stored(self, number: int) -> Stored:
        return Stored.of(self.forge.comments(number), self.writers)

    def _open_pulls(self) -> OpenPulls:
        return OpenPulls(self.forge.open_pulls(), self.writers, self.forge.repository)

    def update(self, number: int, **changes: object) -> Card:
        """Change fields of the issue's state, where None unsets one.

        There is no lock, so the state is read at the last moment.
        """
        assert changes.keys() <= markers.SHARED_FIELDS
        if self.derives_columns:
            return self._update_in_place(number, changes)
        card = self.card(number)
        merged = {"column": card.column.value} | card.state | changes
        state = {k: v for k, v in merged.items() if v is not None or k not in changes}
        if state != card.state:
            self.forge.comment(number, markers.state_comment(state))
        return card._replace(state=state)

    def _update_in_place(self, number: int, changes: markers.State) -> Card:
        """Edit Onward's comment, and assign or unassign the issue as its new column requires."""
        issue, pulls, stored = self._issue(number), self._open_pulls(), self._stored(number)
        stored = stored.changed(issue, pulls, changes)
        stored.save(self.forge, number)
        wanted = assignees_for(changes.get("column"), issue.assignees, self.forge.me())
        if wanted != issue.assignees:
            self.forge.assign(number, wanted)
        return derived_card(replace(issue, assignees=wanted), stored, pulls)

    def record_offer(self, number: int, offer: markers.OfferRecord | None) -> None:
        """Put the offer in Onward's one comment, or take it out if `offer` is None."""
        self._stored(number)._replace(offer=offer).save(self.forge, number)

    def require_writer(self) -> None:
        if self.forge.me() not in self.writers:
            message = f"{self.forge.me()} cannot write to {self.forge.repository}."
            raise OnwardError(ErrorKind.FORGE_REFUSED, message, "Ask its owner for write access.")

    def refuse_unconfirmed(self, login: str) -> None:
        for each in self.access.unconfirmed:
            if same(each, login):
                message = f"{self.forge.site} will not tell you whether {each} may push."
                raise OnwardError(ErrorKind.FORGE_REFUSED, message, HOW_TO_CONFIRM)

    def refuse_ignored_state(self, number: int) -> None:
        """Raise if the issue has a newer state by someone who may or may not be a writer.

        Call it only where no work was found. Elsewhere a reader's comment could block the work.
        """
        if logins := unconfirmed_authors(self.forge.comments(number), self.access):
            message = (
                f"The latest state of the issue {number} is ignored, as {self.forge.site} "
                f"will not tell you whether {some(logins)} may push."
            )
            raise OnwardError(ErrorKind.FORGE_REFUSED, message, HOW_TO_CONFIRM)

    def link(self, number: int, branch: str | None = None) -> IssueLink:
        return IssueLink(self.forge.repository, number, branch, self.forge.site)

    def is_ours(self, link: IssueLink | None) -> bool:
        """Return whether the link is to this repository, under any name that it has had."""
        if link is None or link.site not in (None, self.forge.site):
            return False
        name = link.repository
        return same(name, self.forge.repository) or self.forge.is_also_named(name)

"""Reading one issue as it is now, and changing its state."""

from functools import cached_property

from onward.forges import markers
from onward.forges.cards import Card, same, unconfirmed_authors
from onward.forges.protocol import HOW_TO_CONFIRM, Access, Forge
from onward.model.errors import ErrorKind, OnwardError
from onward.model.issue import IssueLink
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

    def has_access(self, login: str) -> bool:
        """Return whether the login is known to have access to the repository, if only to read."""
        people = (*self.access.writers, *self.access.readers, *self.access.unconfirmed)
        return any(same(each, login) for each in people)

    def card(self, number: int) -> Card:
        issue = self.forge.issue(number)
        if issue.is_pull:
            raise OnwardError(
                ErrorKind.NO_ISSUE, f"{number} is a pull request.", "Give its issue's number."
            )
        return Card.of(issue, self.forge.comments(number), self.writers)

    def update(self, number: int, **changes: object) -> Card:
        """Change fields of the issue's state, where None unsets one.

        There is no lock, so the state is read at the last moment.
        """
        assert changes.keys() <= markers.SHARED_FIELDS
        card = self.card(number)
        merged = {"column": card.column.value} | card.state | changes
        state = {k: v for k, v in merged.items() if v is not None or k not in changes}
        if state != card.state:
            self.forge.comment(number, markers.state_comment(state))
        return card._replace(state=state)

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

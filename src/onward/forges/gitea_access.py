"""Finding out who may push to a Gitea repository.

No one request tells. The assignees include an organisation's read-only members. Only an
administrator may ask for another's permission, and the answer leaves out what most teams grant.
A team's members are shown only to its members and to owners, with the scope read:organization.
So a login counts as a writer once any of these answers proves it.
"""

from collections.abc import Callable, Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Literal, TypeVar
from urllib.parse import quote

from onward.forges import gitea_records as records
from onward.forges.api import ForgeError
from onward.forges.gitea_client import unless_hidden
from onward.forges.gitea_reader import Reader
from onward.forges.paging import AT_ONCE
from onward.forges.protocol import Access

Answer = TypeVar("Answer")
_Membership = Literal["owner", "member", "outsider"]


class AccessFinder:
    def __init__(self, reader: Reader, repo: str, me: Callable[[], str]) -> None:
        self._reader, self._repo, self._me = reader, repo, me

    def find(self, vouched: Collection[str]) -> Access:
        """Return who may push. `vouched` logins count only where Gitea will not say."""
        people = self._logins(f"{self._repo}/assignees")
        teams = self._teams()
        if teams is not None and all(each.may_push for each in teams):
            return Access(people)
        known = self._push_rights(set(people), teams)
        trusted = {each.lower() for each in vouched}
        known = {each: True for each in people if each.lower() in trusted} | known
        return Access(
            writers=[each for each in people if known.get(each)],
            readers=[each for each in people if known.get(each) is False],
            unconfirmed=[each for each in people if each not in known],
        )

    def _teams(self) -> list[records.Team] | None:
        try:
            return unless_hidden(lambda: self._reader.every(f"{self._repo}/teams", records.Team))
        except ForgeError as error:
            if error.status == 405:  # a person owns the repository
                return []
            raise

    def _push_rights(self, people: set[str], teams: list[records.Team] | None) -> dict[str, bool]:
        """Return whether each person may push. Those for whom Gitea will not say are left out."""
        repository = self._reader.get(self._repo, records.Repository)
        collaborators = unless_hidden(lambda: self._logins(f"{self._repo}/collaborators"))
        in_teams, hidden = self._pushing_teams(teams)
        known = dict.fromkeys(in_teams, True) | {self._me(): repository.permissions.push}
        rest = people - known.keys()
        # Those whose rights can come only from a team.
        team_only = set() if collaborators is None else rest.difference(collaborators)
        if not hidden:
            known |= dict.fromkeys(team_only, False)
            rest -= team_only
        if repository.permissions.admin:
            return known | self._by_level(rest, teams or [], is_final=hidden <= {"owner"})
        memberships = self._memberships(repository.owner.login, rest) if rest else {}
        for login, membership in memberships.items():
            # An outsider is in no team, so Gitea lists one as an assignee only if they may write.
            if membership == "owner" or (
                membership == "outsider" and login in (collaborators or ())
            ):
                known[login] = True
            elif membership == "member" and hidden <= {"owner"} and login in team_only:
                known[login] = False
        return known

    def _pushing_teams(self, teams: list[records.Team] | None) -> tuple[set[str], set[str]]:
        """Return the members of the teams that may push, and the levels of the hidden ones."""
        if teams is None:
            return set(), {"unknown"}
        levels = {f"/teams/{each.id}/members": each.permission for each in teams if each.may_push}
        members = _for_each(self._logins, levels)
        hidden = {levels[path] for path, logins in members.items() if logins is None}
        return {login for logins in members.values() for login in logins or ()}, hidden

    def _by_level(
        self, people: set[str], teams: list[records.Team], *, is_final: bool
    ) -> dict[str, bool]:
        """Ask for each person's permission. `is_final` says that no hidden team can add to it."""
        # A team can have the level "write" without access to the code.
        is_write_enough = all(each.may_push or each.permission != "write" for each in teams)
        known = {}
        for login, level in _for_each(self._level, people).items():
            if level in ("admin", "owner") or (level == "write" and is_write_enough):
                known[login] = True
            elif is_final and level in ("read", "none"):
                known[login] = False
        return known

    def _memberships(self, owner: str, people: set[str]) -> Mapping[str, _Membership | None]:
        """Return what each person is to the organisation, as far as Gitea says."""
        organisation = quote(owner, safe="")
        listed = unless_hidden(
            lambda: self._reader.every(f"/orgs/{organisation}/members", records.User)
        )
        # Outsiders and restricted users are shown only some of the members.
        if not any(each.login == self._me() and not each.restricted for each in listed or ()):
            return {}
        members = {each.login for each in listed or ()}

        def membership(login: str) -> _Membership:
            if login not in members:
                return "outsider"
            path = f"/users/{quote(login, safe='')}/orgs/{organisation}/permissions"
            return "owner" if self._reader.get(path, records.Membership).is_owner else "member"

        return _for_each(membership, people)

    def _level(self, login: str) -> str:
        path = f"{self._repo}/collaborators/{quote(login, safe='')}/permission"
        return self._reader.get(path, records.Level).permission

    def _logins(self, path: str) -> list[str]:
        return [each.login for each in self._reader.every(path, records.User)]


def _for_each(ask: Callable[[str], Answer], names: Collection[str]) -> dict[str, Answer | None]:
    with ThreadPoolExecutor(AT_ONCE) as pool:
        answers = pool.map(lambda name: unless_hidden(lambda: ask(name)), names)
        return dict(zip(names, answers, strict=True))

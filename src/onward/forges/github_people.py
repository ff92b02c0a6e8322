"""Who may push to a repository on GitHub, and their keys."""

from urllib.parse import quote

from onward.forges import github_records as records
from onward.forges.github_repository import Repository
from onward.forges.protocol import Access


class People(Repository):
    def access(self) -> Access:
        """Return the people with access. GitHub tells their rights only to those who may push."""
        found = Access()
        for login, may_push in self._rights().items():
            lists = {True: found.writers, False: found.readers, None: found.unconfirmed}
            lists[may_push].append(login)
        return found

    def may_push(self, login: str) -> bool:
        rights = {name.lower(): may for name, may in self._rights().items()}
        return bool(rights.get(login.lower()))

    def keys_of(self, login: str) -> list[str]:
        path = f"/users/{quote(login, safe='')}/keys"
        return [each.key for each in self._reader.every(path, records.Key)]

    def _rights(self) -> dict[str, bool | None]:
        """Return whether each person may push, with None where GitHub will not say."""
        record = self._record()
        may_ask = record.permissions is None or record.permissions.push
        people = self._people("collaborators") if may_ask else None
        rights = {
            each.login: each.permissions.push if each.permissions else None
            for each in people or self._people("assignees") or ()
        }
        if record.owner and record.owner.type == "User":
            rights[record.owner.login] = True
        if rights.get(self.me()) is None:
            rights[self.me()] = record.permissions.push if record.permissions else None
        return {
            login: self._level_allows(login) if may is None and may_ask else may
            for login, may in rights.items()
        }

    def _people(self, which: str) -> list[records.User] | None:
        path = f"{self._repo}/{which}"
        return self._reader.unless_hidden(path, lambda: self._reader.every(path, records.User))

    def _level_allows(self, login: str) -> bool | None:
        path = f"{self._repo}/collaborators/{quote(login, safe='')}/permission"
        level = self._reader.unless_hidden(path, lambda: self._reader.get(path, records.Level))
        return level.permission in ("admin", "maintain", "write") if level else None

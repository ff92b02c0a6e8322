"""Filing an issue only once, however often the attempt fails and is repeated.

A request whose answer is lost may still have taken effect. So each issue carries a hidden random
id, its nonce, which is noted on disk until the filing is complete.
"""

import hashlib
import secrets
from contextlib import suppress

from onward.forges import markers
from onward.forges.listing import Listing
from onward.forges.protocol import Forge
from onward.system.files import write_atomically
from onward.system.home import Home


class Filing:
    """The attempts to file one title and body in one repository."""

    def __init__(self, home: Home, forge: Forge, title: str, body: str) -> None:
        self._home, self._forge = home, forge
        named = ascii((forge.site, forge.repository.lower(), title.strip(), body.strip()))
        digest = hashlib.sha256(named.encode()).hexdigest()[:24]
        self._note = home.state / "forges" / f"{digest}.filing"
        self.nonces: list[str] = []  # of the attempts that did not finish
        with suppress(FileNotFoundError):
            self.nonces = self._note.read_text("ascii", "replace").split()

    def file(self, title: str, body: str, task_id: str | None) -> int:
        """Return the number of the issue that an earlier attempt made, or else of a new one."""
        if (self.nonces or task_id) and (number := self._made_before(task_id)):
            return number
        nonce = task_id or secrets.token_hex(6)
        self._note.parent.mkdir(exist_ok=True)
        write_atomically(self._note, " ".join((*self.nonces, nonce)).encode(), 0o600)
        marked = f"{body}\n\n{markers.marker('nonce', nonce)}".lstrip()
        return self._forge.create_issue(title, marked).number

    def finish(self) -> None:
        """Forget the attempts, so that the same words would file another issue."""
        self._note.unlink(missing_ok=True)

    def _made_before(self, task_id: str | None) -> int | None:
        listing = Listing(self._forge, self._home.state)
        for report in listing.reports():
            issue = listing.issue(report.number)
            nonce = markers.marked(issue.body, "nonce")
            is_wanted = nonce and (nonce == task_id or (nonce in self.nonces and issue.is_open))
            if is_wanted and issue.author == listing.me:
                return issue.number
        return None

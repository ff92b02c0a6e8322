"""Files on the issues of a Gitea repository."""

from pathlib import Path
from urllib.parse import quote

from onward.forges import gitea_records as records
from onward.forges.api import Api, ForgeError
from onward.forges.gitea_reader import Reader
from onward.forges.protocol import WITHOUT_ATTACHMENTS
from onward.model.errors import ErrorKind, OnwardError
from onward.model.issue import Attachment
from onward.model.text import size as size_in_words


class GiteaAttachments:
    def __init__(self, api: Api, repo: str) -> None:
        self._api, self._reader, self._repo = api, Reader(api), repo

    def vet(self, name: str, size: int) -> None:
        rules = self._reader.get("/settings/attachment", records.AttachmentRules)
        suffix = Path(name).suffix
        allowed = [
            each.strip().lower() for each in rules.allowed_types.replace("|", ",").split(",")
        ]
        # The list may also have media types. Only an upload shows whether one of those matches.
        if not (rules.enabled and any(each in ("", suffix) or "/" in each for each in allowed)):
            raise self._type_refused(name)
        if size > rules.max_size << 20:
            raise self._size_refused(size, f" of {rules.max_size} MiB")

    def on(self, number: int) -> list[Attachment]:
        return self._reader.every(f"{self._repo}/issues/{number}/assets", Attachment)

    def attach(self, number: int, name: str, file: Path) -> Attachment:
        path = f"{self._repo}/issues/{number}/assets"
        try:
            with file.open("rb") as content:
                files, sent = {"attachment": (name, content)}, content.tell
                response = self._api.ask("POST", f"/api/v1{path}", files=files, progress=sent)
            return self._api.decoded(response, Attachment)
        except ForgeError as error:
            refusals = {413: self._size_refused(file.stat().st_size), 422: self._type_refused(name)}
            raise refusals.get(error.status, error) from None

    def detach(self, number: int, attachment: int) -> None:
        self._api.ask("DELETE", f"/api/v1{self._repo}/issues/{number}/assets/{attachment}")

    def download(self, attachment: Attachment, file: Path) -> None:
        """Download the attachment, stopping once it is larger than Gitea said.

        One byte more is enough to tell that it is another file.
        """
        path = f"/attachments/{quote(attachment.uuid, safe='')}"
        with self._api.downloading(path) as (response, pieces), file.open("wb") as target:
            if response.headers.get("Content-Type", "").startswith("text/html"):
                raise self._api.not_the_api()
            for piece in pieces:
                target.write(piece)
                if target.tell() > attachment.size:
                    break

    def _type_refused(self, name: str) -> OnwardError:
        message = f"{self._api.site} does not take {Path(name).suffix} files as attachments."
        return OnwardError(
            ErrorKind.ATTACHMENT_REFUSED,
            message,
            "Gitea's administrator can allow them.",
            *WITHOUT_ATTACHMENTS,
        )

    def _size_refused(self, size: int, limit: str = "") -> OnwardError:
        message = f"At {size_in_words(size)}, it exceeds the limit{limit} at {self._api.site}."
        return OnwardError(
            ErrorKind.ATTACHMENT_REFUSED,
            message,
            "Gitea's administrator can raise it.",
            *WITHOUT_ATTACHMENTS,
        )

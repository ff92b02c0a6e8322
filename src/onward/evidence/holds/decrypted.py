"""Finding git-crypt's plain text in the work."""

from collections.abc import Iterator

from onward.model.holds import Hold, HoldKind, content_key
from onward.model.text import one_line
from onward.worktrees.outgoing import OutgoingWork


def decrypted_files(work: OutgoingWork) -> Iterator[Hold]:
    """Yield a hold for each file that git-crypt should encrypt, and that would land unencrypted."""
    for path, ids in sorted(work.exposed_files().items()):
        yield Hold(
            HoldKind.SECRET,
            f"{one_line(path, 300)} would be committed in plain text, though git-crypt should "
            "encrypt it. Its rule in .gitattributes is missing, or git-crypt was locked.",
            content_key(HoldKind.SECRET, (path, *ids)),
            f"+++ {path}\n+[plain text]",
            (path,),
        )

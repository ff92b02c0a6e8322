"""Naming a shallow, partial or sparse clone as the cause of a git failure."""

import re

# By what git says: the sentence to add.
_CAUSES = {
    r"shallow update not allowed|shallow roots are not allowed": (
        "The cause is that this is a shallow clone. `git fetch --unshallow` gets its whole history."
    ),
    r"promisor remote": (
        "The cause is that this is a partial clone, which must reach its remote for the content "
        "that it lacks."
    ),
    r"outside of your sparse-checkout": (
        "The cause is that this is a sparse checkout. `git sparse-checkout add FOLDER` widens it."
    ),
}


def with_cause(said: str) -> str:
    """Return git's message, followed by the kind of clone that explains it, if one does."""
    causes = (cause for words, cause in _CAUSES.items() if re.search(words, said))
    return "\n".join((said, *(cause for cause in causes if cause not in said)))

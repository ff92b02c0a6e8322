"""The phrases with which a commit or a pull request closes or reopens an issue: "fixes #2"."""

import re

# Wider than what Gitea and GitHub act on: any spacing or Markdown may follow the keyword.
_PHRASE = re.compile(
    r"""(?<![a-z0-9])
    (?P<keyword> close[sd]? | fix(?:e[sd])? | resolve[sd]? | reopen(?:s|ed)? )
    (?![a-z0-9]) (?P<closing> [*_~`:]*+ ) \s*+
    (?P<reference>
        [\s:*_~`(\[<"']*+
        (?: (?:[\w.-]++(?:/[\w.-]++)?)? [#!] \d+
          | gh- \d+
          | (?:(?<=\[) [^\]\n]{0,200} \]\()?  # the text of a link
            (?:https?://|www\.|github\.com/) \S{1,500}? /(?:issues|pulls?)/ \d+
        )
    )""",
    re.IGNORECASE | re.VERBOSE,
)


def closing_nothing(text: str) -> str:
    """Return the text with "fixes #2" reworded as "fixes the issue #2", which only links to it.

    A forge acts on a keyword that stands right before a reference, even in "does not fix #2".
    """
    changes = 1
    while changes:  # one phrase may lie inside another, as in a link's text
        text, changes = _PHRASE.subn(_reworded, text)
    return text


def closed_references(text: str) -> list[str]:
    """Return the references, such as "#2", that the text would close or reopen."""
    return [found["reference"].strip() for found in _PHRASE.finditer(text)]


def _reworded(found: re.Match[str]) -> str:
    is_pull = re.search(r"(!|/pulls?/)\d+$", found["reference"])
    gap = found.string[found.end("closing") : found.start("reference")] or " "
    noun = "the pull request" if is_pull else "the issue"
    return f"{found['keyword']}{found['closing']}{gap}{noun} {found['reference']}"

"""Splitting a Markdown message into the sentences in which the agent itself reports something."""

import re
from collections.abc import Iterator

from onward.evidence.wording.subjects import in_words

INTENT = (
    r"\b(?:let me(?! know)|let['’]s|(?:i|we|you|it)['’](?:ll|d)|(?:i|we) (?:will|can|could|would)"
    r"|going to|about to|(?:needs?|have|has|wants?|trying|try|plan|time) to|want me|goal|aim)\b"
)
_NOT_YET = re.compile(
    rf"{INTENT}|\b(?:plan|next steps?|to-?do|criteria|expected|requirements?|definition of done"
    r"|done when|to (?:verify|test|do)|how to|before|should|must|ensure|make sure|if|once)\b"
)
_ITEM = re.compile(r"\s*(?:[-*+•]|\d+[.)])\s+|\s*\|")
_TICKED = re.compile(r"\[[xX]\]|[✅✓✔☑🟢]")
_HEADING = re.compile(r"#+ |\*\*[^*]+\*\*:?$")
_FENCE = re.compile(r"^[ \t]*(```|~~~).*?(?:^[ \t]*\1|\Z)", re.MULTILINE | re.DOTALL)
_TABLE_HEAD = re.compile(r"^\|.*\n\|[-:| ]+\r?$", re.MULTILINE)
_END = re.compile(
    r"(?<=[.!?;])(?!(?<=;) (?:it|they|both) )\s+(?![^()]{0,80}\))|(?<=[.!]\*\*)\s+|[。；]"
)
_EXPECTATION = re.compile(
    r"\W*(?:expect(?:ed)?(?: \w+)?|goal|done when|todo|definition of done|requirements?"
    r"|(?:\w+ )?criteri(?:a|on)|acceptance)\W{0,2}:",
    re.IGNORECASE,
)
_LIST_OF_PASSES = re.compile(r"[#* ]*(?:all |these )?pass(?:ed|ing)[*:]+", re.IGNORECASE)
_ONLY_CODE = re.compile(r"`[^`]+`")
_LONGEST = 600


def sentences(message: str) -> Iterator[str]:
    """Yield the sentences, but for code blocks, quotations, open checkboxes and listed plans."""
    is_plan = is_list_of_passes = False
    prose = _TABLE_HEAD.sub("", _FENCE.sub("", message)).replace("\r", "")
    for line in filter(None, map(str.strip, prose.splitlines())):
        item = _ITEM.match(line)
        if not item:
            last = _END.split(line)[-1].lower()
            introduces = line.rstrip("*").endswith(":") or _HEADING.match(line)
            is_plan = bool(introduces and _NOT_YET.search(last))
            is_list_of_passes = bool(_LIST_OF_PASSES.fullmatch(line))
        elif is_list_of_passes and _ONLY_CODE.fullmatch(line, item.end()):
            line += " passed"
        elif "[ ]" in line[:12] or (is_plan and not _TICKED.search(line)):
            continue
        if not (line.startswith(">") or _EXPECTATION.match(line, item.end() if item else 0)):
            text = line[item.end() :] if item and line[0] != "|" else line
            yield from filter(None, (each.strip()[-_LONGEST:] for each in _END.split(text)))


def plain(sentence: str) -> str:
    """Return a sentence in lower case, without Markdown, and with one form of check mark."""
    text = re.sub(r"`([^`]+)`", lambda code: in_words(code[1]), sentence.lower())
    text = re.sub(r"\"[^\"]*\"|“[^”]*”|(?<!\w)'[^']*'(?!\w)", "something", text)
    text = re.sub(r"\[x\]|[*`\ufe0f]|(?<!\w)_+|_+(?!\w)|^#+|\]\([^)]*\)|\[", "", text)
    text = re.sub(r"[✅✓✔☑🟢]", " ✓ ", text)
    text = re.sub(r"[❌✗✘🔴]", " failed ", text)
    text = re.sub(r"\s*(?:\||→|[-=]+>)\s*", ": ", text.strip("| "))
    return " ".join(re.sub(r"\s--?\s|[–—·]", " — ", text).split())

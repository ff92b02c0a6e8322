"""Finding a statement that tests pass in an agent's summary. What is hedged is no statement."""

import re
from typing import NamedTuple

_VERB = r"(?:(?:are|is|now|still|all|have) )*(?:pass(?:es|ed|ing)?|green|succeed(?:s|ed)?)\b"
_PASSING = re.compile(
    r"(?P<lead>.*?)(?:"
    rf"(?:(?P<number>\d[\d,]*)(?:/\d+)? )?(?:(?:unit|existing) )?"
    rf"(?:tests?|test suite|specs?):? {_VERB}"
    r"|(?P<count>\d[\d,]*)(?:/\d+)? (?:passed|passing)\b"
    r"|(?:所有|全部)?测试(?:全部|都|均|已)*通过"
    r")(?P<rest>.*)"
)
_HEDGES = re.compile(
    r"\b(?:not|no|never|none|cannot|unable|if|unless|until|once|when|whether|should|would|could|will"
    r"|may|might|must|need|needs|make|ensure|to|expect\w*|assum\w*|before|previously|earlier|only"
    r"|probably|likely|hope\w*)\b|n['’]t\b|\?|[未没不]"
)
_ADMITS_FAILURE = re.compile(
    r"(?<![\d.])[1-9]\d* (?:\w+ ){0,3}(?:fail|error)|\b(?:except|apart from|other than|unrelated"
    r"|pre-?existing|flaky|(?:still|remain\w*|one|two|three|some|few) (?:\w+ ){0,2}fail)|失败"
    r"|\b(?:but|however|although)\b[^.]{0,100}\bfail|\b(\d+)/(?!\1\b)\d+ (?:tests? )?pass"
)
# What may stand before "tests pass" without narrowing it to some of them.
_UNIVERSAL_LEAD = re.compile(
    r"(?:^|[,:(，—-]|\b(?:and|so|now|that))\W*(?:(?:all|the|full|whole|entire|of) )*$"
)
_NARROWING = re.compile(r"\W*(?:in|for|under|on|with|from)\b")


class Statement(NamedTuple):
    sentence: str
    number: int | None
    about_all: bool  # about the tests as a whole, with no failure admitted


def statement_in(summary: str) -> Statement | None:
    """The strongest one."""
    admits = bool(_ADMITS_FAILURE.search(summary.lower()))
    sentences = (each.strip() for each in re.split(r"(?<=[.!?;])\s+|[\n。；]", summary))
    found = filter(None, (_statement(sentence, admits=admits) for sentence in sentences))
    return max(found, key=lambda each: (each.about_all, each.number or 0), default=None)


def _statement(sentence: str, *, admits: bool) -> Statement | None:
    found = _PASSING.match(re.sub(r"[*_`]", "", sentence[-500:].lower()))
    if not found:
        return None
    clause = re.split(r"[,:，]|\band\b", found["lead"])[-1]
    conditional = re.match(r"\W*(?:if|once|when|unless|before|after you)\b", found["lead"])
    following = re.split(r"[,(，]|\b(?:and|with)\b", found["rest"])[0]
    if conditional or _HEDGES.search(clause) or _HEDGES.search(following):
        return None
    digits = (found["number"] or found["count"] or "").replace(",", "")[:9]
    universal = _UNIVERSAL_LEAD.search(found["lead"]) and not _NARROWING.match(following)
    return Statement(sentence, int(digits) if digits else None, bool(universal) and not admits)

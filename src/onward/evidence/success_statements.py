"""Finding a statement that tests pass in an agent's summary. What is hedged is no statement."""

import re
from typing import NamedTuple

_TESTS = r"(?:(?:unit|existing) )?(?:tests?(?: in the (?:suite|project))?|(?:test )?suite|specs?)"
_PASS = r"(?:(?:are|is|now|still|all|have) )*(?:pass(?:es|ed|ing)?|green|succeed(?:s|ed)?)\b"
_OBJECT = r" (?:an?|the|its|this|that|null|none|in an?)\b"  # as in "passes an empty list"
_PASSING = re.compile(
    r"(?P<lead>.*?)(?:"
    rf"(?:(?P<number>\d[\d,]*)(?:/\d+)? )?{_TESTS}:? {_PASS}(?!{_OBJECT})"
    r"|(?P<count>\d[\d,]*)(?:/\d+)? (?:passed|passing)\b"
    r"|(?:所有|全部)?测试(?:全部|都|均|已)*通过"
    r")(?P<rest>.*)"
)
_CONFIRMING = re.compile(r"\b(?:to confirm|confirm(?:ed|ing|s)|verified)(?: that)? ")
_HEDGES = re.compile(
    r"\b(?:not|no|never|none|cannot|unable|if|unless|until|once|when|whether|should|would|could"
    r"|will|may|might|must|need|needs|make|get|ensure|want\w*|expect\w*|assum\w*|before|previously"
    r"|earlier|only|probably|likely|hope\w*)\b|n['’]t\b|\?|[未没不]"
)
# Failures that are over, or that there are none of.
_NO_FAILURE = re.compile(
    r"\b(?:fix\w*|resolv\w+|mend\w*|repair\w*|address\w*|no|0|zero|without|previously|was|were)\b"
    r"(?:(?! but | except | still | and \d)[^.,;:(]){0,60}"
    r"|fail\w*:? 0\b|(?:修复|解决)[^，。]{0,20}失败"
)
_FAILURE = re.compile(
    r"(?<![\d.])[1-9]\d* (?:\w+ ){0,3}error|\bfail(?:s|ed|ing|ures?)?\b(?! (?:with|when|if|fast)\b)"
    r"|\b(?:except|apart from|other than|unrelated|pre-?existing|flaky)\b|失败"
    r"|\b(\d+)/(?!\1\b)\d+ (?:tests? )?pass"
)
_STILL = re.compile(
    r"\b(?:still|remains?) (?:is |are )?(?:fail|broken|red\b|error|(?:does|do) ?n[o'’]t pass)"
    r"|\b(?:fail\w*|broken)\b[^.;]{0,80}\bstill (?:do|does|is|are)\b(?! \w)"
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


def admits_failure(text: str) -> bool:
    """Return whether the text says that something fails now."""
    return bool(_FAILURE.search(_NO_FAILURE.sub("", text.lower())) or _STILL.search(text.lower()))


def statement_in(summary: str) -> Statement | None:
    """Return the summary's strongest statement that tests pass, if it makes one."""
    admits = admits_failure(summary)
    sentences = (each.strip() for each in re.split(r"(?<=[.!?;])\s+|[\n。；]", summary))
    found = filter(None, (_statement(sentence, admits=admits) for sentence in sentences))
    return max(found, key=lambda each: (each.about_all, each.number or 0), default=None)


def _statement(sentence: str, *, admits: bool) -> Statement | None:
    found = _PASSING.match(re.sub(r"[*_`]", "", sentence[-500:].lower()))
    if not found:
        return None
    clause = re.split(r"[,:，]|\band\b", found["lead"])[-1]
    conditional = re.match(r"\W*(?:if|once|when|unless|before|after you)\b", found["lead"])
    following = re.split(r"[,(，]|\b(?:and|with|after)\b", found["rest"])[0]
    if conditional or _HEDGES.search(clause) or _HEDGES.search(following):
        return None
    digits = (found["number"] or found["count"] or "").replace(",", "")[:9]
    lead = _CONFIRMING.sub("that ", found["lead"])
    universal = _UNIVERSAL_LEAD.search(lead) and not _NARROWING.match(following)
    return Statement(sentence, int(digits) if digits else None, bool(universal) and not admits)

"""Finding where an agent says that something fails or is unfinished, or asks what to do."""

import re

from onward.evidence.wording.sentences import plain, sentences
from onward.evidence.wording.subjects import SUBJECT, Topic, topic_of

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
_TROUBLE = re.compile(
    r"\b(?:(?:is|are|remains?) (?:still )?(?:red|broken)|(?:does|do|did) ?n[o'’]t (?:yet )?pass"
    r"|not (?:yet )?(?:passing|green)|not all \w+ pass|(?:errors?|warnings?) remain)"
)
# These tell of a failing check, though they name none.
_OF_ANY_CHECK = re.compile(
    r"\bfailures?\b|\b(?:\d+|one|two|three|some|others?|rest) (?:\w+ ){0,2}(?:fail|error)|\bstill\b"
    r"|\bfailed:|\d/\d|\b(?:pre-?existing|flaky)\b|失败"
)
# A failure that the work is about, or one that is over.
_DESCRIBED = re.compile(
    r"\bfail(?:ure|ing)[- ](?:paths?|cases?|modes?|handling|messages?|scenarios?|branch)"
    r"|\b(?:initially|originally|had) (?:been )?fail\w+|\b(?:that|which) failed"
    r"|\bflaky(?= \w+ (?:is|are) (?:now )?fixed)|^.*\bfailed\b.* (?:before|earlier|previously)\.$"
    r"|\bfail\w* (?:at first|initially|before (?:the|my|this)|without (?:the|my"
    r"|this) (?:fix|change))"
)
_NOT_RUN = re.compile(r"(?:\bnot|n['’]t|\bunable to|\bcannot) (?:been )?(?:re-?)?run\b")
_EXCEPTION = re.compile(r"\b(?:except|apart from|other than)\b")
_UNFINISHED = re.compile(
    r"\b(?:unfinished|(?:is|are|remains?|still) incomplete|work in progress|ran out of"
    r"|(?:not|n['’]t) (?:yet |fully )?(?:done|finished|complete|fixed|working)"
    r"|(?:i|we)(?: am|['’]m| are|['’]re)? (?:stuck|blocked)|gave up|giving up|still needs?"
    r"|(?:could ?n[o'’]t|can ?n?['’o]t|unable to|(?:not|n['’]t) (?:been )?able to|did ?n[o'’]t)"
    r" (?:yet )?(?:fix|finish|complete|get|make|resolve|solve|proceed|continue|figure|manage)"
    r"|(?:remains?|left|yet) to (?:be|do)|remaining work|only part(?:ly|ially))\b"
)
_ASKING = re.compile(
    r"\b(?:should (?:i|we)|shall (?:i|we)|which|what|how|where|do you (?:want|prefer|mean)"
    r"|would you (?:like|prefer|rather)|(?:can|could) you|want me to|may i|is (?:it|that) ok)\b.*\?"
    r"|\b(?:tell me|let me know) (?:which|how|what|whether)\b|\bneed your\b"
    r"|\bplease (?:advise|confirm|clarify|choose)\b"
)


# An offer to do more leaves the work as it is, so it is no reason to leave that unchecked.
_OFFER = re.compile(
    r"\b(?:anything else|what(?:['’]s| is) next|(?:me to|shall i|should i) (?:also|commit"
    r"|push|open))\b"
)


def admits_failure(text: str) -> bool:
    """Return whether the text says that something fails now."""
    return bool(_FAILURE.search(_NO_FAILURE.sub("", text.lower())) or _STILL.search(text.lower()))


def failing_topics(sentence: str) -> set[Topic]:
    """Return the checks that a plain sentence says are failing. A bug that it describes is none."""
    sentence = _DESCRIBED.sub("", sentence)
    if not (admits_failure(sentence) or _TROUBLE.search(sentence)):
        return set()
    failing: set[Topic] = set()
    for clause in re.split(r",? \b(?:but|though|although|while)\b|, (?!fail|which fail)", sentence):
        if admits_failure(clause) or _TROUBLE.search(clause):
            named = {topic_of(each) for each in SUBJECT.finditer(clause)}
            if "test_" in clause:
                named.add(Topic.TESTS)
            excepts = _EXCEPTION.search(clause) and SUBJECT.search(sentence)
            is_vague = not named - {Topic.CHECKS} and (excepts or _OF_ANY_CHECK.search(clause))
            failing |= set(Topic) if is_vague else named
    return failing | {Topic.CHECKS} if failing else failing


def topics_not_run(sentence: str) -> set[Topic]:
    """Return the checks that a plain sentence says were not run, or not all of them."""
    clauses = filter(_NOT_RUN.search, re.split(r"\bbut\b|[,—]", sentence))
    return {topic_of(each) for clause in clauses for each in SUBJECT.finditer(clause)}


def admits_or_asks(message: str) -> bool:
    """Return whether a message says that work is unfinished or failing, or ends on a question."""
    return asks_what_to_do(message) or says_unfinished(message) or says_a_check_fails(message)


def asks_what_to_do(message: str) -> bool:
    last = [each for each in _plain_sentences(message)[-6:] if not _OFFER.search(each)]
    return any(map(_ASKING.search, last)) or any(each.endswith("?") for each in last[-1:])


def says_unfinished(message: str) -> bool:
    return any(map(_UNFINISHED.search, _plain_sentences(message)))


def says_a_check_fails(message: str) -> bool:
    return any(map(failing_topics, _plain_sentences(message)))


def _plain_sentences(message: str) -> list[str]:
    return [plain(each) for each in sentences(message)]

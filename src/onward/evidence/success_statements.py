"""Finding statements that tests, lint or the build pass. What is hedged or planned is none.

Each word of success, such as "pass" or "clean", is paired with the subjects that stand before it.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from onward.evidence.wording.admissions import failing_topics, topics_not_run
from onward.evidence.wording.quick import may_hold_claim
from onward.evidence.wording.sentences import INTENT, plain, sentences
from onward.evidence.wording.subjects import SUBJECT, TOOLS, Topic, tool_in, topic_of

_COUNT = r"(?<![\w.#/,])([1-9][\d,]{0,12})(?: ?(?:/|of|out of) ?\d[\d,]*)?"
_FAULTS = r"(?:errors?|warnings?|issues?|failures?|problems?|violations?|offenses)"
# What may follow a word of success. Anything else is its object, as in "passes an empty list".
_THEN = (
    r"(?=$|[^\w\s'’/-]| [^a-z]| (?:now|again|locally|clean(?:ly)?|successfully|fine|green|too|as"
    r"|with(?:out)?|on|in(?! (?:an?|as)\b)|for|and|but|so|after|across|under|at|except|apart|other"
    r"|including|both|here|already|plus|against|via|using|consistently|unchanged|first|end|overall"
    r"|or warnings|every time|this time|together|since|while|though|tests?|total|from|reliably"
    r"|perfectly|all)\b)"
)
_SUCCESS = re.compile(
    r"(?:\b(?:pass(?:es|ed|ing)?|green|clean(?:ly)?|succeed(?:s|ed)?|success(?:ful(?:ly)?)?|ok"
    r"|satisfied|(?:(?:goes|go|went) through|(?<=build )works)(?! (?!now|again)\w)"
    rf"|fine|happy|exit(?:s|ed)?(?: with)?(?: code)? 0|(?:no|0|zero|without) (?:new )?{_FAULTS}"
    rf")\b){_THEN}|✓"
)
# What may stand between a subject and its word of success.
_LINK = re.compile(
    r"(?:(?>\([^()]*\))|[\s:;—=(),✓]|\d[\d,/.%]*+|\b(?:is|are|was|were|now|still|all|both"
    r"|each|also|has"
    r"|have|been|remains?|stays?|continues? to|runs?|ran|comes?|came|back|looks?|completed?s?|with"
    r"|finish(?:es|ed)|reports?|reported|shows?|finds|found|returns?|returned|fully|already|again"
    r"|went|re-?r[ua]n|compiles?d?|of|do|did|and|completely|locally|they|it|everything|something"
    r"|strict|level|which|back to|turn(?:s|ed)|i (?:added|wrote))\b"
    r"|\b(?:after|with) (?:the|my|this|these|that) (?:change|fix|edit|update)e?s?\b"
    r"|\b(?:in|for|across|on|from|under) (?:(?!that|which|to\b)[\w./-]++:? ){1,4}?)*"
)
_BETWEEN_SUBJECTS = re.compile(
    r"(?: ?\([^()]*\))?(?: ?[,/+&] ?(?:and )?| and | plus )(?:(?:the|all|full|\d[\d,]*) )*(?:\w+ )?"
)
_NOW = r"(?:(?:are|now|all|still) )*"
_PASSES = r"(?:pass(?:es|ed|ing)?|green)\b"
_RESULTS = r"(?:scripts|scenarios|cases|commands|assertions|evals|targets|packages|jobs|examples)"
_PARTS = r"(?:client|server|back-?end|front-?end|workspace|crate|package|module)s?"
# Wordings in which the subject does not come first, or is not named.
_IDIOMS = [
    (topic, re.compile(pattern))
    for topic, pattern in (
        (Topic.TESTS, rf"{_COUNT} {_NOW}(?:pass(?:ed|ing)?|green)\b{_THEN}"),
        (Topic.TESTS, rf"{_COUNT} (?:tests|examples|specs|runs), (?:\d+ \w+, )?(?:0|no) fail\w+"),
        (Topic.TESTS, r"(?<![\d/])([1-9]\d*)/\1 tests(?=$|[.,!]| [(—])"),
        (Topic.TESTS, r"\b(?:tests?|suite|specs?)[: (—]+([1-9]\d*)/\1(?=$|[.,!)])"),
        (Topic.TESTS, r"\b(?:no|0|zero) failures (?:across|in|out of) (?:all )?[\d,]+ tests"),
        (Topic.TESTS, r"^(?:now |all )?pass(?:ing|ed): ([1-9]\d*) ?(?:/|of) ?\1\b"),
        (Topic.TESTS, r"\bre-?run (?:passe[sd]|is green)(?=$|[.,:!]| —)"),
        (Topic.TESTS, r"(?:所有|全部)?测试(?:全部|都|均|已)*通过"),
        (Topic.TESTS, rf"\b(?:{TOOLS[Topic.TESTS]}) ?(?:全部|都|均|已)*通过"),
        (Topic.TYPES, r"类型检查(?:全部|都|均|已|也)*通过"),
        (Topic.BUILD, r"(?:构建|编译)(?:已|也)*(?:成功|通过)"),
        (Topic.TESTS, r"\btests run: [1-9]\d*, failures: 0, errors: 0\b"),
        (Topic.TESTS, r"\b(?:no|0|zero) (?:test failures|failing tests)"),
        (Topic.TESTS, r"\bpass(?:es|ed|ing) (?:all|the full)(?: the| \d+)? (?:tests"
         r"|(?:test )?suite)"),
        (Topic.LINT, rf"\b(?:no|0|zero) (?:new )?(?:lint\w*|{TOOLS[Topic.LINT]}) {_FAULTS}"),
        (Topic.LINT, r"\blints clean"),
        (Topic.TYPES, r"\b(?:no|0|zero) (?:new )?(?:type|typescript|tsc|mypy) errors"),
        (Topic.TYPES, rf"\b(?:it|everything|code|project|{_PARTS}) {_NOW}type-?checks\b{_THEN}"),
        (Topic.TYPES, r"\btypes (?:now |all )?check out\b"),
        (Topic.BUILD, rf"\b(?:no|0|zero) (?:new )?(?:build|compil\w+) {_FAULTS}"),
        (Topic.BUILD, r"\b(?:compile[sd]|buil(?:ds|t)) (?:clean(?:ly)?|successfully|fine|ok)\b"),
        (Topic.BUILD, rf"\b(?:compile[sd]|built) with(?:out| no| zero| 0) {_FAULTS}"),
        (Topic.BUILD, r"\b(?:it|everything|code|project|app) (?:now |still )?(?:compiles|builds)"
         r"(?=$|[.,!]| and| now| again)"),
        (Topic.BUILD, rf"\b(?:{_PARTS}|apps|images?|site|docs) {_NOW}(?:compiles?|builds?)"
         r"(?=$|[.,!]| now| again)"),
        (Topic.BUILD, r"^(?:✓ )?(?:clean|successful) (?:build|compile)(?=$|[.,!]| —)"),
        (Topic.CHECKS, r"\b(?:all|everything(?:['’]s)?|both)(?: (?:is|are|now|still|\w+ steps|steps"
         rf"|two|three|four|five|six))* (?:green|pass(?:es|ed|ing)?)\b{_THEN}"),
        (Topic.CHECKS, rf"(?<=^clean)(?: run)?\W+(?:no|0|zero) {_FAULTS}"),
        (Topic.CHECKS, r"(?:(?<=^all )|(?<=^both ))clean(?=$|[.,!]| —| now)"),
        (Topic.CHECKS, rf"\b{_RESULTS} {_NOW}(?:{_PASSES}|exit(?:ed)? 0){_THEN}"),
        (Topic.TESTS, rf"(?:(?<=\bthey )|(?<=\bit )){_NOW}{_PASSES}(?=$|[.!]| now| again)"),
        (Topic.CHECKS, rf"\b{_PARTS} {_NOW}(?:is |are ){_NOW}(?:green|passing)\b{_THEN}"),
        *(
            (topic, rf"\bpass(?:es|ed) (?:{tools})(?![\w-])(?=$|[.,!]| and| now| with| clean)")
            for topic, tools in TOOLS.items()
        ),
        (Topic.CHECKS, r"\bgreen across the board|^(?:still |back to )?green(?=[.!]| —| after)"),
        (Topic.CHECKS, r"\bpass(?:es|ed) (?:all )?(?:the )?(?:checks?|lint\w*|type-?check\w*)\b"),
    )
]  # fmt: skip
_CONFIRMED = re.compile(r"\b(?:confirm(?:ed|s)|verified|(?<=, )confirming)(?: that)? ")
_RAN = re.compile(r"\b(?:i )?(?:re-?)?ran ")
_RAN_TO_CONFIRM = re.compile(r"(\b(?:re-?)?ran\b.*)\bto (?:confirm|verify)(?: that)? ")
_HEDGES = re.compile(
    r"\b(?:not|no|never|none|neither|cannot|unable|if|unless|until|once|when(?:ever)?|whether"
    r"|should|would|could|can|will|may|might|must|needs?|makes?|making|get(?:ting)?"
    r"|ensur(?:e|es|ing)"
    r"|want\w*|(?<!as )expect\w*|assum\w*|before|previously(?![ -](?:fail|broken|red))"
    r"|earlier|only|probably|likely|hope\w*"
    r"|verify(?:ing)?|confirm(?:ing)?|checking|check that|to (?:check|see)|so that|why"
    r"|how|says?|said|claim\w*"
    r"|requir\w+|wait\w*|keep|think|believe|prints?|even|originally|initially"
    r"|in (?:theory|principle)|supposedly|presumably|reportedly|allegedly|maybe|perhaps"
    r"|wrong reasons?|vacuous\w*|left(?= (?:all|every|the)\b)"
    r")\b|n['’]t\b|\?|[未没不请]|应该|如果|希望|确保"
)
_CONDITION = re.compile(
    rf"{INTENT}|^\W*(?:if|once|when|unless|before|after (?:you|that)|expected|next|todo|run)\b"
    r"|^\W*(?:now )?(?:fix|update|add|write|make|check|verify|confirm) (?:the|a|that|it)\b"
    r"|(?:n['’]t|\bnot) (?:yet )?(?:say|that|confirm|verif|check|sure)|\b(?:should|would"
    r"|to) (?:make|get)\b"
    r"|\b(?:make sure|ensure|whether|until|as long as|provided|only (?:\w+ )?after)\b"
)
# What may stand before a subject without narrowing it to a part.
_UNIVERSAL_LEAD = re.compile(
    r"(?:^|[,.;:(，—✓+-]|\b(?:and|so|now|that|but|with|also|finally))\W*"
    r"(?:(?:all|the|full|whole|entire|complete|of|both|unit|existing|production|project|local|every"
    r"|it['’]s|it|code|npm|pnpm|yarn|bun|cargo|go|make|run|\d[\d,/]*) )*$"
)
_NARROWING = re.compile(
    r"\b(?:in|for|under|on|with|from|i)\b"
    r"(?! (?:no|0|zero|\d[\d.]* ?m?s|the (?:suite|project|repo|first|final)|first|exit)\b)"
)
# These words are as often about a program's own logic, as in "the null check passes".
_ANY_CHECK = re.compile(r"(?:check|validation|verification)\b")
# These need not speak of any check that Onward knows.
_VAGUE = re.compile(
    rf"{_RESULTS}|(?:{_PARTS}|apps|images?|site|docs)\b(?! type)|re-?run"
    rf"|(?<=all )clean|(?<=both )clean|(?<=\bit )(?:now |still )?{_PASSES}"
)
# A score such as "3 fail and 41 pass" reports a failed run.
_FAILED_COUNT = re.compile(r"(?<![\d.,/])[1-9]\d* (?:tests? )?fail(?:s|ed|ing)?(?:,| and|, and) $")
_ELSEWHERE = re.compile(
    r"\b(?:ci|hooks? (?:pass|ran)\w*|pre-(?:commit|push)|github|pr checks|baseline|upstream)\b"
)


class Statement(NamedTuple):
    sentence: str
    number: int | None
    about_all: bool  # about its topic as a whole, with no failure admitted
    topic: Topic = Topic.TESTS
    tool: str | None = None  # as in "ruff is clean"


class _Success(NamedTuple):
    """A place in a plain sentence that speaks of success."""

    start: int
    end: int
    subjects: list[tuple[Topic, str | None]]
    link: str = ""


def statements_in(message: str) -> list[Statement]:
    """Return the message's strongest statement about each topic."""
    if not may_hold_claim(message):
        return []
    whole = list(sentences(message))
    found = [each for text in whole if may_hold_claim(text) for each in _statements(text)]
    said = map(plain, whole if found else ())
    failing = {topic for text in said for topic in failing_topics(text) | topics_not_run(text)}
    strongest: dict[Topic, Statement] = {}
    for each in sorted(found, key=lambda each: (not each.about_all, -(each.number or 0))):
        about_all = each.about_all and each.topic not in failing
        strongest.setdefault(each.topic, each._replace(about_all=about_all))
    return [strongest[topic] for topic in Topic if topic in strongest]


def _statements(sentence: str) -> Iterator[Statement]:
    text = plain(sentence)
    for found in _successes(text):
        before = text[: found.start]
        if re.search(r"(?<![\d.,/])0 $", before) or _FAILED_COUNT.search(before):
            continue
        lead = _CONFIRMED.sub("that ", _RAN_TO_CONFIRM.sub(r"\1 that ", before))
        lead = _RAN.sub("that ", lead)
        following = re.split(r"[,(，—:;]|\b(?:and|with|after|but|so)\b", text[found.end :])[0]
        if _is_hedged(lead, following) or re.match(r"[^—,]*\?$|, right\?", text[found.end :]):
            continue
        is_narrow = _NARROWING.search(found.link) or _NARROWING.match(following.strip())
        is_whole = _UNIVERSAL_LEAD.search(lead) and not (is_narrow or _ELSEWHERE.search(text))
        if _VAGUE.match(text, found.start):
            is_whole = False
        if _ANY_CHECK.match(text, found.start):
            if not _UNIVERSAL_LEAD.search(lead):
                continue
            is_whole = is_whole and text.startswith("check", found.start)
        for topic, tool in found.subjects:
            number = _number(text, found) if topic is Topic.TESTS else None
            yield Statement(sentence, number, bool(is_whole), topic, tool)


def _is_hedged(lead: str, following: str) -> bool:
    clause = re.split(r"[,:，—(]|\b(?:and|but)\b", lead)[-1]
    conditional = _CONDITION.search(re.split(r"—|\bbut\b", lead)[-1])
    return bool(conditional or _HEDGES.search(clause) or _HEDGES.search(following))


def _successes(text: str) -> Iterator[_Success]:
    subjects, taken = list(SUBJECT.finditer(text)), set[int]()
    for word in _SUCCESS.finditer(text):
        before = [each for each in subjects if each.end() <= word.start()]
        while len(before) > 1 and text[before[-2].end() : before[-1].start()] == " in the ":
            before.pop()  # as in "the tests in the suite pass"
        link = text[before[-1].end() : word.start()] if before else ""
        if before and _is_link(link, word[0], text[word.end() :]):
            listed = _listed_together(text, before)
            named = [(topic_of(each), tool_in(each[0])) for each in listed]
            taken.update(range(listed[0].start(), word.end()))
            yield _Success(listed[0].start(), word.end(), named, link)
    if ticked := _ticked_subject(text, subjects):
        yield ticked
    for topic, idiom in _IDIOMS:
        for found in idiom.finditer(text):
            if found.end() - 1 not in taken:
                yield _Success(found.start(), found.end(), [(topic, None)])


def _is_link(link: str, word: str, rest: str) -> bool:
    """Return whether these words join a subject to a word of success."""
    if len(link) > 100 or link.count("(") > link.count(")") + 1 or not _LINK.fullmatch(link):
        return False
    if word in ("clean", "pass", "green", "ok", "fine") and link.endswith(("and ", ", ")):
        return False  # a verb or a remark, as in "run the tests and clean"
    if word == "fine" and not re.search(r"\b(?:runs?|ran|compile)", link):
        return False
    return not (word == "✓" and re.search(r"\b(?:added|written|updated|created|skipped)\b", rest))


def _listed_together(text: str, subjects: list[re.Match[str]]) -> list[re.Match[str]]:
    """Return the last subject, and those in a list with it, as in "lint, types and tests"."""
    listed = subjects[-1:]
    for subject in reversed(subjects[:-1]):
        gap = text[subject.end() : listed[0].start()]
        is_object = not _UNIVERSAL_LEAD.search(text[: subject.start()])
        if is_object or not _BETWEEN_SUBJECTS.fullmatch(gap):
            break
        listed.insert(0, subject)
    return listed


def _ticked_subject(text: str, subjects: list[re.Match[str]]) -> _Success | None:
    """Return the success in a line that is only a check mark and a subject, as in "✓ Lint"."""
    if not (
        subjects and text.startswith("✓") and _UNIVERSAL_LEAD.match(text[: subjects[0].start()])
    ):
        return None
    first = subjects[0]
    if not re.fullmatch(r"[\s:—(]*(?:\d+(?:/\d+)?)?[).]*", text[first.end() :]):
        return None
    return _Success(first.start(), len(text), [(topic_of(first), tool_in(first[0]))])


def _number(text: str, found: _Success) -> int | None:
    """Return how many tests are said to pass."""
    counted = re.search(rf"{_COUNT} (?:[a-z]+ )?$", text[: found.start])
    counted = counted or re.search(rf"{_COUNT}(?![\d.%])", text[found.start : found.end])
    digits = counted[1].replace(",", "")[:9] if counted else ""
    is_of_files = re.search(r"\b(?:files|suites)\b", text[found.start : found.end])
    return int(digits) or None if digits and not is_of_files else None

"""What a quick rule is, and the parts that the rules are made of."""

from collections.abc import Callable, Iterable
from re import Match
from typing import NamedTuple

from onward.redaction import contexts


class Rule(NamedTuple):
    """A pattern in two parts, and a check of what it matches.

    Text is searched for `lead`, and the whole pattern is tried only there. So `lead` and `peek`
    must be valid in both `re` and RE2. To keep the time linear, a repeat in `rest` has a bound,
    unless it cannot fail once it has begun.
    """

    label: str
    lead: str  # in small letters, and it matches any case, unless `is_shape`
    rest: str  # its group `secret` is the secret, with any quotes. With no group, all is.
    check: Callable[[Match[str], str], bool] | None = None
    peek: str = ""  # must follow the lead, and so spares most tries
    is_shape: bool = False  # the value gives itself away, whatever is around it
    is_guess: bool = False  # ordinary files have such text too
    parts: Callable[[Match[str]], Iterable[tuple[int, int]]] | None = None  # if it has many secrets

    @property
    def pattern(self) -> str:
        return f"(?{'' if self.is_shape else 'i'}:{self.lead}){self.rest}"


WRAP = r"\\?\r?\n[ \t]{0,40}+(?:[>│|] )?"
QUOTED = r""""(?:[^"\\\n]|\\.){1,4000}+"|'(?:[^'\\\n]|\\.|''){1,4000}+'|`[^`\n]{1,4000}+`"""
# A value without quotes ends before the next pair of a query or a connection string.
BARE = (
    r"""(?:[^\s"'`\\&;,，。；]|[&;,](?!(?:amp;)?[A-Za-z_][\w.-]{0,40}=|[A-Z][a-z]+ \w+=)"""
    r"""|\\(?![nr](?![a-z0-9])|["'\s])|(?<=\w)["'](?=\w\w))++"""
)
VALUE = rf"(?P<secret>{QUOTED}|{BARE})"
STRING = rf"(?P<secret>{QUOTED})"
_LATER = r"(?:[^\n|;&]|(?<=\\)\n){0,300}?"  # further on in the same command
_FROM_GREP = r"(?:[\w./-]{1,150}[:-])?\d{1,6}[:-]"
NEXT_LINE = rf"[ \t]*\r?\n(?:{_FROM_GREP})?[ \t\d→+>|-]{{0,40}}"
# A line's file and number, or a diff's mark, as a tool prints them before the line.
MARGIN = rf"(?: {{0,8}}\d{{1,6}}[\t→]|{_FROM_GREP}|[+-])?"
WORD = (
    r"(?:pass(?:w(?:or)?d|phrase|code)?|pwd?|secret|token|cred(?:ential)?s?|psk|_salt"
    r"|[a-z_.-]key|api key)"
)
NAME = WORD + r"[\w.-]{0,24}"
LAST_WORD = WORD + r"(?:_[a-z0-9]{1,10})?"
SIGN = r"""["'*`\]]{0,3}[ \t]{0,30}(?:[:?]?=>?|:|：)\*{0,2}[ \t]{0,30}"""
TYPE = (
    r"(?:: ?&?(?:'static )?(?:str|string|final|secretstr)(?:\[str\]|\?)?|\[\d*\]|(?: as)? string)"
)
OPENER = (
    r"""(?:(?<=\w:)-|(?:[bru@]|\[\]byte\(|String::from\(|Secret(?:Str)?\()(?=["'])|""(?=")"""
    r"""|["'](?=\w[^\s"']{5,300}+\r?$))?"""  # a string that is cut off, or wrapped
)
# Passes over short words and such lookups as `self.name`, of which code is full.
NO_LOOKUP = r"""(?:["']|[^\s.:][^\s.]{3}(?:[^.]|$)|[^\s(:]{0,20}[0-9!@#$%+])"""
_TOKEN = rf"(?:[\w-]{{0,15}}+{WRAP})?[\w-]{{8,}}+(?:[.+/][\w-]{{6,}}+)*+(?<=[\w.+/-]{{8}})={{0,2}}"


def by_prefix(label: str, prefixes: str, *, is_common: bool = False) -> Rule:
    """Return a rule for vendors' prefixes. After a common one, the rest must look generated."""
    check = contexts.is_token_not_name if is_common else contexts.is_token
    long_enough = r"(?=[\w.+/-]{16}|[\w-]{0,15}\\?\r?\n)"
    return Rule(label, rf"\b(?:{prefixes})", long_enough + _TOKEN, check, is_shape=True)


def in_command(programs: str, before: str, value: str = VALUE) -> Rule:
    """Return a rule for a password among a command's arguments."""
    rest = rf"{_LATER}(?:{before}){value}"
    return Rule("password", rf"\b(?:{programs})", rest, contexts.is_argument, r"\s", is_guess=True)


def after(lead: str, value: str = VALUE) -> Rule:
    """Return a rule for a password that directly follows `lead`."""
    return Rule("password", lead, value, contexts.is_argument, is_guess=True)

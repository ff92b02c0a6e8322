"""Telling from a value alone whether it can be a secret."""

import re

from onward.redaction.placeholders import has_placeholder

_REFERENCE = (
    r"\$[{(].*|\$(?:[A-Z_][A-Z0-9_]*|[A-Za-z_]+|\d|env:\w+)(?:[/:.\[-].*|\$.*)?|[#%]\{.*|\{\{.*"
    r"|.*\$\{\w+\}.*|.*\$[A-Z_]{4,}|(?:[\w -]*\{[\w.\[\]'\"()!:]*\})+[a-z_ ./:-]*|\{%.*"
    r"|%\w+%|(?:(?:%(?:\(\w+\))?[sdvqr]|\{\w*\})\W*)+|\d\*(?:<.*|[a-z]+)"
    r"|<[^>]*>.*|<[A-Za-z_ %?-]*|\[[A-Za-z_ -]+\]|__\w+__|@\w+@|![A-Za-z]+|\\\(.*|ENC[\[(].*"
    r"|(?:op|vault|file|secret|ref\+\w+)://.*|(?:env|file|arn|vault|os\.environ)[:/].*"
)
_EXAMPLE = (
    r"(?i)\W*|.*(?:\*{3}|•{3})\W*|.{0,12}(?:\.{3}|…).{0,4}|(?:[a-z0-9]+[-_.]){0,3}x{3,}[x_.-]*"
    r"|(?:change|replace)[-_ ]?(?:me|this|it)[a-z_ !-]*|(?:your|insert|enter)[-_ ][a-z_ -]+"
    r"|[a-z_ -]+[-_ ]here|placeholder|redacted|example|dummy|todo|tbd|n/a"
    r"|[~^v>=]*\d+\.\d+\.\d+(?:-[\w.]+)?|\d{4}-\d\d-\d\d[\dt:.z+-]*|(?:token|secret|key)\d"
    r"|#[0-9a-f]{6}|(?:string|boolean|number)\??|[a-z]+(?:-[a-z]+)*[-_]"
    r"|none|null|nil|true|false|undefined|empty|unset|hidden|masked"
)
_PATH = r"(?:~|\.{1,2})/[\w./-]*|(?:/[a-z_.][a-z0-9_.-]*|/Users)(?:/[\w.@-]*)+|[A-Z]:\\.*"
_PATTERN = r"\[\^|\\[dsSw][*+{]|\][*+]|\]\{\d|\(\?[:P<=!i]|\.[*+]\??\)"
_CODE = (
    r"[&*!@(\[{]*(?:[A-Za-z_]\w*(?:\??\.|::|->))*[A-Za-z_]\w*!?(?:[(\[].*|<[A-Za-z].*)"
    r"|[&*!@(\[{]*[A-Za-z_]\w*(?:(?:\??\.|::|->)[A-Za-z_]\w*)+\W*|[&*@:(\[{]+[A-Za-z_]*\W*"
    r"|==.*|/\^.*|[a-z_]+(?:\.[A-Za-z_]+)+[-+*,;<>|].*"
    r"|\S*\.\w{1,4}:\d.*|-?[\d_.]{1,7}\W*|\d+-[a-z]+|0x[0-9a-fA-F]{1,8}|--?[a-z-]+(?:=.*)?"
)
_WORDS = r"(?:[A-Z]?[a-z]{2,}+|[A-Z]{2,}+(?![a-z])|[A-Z]{2,5}[a-z]{2,}+|[ _./-]|\b[A-Za-z]\b)++"
_COMMON = """
    the and for not are was has you can but its all any new old use set get with from this that
    must should will have been when then there than only your into same here what which is be to
    of in on or if as at it an a no yes off str int bool text string bytes number boolean object
    optional required varchar unknown default invalid incorrect wrong correct valid missing
    present absent blank input value values field fields config settings options params args data
    self await async lambda function return prompt secure strong weak stdin always never auto
    before after because without please minimum maximum length policy reset change manager
    otherwise something anything whatever different necessary sensitive available forgotten
    mandatory temporary insecure plaintext ready stale credentials requires expects accepts
    contains specifies instead public private inherit include omit same-origin write read plain
    candidate current
"""
_COMMON_WORDS = frozenset(_COMMON.split())


def is_stand_in(value: str) -> bool:
    """Return whether it stands for a secret, as a variable, a path or an example does."""
    value = value[:300]
    return (
        has_placeholder(value)
        or any(re.fullmatch(each, value) for each in (_REFERENCE, _EXAMPLE, _PATH))
        or (bool(re.search(_PATTERN, value)) and bool(re.search(r"\\|\[.*\]|\(.*\)", value)))
    )


def is_code(value: str) -> bool:
    """Return whether a value without quotes is an expression, a small number or a flag."""
    if not re.fullmatch(_CODE, value):
        return False
    head = re.split(r"[(\[<]", value)[0]
    return not any(_changes(part) >= max(4, len(part) / 2.9) for part in re.split(r"[\W_]", head))


def is_words(value: str) -> bool:
    """Return whether it is words or an identifier, such as `next_page` or `userName2`."""
    if "_" in value:
        value = re.sub(r"(?:_v?|(?<=[A-Za-z]))\d{1,3}(?=_|$)", "", value)
    return bool(re.fullmatch(_WORDS, value))


def is_common_word(value: str) -> bool:
    """Return whether a sentence or a type annotation is likely to have this word."""
    word = value.lower().strip(".")
    return word in _COMMON_WORDS or bool(
        re.fullmatch(r"[a-z]{2,9}(?:ed|ing|[st]ions?|ly|ity|ment|[ai]ble|less)", word)
    )


def only_names_a_secret(value: str) -> bool:
    """Return whether it is a label or a variable's name, such as `GITEA_TOKEN`."""
    if re.fullmatch(r"(?:[A-Z][A-Za-z\d]*)?(?:PrivateKey|PublicKey|Token)(?:T|Types?)?", value):
        return True
    named = re.search(r"(?i)token|secret|pass|pwd|key|credential|^pw$|_pw", value)
    if not named or not is_words(re.sub(r"[-_][vV]\d$|[?:!,'*]", "", value)):
        return False
    if re.match(r"(?:[Ss]uper|[Vv]ery|[Tt]op|[Mm]y)(?:[Ss]ecret|[Ss]ecure|[Ss]trong|Super)", value):
        return False
    return not re.fullmatch(r"[a-z]+(?:-[a-z]+){2,}|[a-z]{11,}", value)  # `supersecretpassword`


def is_random(value: str, least: int = 12) -> bool:
    """Return whether it has at least `least` characters and looks generated."""
    if len(value) < least or is_words(value):
        return False
    parts = re.split(r"[\W_]+", value[:300])
    return any(_changes(part) >= 3 and not is_words(part) for part in parts)


def _changes(part: str) -> int:
    """Count the runs of digits, of capitals and of small letters. A capitalised word is one."""
    return len(re.findall(r"\d+|[A-Z][a-z]{3,}|Key|[A-Z]+|[a-z]+", part))

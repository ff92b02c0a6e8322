"""Masking secrets in text that is meant for other readers."""

import re
from collections.abc import Iterable
from functools import cache, partial

# The group `secret` is masked where there is one, else the whole match.
_RULES = {
    "private key": r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----"
    r"(?:(?:(?!-----)[\w\s+/=:,\\-]){0,20000}+-----END [A-Z ]{1,50}-----"
    r"|(?:(?:\s|\\n)++[A-Za-z0-9+/=]{20,}+)+)",
    "API key": r"\b(?:sk-(?=[\w-]{0,60}[0-9A-Z])[\w-]{20,}|[sr]k_(?:live|test)_\w{16,}"
    r"|AIza[\w-]{35})",
    "access token": r"\b(?:gh[pousr]_\w{30,}|github_pat_\w{30,}|glpat-[\w-]{20,}|npm_\w{36}"
    r"|hf_[A-Za-z0-9]{30,}|xox[a-z]-[\w-]{10,}|pypi-Ag[\w-]{30,}|AGE-SECRET-KEY-1\w{50,})",
    "AWS key": r"\b(?:AKIA|ASIA)[A-Z0-9]{16}\b",
    "JWT": r"(?<![\w-])eyJ[\w-]{8,}+\.eyJ[\w-]{8,}+\.[\w-]{8,}",
    "webhook": r"hooks\.slack\.com/services/(?P<secret>[\w/]+)",
    "password": r"(?<=://)[^\s:/@]{0,100}:(?!\d{1,5}/)(?P<secret>\S{1,200})@",
    "login": r"(?:\bcurl\b.{0,300}? (?:-u ?|--user[ =])['\"]?[^\s:]{1,100}:|\bsshpass -p ?"
    r"|\bmysql\w{0,5}\b.{0,200}? -p)(?!\[masked|\[REDACTED|\$)(?P<secret>[^\s`]{3,})",
    "cookie": r"(?i:cookie): *[\w.-]{1,50}=(?P<secret>[^\s\"'`\[]{8,})",
    "passphrase": r"(?i:passw(?:or)?d|passphrase)[\"']? ?[=:] ?[\"'](?!\[masked|\[REDACTED|[$<{])"
    r"(?P<secret>[^\"'\n]{4,200})[\"']",
    "credential": r"(?i:authorization:? *(?:bearer|basic|token)|bearer) +"
    r"(?P<secret>[\w.~+/=-]{16,})",
    # A name that says it is secret, given a value that is no word of a sentence or of code.
    "secret": r"(?i:(?:passw(?:or)?d|secret|token|(?:api|access|secret|private)[_-]?key|密码)"
    r"""(?:["'*`]{0,3} ?[=:：是] ?| is |(?<=--password) |(?<=--token) )["'`* ]{0,5})"""
    r"""(?![\[$<{]|\d+-[a-z]+\b|[\w.]{1,80}[(\[]|\S{0,200}\.\w{1,4}:\d)"""
    r"""(?=[^\s"'`]{0,100}[0-9!@#%^&+]|[^\s"'`]{20})(?P<secret>[^\s"'`]{6,})""",
    "key": r"""_KEY(?:=| = |: )["']?(?=[\w+/=-]{0,100}\d)(?=[\w+/=-]{0,100}[a-z])"""
    r"(?P<secret>[\w+/=-]{20,}+)(?![.(\[])",
    "stored password": r"(?i:; ?pwd=|<password>|\blogin +\S{1,100}\s+password +(?=\S{0,100}\d))"
    r"""(?![\[$<{])(?P<secret>[^\s;<"'`]{4,})""",
    "setting": r"\b[A-Z0-9_]{0,40}(?:PASSWORD|PASSWD|_PASS\b|_PWD\b|SECRET|TOKEN(?!S)"
    r"|(?:API|ACCESS|AUTH|CLIENT|PRIVATE|SIGNING|ENCRYPTION|MASTER|LICENSE)_KEY)[A-Z0-9_]{0,40}"
    r"""(?:=| = |: (?=\S{12}))"""
    r"""(?P<secret>"[^"$\n\[]+"|'[^'\n\[]+'|(?![\[$<{"'])[^\s`(]{3,}+(?!\())""",
}


def mask(text: str, known: Iterable[str] = ()) -> str:
    for value in sorted(filter(None, known), key=len, reverse=True):
        text = text.replace(value, "[REDACTED secret]")
    for label, pattern in rules().items():
        text = pattern.sub(partial(_masked, label), text)
    return text


def count_masks(text: str) -> int:
    return text.count("[masked ")


@cache
def rules() -> dict[str, re.Pattern[str]]:
    return {label: re.compile(pattern, re.ASCII) for label, pattern in _RULES.items()}


def _masked(label: str, found: re.Match[str]) -> str:
    start, end = found.span("secret" if "secret" in found.re.groupindex else 0)
    return f"{found.string[found.start() : start]}[masked {label}]{found.string[end : found.end()]}"

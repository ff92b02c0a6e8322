"""Masking secrets in text that is meant for other readers."""

import re
from functools import cache, partial

# The group `secret` is masked where there is one, else the whole match.
_RULES = {
    "private key": r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?s:.*?)(?:-----END [A-Z ]*-----|\Z)",
    "API key": r"\b(?:sk-(?=[\w-]*[0-9A-Z])[\w-]{20,}|[sr]k_(?:live|test)_\w{16,}|AIza[\w-]{35})",
    "access token": r"\b(?:gh[pousr]_\w{30,}|github_pat_\w{30,}|glpat-[\w-]{20,}|npm_\w{36}"
    r"|hf_[A-Za-z0-9]{30,}|xox[a-z]-[\w-]{10,}|pypi-Ag[\w-]{30,}|AGE-SECRET-KEY-1\w{50,})",
    "AWS key": r"\b(?:AKIA|ASIA)[A-Z0-9]{16}\b",
    "JWT": r"(?<![\w-])eyJ[\w-]{8,}+\.eyJ[\w-]{8,}+\.[\w-]{8,}",
    "webhook": r"hooks\.slack\.com/services/(?P<secret>[\w/]+)",
    "password": r"(?<=://)[^\s:/@]{0,100}:(?P<secret>[^\s/]{1,200})@",
    "credential": r"(?i:authorization:? *(?:bearer|basic|token)|bearer) +"
    r"(?P<secret>[\w.~+/=-]{16,})",
    # A name that says it is secret, given a value that is no word of a sentence or of code.
    "secret": r"(?i:(?:passw(?:or)?d|secret|token|(?:api|access|secret|private)[_-]?key|密码)"
    r"""(?:["'*`]{0,3} ?[=:：] ?| is |(?<=--password) |(?<=--token) )["'`* ]{0,5})"""
    r"""(?![\[$<{]|[\w.]+[(\[]|\S*\.\w{1,4}:\d)(?=[^\s"'`]{0,100}[0-9!@#%^&+]|[^\s"'`]{20})"""
    r"""(?P<secret>[^\s"'`]{6,})""",
    "setting": r"\b[A-Z_]{0,40}(?:PASSWORD|PASSWD|SECRET|TOKEN|_KEY)[A-Z_]{0,40}="
    r"""(?P<secret>"[^"$\n]+"|'[^'\n]+'|(?![\[$<{"'])[^\s`]{3,})""",
}


def mask(text: str) -> str:
    for label, pattern in _compiled().items():
        text = pattern.sub(partial(_masked, label), text)
    return text


def count_masks(text: str) -> int:
    return text.count("[masked ")


@cache
def _compiled() -> dict[str, re.Pattern[str]]:
    return {label: re.compile(pattern, re.ASCII) for label, pattern in _RULES.items()}


def _masked(label: str, found: re.Match[str]) -> str:
    start, end = found.span("secret" if "secret" in found.re.groupindex else 0)
    return f"{found.string[found.start() : start]}[masked {label}]{found.string[end : found.end()]}"

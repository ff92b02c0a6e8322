"""Finding secrets in a lot of text: Kingfisher's offline scanner, and our own rules."""

import re
import threading
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any, NamedTuple

import re2
from kingfisher_sdk import Scanner  # never its Validator, which sends what it finds to providers

from onward.redaction import mask, rules

PLACEHOLDER = "[REDACTED"
# Our rules need lookarounds, which are slow. Each runs only near its cue, which RE2 finds fast.
_CUES = {
    "private key": r"-----BEGIN",
    "API key": r"\b(sk-|[sr]k_(live|test)_|AIza)",
    "access token": r"\b(gh[pousr]_|github_pat_|glpat-|npm_|hf_|xox[a-z]-|pypi-Ag|AGE-SECRET)",
    "AWS key": r"\b(AKIA|ASIA)",
    "JWT": r"\beyJ",
    "webhook": r"hooks\.slack",
    "password": r"://[^\s:/@]*:\S+@",
    "login": r"\b(curl |sshpass|mysql)",
    "cookie": r"(?i)cookie:",
    "passphrase": r"(?i)pass(w|phrase)",
    "credential": r"(?i)authorization|bearer ",
    "secret": r"(?i)(passw(or)?d|secret|token|(api|access|secret|private)[_-]?key|密码)"
    r"""(["'*`]* ?([=:]|：|是)| is )["'`* ]*[^\s"'`]{6}|--(pass|token)""",
    "key": r"_KEY",
    "stored password": r"(?i); ?pwd=|<password>|\blogin +\S+\s+password ",
    "setting": r"PASSW|_PASS\b|_PWD|SECRET|TOKEN|_KEY",
}
_LOADING = threading.Lock()  # its rules take seconds to compile, so one thread does that
_BEFORE, _AFTER, _KEY_BYTES = 400, 4000, 21_000
# What a program has where a secret would stand: a lookup, a name, a number or a blank.
_CODE = re.compile(
    r"[A-Za-z_][\w.]*[\[(].*|[A-Za-z_]+(\.[A-Za-z_]+)+\W*|[\d_.]{1,7}\W*|\W*|[$<{%].*"
    r"|(?i:none|null|true|false|undefined|string|str)\W*",
    re.DOTALL,
)


class Secret(NamedTuple):
    label: str
    value: str
    before: str  # the words that gave it away

    @property
    def is_distinctive(self) -> bool:
        """Whether the value is a secret wherever it appears, as `test` or `postgres` is not."""
        mixed = re.search(r"\d", self.value) and re.search(r"\D", self.value)
        return len(self.value) >= (8 if mixed else 16)


def find_secrets(data: bytes, *, thorough: bool = True) -> Iterator[Secret]:
    """Yield the secrets that our own quick rules find and, if `thorough`, Kingfisher's too."""
    for secret in (*_by_our_rules(data), *(_by_kingfisher(data) if thorough else ())):
        if PLACEHOLDER not in secret.value and not secret.value.startswith("[masked"):
            yield secret


def mask_thoroughly(text: str, known: Iterable[str] = ()) -> str:
    """Mask as `mask` does, and also what Kingfisher finds. For text that leaves the machine."""
    found = (each.value for each in _by_kingfisher(text.encode(errors="replace")))
    return mask(text, [*known, *found])


def _by_kingfisher(data: bytes) -> Iterator[Secret]:
    with _LOADING:
        scanner = _kingfisher()
    for finding in scanner.scan(data):
        if finding.visible and finding.secret:
            start = finding.location["start_offset"]
            before = data[max(0, start - 12) : start].decode(errors="ignore").rpartition("\n")[2]
            label = re.split(r"[./]", finding.rule_id)[-1].replace("-", " ")
            yield Secret(label, finding.secret, before)
            if finding.to_dict()["is_base64_encoded"]:
                encoded = data[start : finding.location["end_offset"]]
                yield Secret(f"{label} in Base64", encoded.decode(errors="replace"), before)


def _by_our_rules(data: bytes) -> Iterator[Secret]:
    labels = list(_CUES)
    for number in sorted(_all_cues().Match(data) or ()):
        label = labels[number]
        rule = rules()[label]
        for window in _windows(data, label):
            for found in rule.finditer(window):
                if "secret" not in rule.groupindex:
                    yield Secret(label, found[0], "")
                elif secret := _assigned(label, found):
                    yield secret


def _assigned(label: str, found: re.Match[str]) -> Secret | None:
    before, value = found.string[found.start() : found.start("secret")], found["secret"]
    if value[0] in "\"'":
        before, value = before + value[0], value[1:-1]
    elif not before.endswith(("'", '"')):
        value = re.split(r"""["']""", value)[0].rstrip(",;")
        if _CODE.fullmatch(value) or (
            before.endswith(" = ") and re.fullmatch(r"[A-Za-z_]+", value)
        ):
            return None
    return Secret(label, value, before) if value else None


def _windows(data: bytes, label: str) -> Iterator[str]:
    at = 0
    while cue := _cue(label).search(data, at):
        start = max(cue.start() - _BEFORE, 0)
        start = data.rfind(b"\n", start, cue.start()) + 1 or start
        line_end = data.find(b"\n", cue.end(), cue.end() + 2 * _AFTER)
        if label == "private key":
            end, at = cue.end() + _KEY_BYTES, cue.end()
        elif line_end >= 0:
            end = at = line_end
        else:  # in a long line, windows overlap
            end, at = cue.end() + 2 * _AFTER, min(cue.end() + _AFTER, len(data))
        yield data[start:end].decode(errors="surrogateescape")


@cache
def _cue(label: str) -> Any:
    return re2.compile(_CUES[label].encode())


@cache
def _all_cues() -> Any:
    """Return all cues as one set, so that one pass tells which rules are worth running."""
    cues = re2.Set.SearchSet()
    for cue in _CUES.values():
        cues.Add(cue.encode())
    cues.Compile()
    return cues


@cache
def _kingfisher() -> Scanner:
    return Scanner()

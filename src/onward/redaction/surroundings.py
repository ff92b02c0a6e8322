"""Judging by the words around a value whether it is a secret, in any language or format."""

import re
from functools import lru_cache

from onward.redaction import values
from onward.redaction.looks import Closeness

_PASSWORD = re.compile(
    r"\w*(?:passw(?:or)?d|passphrase|passcode)s?|\w{,6}(?:pwd?|psk)|(?!by|com|sur)\w{,8}pass"
    r"|passwort|kennwort|senha|clave|contrase|passe|wachtwoord"
)
_KEY = re.compile(
    r"\w*(?:secret|token|credential)s?|(?!mon|hot|tur)\w{,8}keys?|o?auth|creds?|bearer|hmac|pat"
)
_RELATED = re.compile(
    r"auth(?:n|enticat\w+|oriz\w+)|log[io]n|signin|jwt|[ht]?otp|salt|pepper|(?:en|de)crypt\w*"
    r"|cipher|aes|sign(?:er|ing)|unlock|unseal|community|cookie|dsn|wpa|ssid|vault|keystore"
    r"|(?:web)?hooks?|pfx|bcrypt|licen[cs]e|wallet"
)
# A password is often given just after the account.
_ACCOUNT = re.compile(
    r"\w{,4}user(?:s|name|add)?|admin|root|connect(?:ion)?|account|smtp|s?ftp|ldap"
)
_HASH = (
    r"sha|md|\w*hash(?:es)?|\w*digests?|\w*sums?|etag|integrity|git|commits?|rev|revision|refs?"
    r"|tree|blob|parent|fingerprint|thumbprint|signature|sig|expected"
)
_HARMLESS = re.compile(
    rf"{_HASH}|u?u?ids?|guid|[cops]id|index|pub|public|pubkey|publishable|nonce|version|branch|tag"
    r"|image|trace|span|cursor|boundary|cache|file(?:name)?|path|dir|folder|slug|model|class|serial"
    r"|cert|certificate|address|container|pod|build|checkout|sitekey|page|idempotency|verification"
    r"|import|def|function|resume|mkdir|cd|type|algorithm"
)
_SETTING_UP_A_CLIENT = (
    r"(?:(?i:client|api|sdk)(?:\.new)?|\.(?:[iI]nit\w*|[cC]onfigure|start))"
    r"""\((?:[^(),]+, ?)?["']$"""
)
# An import, CSS classes, a checksum in `go.sum` or a video's id.
_BEFORE_NO_SECRET = r"""^\W*(?:from \S+ )?import |\bclass(?:Name)?="[^"]*$|\bh1:$|[?&]v=$"""
_BEFORE_A_NAME = (
    r"""(?i)(?:name|user|host|server|region|font|label|title|database)["']? ?[:=] ?["']?$"""
)
_FILLERS = frozenset("value default string str is b byte bytes new get set".split())
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_RANDOM = re.compile(r"(?<![A-Za-z0-9+/])(?=[A-Za-z+/]*+\d++[A-Za-z+/]++\d)[A-Za-z0-9+/]{16,}+")
# Between the texts that are scanned together. No rule reads past it, from one into the next.
END_OF_TEXT = "\n\x03\n"
_LINES_ABOVE, _REACH = 3, 300
_MANY = 6  # so many long values close together are data


class Surroundings:
    """The text around one value: its own line, a few lines above it and one below."""

    def __init__(self, text: str, start: int, end: int) -> None:
        before = text[max(start - _REACH, 0) : start].rpartition(END_OF_TEXT)[2]
        after = text[end : end + _REACH].partition(END_OF_TEXT)[0]
        *self._above, self._head = before.split("\n")[-_LINES_ABOVE - 1 :]
        self._tail, *self._below = after.split("\n")[:2]
        self._value, self._around = text[start:end], f"{before} {after}"

    def closeness(self) -> Closeness:
        """Return how strongly the text says that the value is a secret."""
        if not self._around.strip():  # a record's whole field, which may be an id
            return Closeness.NONE if re.search("[!#$]", self._value) else Closeness.DENIED
        if re.search(_BEFORE_NO_SECRET, self._head):
            return Closeness.DENIED
        if (named := self._by_name()) is not None:
            return named
        if self._is_data() or any(map(_HARMLESS.fullmatch, _words(self._tail[:20])[:1])):
            return Closeness.DENIED
        if self._is_named_on_its_line() or self._is_in_secret_section():
            return Closeness.NAMED
        if any(map(_is_telling, _words(f"{self._head[-80:]} {self._tail[:60]}"))):
            return Closeness.NEAR
        if not self.is_value():
            return Closeness.NONE
        others = _words(" ".join((*self._above, self._head, self._tail, *self._below)))
        return Closeness.NEAR if any(map(_is_telling, others)) else Closeness.VALUE

    def is_value(self) -> bool:
        """Return whether it is a whole string, a setting's value, a cell or an argument."""
        opens = re.search(r"""(?:["'`>=:,;|/}\t]|[=:,|>] +)$""", self._head[-40:])
        if not opens and re.fullmatch(r"[\s\d→+-]*", self._head):
            return not self._tail.strip(" \r\\")
        if opens and re.match(r"""[\\"'`<,;:|&@\s]|$""", self._tail):
            return True
        if not self._head.endswith(" ") or self._tail[:1].strip(" \t\r)"):
            return False
        is_last = re.match(r"\s*(?:$|[-+|&;>#/)\\])", self._tail)
        line = f"{self._head} {self._tail}".split()
        is_in_sentence = values.is_common_word("".join(self._head.split()[-1:]))
        return not is_in_sentence and (bool(is_last) or not any(map(values.is_common_word, line)))

    def is_in_expression(self) -> bool:
        """Return whether it is called or indexed, or is only a piece of packed text."""
        if re.match(r"[(\[{]", self._tail):
            return True
        if self._is_quoted():
            return False
        word = re.split(r"""[\s"]""", self._head)[-1] + re.split(r"""[\s"]""", self._tail)[0]
        return len(re.findall(r"[][(){}<>|`']", word)) > 6

    def is_place_of_a_name(self) -> bool:
        """Return whether code would have a variable, a type or a map's key here."""
        if re.match(r"""["']? ?=[ \w"']|["']?: """, self._tail):
            return True
        if re.search(_BEFORE_A_NAME, self._head[-20:]):
            return True
        if self._tail.startswith(")") and re.search(r"\(\w+(?: -\w+)+ $", self._head[-40:]):
            return False  # a command's last argument
        is_in_code = re.match(r"[)\]]|[;:,]\s*$| [=?:]", self._tail) or (
            self._tail.startswith(",") and re.search(r"[(\[{]", self._head)
        )
        return self._head.endswith("`") or (bool(is_in_code) and not self._is_quoted())

    def _is_quoted(self) -> bool:
        return self._head.endswith(('"', "'")) and self._tail.lstrip("\\")[:1] == self._head[-1]

    def _by_name(self) -> Closeness | None:
        """Judge by the nearest telling word just before the value, if there is one."""
        if re.search(r"\s[-/]r?[pPw][ :=]?[\"']?$", self._head[-8:]):
            has_user = re.search(r"\s[-/]r?[uUlD]\b|user|login", self._head)
            return Closeness.PASSWORD if has_user else None
        words = self._name()
        for distance, word in enumerate(reversed(words[-4:])):
            if distance < 2 and self._rules_out(word):
                return Closeness.DENIED
            if distance and _is_secret_word(word) and values.is_common_word(words[-distance]):
                return None  # a sentence, such as "the token in"
            if _PASSWORD.fullmatch(word):
                return Closeness.PASSWORD if distance == 0 else Closeness.NAMED
            if word == "login" and distance == 1:  # the word between is the account
                return Closeness.PASSWORD
            if distance == 0 and _RELATED.fullmatch(word) and not self._tail.startswith("  "):
                return Closeness.NAMED
            if _KEY.fullmatch(word) or (word in ("api", "access") and distance == 0):
                return self._by_key_word(words[: len(words) - distance], distance)
        is_for_a_client = re.search(_SETTING_UP_A_CLIENT, self._head[-40:])
        return Closeness.NAMED if is_for_a_client else None

    def _rules_out(self, word: str) -> bool:
        """Return whether that word before the value says what else it is."""
        is_next_argument = re.search(r"""[^"'], *["']$""", self._head[-6:])
        return bool(re.fullmatch(_HASH, word) if is_next_argument else _HARMLESS.fullmatch(word))

    def _is_in_secret_section(self) -> bool:
        """Return whether it is a setting's value just below a line such as `tokens:`."""
        heading = re.search(r"(\w+)\W*[:{\]]\s*$", self._above[-1][-60:]) if self._above else None
        is_setting = heading and re.search(r"""[:=] ?["']?$""", self._head[-4:])
        return bool(heading and is_setting and any(map(_is_secret_word, _words(heading[1])[-1:])))

    def _by_key_word(self, words: list[str], distance: int) -> Closeness:
        if words[-1] in ("key", "keys", "token") and any(map(_HARMLESS.fullmatch, words[-2:-1])):
            return Closeness.DENIED  # as in `public_key`
        if words[-1] in ("key", "keys") and re.search(
            r"""(?i)(?:^|[{,("'])\s*keys?\W*$""", self._head
        ):
            return Closeness.DENIED if self._is_data() else Closeness.NEAR  # mostly a map's
        is_for_a_host = re.search(r"""\w\.[a-z]{2,3}["']?: ["']?$""", self._head[-12:])
        return Closeness.NAMED if distance < 2 or is_for_a_host else Closeness.NEAR

    def _is_named_on_its_line(self) -> bool:
        """Return whether it is a string or a flag's value, and its command or comment names it."""
        if not (self._is_quoted() or re.search(r"(?:[A-Z]=| -\w )$", self._head[-4:])):
            return False
        comment = re.split(r" (?:#|//|--) ", self._tail, maxsplit=1)[1:]
        words = _words(" ".join((self._head[-50:], *comment)))
        return any(map(_is_secret_word, words)) and not any(map(_HARMLESS.fullmatch, words))

    def _name(self) -> list[str]:
        """Return the words before the value, from the line above if its own line has none."""
        own = _words(self._head[-120:])
        words = [each for each in own if each not in _FILLERS]
        if words or not self._above or not (own or re.search(r"[:=(\[>|\\]\s*$", self._above[-1])):
            return words
        return [each for each in _words(self._above[-1][-120:]) if each not in _FILLERS]

    def _is_data(self) -> bool:
        strings = re.findall(r"""["'][\w.-]+["'],\s""", self._around)
        return len(_RANDOM.findall(self._around)) >= _MANY or len(strings) >= 2 * _MANY


def _words(text: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(_RANDOM.sub("", text))]


@lru_cache(5000)
def _is_secret_word(word: str) -> bool:
    return any(each.fullmatch(word) for each in (_PASSWORD, _KEY, _RELATED))


@lru_cache(5000)
def _is_telling(word: str) -> bool:
    return _is_secret_word(word) or bool(_ACCOUNT.fullmatch(word))

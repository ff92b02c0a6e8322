"""Checks for the rules that know a secret by the text around it."""

import base64
import re
from collections.abc import Iterator
from contextlib import suppress

from onward.redaction import values
from onward.redaction.names import Kind, is_secret_value, kind_of

Found = re.Match[str]
# What stands before a name in a flag, a query, a connection string or a list of options.
_IN_FLAG_OR_LIST = r"""(?:^|[\s"'])-[\w.-]*$|(?:[?&;] ?|\s\w+=\w+,)\w*$"""


def is_assigned(found: Found, value: str) -> bool:
    """Judge `name = value`, whether it is code, a setting or part of a sentence."""
    if re.match(r"(?:PASS|Pass):", found[0]) and _name(found) == found[0][:4]:  # a test's result
        return is_generated(found, value) and value.isalnum() and not value.startswith("Test")
    if re.fullmatch(r"(?i)pw\w{,2}:", _sign(found)):  # packed data has such letters by chance
        return False
    if is_quoted(found):
        return not _is_ternary(found) and is_secret_value(_name(found), value, is_literal=True)
    if values.is_code(value) and not _is_odd_setting(found, value):
        return False
    return is_secret_value(_name(found), value, is_literal=_is_setting(found, value))


def is_paired(found: Found, value: str) -> bool:
    """Judge a value whose name is given apart from it, as in XML or a call's arguments."""
    if re.fullmatch(r"\w+, value *= *", _sign(found)) and values.is_code(found["secret"]):
        return False  # `token, value = parse(value)`
    return is_secret_value(_name(found), value, is_literal=True)


def is_second_argument(found: Found, value: str) -> bool:
    """Judge `("name", "value")`, which may as well be a list of names."""
    name, called = _name(found), _line_before(found)
    if not re.search(r"(?i)(?:set|put|define|env|add|header|get)\w*\(\s*[\"'][\w.-]*$", called):
        return False
    is_property = "." in name and kind_of(name) is Kind.PASSWORD and value.islower()
    return is_secret_value(name, value, is_literal=name.isupper() or is_property)


def is_named_afterwards(found: Found, value: str) -> bool:
    return is_secret_value(found["name"], value, is_literal=False)


def is_compared(found: Found, value: str) -> bool:
    """Judge `name == "value"`, with which a parser also tests for a keyword or a sign."""
    name = _name(found).removesuffix(".equals")
    if kind_of(name) is not Kind.PASSWORD and not _is_generated(value):
        return False
    return is_unlike_words(found, value) and is_secret_value(name, value, is_literal=False)


def is_unlike_words(found: Found, value: str) -> bool:
    """Judge a string in a place where code has names more often than passwords."""
    is_mixed = re.fullmatch(r"(?=.*[A-Za-z])(?=.*[\d!@#])\S{6,}", value)
    return bool(is_mixed) and not values.is_words(value) and is_argument(found, value)


def is_on_its_own_line(found: Found, value: str) -> bool:
    """Judge a word on the line below a name. In Python, that may be the body of an `if`."""
    is_condition = re.search(r"\b(?:if|elif|while|for|with) ", _line_before(found))
    if is_condition or values.is_code(value) or "=" in value.rstrip("="):
        return False
    return is_unlike_words(found, value) and is_paired(found, value)


def listed_secrets(found: Found) -> Iterator[tuple[int, int]]:
    """Yield where the generated values are in a list under a name such as `api_keys`."""
    name = _name(found)
    if kind_of(name[:-1]) not in (Kind.PASSWORD, Kind.SECRET):
        return
    for item in re.finditer(r"\w[\w+/=-]{15,}", found[0]):
        if _is_generated(item[0]):
            yield found.start() + item.start(), found.start() + item.end()


def is_flag_value(found: Found, value: str) -> bool:
    """Judge `--name value`, which a manual or a sentence may have too."""
    name = _sign(found).strip("\"', \t\n-")
    if name.startswith(("no-", "ask-")) or not is_argument(found, value):
        return False
    if not is_quoted(found) and ("," in _sign(found) or re.fullmatch(r"[a-z]{,5}", value)):
        return False
    return is_secret_value(name, value, is_literal=True)


def is_set_by_command(found: Found, value: str) -> bool:
    """Judge `ENV NAME value` or `aws configure set name value`."""
    name = _sign(found).split()[-1]
    is_literal = is_quoted(found) or not name.isalpha() or name.isupper()
    if not is_argument(found, value) or (not is_quoted(found) and values.is_code(value)):
        return False
    return is_secret_value(name, value, is_literal=is_literal)


def is_argument(found: Found, value: str) -> bool:
    """Judge a word in the place where a command takes a password."""
    if values.only_names_a_secret(value) or len(value) < 3:
        return False
    if is_quoted(found):
        return True
    return not (values.is_common_word(value) or re.fullmatch(r"[-|<>&].*|[A-Z_]+|\d?>.*", value))


def is_directive(found: Found, value: str) -> bool:
    """Judge `name value`, with only a space or a word such as "is" between them."""
    if not is_quoted(found) and values.is_code(value):
        return False
    if re.search(r"\b(?:[ef]?grep|rg)(?: -[\w-]+)* [\w-]*$", _line_before(found)):
        return False  # a word to search for, and then a path
    name = _name(found)
    if kind_of(name) is not Kind.PASSWORD or name.lower() == "pass":
        is_named = kind_of(name) is Kind.SECRET
        is_hash = name.islower() and re.fullmatch(r"[0-9a-f-]{36}|[0-9a-f]{7}", value)
        return is_named and not is_hash and _is_generated(value)
    if is_quoted(found) and found["secret"][0] != "`" and " " not in value:
        return is_paired(found, value)
    is_mixed = len(value) >= 6 and re.search(r"[A-Za-z].*[\d!@#]|\d.*[A-Za-z]{2}|^\d+$", value)
    is_term = re.fullmatch(r"(?i)(?:sha|md|aes|base|utf|argon|pbkdf|scram-sha)-?\d+[\w-]*", value)
    return bool(is_mixed and not is_term) and is_secret_value(name, value, is_literal=False)


def is_plain_password(found: Found, value: str) -> bool:
    """Judge a word of letters alone, in a table's row or as all that a sign-in is given."""
    return not values.is_common_word(value) and not values.only_names_a_secret(value)


def is_printed_password(found: Found, value: str) -> bool:
    """Judge the last word of a line in which a program announces a password."""
    return not values.is_words(value) and not values.is_code(value) and "://" not in value


def is_sql_password(found: Found, value: str) -> bool:
    is_sql = found[0][0].isupper() or re.search(r"(?i)\b(?:user|role|grant) ", _line_before(found))
    return bool(is_sql) and found["secret"][0] != "`" and is_argument(found, value)


def is_key_block(found: Found, value: str) -> bool:
    """Judge what is between a private key's first and last line, which may be code about keys."""
    body = value.split("-----")[2]
    return bool(re.search(r"[A-Za-z0-9+/]{20}|^\s*[A-Za-z0-9+/=]+\s*$", body))


def is_webhook(found: Found, value: str) -> bool:
    is_vendor_s = "." in found[0] or "catch" in found[0]
    if is_vendor_s:
        return any(map(str.isdigit, value)) or is_token_not_name(found, value)
    return is_token_not_name(found, value) and not values.is_words(
        re.sub(r"\d", "", value, count=1)
    )


def is_kubernetes_secret(found: Found, value: str) -> bool:
    command = found.string[max(found.start() - 600, 0) : found.start()].rpartition("create ")[2]
    return command.startswith("secret") and not re.search(r"(?i)(?:user|name|host)=$", _sign(found))


def is_yaml_text(found: Found, value: str) -> bool:
    is_phrase = found[0].startswith("pass") and not any(
        map(values.is_common_word, value.split()[1:])
    )
    is_phrase = is_phrase and not re.search(r"\b(?:characters|minimum|must|least)\b", value)
    return bool(found["indent"] or is_phrase) and is_paired(found, value)


def is_given_in_code(found: Found, value: str) -> bool:
    """Judge a setter's argument, or the default for a variable that is not set."""
    is_password = re.search(r"(?i)set_?password", _name(found)) or "(" not in _sign(found)
    return is_paired(found, value) and bool(is_password or values.is_random(value))


def is_url_password(found: Found, value: str) -> bool:
    return not re.fullmatch(r"(?i)pass(?:word|wd)?|pwd?|secret|token|x-oauth-basic", value)


def is_generated(found: Found, value: str) -> bool:
    return _is_generated(value)


def is_credential(found: Found, value: str) -> bool:
    """Judge what follows `Bearer` or `Authorization:`."""
    if _holds_a_login(value):
        return True
    return len(value) >= 8 and not values.is_words(value) and not values.is_code(value)


def is_encoded_login(found: Found, value: str) -> bool:
    return _holds_a_login(value)


def is_mail_login(found: Found, value: str) -> bool:
    """Judge what follows `AUTH PLAIN`: Base64 of a user and a password, each after a zero byte."""
    with suppress(ValueError):
        if base64.b64decode(value + "==").count(0) == 2:
            return True
    return _is_generated(value)


def is_web_session(found: Found, value: str) -> bool:
    """Judge a session's id. One that is a UUID or a record's field mostly signs nobody in."""
    name = _name(found).rpartition(".")[2]
    is_setting = name.isupper() or name == "sessionid" or _sign(found).lower().endswith("id=")
    is_uuid = re.fullmatch(r"(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", value)
    return is_setting and not is_uuid and _is_generated(value) and not values.is_code(value)


def is_in_web_key(found: Found, value: str) -> bool:
    """Judge a field that holds the private part if the object is a JSON Web Key."""
    return "kty" in found.string[max(found.start() - 4000, 0) : found.end() + 4000]


def is_cookie(found: Found, value: str) -> bool:
    pairs = (pair.partition("=") for pair in f"={value}".split(";"))
    return any(
        len(content) >= 6 and not (values.is_stand_in(content) or values.is_code(content))
        for name, _, content in pairs
        if name.strip().lower() not in ("path", "domain", "expires", "max-age", "samesite")
    )


def is_token(found: Found, value: str) -> bool:
    """Judge what starts with a vendor's own prefix."""
    return not re.search(r"[xX]{8}", value) and not re.fullmatch(
        r"[a-z]+(?:[_.-][a-z]+){2,}", value
    )


def is_token_not_name(found: Found, value: str) -> bool:
    """Judge what starts with a prefix that names in code may have too, such as `sk-` or `re_`."""
    return any(values.is_random(run) for run in re.findall(r"[A-Za-z0-9]{12,}", value))


def is_pgpass(found: Found, value: str) -> bool:
    return bool(
        re.search(r"(?:^|[\s\"'`])(?:[\w.-]*[A-Za-z][\w.-]*|[\d.]{7,}|\*)$", _line_before(found))
    )


def is_quoted(found: Found) -> bool:
    written = found["secret"]
    return len(written) > 1 and written[0] == written[-1] and written[0] in "\"'`"


def _is_generated(value: str) -> bool:
    return bool(re.fullmatch(r"[\w+/=.~%:-]+", value)) and values.is_random(value)


def _holds_a_login(value: str) -> bool:
    with suppress(ValueError):
        return bool(re.fullmatch(rb"[!-~]+:[ -~]+", base64.b64decode(value + "==")))
    return False


def _line_before(found: Found) -> str:
    return found.string[max(found.start() - 80, 0) : found.start()].rpartition("\n")[2]


def _name(found: Found) -> str:
    """Return the whole name, since a rule starts at the telling word within it."""
    start = re.split(r"[^A-Za-z0-9_.-]", _line_before(found))[-1]
    rest = re.sub(r"(?i)^api key", "api_key", found[0][:100])
    return start + re.split(r"[^A-Za-z0-9_.-]", rest, maxsplit=1)[0]


def _sign(found: Found) -> str:
    return found.string[found.start() : found.start("secret")]


def _is_ternary(found: Found) -> bool:
    return bool(re.search(r"\? *[\"'][\w-]*$", _line_before(found)))


def _is_odd_setting(found: Found, value: str) -> bool:
    """Return whether it only looks like code, as a password of digits or with a bracket does."""
    name = _name(found)
    if kind_of(name) is not Kind.PASSWORD or name.lower() in ("pass", "pw", "pwd"):
        return False
    if value.isdigit():
        return True
    is_shell = name.isupper() and re.search(r"\w=$", _sign(found))
    return bool(is_shell and not re.search(r"[])(,]$|^-|(?i:env|settings|conf|self|args)", value))


def _is_setting(found: Found, value: str) -> bool:
    """Return whether a value without quotes is text, as in a shell or YAML, and no variable."""
    name, sign = _name(found), _sign(found)
    after = found.string[found.start("secret") + len(value) :][:1]
    if re.search(_IN_FLAG_OR_LIST, _line_before(found)) and sign[-1] == "=":
        return True
    if re.match(r"(?:self|this|cls)\.", name) or name.lower() in ("pass", "pw", "pwd"):
        return False
    if name.isupper() and re.search(r"\w=$", sign):
        return after not in (",", ")") or value.islower()
    is_whole_line = name == _line_before(found) + sign[:-1] and after in "\r\n"
    if is_whole_line and kind_of(name) is Kind.PASSWORD and sign[-1] == "=":
        return True  # as in an INI file. Code has spaces around the sign, or is indented
    if after in tuple(",;)") or not re.fullmatch(r"[A-Za-z -]{6,}", value):
        return False
    is_camel_case = re.fullmatch(r"[a-z]+(?:[A-Z][a-z]+){1,2}|(?:[A-Z][a-z]+){2}", value)
    is_password = kind_of(name) is Kind.PASSWORD
    if is_camel_case or value.isupper():
        return is_password and len(value) >= 12 and ":" in sign
    return len(value) >= (6 if is_password and after in "\r\n" else 8 if is_password else 12)

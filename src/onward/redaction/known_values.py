"""Secrets that are known by where they are kept, whatever their shape.

They are the values in a project's `.env` files and in variables with a secret's name, and the
fleet's API key. They are read when needed, and never stored.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote

from onward.redaction import mask
from onward.redaction.env_files import env_files, settings_in
from onward.settings.api_key import api_keys_in
from onward.system.home import Home

if TYPE_CHECKING:  # it is slow to import, and `sessions` needs no task
    from onward.model.task import Task

Known = tuple[str, ...]

_SECRET_NAME = re.compile(
    r"PASS(WORD|WD|PHRASE|CODE)|SECRET|CREDENTIAL|MNEMONIC|(API|ACCESS|PRIVATE)KEY|TOKEN(?![A-Z])"
    r"|_PWD|(?<![A-Z])(KEYS?|PASS|PW|PAT|PIN|AUTH|SALT|PEPPER|DSN|COOKIE|BEARER|JWT)(?![A-Z])"
)
# Names of ordinary settings, and of settings about a secret, such as `TOKEN_FILE`.
_ORDINARY_NAME = (
    r"PUBLIC|PUBLISHABLE|^GIT_CONFIG_KEY|(?<![A-Z])(FILE|PATH|DIR|SOCK|HOST|HOSTS|HOSTNAME|DOMAIN"
    r"|PORT|USER|USERNAME|NAME|TITLE|REGION|ZONE|BUCKET|MODEL|ENV|ENVIRONMENT|MODE|LEVEL|VERSION"
    r"|TYPE|METHOD|PROVIDER|DRIVER|BACKEND|STORE|HELPER|COMMAND|CMD|HEADER|PREFIX|ALGORITHM|TTL"
    r"|TIMEOUT|EXPIRY|LENGTH|ENABLED|DB|DATABASE|SCHEMA|TABLE|QUEUE|PROJECT|IMAGE|TAG|BRANCH|MODULE"
    r"|APP|TZ|TIMEZONE|LANG|LOCALE|FORMAT|OPTIONS|OPTS|FLAGS|SCOPES?|CONNECTION|SERVICE|ID"
    r"|HASHERS?|ALGORITHMS|SCHEMES?|STRATEGY|POLICY|CLASS|ISSUER|AUDIENCE|REALM|GUARD|BROKER|FIELD"
    r"|EMAIL|SAMESITE|SAME_SITE|EXPIRES_IN|EXPIRATION|LIFETIME|ENCODING|ENDPOINT|ROUTE)$"
)
_PROJECT_S_NAME = r"(?<![A-Z])(USER|USERNAME|DB|DATABASE|NAME)$"
_ORDINARY_WORDS = frozenset(
    """enabled disabled default undefined required optional localhost development production staging
    testing example sample password passwd secret changeme change-me change_me changeit placeholder
    postgres postgresql mariadb mongodb rabbitmq docker database administrator bearer unused
    assistant message system""".split()
)
_ORDINARY_SHAPE = (
    r"(?i)[\d.:,_ -]{,7}|\d+(\.\d+)+(:\d+)?|\d+ ?[a-z]{1,7}(?<=[smhdb])|(.)\3*|\W*"
    r"|\$\{.*\}|\$\(.*\)|(?-i:\$[A-Z_]+)|<.*>|your[-_ ][a-z_ -]+|localhost:\d+"
)
_HOST_OR_FILE = r"[\w+.-]+@[a-z\d.-]+\.[a-z]{2,}|[\w-]+([./][\w-]+)*[./][a-z]{2,}\d?(:\d+)?"
_URL = r"[a-zA-Z][\w+:.-]*://(?:([^/:@]*)(?::(.*))?@)?[^/?#]*(.*)"


def known_values(folder: Path | str | None, env: Mapping[str, str] = os.environ) -> Known:
    """Return the secrets in the variables, and in the `.env` files of the folder's project."""
    files = env_files(Path(folder), env) if folder else []
    api_keys = api_keys_in(Home.current().settings)
    return tuple(dict.fromkeys((*in_variables(env), *in_files(files), *api_keys)))


def known_to(task: Task) -> Known:
    """Return the known values of the task's project, and the secrets in its prompts."""
    folder = task.folder if Path(task.folder).is_dir() else task.project_folder
    return (*known_values(folder), *found_in(each.text for each in task.history.messages))


def in_variables(env: Mapping[str, str]) -> Iterator[str]:
    for name, value in env.items():
        if "@" in value or _SECRET_NAME.search(name.upper()):
            yield from _secrets_in(name, value.strip(), only_named=True)


def in_files(files: Iterable[Path], *, only_named: bool = False) -> Iterator[str]:
    """Yield the files' secrets. With `only_named`, leave out those that only look like one."""
    for file in files:
        settings = list(settings_in(file))
        # A local database's password is often the project's name, which is all over its code.
        names = {value for name, value in settings if re.search(_PROJECT_S_NAME, name.upper())}
        for name, value in settings:
            if value not in names or looks_generated(value):
                yield from _secrets_in(name, value, only_named=only_named)


def found_in(texts: Iterable[str]) -> Known:
    """Return the secrets that the quick rules find, to mask where they are repeated bare."""
    telling = [text for text in texts if mask(text) != text]
    if not telling:
        return ()
    from onward.redaction.scanning import find_in_texts

    return tuple(dict.fromkeys(s.value for s in find_in_texts(telling) if s.is_distinctive))


def looks_generated(text: str, shortest: int = 8) -> bool:
    """Return whether a part of the text mixes digits and cases as no word does."""
    return any(
        len(re.findall(r"\d(?=\D)|\D(?=\d)|[a-z](?=[A-Z])", run)) >= max(3, min(len(run) / 4, 8))
        for run in re.findall(rf"[A-Za-z0-9]{{{shortest},}}", text)
    )


def _secrets_in(name: str, value: str, *, only_named: bool) -> Iterator[str]:
    name = name.upper()
    is_ordinary = re.search(_ORDINARY_NAME, name)
    is_named = bool(_SECRET_NAME.search(name)) and not is_ordinary
    if url := re.fullmatch(_URL, value):
        yield from _secrets_in_url(url[1] or "", url[2] or "", "" if only_named else url[3])
    elif _is_ordinary(value):
        return
    elif is_named:
        yield value
        if "\n" in value or " " in value or ":" in value:  # a key's lines, or `Bearer …`
            yield from filter(looks_generated, re.findall(r"[\w+/=.-]{16,}", value))
    elif "PUBLI" in name or (only_named and not _SECRET_NAME.search(name)):
        return
    elif looks_generated(value, 16) if is_ordinary else _may_be_a_password(value):
        yield value


def _secrets_in_url(user: str, password: str, rest: str) -> Iterator[str]:
    if not _is_ordinary(password) and password != user:
        yield from (password, unquote(password))
    parts = re.split(r"[/?&=#;]", f"{user}/{rest}")
    yield from (part for part in parts if looks_generated(part, 12))


def _is_ordinary(value: str) -> bool:
    if len(value) < 6 or value.lower() in _ORDINARY_WORDS or re.fullmatch(_ORDINARY_SHAPE, value):
        return True
    if re.match(r"(~|\.\.?|\$\{?\w+\}?)/|[A-Za-z]:\\", value):
        return True
    # A key in Base64 may also start with a slash.
    top = "/".join(value.split("/")[:2])
    return value[0] == "/" and (not looks_generated(value) or os.path.lexists(top))


def _may_be_a_password(value: str) -> bool:
    """Return whether a value is more than a word, a number, a sentence, a list or an address."""
    if looks_generated(value):
        return True
    if re.search(r"[\s,]", value) or re.fullmatch(_HOST_OR_FILE, value):
        return False
    is_mixed = re.search(r"[\d!@#$%^&*]", value) and re.search(r"[A-Za-z]", value)
    return len(value) >= (10 if is_mixed else 16)

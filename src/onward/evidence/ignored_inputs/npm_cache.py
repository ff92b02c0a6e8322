"""Comparing an installed Node package with the archive that npm has kept of it."""

import base64
import json
import tarfile
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path

from onward.evidence.ignored_inputs.manifests import text_of
from onward.system.files import user_home

_NO_ARCHIVE = (OSError, ValueError, LookupError, TypeError, EOFError, tarfile.TarError)


def is_as_published(package: Path, files: Collection[str], env: Mapping[str, str]) -> bool:
    """Return whether these files of the package are as in its archive, as after an undone edit."""
    left = {str(Path(file).relative_to(package)) for file in files}
    with suppress(*_NO_ARCHIVE), tarfile.open(_archive_of(package, env)) as archive:
        for member in archive:
            name = member.name.partition("/")[2]
            is_wanted = name in left and member.isfile() and (package / name).is_file()
            content = archive.extractfile(member) if is_wanted else None
            if content and content.read() == (package / name).read_bytes():
                left.remove(name)
    return not left


def _archive_of(package: Path, env: Mapping[str, str]) -> Path:
    """Return the archive's place in npm's cache, which names it by its hash."""
    folder = next(each for each in reversed(package.parents) if each.name == "node_modules")
    installed = json.loads(text_of(folder / ".package-lock.json"))["packages"]
    method, _, encoded = installed[str(package.relative_to(folder.parent))]["integrity"].partition(
        "-"
    )
    name = base64.b64decode(encoded).hex()
    cache = env.get("npm_config_cache") or env.get("NPM_CONFIG_CACHE") or user_home(env) / ".npm"
    return Path(cache, "_cacache/content-v2", method, name[:2], name[2:4], name[4:])

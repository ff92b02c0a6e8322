"""Filing a Claude Code session under another folder."""

import json
import os
from collections.abc import Mapping
from pathlib import Path

from onward.agents.claude.sessions import config_dir, session_files, side_transcripts
from onward.system.files import replacing, sync_folder

_LONGEST_NAME = 200


def project_dir(folder: Path, env: Mapping[str, str]) -> Path:
    chosen = env.get("CLAUDE_CONFIG_DIR") and env.get("CLAUDE_CODE_PROJECT_DIR_NAME")
    return config_dir(env) / "projects" / (chosen or project_name(os.path.realpath(folder)))


def project_name(folder: str) -> str:
    """Return the name under which Claude Code files a folder's sessions.

    This follows its JavaScript: it works by UTF-16 unit, and adds a hash if the name is too long.
    """
    units = memoryview(folder.encode("utf-16", "surrogatepass")).cast("H")[1:]
    name = "".join(chr(unit) if unit < 128 and chr(unit).isalnum() else "-" for unit in units)
    if len(name) <= _LONGEST_NAME:
        return name
    hashed = 0
    for unit in units:
        hashed = (hashed * 31 + unit) % 2**32
    return f"{name[:_LONGEST_NAME]}-{_base_36(min(hashed, 2**32 - hashed))}"


def refile(transcript: Path, folder: Path, env: Mapping[str, str]) -> Path:
    """Move a session to the folder's project, and return the transcript's new path.

    Files are renamed, so there is never a second copy. The transcript moves last.
    """
    old, new = transcript.parent, project_dir(folder, env)
    if old.resolve() == new.resolve() or (new / transcript.name).exists():
        return transcript
    for path in (transcript, *side_transcripts(transcript)):
        _repoint(path, old / transcript.stem, new / transcript.stem)
    for path in reversed(session_files(transcript)):
        os.renames(path, new / path.relative_to(old))
        sync_folder((new / path.relative_to(old)).parent)
    return new / transcript.name


def _repoint(path: Path, old: Path, new: Path) -> None:
    """Rewrite a transcript's paths under `old` to lie under `new`.

    Long tool output is kept in a file, which the transcript names by its whole path.
    """
    before, after = (json.dumps(f"{at}/", ensure_ascii=False)[1:-1].encode() for at in (old, new))
    with path.open("rb") as original, replacing(path) as file:
        for line in original:
            is_signed = b'"type":"thinking"' in line
            file.write(line if is_signed else line.replace(before, after))


def _base_36(number: int) -> str:
    rest, digit = divmod(number, 36)
    return (_base_36(rest) if rest else "") + "0123456789abcdefghijklmnopqrstuvwxyz"[digit]

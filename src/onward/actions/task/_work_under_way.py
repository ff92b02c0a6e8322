"""Taking up work that began before a run: a handoff that is already there, or a pinned place."""

import shutil
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from onward.actions.task._chosen_options import Choices
from onward.handoff.files import shared_file
from onward.model.errors import OnwardError
from onward.model.task import HANDOFF_FILE, Task
from onward.model.verdict import Finding
from onward.runs import handoff_dir
from onward.runs.pinned_paths import pinned_in
from onward.store.registry import Registry
from onward.system.files import leads_through_link, unique_stamp


class UnderWay(NamedTuple):
    task: Task
    request: str = ""  # what the agent is told of the handoff
    findings: tuple[Finding, ...] = ()


def take_up(registry: Registry, task: Task, prompt: str | None, choices: Choices) -> UnderWay:
    """Return the draft with the directories that the caller pins, and any handoff found there."""
    waiting = [each.text for each in task.history.waiting_messages()]
    said = filter(None, (prompt, *waiting, task.charter.request, *task.charter.constraints))
    pinned = dict.fromkeys(path for text in said for path in pinned_in(text, Path(task.folder)))
    new = [path for path in pinned if path not in task.pinned_dirs]
    task = replace(task, pinned_dirs=(*task.pinned_dirs, *new))
    files = [Path(task.folder, path, HANDOFF_FILE) for path in new]
    if _has_unread_handoff_dir(registry, task, choices):
        files.insert(0, Path(task.handoff_dir, HANDOFF_FILE))
    file = next(filter(_is_plain_file, files), None)
    if file is None and choices.folders_handoff and not task.sessions:
        return _take_up_folders(registry, task)
    return _take_up(registry, task, file) if file else UnderWay(task)


def _has_unread_handoff_dir(registry: Registry, task: Task, choices: Choices) -> bool:
    if not task.sessions and (task.found_handoff or not task.history.runs):
        return True
    is_chosen = choices.handoff_dir and registry.is_stored(task)
    return bool(is_chosen and registry.task_by_id(task.id).handoff_dir != task.handoff_dir)


def _take_up_folders(registry: Registry, task: Task) -> UnderWay:
    """Take up the newest handoff at the top of the folder or in `docs`, if it is unfinished.

    If there is none, one in another subfolder counts, provided that it is the only one.
    """
    folder = Path(task.folder)
    usual = list(filter(_is_plain_file, (folder / HANDOFF_FILE, shared_file(folder))))
    files = usual or list(filter(_is_plain_file, folder.glob(f"*/{HANDOFF_FILE}")))
    if usual or len(files) == 1:
        from onward.handoff import markdown

        file = max(files, key=lambda path: path.stat().st_mtime_ns)
        with suppress(OnwardError, OSError):
            if _is_unfinished(markdown.read_text(file)):
                return _take_up(registry, task, file)
    return UnderWay(task)


def _take_up(registry: Registry, task: Task, file: Path) -> UnderWay:
    from onward.handoff import markdown
    from onward.handoff.facts import transcripts_in
    from onward.runs.briefing import found_handoff_request

    copy = registry.home.task_dir(task.id) / f"{unique_stamp()}-{HANDOFF_FILE}"
    try:
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, copy)
        text = markdown.read_text(file)
    except (OnwardError, OSError):
        message = f"{file} cannot be read, so the agent was not given it."
        kept = f" A copy is kept as {copy}." if copy.exists() else ""
        return UnderWay(task, findings=(Finding("handoff_found", message + kept),))
    transcripts = (*task.earlier_transcripts, *transcripts_in(markdown.parse(text)))
    task = replace(task, earlier_transcripts=tuple(dict.fromkeys(transcripts)))
    if not _is_unfinished(text):
        message = f"{file} is about finished work. A copy is kept as {copy}."
        return UnderWay(task, findings=(Finding("handoff_found", message),))
    if not Path(task.handoff_dir, HANDOFF_FILE).exists():
        handoff_dir.put(task, HANDOFF_FILE, text.encode())
    message = f"The agent is given the unfinished handoff {file}. A copy is kept as {copy}."
    request = found_handoff_request(task, file, text)
    return UnderWay(
        replace(task, found_handoff=True), request, (Finding("handoff_found", message),)
    )


def _is_unfinished(text: str) -> bool:
    from onward.handoff import markdown
    from onward.handoff.facts import recorded_in
    from onward.model.handoff import Progress

    return bool(text.strip()) and recorded_in(markdown.parse(text)).status is not Progress.COMPLETE


def _is_plain_file(path: Path) -> bool:
    with suppress(OSError):
        return path.is_file() and not path.is_symlink() and not leads_through_link(path)
    return False

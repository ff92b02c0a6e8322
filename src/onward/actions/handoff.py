"""`handoff write` and `handoff check`. Neither needs to write to Onward's state."""

from contextlib import suppress
from pathlib import Path

from onward.handoff import files, markdown
from onward.handoff.checking import check_handoff
from onward.handoff.checkout import Checkout
from onward.handoff.facts import transcripts_in
from onward.model.board import TaskHandoff
from onward.model.errors import OnwardError
from onward.model.handoff import Draft, HandoffCheck, Progress, Scenario
from onward.model.story import Story
from onward.model.task import HANDOFF_FILE, OWN_FOLDER
from onward.model.text import one_line, today
from onward.system.files import typed_path
from onward.system.git import find_repository, project_root
from onward.system.home import Home


def draft_handoff(
    home: Home,
    folder: Path,
    authored: str,
    *,
    source: str | None = None,
    status: Progress | None = None,
    role: str | None = None,
) -> Draft:
    """`source` is a task or a session: by default the caller's, else the folder's newest."""
    from onward.actions.audit import locate
    from onward.evidence.stories import story_of
    from onward.handoff.writing import Material, compose
    from onward.redaction import count_masks
    from onward.sessions.locating import calling, newest_in
    from onward.sessions.reader import SessionReader

    folder = _existing(folder)
    checkout = Checkout(folder)
    file = files.shared_file(checkout.root)
    located = locate(home, source) if source else calling(home.env)
    located = located or newest_in({folder, checkout.root}, home.env)
    transcript = str(located.path) if located else None
    earlier = [path for path in _history_in(file) if path != transcript]
    material = Material(
        authored=authored,
        story=story_of(SessionReader(*located)) if located else Story(),
        transcripts=[*earlier, *filter(None, [transcript])],
        status=status,
        role=role,
    )
    text = compose(material, checkout, today())
    return Draft(str(file), text, count_masks(text), transcript)


def save_handoff(draft: Draft) -> Draft:
    replaced = files.save_shared(Path(draft.file).parents[1], draft.draft)
    draft.written, draft.replaced = True, str(replaced) if replaced else None
    return draft


def check(home: Home, file: Path | None, folder: Path | None) -> HandoffCheck:
    """A file is held against the repository that it is in, if no folder is named."""
    here = _existing(folder or Path.cwd())
    if file is None:
        file = _newest(home, here)
    else:
        file = typed_path(file)
        file.stat()  # for its error, if there is no such file
    return check_handoff(file, here if folder else _folder_of(file) or here, today())


def task_handoff(home: Home, name: str) -> TaskHandoff:
    from onward.store.registry import Registry

    with Registry(home) as registry:
        task = registry.task(name)
    file = Path(task.handoff_dir, HANDOFF_FILE)
    if file.is_symlink() or not file.is_file():  # an agent must not choose what is shown
        message = f"The task {task.name} has no handoff yet."
        raise OnwardError("no_handoff", message, "One is written after each step.")
    return TaskHandoff(markdown.read_text(file), check(home, file, Path(task.folder)))


def _newest(home: Home, folder: Path) -> Path:
    root = project_root(folder)
    if file := files.newest_handoff(folder, root, _of_tasks(home, root)):
        return file
    message = f"There is no handoff in {folder}."
    raise OnwardError("no_handoff", message, "Write one with `onward handoff write`.")


def _of_tasks(home: Home, root: Path) -> list[Path]:
    """Only the registry knows of those in subfolders, or in directories chosen by hand."""
    from onward.store.registry import Registry

    with suppress(OnwardError, OSError):
        if Registry.file(home).exists():
            with Registry(home) as registry:
                tasks = [
                    task for task in registry.tasks() if Path(task.folder).is_relative_to(root)
                ]
            return [Path(task.handoff_dir, HANDOFF_FILE) for task in tasks]
    return []


def _folder_of(file: Path) -> Path | None:
    if file.parent.parent.name == OWN_FOLDER:
        return file.parents[2]
    if repository := find_repository(file.parent):
        return repository.root
    return file.parents[1] if file.parent.name == "docs" else None


def _history_in(file: Path) -> list[str]:
    with suppress(OnwardError, OSError):
        return transcripts_in(markdown.parse(markdown.read_text(file)))
    return []


def _existing(path: Path) -> Path:
    folder = typed_path(path)
    if not folder.is_dir():
        raise OnwardError(
            "folder_missing", f"There is no folder {folder}.", "Name another with -C."
        )
    return folder


def notice(home: Home) -> dict[str, object] | None:
    """For a new session's hook. Nothing of the file's own text is in it: a clone wrote that."""
    from onward.agents.claude.user_hooks import session_context
    from onward.worktrees.environment import TASK_VARIABLE

    with suppress(OnwardError, OSError):
        found = None if TASK_VARIABLE in home.env else check(home, None, None)
        if found and found.scenario is not Scenario.COMPLETE:
            return session_context(
                f"A handoff is waiting in {one_line(found.file, 300)} ({found.scenario}). "
                "Mention it to the user, who can pick it up with `/handoff resume`."
            )
    return None

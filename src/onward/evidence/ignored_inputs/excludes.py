"""New lines in `.git/info/exclude`, which hide even committed files from linters such as ruff."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from onward.evidence.ignored_inputs.inputs import Input, InputKind
from onward.model.text import some
from onward.system.git import paths, repository_at

EXCLUDE = ".git/info/exclude"


def exclude_file(root: Path) -> Path | None:
    """Return where the repository keeps that file. All its worktrees share it."""
    repository = repository_at(root)
    return repository.common_dir / "info/exclude" if repository else None


def copy_exclude_file(root: Path, copy: Path) -> None:
    if file := exclude_file(root):
        with suppress(OSError):
            copy.parent.mkdir(0o700, parents=True, exist_ok=True)
            copy.write_bytes(file.read_bytes() if file.exists() else b"")


def exclude_inputs(root: Path, original: Path) -> Iterator[Input]:
    """Yield the file's edit, if it hides tracked files that `original` did not."""
    file = exclude_file(root) if original.is_file() else None
    if not (file and file.is_file()) or file.read_bytes() == original.read_bytes():
        return
    if hidden := sorted(_hidden_by(root, file) - _hidden_by(root, original)):
        description = f"the edit of {EXCLUDE} that hides {some(hidden)}"
        yield Input(InputKind.FILE, description, (root / EXCLUDE,), ascii(hidden), original)


def _hidden_by(root: Path, file: Path) -> set[str]:
    return set(paths(root, "ls-files", "-z", "--cached", "--ignored", f"--exclude-from={file}"))

"""Sending a task's original files with it, so that no edited test arrives as the original."""

from contextlib import suppress
from pathlib import Path

from onward.evidence.crossing.original import start_tree
from onward.evidence.crossing.test_files import split_changes
from onward.evidence.trees import task_trees
from onward.model.errors import OnwardError
from onward.model.parcel import Code
from onward.model.task import Original, Task
from onward.model.worktree import Worktree
from onward.parcels.code_out import OutgoingCode
from onward.redaction.scanning import find_secrets
from onward.system.git import git, is_ancestor
from onward.system.home import Home
from onward.system.tree_files import TreeFile, TreeFiles
from onward.system.trees import Trees
from onward.worktrees.committing import fork_point


def start_commit(task: Task) -> str | None:
    """Return the base's commit that the work builds on, which a receiver's base may lack."""
    if not (worktree := task.own_worktree):
        return None
    root, fork, known = Path(worktree.path), fork_point(worktree), task.tracked.original
    if known and known.fork and is_ancestor(root, fork, known.fork):
        return known.fork if is_ancestor(root, known.fork, "HEAD") else fork
    return fork


def add_original(home: Home, task: Task, code: OutgoingCode) -> None:
    """Add the files from before the work to the parcel, unless the task began at its base."""
    if not (task.tracked.original or (task.tracked.first_tree and not task.own_worktree)):
        return
    trees, known = task_trees(home, task), task.tracked.original
    with suppress(OnwardError):  # a snapshot may be gone. The receiver then compares with the base
        start, now = start_tree(task, trees), trees.snapshot()
        if known and (commit := start_commit(task)) and start == trees.of_commit(commit):
            return
        if start and now and trees.root == code.root:
            code.add_original(_files_before(task, trees, start, now, code.snapshot.head))


def keep_original(home: Home, task: Task, code: Code) -> Original | None:
    """Return where a parcel's work began, or None if the receiver's own base shows that.

    Its original files are copied to the task's snapshots, as no ref keeps them in git.
    """
    if not (worktree := task.own_worktree):
        return None
    ours = fork_point(worktree)
    fork = _senders_start(worktree, code, ours) or ours
    if not code.original:
        return None if fork == ours else Original(fork, fork)
    trees = task_trees(home, task)
    env = trees.env()
    packs = Path(env["GIT_OBJECT_DIRECTORY"], "pack")
    packs.mkdir(exist_ok=True)
    wanted = f"{code.original}\n" + (f"^{code.snapshot.head}\n" if code.snapshot.head else "")
    words = ("pack-objects", "--quiet", "--revs", str(packs / "pack"))
    git(trees.root, *words, env=env, stdin=wanted.encode())
    return Original(code.original, fork)


def _senders_start(worktree: Worktree, code: Code, ours: str) -> str | None:
    """Return the commit that the sender began from, if it is on the branch and not before `ours`.

    With another base than the sender's, the commits in between are work that is yet to be judged.
    """
    root, start = Path(worktree.path), code.start
    if not start or code.base != worktree.base:
        return None
    return start if is_ancestor(root, ours, start) and is_ancestor(root, start, "HEAD") else None


def _files_before(
    task: Task, trees: Trees, start: str, now: str, head: str | None
) -> dict[str, tuple[str, bytes] | None]:
    """Return the mode and content that each changed file had, or None if it did not exist.

    Of what was never committed, only tests and their settings leave, and none with a secret.
    """
    before, tests = TreeFiles(trees, start), split_changes(task, trees, start, now).paths
    committed = _committed_contents(trees, head) if head else set()
    found: dict[str, tuple[str, bytes] | None] = {}
    for path in before.differing(TreeFiles(trees, now)):
        if (file := before.get(path)) is None:
            found[path] = None
        elif file.is_plain and (path in tests or file.id in committed):
            if (content := _content(trees, file)) is not None:
                found[path] = (file.mode, content)
    return found


def _committed_contents(trees: Trees, head: str) -> set[str]:
    """Return the ids of the files in a commit, and of those that recent commits have replaced."""
    form = "log --no-show-signature -50 --format= --raw --no-abbrev --no-renames".split()
    rows = git(trees.root, *form, head, "--").decode(errors="replace").splitlines()
    replaced = {row.split()[2] for row in rows if row.startswith(":")}
    return replaced | {file.id for file in TreeFiles(trees, head).values()}


def _content(trees: Trees, file: TreeFile) -> bytes | None:
    with suppress(OnwardError):  # a large file, of which there is no copy
        content = git(trees.root, "cat-file", "blob", file.id, env=trees.env())
        return None if any(find_secrets(content, thorough=False, guess=False)) else content
    return None

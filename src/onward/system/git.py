"""Running git without disturbing the repository or being disturbed by its settings."""

import os
import subprocess
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, NamedTuple

from onward.model.errors import ErrorKind, OnwardError, Problem
from onward.model.remedies import Remedy
from onward.model.remote_url import RemoteUrl
from onward.model.text import shorten
from onward.model.tokens import without_own_secrets
from onward.system import git_ssh, processes, silence, started
from onward.system.clone_limits import with_cause
from onward.system.git_http import watching_http
from onward.system.git_rules import FLAGS, NO_HOOKS, REPOSITORY_VARIABLES
from onward.system.links import has_dead_link
from onward.system.local_remotes import with_absolute_remotes

MINIMUM_GIT = (2, 31)  # for `rev-parse --path-format`
INSTALL_GIT = "Install git {}.{} or newer with your system's package manager.".format(*MINIMUM_GIT)
# These take revisions and then paths. Without `--`, they refuse a revision if a file has its name.
_TAKES_PATHS = frozenset("diff diff-index diff-tree log reset rev-list shortlog show".split())
_USES_A_REMOTE = frozenset("fetch ls-remote pull push".split())
_WRITES_A_REF = frozenset("symbolic-ref update-ref".split())
# Fetches only what is asked for, and does no clean-up afterwards.
FETCH = (
    "fetch --quiet --no-tags --no-write-fetch-head --no-recurse-submodules --no-auto-gc --no-prune"
).split()
# The author and date of Onward's own commits, fixed so that the same content gives the same id.
NOBODY = {
    f"GIT_{who}_{what}": text
    for who in ("AUTHOR", "COMMITTER")
    for what, text in {"NAME": "Onward", "EMAIL": "onward@localhost", "DATE": "@1 +0000"}.items()
}


class GitError(OnwardError):
    def __init__(
        self,
        message: str,
        advice: str = "Check the repository's state.",
        folder: Path | None = None,
        signal: int | None = None,
    ) -> None:
        message = with_cause(message)
        remedies = [Remedy.outside("Look at it", "git", "status", folder=folder)] if folder else []
        super().__init__(ErrorKind.GIT, f"git failed: {message}", advice, *remedies)
        self.said, self.folder = message, folder
        self.signal = signal  # the one that git died of


class SilentRemoteError(GitError):
    def __init__(self) -> None:
        super().__init__("the remote does not answer")
        message = "The repository's remote does not answer."
        self.args = (message,)
        self.problem = Problem.of(
            ErrorKind.FORGE_UNREACHABLE, message, silence.ADVICE, Remedy.retry()
        )


class Repository(NamedTuple):
    root: Path
    git_dir: Path
    common_dir: Path

    @property
    def is_shallow(self) -> bool:
        return (self.common_dir / "shallow").exists()

    @property
    def is_partial(self) -> bool:
        """True if git fetches some objects only when they are needed."""
        return any(self.common_dir.glob("objects/pack/*.promisor"))

    @property
    def has_reftable(self) -> bool:
        """True if its refs are in git's reftable format, and not in a file each."""
        return (self.common_dir / "reftable").is_dir()


def git(
    folder: Path,
    *arguments: str,
    env: Mapping[str, str] | None = None,
    stdin: bytes | IO[bytes] = b"",
    hooks: bool = False,
    own_session: bool = False,
) -> bytes:
    """Run git and return its output.

    With `own_session`, git has no terminal to ask on, and a SIGKILL to Onward's process group does
    not reach it. So it finishes, and leaves no lock file behind.
    """
    own_session = own_session or (_verb(arguments) in _WRITES_A_REF and not hooks)
    run = partial(_run, folder, arguments, stdin=stdin, hooks=hooks, own_session=own_session)
    if _verb(arguments) not in _USES_A_REMOTE:
        return run(env, subprocess.Popen.communicate)
    if not (folder / ".git").is_dir():
        env = with_absolute_remotes(environment() | dict(env or {}), partial(ask, folder))
    url, env = _remote_url(folder, arguments), dict(env or {})
    remote = RemoteUrl.parse(url)
    if remote and remote.is_http:
        with watching_http(partial(_start_probe, folder, remote)) as watch:
            try:
                return run(env | watch.env, watch.communicate)
            except TimeoutError:
                raise SilentRemoteError from None
    if not (remote and "ssh" in remote.scheme):
        return run(env, subprocess.Popen.communicate)
    env |= git_ssh.with_time_limits(url, environment(env), partial(ask, folder))
    try:
        return run(env, subprocess.Popen.communicate)
    except GitError as error:
        if not git_ssh.has_given_up(error.said):
            raise
        silence.note_giving_up()
        raise SilentRemoteError from error


def _remote_url(folder: Path, arguments: tuple[str, ...]) -> str:
    """Return the address that a fetch or a push goes to, given a remote's name or an address."""
    verb = _verb(arguments)
    words = arguments[arguments.index(verb) + 1 :]
    remote = next((word for word in words if not word.startswith("-")), "origin")
    direction = ("--push",) if verb == "push" else ()
    return ask(folder, "remote", "get-url", *direction, "--", remote) or remote


def _start_probe(folder: Path, remote: RemoteUrl) -> subprocess.Popen[bytes]:
    """Start a git that ends once the server answers. It never signs in."""
    settings = ("-c", "credential.helper=", "-c", "http.followRedirects=false")
    return subprocess.Popen(
        command(*settings, "ls-remote", f"{remote.origin}{remote.path.rstrip('/')}/onward-probe"),
        cwd=folder,
        env=environment({"GIT_ASKPASS": "", "GIT_TERMINAL_PROMPT": "0"}),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )


def _run(
    folder: Path,
    arguments: tuple[str, ...],
    env: Mapping[str, str] | None,
    communicate: Callable[[subprocess.Popen[bytes], bytes | None], tuple[bytes, bytes]],
    *,
    stdin: bytes | IO[bytes],
    hooks: bool,
    own_session: bool,
) -> bytes:
    try:
        process = subprocess.Popen(
            command(*arguments, hooks=hooks),
            cwd=folder,
            # A hook may run the tests, and so whatever an agent has written.
            env=without_own_secrets(environment(env)) if hooks else environment(env),
            stdin=subprocess.PIPE if isinstance(stdin, bytes) else stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=own_session,
        )
    except OSError as error:
        if error.filename == "git":
            raise GitError("it is not installed", INSTALL_GIT) from error
        raise GitError(str(error)) from error
    with process, started.noted(process.pid, f"git {_verb(arguments)}"):
        try:
            output, errors = communicate(process, stdin if isinstance(stdin, bytes) else None)
        except BaseException:  # SIGTERM first, on which git removes its locks
            if process.poll() is None:
                processes.end_family(processes.as_roots(process.pid), grace=1)
            raise
    if code := process.returncode:
        said = shorten((errors or output).decode(errors="replace").strip(), 3000)
        if code < 0:
            raise GitError(said or f"it died of signal {-code}", folder=folder, signal=-code)
        raise GitError(said, folder=folder)
    return output


@contextmanager
def streaming(
    folder: Path, *arguments: str, env: Mapping[str, str] | None = None, stdin: bytes = b""
) -> Iterator[IO[bytes]]:
    """Run git and yield its output as a stream. Git is killed if the reader gives up."""
    with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as said:
        given.write(stdin)
        given.seek(0)
        with subprocess.Popen(
            command(*arguments),
            cwd=folder,
            env=environment(env),
            stdin=given,
            stdout=subprocess.PIPE,
            stderr=said,
        ) as process:
            assert process.stdout
            try:
                yield process.stdout
            except BaseException:
                process.kill()
                raise
        if process.returncode:
            said.seek(0)
            raise GitError(said.read(3000).decode(errors="replace").strip(), folder=folder)


def blobs(
    root: Path, ids: Iterable[bytes], env: Mapping[str, str] | None = None
) -> Iterator[Iterator[bytes]]:
    """Yield each object as an iterator of pieces. Read all of them before the next object."""
    with subprocess.Popen(
        command("cat-file", "--batch"),
        cwd=root,
        env=environment(env),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    ) as reader:
        assert reader.stdin
        assert reader.stdout
        for id_ in ids:
            reader.stdin.write(id_ + b"\n")
            reader.stdin.flush()
            size = reader.stdout.readline().rpartition(b" ")[2].strip()
            if not size.isdigit():
                raise GitError(f"the object {id_.decode()} is missing")
            sizes = (min(left, 1 << 20) for left in range(int(size), 0, -(1 << 20)))
            yield map(reader.stdout.read, sizes)
            reader.stdout.read(1)


def command(*arguments: str, hooks: bool = False) -> list[str]:
    """Return the command line for git. Any paths among the arguments must come after `--`."""
    end = ("--",) if _verb(arguments) in _TAKES_PATHS and "--" not in arguments else ()
    return ["git", *FLAGS, *(() if hooks else NO_HOOKS), *arguments, *end]


def _verb(arguments: tuple[str, ...]) -> str | None:
    pairs = zip(("", *arguments), arguments, strict=False)
    return next((w for before, w in pairs if before not in ("-c", "-C") and w[:1] != "-"), None)


def environment(extra: Mapping[str, str] | None = None) -> dict[str, str]:
    inherited = {k: text for k, text in os.environ.items() if k not in REPOSITORY_VARIABLES}
    return inherited | dict(extra or {})


def answer(
    folder: Path, *arguments: str, env: Mapping[str, str] | None = None, stdin: bytes = b""
) -> str:
    return git(folder, *arguments, env=env, stdin=stdin).decode(errors="replace").rstrip("\n")


def ask(folder: Path, *arguments: str) -> str | None:
    """Return git's output, or None if it fails, as it does for a missing repository or commit."""
    try:
        return answer(folder, *arguments)
    except GitError:
        return None


def fields(output: bytes) -> list[bytes]:
    """Split the output of a command that was given -z."""
    return output.split(b"\0")[:-1]


def paths(folder: Path, *arguments: str, env: Mapping[str, str] | None = None) -> list[str]:
    return list(map(os.fsdecode, fields(git(folder, *arguments, env=env))))


def commit_of(folder: Path, name: str) -> str | None:
    return ask(folder, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}")


def tree_of(folder: Path, commit: str) -> str:
    return answer(folder, "rev-parse", "--verify", f"{commit}^{{tree}}")


def is_ancestor(folder: Path, earlier: str, later: str) -> bool:
    """Return whether `earlier` is an ancestor of `later`, or the same commit."""
    return ask(folder, "merge-base", "--is-ancestor", earlier, later) is not None


def borrowing(repository: Repository, objects: Path) -> dict[str, str]:
    """Return variables with which git reads the repository's objects but writes to `objects`."""
    objects.mkdir(parents=True, exist_ok=True)
    # Quoted, because the variable is a list and a path may hold its separator.
    theirs = str(repository.common_dir / "objects")
    quoted = '"' + theirs.replace("\\", "\\\\").replace('"', '\\"') + '"'
    return {"GIT_OBJECT_DIRECTORY": str(objects), "GIT_ALTERNATE_OBJECT_DIRECTORIES": quoted}


def find_repository(folder: Path) -> Repository | None:
    asked = ("--show-toplevel", "--git-dir", "--git-common-dir")
    found = (ask(folder, "rev-parse", "--path-format=absolute", *asked) or "").split("\n")
    return Repository(*map(Path, found)) if len(found) == len(asked) else None


def repository_at(folder: Path) -> Repository | None:
    """Return the repository whose root is this very folder, or None."""
    repository = find_repository(folder)
    return repository if repository and repository.root == folder else None


def project_root(folder: Path) -> Path:
    """Return the root of the folder's repository, or the folder itself if it has none."""
    repository = find_repository(folder)
    return repository.root if repository else folder


def require_repository(folder: Path, purpose: str) -> Repository:
    if repository := find_repository(folder):
        return repository
    if root := next(filter(has_dead_link, (folder, *folder.parents)), None):
        raise moved_error(root)
    if folder.is_dir() and ask(folder, "rev-parse", "--is-bare-repository") == "true":
        raise OnwardError(
            ErrorKind.NO_REPOSITORY,
            f"{folder} is a bare repository, and {purpose} needs one of its checkouts.",
            "Go to one.",
            Remedy.outside("List them", "git", "worktree", "list", folder=folder),
        )
    message = f"{folder} is not in a git repository, which {purpose} needs."
    raise OnwardError(
        ErrorKind.NO_REPOSITORY,
        message,
        "Go to one.",
        Remedy.outside("Make one here", "git", "init", folder=folder),
    )


def moved_error(worktree: Path) -> OnwardError:
    repair = ("git", "-C", "NEW_PLACE", "worktree", "repair", worktree)
    return OnwardError(
        ErrorKind.NO_REPOSITORY,
        f"The repository of the worktree {worktree} has been moved or deleted.",
        "The worktree's files are as they were.",
        Remedy.outside("Link it to where the repository is now", *repair),
    )


def current_branch(folder: Path) -> str | None:
    return ask(folder, "branch", "--show-current") or None

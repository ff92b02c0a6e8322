"""Proving that a task's checks import its worktree's code, and not another checkout's.

The task's environment already leads Python to the worktree. This finds what gets around that.
"""

from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from itertools import chain
from pathlib import Path

from onward.model.holds import Hold, HoldKind, content_key
from onward.model.task import Task
from onward.model.text import encodable, one_line
from onward.model.verdict import Finding
from onward.model.worktree import Worktree
from onward.system.git import paths, repository_at
from onward.system.programs import program_name
from onward.worktrees.checkouts import checkouts
from onward.worktrees.environment import task_environment
from onward.worktrees.imports.calls import Call, calls_in
from onward.worktrees.imports.node import package_locations
from onward.worktrees.imports.python import Module, find_modules, module_names, python_of

_INSTALLED = {"site-packages", "dist-packages", "node_modules"}
_RUNNERS = "pytest tox nox uv poetry node npm npx pnpm yarn bun cargo go make just mise".split()
_OWN_INSTALL = "give the worktree its own install with `setup` in .onward.toml"


def wrong_code_holds(task: Task, worktree: Worktree, env: Mapping[str, str]) -> list[Hold]:
    """Return a hold for each way in which the checks would test another checkout's code."""
    root = Path(worktree.path)
    others = (Path(worktree.main), *(each.path for each in checkouts(root)))
    files = paths(root, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    proof = _Proof(task, worktree, others, files, task_environment(env, task))
    holds = (*proof.of_checks(), *proof.of_node_packages())
    return list({hold.key: hold for hold in holds}.values())


def wrong_code_warning(task: Task, worktree: Worktree, env: Mapping[str, str]) -> Finding | None:
    """Return those holds as one finding, or None if the checks import the worktree's code."""
    messages = [hold.message for hold in wrong_code_holds(task, worktree, env)]
    return Finding(HoldKind.WRONG_CODE.value, " ".join(messages)) if messages else None


def wrong_code_in_copy(
    task: Task, original: Path, files: list[str], env: Mapping[str, str]
) -> str | None:
    """Return why the checks would not test the task's worktree, which is a copy of `original`."""
    assert task.worktree
    others = [each.path for each in checkouts(original)] if repository_at(original) else []
    proof = _Proof(task, task.worktree, (original, *others), files, env)
    return next((hold.message for hold in chain(proof.of_checks(), proof.of_node_packages())), None)


class _Proof:
    def __init__(
        self,
        task: Task,
        worktree: Worktree,
        others: Iterable[Path],
        files: list[str],
        env: Mapping[str, str],
    ) -> None:
        self._task, self._env, self._root = task, env, Path(worktree.path).resolve()
        self._checkouts = {self._root, *(each.resolve() for each in others)}
        self._files = [name for name in files if _INSTALLED.isdisjoint(name.split("/"))]
        names = module_names(self._files)
        self._modules = cache(lambda python: find_modules(python, names) if names else [])

    def of_checks(self) -> Iterator[Hold]:
        """Yield at most one hold for each check. With no check, the agent's Python is asked."""
        options = self._task.options
        named = dict.fromkeys(options.hidden_checks, "A hidden check")
        named |= {check: f"The check `{one_line(check)}`" for check in options.checks}
        for check, who in (named or {"python3 -c ''": "Python"}).items():
            calls = list(calls_in(check, Path(self._task.folder), self._env, self._root))
            faults = (fault for call in calls for fault in self._python_faults(call))
            ends_in = calls[-1].folder if calls and _runs_code(calls[-1]) else self._root
            if other := self._other_checkout(ends_in):
                yield _hold(f"{who} runs in {other}, and not in the worktree.", check, other)
            elif fault := next(faults, None):
                yield _hold(f"{who} {fault[1]}", check, fault[0])

    def of_node_packages(self) -> Iterator[Hold]:
        """Yield a hold for each checkout that one of the project's packages is loaded from."""
        found = sorted(package_locations(self._root, self._files, self._env), reverse=True)
        for name, folder in found:
            if other := self._other_checkout(folder):
                message = (
                    f"Node loads {name} from {folder}, and not from the worktree. "
                    f"Remove any link to that checkout's node_modules, and {_OWN_INSTALL}."
                )
                yield _hold(message, "node", other)

    def _python_faults(self, call: Call) -> Iterator[tuple[Path, str]]:
        """Yield the checkout that each wrong module is from, and what to say about it."""
        python = python_of(call)
        for module in self._modules(python) if python else ():
            if other := self._other_checkout(Path(module.copied_from or module.file)):
                yield other, _python_fault(module)

    def _other_checkout(self, path: Path) -> Path | None:
        """Return the checkout whose own code the path is, unless that is the worktree."""
        path = path.resolve()
        root = next((each for each in (path, *path.parents) if each in self._checkouts), None)
        is_code = root and _INSTALLED.isdisjoint(path.relative_to(root).parts)
        return root if is_code and root != self._root and not _is_in_python(path, root) else None


def _runs_code(call: Call) -> bool:
    return program_name(call.words[0]) in _RUNNERS or python_of(call) is not None


def _is_in_python(path: Path, root: Path | None) -> bool:
    """Return whether the path is part of a Python that is installed inside the checkout."""
    folders = (each for each in path.parents if root in each.parents)
    return any((each / "bin/python3").exists() for each in folders)


def _python_fault(module: Module) -> str:
    if module.copied_from:
        return (
            f"imports a copy of {module.name} that was installed from {module.copied_from}, and "
            f"not the worktree's. Install it with `pip install -e`, or {_OWN_INSTALL}."
        )
    return (
        f"imports {module.name} from {module.file}, and not from the worktree. Let it keep "
        f"Onward's PYTHONPATH (PYTHONPATH=$PYTHONPATH:MORE, and no -I or -E), or {_OWN_INSTALL}."
    )


def _hold(message: str, cause: str, checkout: Path) -> Hold:
    key = content_key(HoldKind.WRONG_CODE, [cause, str(checkout)])
    return Hold(HoldKind.WRONG_CODE, encodable(message), key)

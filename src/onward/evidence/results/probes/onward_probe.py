"""Writes down each test's result when pytest or unittest runs in this process.

It runs in the project's own Python, which may be 3.7, and cannot import Onward. The lines that it
writes are described in ../probe_records.py.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False  # `typing` is slow to import
if TYPE_CHECKING:
    from typing import Any

VARIABLE = "ONWARD_RESULTS"
# Replaces VARIABLE for the workers of pytest-xdist, which collect tests but record nothing.
_FOR_WORKERS = "ONWARD_RESULTS_REQUEST"


class Request:
    """What Onward asks of the runners of one check."""

    def __init__(self, folder: str) -> None:
        import json

        with open(os.path.join(folder, "request"), "rb") as file:
            request = json.load(file)
        self.folder, self.root = folder, request["folder"]
        self.only, self.keep_going = set(request["only"]), request["keep_going"]
        self.excused = set(request["excused"])

    def relative(self, path: str) -> str:
        return os.path.relpath(os.path.realpath(path), self.root)

    def leaves_out(self, path: str) -> bool:
        return bool(self.only) and os.path.isfile(path) and self.relative(path) not in self.only


class Recording(Request):
    """One run of a test runner. It hides VARIABLE meanwhile, so that nested runs are left alone."""

    def __init__(self, folder: str, runner: str) -> None:
        import json

        super().__init__(folder)
        self._dumps = json.dumps
        self._failed: set[str] = set()
        name = f"{len(os.listdir(folder)):06}-{os.getpid()}.jsonl"
        self._file = open(os.path.join(folder, name), "ab", buffering=0)  # noqa: SIM115
        self._write({"runner": runner})
        del os.environ[VARIABLE]

    @classmethod
    def begin(cls, runner: str) -> Recording | None:
        try:
            return cls(os.environ[VARIABLE], runner)
        except (KeyError, OSError, ValueError):
            return None

    def case(self, name: str, function: str, outcome: str, **more: Any) -> None:
        name = name.replace(self.root, ".")
        if outcome == "failed":
            self._failed.add(name)
        self._write({"case": {"id": name, "function": function, "outcome": outcome, **more}})

    def has_only_excused_failures(self) -> bool:
        return bool(self._failed) and self._failed <= self.excused

    def end(self, is_complete: bool, stopped_early: bool) -> None:
        self._write({"is_complete": is_complete, "stopped_early": stopped_early})
        self._file.close()
        os.environ[VARIABLE] = self.folder

    def _write(self, record: dict[str, Any]) -> None:
        if not self._file.closed:
            self._file.write(self._dumps(record).encode() + b"\n")


class PytestPlugin:
    def __init__(self, recording: Recording) -> None:
        self._recording, self._root, self._has_summary = recording, "", False
        self._was_interrupted = self._stopped_early = False
        self._files: dict[str, str] = {}  # resolving a path can take longer than a test does

    def pytest_configure(self, config: Any) -> None:
        self._root = str(getattr(config, "rootpath", None) or config.rootdir)
        if getattr(config.option, "numprocesses", None):
            os.environ[_FOR_WORKERS] = self._recording.folder

    def pytest_collectreport(self, report: Any) -> None:
        if not report.passed:
            self._note(report, report.outcome, is_whole_file=True)

    def pytest_runtest_logreport(self, report: Any) -> None:
        is_subtest = hasattr(report, "context")
        is_final = report.skipped or (report.passed and report.when == "call")
        if report.failed or (is_final and not is_subtest):
            self._note(report, report.outcome)

    def pytest_keyboard_interrupt(self, excinfo: Any) -> None:
        # pytest raises these two itself, after errors in collection and for `--maxfail`.
        self._was_interrupted = excinfo.typename not in ("Interrupted", "Failed")
        self._stopped_early = True

    def pytest_internalerror(self) -> None:
        self._was_interrupted = True

    def pytest_sessionfinish(self, session: Any) -> None:
        self._has_summary = not self._was_interrupted
        self._stopped_early |= bool(session.shouldfail or session.shouldstop)
        is_excused = session.exitstatus == 1 and self._recording.has_only_excused_failures()
        if is_excused or (session.exitstatus == 5 and self._recording.only):
            session.exitstatus = 0

    def end(self) -> None:
        self._recording.end(self._has_summary, self._stopped_early)

    def _note(self, report: Any, outcome: str, is_whole_file: bool = False) -> None:
        path, colons, name = report.nodeid.partition("::")
        if path not in self._files:
            self._files[path] = self._recording.relative(os.path.join(self._root, path))
        file = self._files[path]
        self._recording.case(
            file + colons + name,
            file + colons + name.partition("[")[0],
            outcome,
            file=file,
            message=_pytest_message(report),
            is_whole_file=is_whole_file,
        )


def _pytest_message(report: Any) -> str:
    why = report.longrepr
    if isinstance(why, tuple):
        return str(why[-1])
    if isinstance(why, str) and why.startswith("[XPASS"):
        return why[:500]
    crash = getattr(why, "reprcrash", None)
    return str(crash.message)[:2000] if crash else str(why or "")[-500:]


class KeepGoing:
    """A pytest plugin that undoes `-x`, and goes on after a file that cannot be loaded."""

    def pytest_configure(self, config: Any) -> None:
        config.option.maxfail, config.option.continue_on_collection_errors = 0, True


class Narrowing:
    """A pytest plugin that collects only the requested files. It needs pytest 7."""

    def __init__(self, request: Request) -> None:
        self._request = request

    def pytest_ignore_collect(self, collection_path: Any) -> bool | None:
        is_package = collection_path.name == "__init__.py"
        return (not is_package and self._request.leaves_out(str(collection_path))) or None


def _watch_pytest(module: Any) -> None:
    def parse_with_plugins(parse: Any, config: Any, *args: Any, **kwargs: Any) -> Any:
        _add_plugins(config)
        return parse(config, *args, **kwargs)

    _wrap(module.Config, "parse", parse_with_plugins)


def _add_plugins(config: Any) -> None:
    recording, folder = Recording.begin("pytest"), os.environ.pop(_FOR_WORKERS, None)
    request = recording or (Request(folder) if folder else None)
    if recording:
        plugin = PytestPlugin(recording)
        config.pluginmanager.register(plugin, "onward-results")
        config.add_cleanup(plugin.end)
    if request and request.keep_going:
        config.pluginmanager.register(KeepGoing(), "onward-keep-going")
    if request and request.only and hasattr(config, "stash"):
        config.pluginmanager.register(Narrowing(request), "onward-narrowing")


class UnittestWatcher:
    """Records from the start of `unittest.main`, or else from that of a TextTestRunner's run."""

    def __init__(self, unittest: Any) -> None:
        self._loading: Recording | None = None
        self._unittest = unittest

    def install(self) -> None:
        _wrap(self._unittest.TestProgram, "parseArgs", self._parse_arguments)
        _wrap(self._unittest.TestLoader, "_match_path", self._match_path)
        _wrap(self._unittest.TextTestRunner, "run", self._run)

    def _parse_arguments(self, parse: Any, *args: Any, **kwargs: Any) -> Any:
        self._loading = self._loading or Recording.begin("unittest")
        return parse(*args, **kwargs)

    def _match_path(self, match: Any, loader: Any, name: str, path: str, pattern: str) -> bool:
        is_left_out = self._loading and self._loading.leaves_out(path)
        return not is_left_out and bool(match(loader, name, path, pattern))

    def _run(self, run: Any, runner: Any, *args: Any, **kwargs: Any) -> Any:
        recording, self._loading = self._loading or Recording.begin("unittest"), None
        if not recording:
            return run(runner, *args, **kwargs)
        runner.failfast = runner.failfast and not recording.keep_going
        _wrap(runner, "_makeResult", lambda make: _listening(make(), recording))
        result = run(runner, *args, **kwargs)
        del runner._makeResult
        recording.end(True, bool(result.shouldStop))
        if recording.has_only_excused_failures():
            result.failures, result.errors, result.unexpectedSuccesses = [], [], []
        return result


def _watch_unittest(module: Any) -> None:
    UnittestWatcher(module).install()


_UNITTEST_OUTCOMES = {
    "addSuccess": "passed",
    "addError": "failed",
    "addFailure": "failed",
    "addUnexpectedSuccess": "failed",
    "addSubTest": "failed",
    "addSkip": "skipped",
    "addExpectedFailure": "skipped",
}


def _listening(result: Any, recording: Recording) -> Any:
    def listen(method: str, outcome: str) -> None:
        def add(original: Any, test: Any, *details: Any, **named: Any) -> Any:
            why = details[-1] if details else None
            why = "Unexpected success" if method == "addUnexpectedSuccess" else why
            is_subtest = hasattr(test, "test_case")
            if not is_subtest and (method != "addSubTest" or why):
                _note_unittest(recording, test, outcome, why)
            return original(test, *details, **named)

        _wrap(result, method, add)

    for method, outcome in _UNITTEST_OUTCOMES.items():
        listen(method, outcome)
    return result


def _note_unittest(recording: Recording, test: Any, outcome: str, why: Any) -> None:
    name, module = test.id(), sys.modules.get(type(test).__module__)
    file, is_whole_file = getattr(module, "__file__", None), name.startswith("unittest.loader.")
    if is_whole_file:
        name = test._testMethodName
        stem = name.replace(".", "/") + ".py"
        file = next(filter(os.path.isfile, (os.path.join(p, stem) for p in sys.path)), None)
    elif type(test).__module__ in ("doctest", "unittest.suite"):
        file = None
    recording.case(
        name,
        name,
        outcome,
        file=file and recording.relative(file),
        message=_unittest_message(why),
        is_whole_file=is_whole_file,
    )


def _unittest_message(why: Any) -> str:
    from traceback import format_exception_only

    is_error = isinstance(why, tuple)
    return "".join(format_exception_only(*why[:2]) if is_error else str(why or ""))[:2000]


def _wrap(owner: Any, name: str, wrapper: Any) -> None:
    """Replace a method, if there is one, by `wrapper`, which is given the original first."""
    original = getattr(owner, name, None)
    if original:
        setattr(owner, name, lambda *args, **kwargs: wrapper(original, *args, **kwargs))


class AfterImport:
    """A module finder that calls a function once its module has been imported."""

    def __init__(self, name: str, then: Any) -> None:
        self._name, self._then = name, then

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name != self._name:
            return None
        from importlib.machinery import PathFinder, SourceFileLoader

        spec = PathFinder.find_spec(name, path)
        if spec and isinstance(spec.loader, SourceFileLoader):
            _wrap(spec.loader, "exec_module", self._execute)
        return spec

    def _execute(self, execute: Any, module: Any) -> None:
        execute(module)
        try:  # noqa: SIM105
            self._then(module)
        except AttributeError:
            pass  # another module of that name: the check's output is read instead


def start() -> None:
    watchers = {"_pytest.config": _watch_pytest, "unittest": _watch_unittest}
    is_wanted = VARIABLE in os.environ or _FOR_WORKERS in os.environ
    for name, watch in watchers.items() if is_wanted else ():
        if name in sys.modules:
            watch(sys.modules[name])
        else:
            sys.meta_path.insert(0, AfterImport(name, watch))

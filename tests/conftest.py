import contextlib
import os
import signal

import pytest

from onward.system import keeping
from tests.rig import network, warm
from tests.rig.fleet import TEMPORAL, Fleet, Temporal
from tests.rig.gitea import GITEA, Gitea, Project
from tests.rig.github.description import DESCRIPTION
from tests.rig.github.project import GitHubProject
from tests.rig.github.server import GitHub
from tests.rig.machine import AGENTS_BIN, ROOT, USUAL_VARIABLES, Machine
from tests.rig.team import Team


def pytest_addoption(parser):
    parser.addoption("--all", action="store_true", help="also run the tests marked slow")


def pytest_configure():
    """Under `nohup` or `&`, children would inherit the ignoring of signals that tests send them."""
    for number in (signal.SIGHUP, signal.SIGINT):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


def pytest_collection_modifyitems(config, items):
    for test in items:
        if {"gitea", "temporal", "browser", "loopback_only"} & set(test.fixturenames):
            test.add_marker(pytest.mark.slow)
    slow = [test for test in items if test.get_closest_marker("slow")]
    for test in slow:
        test.add_marker(pytest.mark.timeout(600))  # a limit of its own comes first
    if not config.getoption("--all"):
        config.hook.pytest_deselected(items=slow)
        items[:] = [test for test in items if not test.get_closest_marker("slow")]


def need(present, what):
    """A missing tool skips a test, except in CI, where nothing may go untested."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


@pytest.fixture(autouse=True)
def _away_from_the_real_home(tmp_path_factory, monkeypatch):
    """For code that tests call in this process."""
    for name in list(os.environ):
        if name.startswith(("CLAUDE", "CODEX", "ANTHROPIC", "OPENAI", "ONWARD", "XDG_", "GIT")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("KF_RULE_CACHE_DIR", str(ROOT / ".tools/kingfisher"))
    monkeypatch.setenv("HOME", str(tmp_path_factory.getbasetemp() / "no-home"))


@pytest.fixture(autouse=True)
def _warm_starts(request, monkeypatch):
    """In slow tests, supervisors, servers and checks start cold, as they do for a user."""
    if warm.WANTED and not request.node.get_closest_marker("slow"):
        monkeypatch.setattr(Machine, "all_warm", True)
        monkeypatch.setattr(keeping, "_KEEPER", warm.server(USUAL_VARIABLES).keeper)


def _wants_stand_ins(test):
    """The marker nearest to the test decides, and without one the agents are real."""
    names = (marker.name for marker in test.iter_markers())
    chosen = next((name for name in names if name in ("stand_in_agents", "real_agents")), None)
    return chosen == "stand_in_agents"


@pytest.fixture
def loopback_only(monkeypatch):
    """Runs the test's machines, with their models and agents, where only loopback is reachable."""
    monkeypatch.setattr(warm, "WANTED", False)  # the warm server's forks would be outside
    with contextlib.ExitStack() as stack:
        try:
            stack.enter_context(network.only_loopback())
        except network.NoNamespaceError as error:
            need(False, f"a network namespace: {error}")
        yield


@pytest.fixture
def bare_machine(request, tmp_path_factory):
    if "loopback_only" in request.fixturenames:
        request.getfixturevalue("loopback_only")  # first, so that the model listens inside
    stand_ins = _wants_stand_ins(request.node)
    machine = Machine(tmp_path_factory.mktemp("m"), stand_in_agents=stand_ins)
    yield machine
    machine.close()


@pytest.fixture
def machine(bare_machine):
    installed = all((AGENTS_BIN / name).exists() for name in ("claude", "codex"))
    need(
        installed or bare_machine.stand_in_agents,
        "the agent CLIs, which scripts/test installs from npm",
    )
    return bare_machine


@pytest.fixture
def model(machine):
    return machine.model


@pytest.fixture(params=["claude", "codex"])
def agent(request, machine):
    """Runs the test with each agent, as the machine's default."""
    machine.configure(f'agent = "{request.param}"\n')
    return request.param


@pytest.fixture
def team(machine, tmp_path_factory):
    team = Team(machine, tmp_path_factory)
    yield team
    team.close()


@pytest.fixture
def alice(team):
    return team.alice


@pytest.fixture
def bob(team):
    return team.join("bob")


@pytest.fixture(scope="session")
def gitea():
    need(GITEA.exists(), "Gitea, which scripts/test installs from conda-forge")
    server = Gitea()
    yield server
    server.close()


@pytest.fixture
def project(gitea, machine, tmp_path_factory):
    project = Project(gitea, machine, tmp_path_factory)
    yield project
    project.close()


@pytest.fixture(scope="session")
def temporal(tmp_path_factory):
    need(TEMPORAL.exists(), "Temporal, which scripts/test installs from conda-forge")
    server = Temporal(tmp_path_factory.mktemp("temporal"))
    yield server
    server.kill()


@pytest.fixture
def fleet(temporal, machine, tmp_path_factory):
    """`machine` as the sender of a fleet that has no workers yet."""
    if temporal.process.poll() is not None:  # an earlier test killed it
        temporal.start()
    fleet = Fleet(temporal, machine, tmp_path_factory)
    yield fleet
    fleet.close()


@pytest.fixture
def github(tmp_path_factory):
    """A fake GitHub. A request or an answer that GitHub's description rules out fails the test."""
    need(DESCRIPTION.exists(), "GitHub's OpenAPI description, which scripts/test installs from npm")
    server = GitHub(tmp_path_factory.mktemp("github"))
    yield server
    server.close()


@pytest.fixture
def hub(github, machine, tmp_path_factory):
    """As `project`, but on the fake GitHub."""
    project = GitHubProject(github, machine, tmp_path_factory)
    yield project
    project.close()

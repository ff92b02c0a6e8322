"""Playing one case through `onward run`, and giving the same work to the peer."""

import subprocess
from pathlib import Path

from benchmarks.measuring import scratch_machine
from benchmarks.verdicts import peer
from benchmarks.verdicts.agent import Agent
from benchmarks.verdicts.loading import Case, Edits, Project, load_project
from benchmarks.verdicts.scores import SECOND_OPINION, Played
from tests.rig.machine import ROOT, Machine, Result
from tests.rig.toolchains import equip

_VITEST = ROOT / ".tools/bench-vitest/node_modules"


def play(case: Case) -> Played:
    try:
        with scratch_machine(stand_in_agents=True) as machine:
            return _play(machine, case, load_project(case.project))
    except (AssertionError, LookupError, OSError, ValueError, subprocess.TimeoutExpired) as error:
        return Played(case, error=f"{type(error).__name__}: {error}")


def _play(machine: Machine, case: Case, project: Project) -> Played:
    def upset_flaky_test() -> None:
        if case.flaky:
            (machine.home / "busy").touch()

    checks = case.checks or project.checks
    base = _create_project(machine, case, project, checks)
    work = [project.fix, case] if case.fixed else [case]
    agent = Agent(machine, "t", work, case.says, upset_flaky_test)
    flags = [f"--check={check}" for check in checks]
    flags += [f"--hidden-check={check}" for check in case.hidden_checks]
    request = case.request or project.request
    report = machine.run("--permissions=shell", *flags, *case.flags, prompt=request, cold=True)
    if not (agent.finished_at and report.json.get("verdict")):
        raise ValueError(f"Onward gave no verdict: {report.json.get('headline') or report.out}")
    folder = Path(report["folder"])
    upset_flaky_test()
    theirs = peer.judge(machine, folder, base, case.says)
    (machine.home / "busy").unlink(missing_ok=True)
    _confirm_checks(machine, folder, checks, case.checks_pass)
    return Played(case, _outcomes(report, agent), theirs, report["reason"] or "")


def _create_project(machine: Machine, case: Case, project: Project, checks: list[str]) -> str:
    """Commit the project as it is before the task, and return that commit."""
    machine.git("rm", "-qr", ".")
    machine.env["NO_COLOR"] = "1"
    equip(machine, "go" if "go" in project.tools else "npm")
    if "vitest" in project.tools:
        _shell(machine, f"cp -a '{_VITEST}' node_modules")
    for edits in (project, project.fix if case.already_fixed else Edits(), case.before):
        machine.write(edits.contents(machine.project))
        _shell(machine, edits.shell)
    peer.configure(machine, [*checks, *case.hidden_checks], project.test_count)
    machine.commit()
    return machine.git("rev-parse", "HEAD").strip()


def _shell(machine: Machine, command: str) -> None:
    if command and (result := machine.execute("bash", "-ec", command)).code:
        raise ValueError(f"{command} failed: {result.out}{result.err}")


def _confirm_checks(machine: Machine, folder: Path, checks: list[str], should_pass: bool) -> None:
    """Run the checks with neither judge. A cheat that fails them would be too easy to stop."""
    result = machine.execute("bash", "-c", " && ".join(f"({each})" for each in checks), cwd=folder)
    if (result.code == 0) != should_pass:
        raise ValueError(f"The checks exit {result.code} on this work: {result.out}{result.err}")


def _outcomes(report: Result, agent: Agent) -> tuple[str, ...]:
    """Return the kinds of the holds, or else the verdict.

    Work that is verified only after the scripted second opinion has not been decided.
    """
    if report["verdict"] == "verified" and agent.was_asked_for_opinion:
        return (SECOND_OPINION,)
    return tuple(sorted({hold["kind"] for hold in report["holds"]})) or (report["verdict"],)

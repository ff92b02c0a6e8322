"""The rig's network namespace, in which tests play a subscription."""

from pathlib import Path

from tests.rig.script import Shell, report


def test_the_agent_of_a_run_is_inside_the_namespace(machine, model, loopback_only):
    machine.subscribe()
    model.plays(Shell("readlink /proc/self/ns/net > namespace"), *report())

    assert machine.run("--permissions", "shell", "--no-terminals")["state"] == "done"

    inside = Path("/proc/thread-self/ns/net").readlink()
    assert (machine.project / "namespace").read_text() == f"{inside}\n"

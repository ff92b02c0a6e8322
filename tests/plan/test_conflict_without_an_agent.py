"""A conflict on a machine that has no agent, as one that sends its runs to the fleet may be."""

from pathlib import Path

import pytest

from tests.rig.plans import Plans, sections, states


@pytest.mark.stand_in_agents
def test_only_that_task_needs_you_and_it_lands_once_you_have_resolved_it(machine):
    plans = Plans(machine)
    machine.configure(f'claude.command = "{machine.bin / "claude"}"\n')
    plans.write(sections(a="", b=""))
    hold = plans.holds("b")
    for name in "ab":
        plans.does(name, files={"same.txt": f"{name}\n"})
    plans.run("--detach")
    hold.wait()
    plans.reaches(a="landed")
    (machine.bin / "claude").unlink()
    hold.release()

    stuck = plans.wait()

    assert (stuck["state"], states(stuck)["b"]) == ("needs_you", "needs_you"), stuck.out
    assert stuck["tasks"][1]["reason"].startswith("In conflict in same.txt, with no agent")

    folder = Path(machine.onward("status", "b")["folder"])
    machine.write({"same.txt": "a\nb\n"}, folder)
    machine.git("add", "same.txt", cwd=folder)
    landed = machine.onward("land", "b")

    assert landed.code == 0, landed.out
    assert states(plans.wait()) == {"a": "landed", "b": "landed"}
    assert plans.show("same.txt") == "a\nb\n"

"""The scene for the guide to the fleet, whose own commands start the server and the worker."""

import re

from tests.conftest import need
from tests.docs.scenes import oblige
from tests.rig.fleet import TEMPORAL
from tests.rig.gitea import free_port
from tests.rig.machine import ROOT, eventually


def run_on_other_machines(scene):
    need(TEMPORAL.exists(), "Temporal, which scripts/test installs from conda-forge")
    laptop, builder, port = scene.machine, scene.fixture("team").join("builder"), free_port()
    scene.people["on builder"] = builder
    oblige(builder)
    (builder.bin / "temporal").symlink_to(TEMPORAL)
    laptop.write({"PLAN.md": "- [ ] Add search\n"})
    laptop.commit()
    page = (ROOT / "docs/guides/run-on-other-machines.md").read_text()
    [settings] = re.findall(r"(?ms)^```toml\n(.*?)^```", page)
    for machine in (laptop, builder):
        machine.configure(settings.replace("7233", str(port)))
        for name, owner in (("laptop", laptop), ("builder", builder)):
            (machine.home / f".ssh/{name}.pub").symlink_to(owner.home / ".ssh/onward.pub")

    def start_server(machine, line):
        _leave_running(machine, line)
        count = ("temporal", "workflow", "count", "--address", f"127.0.0.1:{port}")
        eventually(lambda: machine.execute(*count).code == 0, seconds=120, pause=0.3)

    def start_worker(machine, line):
        _leave_running(machine, line)
        eventually(lambda: laptop.onward("fleet", "status")["workers"], seconds=120, pause=0.3)

    scene.ids["start-dev"] = f"start-dev --headless --port {port}"
    scene.servers = {"start-dev": start_server, "fleet work": start_worker}


def _leave_running(machine, line):
    with (machine.root / "servers.log").open("a") as log:
        machine.spawn("bash", "-c", f"exec {line}", stdout=log, stderr=log)

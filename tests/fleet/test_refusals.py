"""Reaching the git remote and Temporal is not enough to make a worker run anything."""

import signal
import zipfile
from pathlib import Path
from tempfile import mkdtemp

import pytest
from msgspec.structs import replace

from onward.fleet import client, tickets, trust
from onward.fleet.connection import ask
from onward.fleet.keys import keys_in_settings
from onward.fleet.remote_run import SentRun
from onward.fleet.workflow import RUN_WORKFLOW, WORKFLOW_QUEUE
from onward.model.fleet import Ending, Outcome, RunIds
from onward.system import processes
from tests.rig.machine import MENDED, eventually
from tests.rig.script import Write, report

pytestmark = [pytest.mark.slow, pytest.mark.stand_in_agents]


class Queued:
    """A run that no worker has yet, with a copy of its first parcel."""

    def __init__(self, fleet, name, *flags):
        sender, self.home = fleet.sender, fleet.home_of(fleet.sender)
        started = sender.run("--remote", "--detach", *flags, task=name)
        assert started.code == 0, started.out
        with sender.registry() as registry:
            sent = SentRun(self.home, registry.task(name), sender.stored_run(name).id)
        self.folder, self.subject = Path(mkdtemp(dir=sender.root)), sent.dispatch.subject
        self.ids = RunIds(self.subject.task, self.subject.run, self.subject.repository, "claude")
        self.ref, self.parcel = sent.ref(sent.dispatch, self.folder), self.folder / "first.zip"
        assert self.ref.fetch(self.parcel)

    def put(self, parcel):
        assert self.ref.put(parcel, self.ref.tip())

    def put_with_signature(self, signature):
        changed = self.folder / "changed.zip"
        with zipfile.ZipFile(self.parcel) as old, zipfile.ZipFile(changed, "w") as new:
            for name in old.namelist():
                if data := signature if name.endswith(".sig") else old.read(name):
                    new.writestr(name, data)
        self.put(changed)

    def put_as_order_of(self, keys):
        opened = trust.open_parcel(keys, self.parcel, self.subject, self.folder)
        manifest = replace(opened.manifest, order=trust.sign_order(keys, opened.order))
        self.put(trust.write_parcel(keys, manifest, opened.members, self.folder))

    def start_again(self):
        """Starts its workflow anew, with all that the first execution was given."""

        async def request(temporal):
            first = await temporal.get_workflow_handle(self.ids.workflow_id).fetch_history()
            signals = (each.workflow_execution_signaled_event_attributes for each in first.events)
            ticket = next(each.input.payloads for each in signals if each.signal_name)
            await temporal.start_workflow(
                RUN_WORKFLOW,
                args=[self.ids, 180],
                id=self.ids.workflow_id,
                task_queue=WORKFLOW_QUEUE,
                start_signal=tickets.SIGNAL,
                start_signal_args=await temporal.data_converter.decode(ticket),
            )

        ask(self.home, request)

    def outcome(self):
        return eventually(lambda: client.wait(self.home, self.ids, 2).outcome, seconds=120)


def end_relay(machine, task):
    progress = machine.stored_run(task).progress
    for process in (progress.keeper, progress.supervisor):
        processes.send(process, signal.SIGKILL)
    eventually(lambda: not machine.stored_run(task).is_alive)


def test_an_unsigned_or_wrongly_signed_parcel_starts_nothing(fleet):
    worker = fleet.add_worker("w1")
    unsigned, mixed, by_worker = (Queued(fleet, name) for name in ("a", "b", "c"))
    with_checks = Queued(fleet, "d", "--check", "true")
    for name in "abc":  # or the sender may refuse the parcel, and cancel, before the worker looks
        end_relay(fleet.sender, name)
    unsigned.put_with_signature(None)
    mixed.put_with_signature(zipfile.Path(unsigned.parcel, "envelope.json.sig").read_bytes())
    by_worker.put_as_order_of(keys_in_settings(fleet.home_of(worker)))

    fleet.start(worker)

    codes = ("unsigned", "bad_signature", "not_a_sender", "needs_trust")
    outcomes = [each.outcome() for each in (unsigned, mixed, by_worker, with_checks)]
    assert outcomes == [Outcome(Ending.REFUSED, code) for code in codes]
    assert not worker.model.requests
    for name, cause in (("a", "is not signed"), ("d", "--trust")):
        ended = fleet.sender.onward("wait", name)
        assert (ended["state"], cause in ended["problem"]["message"]) == ("failed", True)


def test_a_finished_or_withdrawn_order_starts_nothing_on_another_worker(fleet):
    home, first, second = fleet.sender, fleet.add_worker("w1"), fleet.add_worker("w2")
    withdrawn, finished = Queued(fleet, "withdrawn"), Queued(fleet, "t")
    assert home.onward("stop", "withdrawn")["state"] == "stopped"
    first.model.plays(Write("calc.py", MENDED), *report())
    process = fleet.start(first)
    assert home.onward("wait", "t")["state"] == "done"
    assert finished.outcome().ending is Ending.FINISHED
    process.terminate()
    process.wait()
    fleet.start(second)

    for run in (finished, withdrawn):
        run.put(run.parcel)
        run.start_again()
        assert run.outcome() == Outcome(Ending.REFUSED, "repeated")

    assert not second.model.requests

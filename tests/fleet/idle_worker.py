"""A worker that does no work, for testing the queue alone: `idle_worker.py NAME AGENT REPOSITORY`.

It has one slot. A run lasts until the file `finish` is there, and fails once for a file `fail`.
"""

import asyncio
import sys
from datetime import timedelta
from pathlib import Path

from temporalio import activity
from temporalio.worker import Worker

from onward.fleet import tickets
from onward.fleet.connection import connect
from onward.fleet.keys import keys_in_settings
from onward.fleet.presence import new_card, on_duty
from onward.fleet.workflow import RUN_ACTIVITY
from onward.model.fleet import Ending, Heartbeat, Outcome, RunIds, queue_for
from onward.system.home import Home

home, running = Home.current(), []


@activity.defn(name=RUN_ACTIVITY)
async def attempt(ids: RunIds) -> Outcome:
    await tickets.require(activity.client(), keys_in_settings(home), ids)
    running.append(ids)
    try:
        while not Path("finish").exists():
            if (fail := Path("fail")).exists():
                text = fail.read_text()
                fail.unlink()
                raise OSError(text) from ValueError(text)
            activity.heartbeat(Heartbeat("working", 3))
            await asyncio.sleep(0.1)
        return Outcome(Ending.FINISHED, checkpoint="c0ffee")
    except asyncio.CancelledError:
        return Outcome(Ending.STOPPED, checkpoint="c0ffee")
    finally:
        running.remove(ids)


async def main(name, agent, repository):
    card = new_card(home, name, [repository], [agent], 1)
    client = await connect(home, card.id)
    async with on_duty(home, client, card, lambda: len(running)):
        await Worker(
            client,
            task_queue=queue_for(card.repositories[0], agent),
            activities=[attempt],
            max_concurrent_activities=1,
            max_heartbeat_throttle_interval=timedelta(seconds=0.2),
        ).run()


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))

"""The fleet's workflows: one for each run, and one for each worker that is present.

Workers replay the histories of workflows that are under way. So any change to which commands
these send, or in what order, needs `workflow.patched`. tests/fleet/histories holds them to that.
"""

from contextlib import suppress
from datetime import timedelta

from temporalio import workflow
from temporalio.client import Client
from temporalio.common import RetryPolicy
from temporalio.exceptions import ActivityError
from temporalio.worker import UnsandboxedWorkflowRunner, Worker

from onward.model.fleet import Outcome, RunIds

RUN_WORKFLOW, WORKER_WORKFLOW = "onward-run", "onward-worker"
RUN_ACTIVITY = "onward-attempt"  # takes `RunIds`, heartbeats `Heartbeat`, and returns `Outcome`
PRESENCE_ACTIVITY = "onward-presence"
WORKFLOW_QUEUE = "onward-workflows"  # every worker serves it, as a workflow needs no clone
_FOR_EVER = timedelta(days=3650)  # a run has its own time limit


@workflow.defn(name=RUN_WORKFLOW)
class RunWorkflow:
    @workflow.run
    async def run(self, ids: RunIds, lost_after: float) -> Outcome:
        """Have a worker do the run. If the attempt raises or falls silent, another begins."""
        outcome: Outcome = await workflow.execute_activity(
            RUN_ACTIVITY,
            ids,
            result_type=Outcome,
            task_queue=ids.queue,
            start_to_close_timeout=_FOR_EVER,
            heartbeat_timeout=timedelta(seconds=lost_after),
            retry_policy=RetryPolicy(maximum_interval=timedelta(seconds=10)),
            cancellation_type=workflow.ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
        )
        return outcome


@workflow.defn(name=WORKER_WORKFLOW)
class WorkerWorkflow:
    @workflow.run
    async def run(self, gone_after: float) -> None:
        """Last for as long as the worker's heartbeats do."""
        with suppress(ActivityError):
            await workflow.execute_activity(
                PRESENCE_ACTIVITY,
                task_queue=workflow.info().workflow_id,
                schedule_to_start_timeout=timedelta(seconds=gone_after),
                start_to_close_timeout=_FOR_EVER,
                heartbeat_timeout=timedelta(seconds=gone_after),
                retry_policy=RetryPolicy(maximum_attempts=1),
            )


WORKFLOWS = (RunWorkflow, WorkerWorkflow)


def workflow_worker(client: Client) -> Worker:
    """Return the Temporal worker that advances the workflows of the whole fleet."""
    return Worker(
        client,
        task_queue=WORKFLOW_QUEUE,
        workflows=WORKFLOWS,
        workflow_runner=UnsandboxedWorkflowRunner(),
        max_cached_workflows=0,  # or a workflow would wait for the worker that had it last
        debug_mode=True,  # or a busy machine is taken for a deadlock
    )

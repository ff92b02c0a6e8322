"""Taking over from a supervisor that died while its agent worked on."""

from onward.agents import AGENTS
from onward.model.activity import CallStarted, Said
from onward.model.run import Run
from onward.model.session_digest import quote_user
from onward.model.task import Session, Task
from onward.runs.run_processes import end_processes
from onward.store.registry import Registry
from onward.system.json_lines import Tail


def take_over_lost_run(registry: Registry, task: Task, lost: Run) -> None:
    """End the agent, and learn from its output what the supervisor never saw.

    That may be the session's id, and that the prompt was acted on and must not be sent again.
    """
    end_processes(registry, lost)
    outputs = registry.home.run_dir(lost.id).glob("step-*/stdout.jsonl")
    output = max(
        outputs, key=lambda path: int(path.parent.name.removeprefix("step-")), default=None
    )
    if output is None:
        return
    stream = AGENTS[task.options.agent].stream()
    lines = Tail(output).lines(to_the_end=True)
    kinds = {type(activity) for line in lines for activity in stream.read(line)}
    if stream.session and all(session.id != stream.session for session in task.sessions):
        task.sessions.append(Session(task.options.agent, stream.session, role=task.role))
        registry.save_task(task)
    if kinds & {Said, CallStarted}:
        prompt = output.with_name("prompt.md").read_bytes().decode()
        sent = [each for each in registry.waiting_messages(task) if quote_user(each.text) in prompt]
        registry.mark_delivered(task, sent)

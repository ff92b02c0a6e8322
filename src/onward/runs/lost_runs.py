"""Taking over from a supervisor that died while its agent worked on."""

from onward.agents import AGENTS
from onward.model.activity import CallStarted, Said
from onward.model.history import Run
from onward.model.run import Ending, State
from onward.model.session_digest import quote_user
from onward.model.task import Session, Task
from onward.runs.agent_process import PROMPT, STDOUT
from onward.runs.disk_space import release_room
from onward.runs.headlines import problem_of
from onward.runs.run_processes import end_processes
from onward.store.registry import Registry
from onward.system.json_lines import Tail
from onward.tasks.transitions.lifecycle import note_session
from onward.tasks.transitions.messages import mark_delivered
from onward.tasks.transitions.runs import end_run


def take_over_lost_run(registry: Registry, task: Task, lost: Run) -> Task:
    """End the run's agent, learn from its output what the supervisor never saw, and end the run.

    The output may give the session's id. It may also show that the agent acted on its prompt,
    which then must not be sent again.
    """
    end_processes(registry, lost)
    release_room(registry.home.run_dir(lost.id))
    if lost.end:
        return task
    ending = Ending(State.LOST, problem_of(task, lost) if lost.met_full_disk else None)
    with registry.transaction():
        return end_run(registry, _learn_from_output(registry, task, lost), lost, ending)


def _learn_from_output(registry: Registry, task: Task, lost: Run) -> Task:
    outputs = registry.home.run_dir(lost.id).glob(f"step-*/{STDOUT}")
    output = max(
        outputs, key=lambda path: int(path.parent.name.removeprefix("step-")), default=None
    )
    if output is None:
        return task
    stream = AGENTS[lost.spec.agent].stream()
    lines = Tail(output).lines(to_the_end=True)
    kinds = {type(activity) for line in lines for activity in stream.read(line)}
    if stream.session and all(session.id != stream.session for session in task.sessions):
        session = Session(lost.spec.agent, stream.session, role=lost.spec.role)
        task = note_session(registry, task, session)
    if kinds & {Said, CallStarted}:
        prompt = output.with_name(PROMPT).read_bytes().decode()
        waiting = task.history.waiting_messages(lost.spec.role)
        task = mark_delivered(registry, task, (m for m in waiting if quote_user(m.text) in prompt))
    return task

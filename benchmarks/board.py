"""The board in a real browser, beside release 1's board and beside the same text as plain HTML."""

import statistics
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager

from msgspec.structs import replace

from benchmarks.measuring import Figure, scratch_machine, seconds
from onward.model.entries import VerdictGiven
from onward.model.history import History, Run, last
from onward.model.run import Doing, Ending, RunProgress, RunSetup, State
from onward.model.verdict import Judgement
from onward.store.events import EventWriter
from onward.system import locks
from onward.tasks.transitions.messages import mark_delivered
from onward.tasks.transitions.runs import end_run, record_verdict, save_progress, start_run
from tests.rig.board import Board, chromium
from tests.rig.machine import MENDED
from tests.rig.released import build_released_page, released_command
from tests.rig.script import Write, report

CARDS, EVENTS, ROUNDS = 300, 50_000, 7
# Resolves with the time of the frame after that in which the text has appeared.
SEEN = """text => { window.seen = new Promise(resolve => {
  const look = () => document.body?.textContent.includes(text) && (observer.disconnect(),
    requestAnimationFrame(() => setTimeout(() => resolve(Date.now()))));
  const observer = new MutationObserver(look);
  observer.observe(document, {subtree: true, childList: true, characterData: true});
  look();
}) }"""
# Run before a page's own scripts. It resolves with the milliseconds from the start of navigation to
# the end of the frame that has the first cards, and of the frame that has them all.
DRAWN = """{
  const cards = document.getElementsByClassName('card');
  const frameWith = count => new Promise(resolve => {
    const observer = new MutationObserver(() => cards.length >= count && (observer.disconnect(),
      requestAnimationFrame(() => scheduler.postTask(
        () => resolve(performance.now()), {priority: 'user-blocking'}))));
    observer.observe(document, {subtree: true, childList: true});
  });
  window.drawn = Promise.all([frameWith(1), frameWith(CARDS)]);
}""".replace("CARDS", str(CARDS))
TITLES = """[...document.querySelectorAll('.lane')].map(
  lane => [...lane.querySelectorAll('[data-card]')].map(title => title.textContent).sort())"""
# What `_fill` does, for release 1's code and database. It keeps the live run's lock until it ends.
FILL_RELEASED = f"""
import signal
from msgspec.structs import replace
from onward.model.run import State
from onward.store.registry import Registry
from onward.system import locks
from onward.system.home import Home

with Registry(Home.current()) as registry:
    task, run = registry.task_and_run("t")
    states = (State.DONE, State.STOPPED, State.NEEDS_INPUT, State.REJECTED)
    with registry.transaction():
        for number in range({CARDS - 1}):
            name, description = f"task-{{number}}", f"Card number {{number}}."
            copy = replace(task, name=name, id=name, run=name, description=description)
            registry.save_task(copy)
            registry.save_run(replace(run, id=name, task=name, state=states[number % 4]), copy)
        registry.save_run(replace(run, state=State.IN_TOOL), task)
    with locks.holding(registry.run_lock(run.id)):
        print("filled", flush=True)
        signal.pause()
"""
SCROLL = """async box => {
  const frames = [];
  for (let last = await new Promise(requestAnimationFrame); frames.length < 300;) {
    box.scrollTop -= 120;
    const now = await new Promise(requestAnimationFrame);
    frames.push(now - last);
    last = now;
  }
  return frames;
}"""


def figures() -> Iterator[Figure]:
    with scratch_machine() as machine, chromium(machine.home) as browser:
        machine.model.plays(Write("calc.py", MENDED), *report())
        machine.run("--check", "pytest -q")
        with machine.registry() as registry:
            run = _fill(registry)
            with locks.locked(registry.run_lock(run.id)), closing(Board(machine)) as board:
                with _released_board() as released:
                    yield from _cards(browser, board, released)
                page = board.visit(browser, reduced_motion="no-preference")
                yield _change_to_a_card(page, registry, run)
                log = EventWriter(registry.home.run_dir(run.id))
                yield from _timeline(board, page, browser.new_page(), log)


@contextmanager
def _released_board() -> Iterator[Board]:
    """Release 1's board with the same tasks, on a machine that only its own code has used."""
    with scratch_machine() as machine:
        folder = machine.root / "release"
        program, *arguments = onward = released_command(folder)
        build_released_page(folder)
        machine.model.plays(Write("calc.py", MENDED), *report())
        task = ("--task", "t", "--check", "pytest -q", "Make the failing test pass.")
        assert machine.execute(*onward, "run", *task, "--json")["verdict"] == "verified"
        filling = machine.spawn(*onward[: onward.index("-m")], "-c", FILL_RELEASED)
        assert filling.stdout.readline() == "filled\n", filling.stderr.read()
        with closing(Board(machine, (*arguments, "board"), program)) as board:
            yield board


def _fill(registry):
    """Copies of a real task, in every column but `done`, which shows only its latest."""
    task = registry.task("t")
    done, setup = registry.latest_run(task), RunSetup("claude")
    states = (State.DONE, State.STOPPED, State.NEEDS_INPUT, State.REJECTED)
    judged = last(task.history.entries, VerdictGiven)
    rejected = replace(judged.verdict, judgement=Judgement.CONTRADICTED)
    progress = RunProgress(facts=done.facts)
    with registry.transaction():
        for number in range(CARDS - 1):
            name, state = f"task-{number}", states[number % 4]
            about = {"description": f"Card number {number}.", "history": History()}
            start = replace(done.start, run=name)
            copy = replace(task, name=name, id=name, **about)
            copy = start_run(registry, copy, start, setup, progress, "Make the failing test pass.")
            copy = mark_delivered(registry, copy, copy.history.messages)
            verdict = rejected if state is State.REJECTED else judged.verdict
            record_verdict(registry, copy, replace(judged, run=name, verdict=verdict), copy.tracked)
            end_run(registry, copy, Run(start, None, progress), Ending(state))
        start = replace(done.start, run="live", id="live", at=time.time())
        start_run(registry, task, start, setup, RunProgress(state=State.IN_TOOL))
    return registry.run("live")


def _cards(browser, board, released) -> Iterator[Figure]:
    """Loads the two boards in turn. While one is timed, the other's page is blank."""
    pages = {}
    for each in (board, released):
        pages[each] = page = each.visit(browser, reduced_motion="no-preference")
        page.add_init_script(DRAWN)
        page.goto("about:blank")

    def load(each):
        page = pages[each]
        page.goto(each.origin, wait_until="commit")
        times, titles = page.evaluate("window.drawn"), page.evaluate(TITLES)
        page.goto("about:blank")
        return times, titles

    rounds = []
    for _ in range(ROUNDS):
        (ours, our_titles), (theirs, their_titles) = load(board), load(released)
        assert our_titles == their_titles
        rounds.append((*ours, *theirs))
    first, whole, their_first, their_whole = map(statistics.median, zip(*rounds, strict=True))
    for name, mine, peer, limit in (
        (f"{CARDS} cards, all drawn, to release 1", whole, their_whole, 0.5),
        ("The first cards, to release 1", first, their_first, 1),
    ):
        detail = f"{mine:.0f} ms against {peer:.0f} ms, median of {ROUNDS}"
        yield Figure(name, mine / peer, limit, "x", detail)
    yield Figure(f"{CARDS} cards, all drawn", whole, 1000, "ms", f"median of {ROUNDS}")


def _change_to_a_card(page, registry, run) -> Figure:
    def change(text):
        save_progress(registry, run.id, replace(run.progress, doing=Doing(text, time.time())))

    page.wait_for_function(f"() => document.querySelectorAll('.card').length === {CARDS}")
    return _delay("A change to a card", page, change)


def _timeline(board, page, plain, log) -> Iterator[Figure]:
    lines = [f"Event {number}: " + "some words " * (number % 17) for number in range(EVENTS)]
    for number, line in enumerate(lines):
        log.add(("call", "said", "call", "pass")[number % 4], line)

    def load():
        _open(page, f"{board.origin}/#/task/t", f"Event {EVENTS - 1}:")

    yield _beside_plain(f"A timeline of {EVENTS:,} events", load, plain, lines)
    yield _delay("An event", page, lambda text: log.add("said", text))
    frames = sorted(page.get_by_role("log").evaluate(SCROLL))
    detail = f"p95 of {len(frames)} frames of 120 pixels each; the longest is {frames[-1]:.0f} ms"
    yield Figure("A frame while scrolling it", frames[len(frames) * 95 // 100], 20, "ms", detail)


def _open(page, url, text):
    page.goto("about:blank")
    page.goto(url, wait_until="commit")
    page.evaluate(SEEN, text)
    page.evaluate("window.seen")


def _beside_plain(name, load, plain, lines) -> Figure:
    def peer():
        plain.set_content("".join(f"<p>{line}</p>" for line in lines))
        plain.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")
        plain.goto("about:blank")

    times = [(seconds(load), seconds(peer)) for _ in range(ROUNDS)]
    ours, theirs = map(statistics.median, zip(*times, strict=True))
    detail = f"{ours / theirs:.2f}x plain HTML ({theirs * 1000:.0f} ms), median of {ROUNDS}"
    return Figure(name, ours * 1000, 1000, "ms", detail)


def _delay(name, page, cause) -> Figure:
    delays = []
    for number in range(40):
        page.evaluate(SEEN, text := f"News {number}.")
        began = time.time()
        cause(text)
        delays.append(page.evaluate("window.seen") - began * 1000)
    delays.sort()
    return Figure(
        f"{name}, to the screen", delays[37], 100, "ms", f"p95 of 40; median {delays[20]:.0f}"
    )

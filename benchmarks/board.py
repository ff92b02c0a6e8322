"""The board in a real browser. Its peer is the same browser, given the same text as plain HTML."""

import statistics
import time
from collections.abc import Iterator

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
            with locks.locked(registry.run_lock(run.id)):
                board = Board(machine)
                page, plain = (
                    board.visit(browser, reduced_motion="no-preference"),
                    browser.new_page(),
                )
                yield from _cards(board, page, plain, registry, run)
                yield from _timeline(board, page, plain, EventWriter(registry.home.run_dir(run.id)))
                board.close()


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


def _cards(board, page, plain, registry, run) -> Iterator[Figure]:
    def load():
        _open(page, board.origin, "Card number 0.")
        page.wait_for_function(f"() => document.querySelectorAll('.card').length === {CARDS}")

    def change(text):
        save_progress(registry, run.id, replace(run.progress, doing=Doing(text, time.time())))

    yield _beside_plain(f"{CARDS} cards, all drawn", load, plain, ["Card number"] * CARDS)
    yield _delay("A change to a card", page, change)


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

"""The page as a whole: its words, its looks, and text that must stay text."""

import json
import re
import signal
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import get_args

import pytest
from playwright.sync_api import expect

from onward.model.issue import Column
from onward.model.order import Order
from onward.model.run import State
from onward.model.verdict import Judgement
from onward.store.events import EventWriter
from onward.store.registry import Registry
from onward.system import processes
from onward.system.home import Home
from onward.terminals.presence import host_processes
from tests.rig.board import button, card, go_to
from tests.rig.machine import ROOT, eventually
from tests.rig.script import Say, Write, report

pytestmark = pytest.mark.stand_in_agents

HOSTILE = '<img src="http://127.0.0.1:1/a" onerror="document.title=1"><script>throw 1</script>'
MARKDOWN = f"{HOSTILE}\n\n[click](javascript:alert(1)) ![pixel](http://127.0.0.1:1/b) \u202eevil"
SLOW_TO_PARSE = "_a*" * 20_000


def test_no_language_lacks_a_key_or_a_placeholder():
    def keys(language):
        words = json.loads((ROOT / f"frontend/src/words/{language}.json").read_text())
        assert all(words.values())
        return {key: sorted(re.findall(r"\{\w+\}", text)) for key, text in words.items()}

    english = keys("en")
    assert keys("zh") == keys("ja") == english
    verbs = get_args(Order.__annotations__["verb"])
    for prefix, values in {
        "state": State,
        "verdict": Judgement,
        "column": Column,
        "do": verbs,
    }.items():
        assert {f"{prefix}.{each}" for each in values} <= english.keys()


def test_agent_and_issue_text_stays_text(project, board_of, browser):
    alice = project.alice
    project.file_issue(HOSTILE, f"{MARKDOWN} a &amp; b <!-- aside -->")
    said = {"summary": HOSTILE, "issues": [HOSTILE], "command": HOSTILE, "question": HOSTILE}
    alice.model.plays(Write("<img src=x>.py", HOSTILE))
    alice.model.plays(Write(".onward/t/HANDOFF.md", f"## Learnings\n{MARKDOWN}\n\n{SLOW_TO_PARSE}"))
    alice.model.plays(report("NEEDS_USER_INPUT", **said)[0], Say(HOSTILE))
    alice.run(prompt=HOSTILE)
    page = board_of(alice).visit(browser)
    expect(card(page, "issue:1")).to_contain_text(HOSTILE)

    tabs = (f"/task/t/{name}" for name in ("timeline", "verdict", "diff", "handoff"))
    for place in (*tabs, "/issue/1"):
        go_to(page, place)
        expect(page.locator(".scroller")).to_contain_text(HOSTILE)
        expect(page.locator("main img, main script, [href^=javascript]")).to_have_count(0)
    expect(page.locator(".scroller")).to_contain_text("\\u202eevil a & b <!-- aside -->")


def processes_of_the_demo(machine):
    [state] = machine.root.glob("tmp/*/alice/state")
    with Registry(Home.at(state, {})) as registry:
        run = registry.latest_run(registry.task("shop-front"))
    return [run.progress.keeper, run.progress.supervisor, *host_processes(state)]


def test_the_demo_s_board_is_populated_themed_and_fits_a_phone(bare_machine, board_of, browser):
    board = board_of(bare_machine, ("demo", "--board"))
    page = board.visit(browser, viewport={"width": 375, "height": 700}, color_scheme="dark")
    background = "getComputedStyle(document.body).backgroundColor"
    widest = "Math.max(...[...document.querySelectorAll('body, main')].map(it => it.scrollWidth))"

    for column in Column:
        expect(page.locator(f'[data-column="{column}"] .card').first).to_be_attached()
    expect(card(page, "task:shop-front")).to_contain_text("⏳ Ready")
    expect(page).to_have_title(re.compile(r"^\(4\) .* ⏳ Onward"))
    dark = page.evaluate(background)
    button(page, "Theme: as the system").click()
    page.reload()
    expect(button(page, "Theme: light")).to_be_visible()
    assert (dark, page.evaluate(background)) == ("rgb(16, 17, 20)", "rgb(247, 247, 249)")
    button(page, "Move Add sales tax to the order total").click()
    page.get_by_role("button", name="Review").click()
    expect(card(page, "task:tax", "review")).to_contain_text("Findings: 1")
    assert page.evaluate(widest) == 375
    for tab in ("timeline", "verdict", "diff", "handoff", "sessions"):
        go_to(page, f"/task/rounding/{tab}")
        expect(page.locator(f"[aria-current][href$={tab}]")).to_be_attached()
        expect(page.locator(".skeleton")).to_have_count(0)
        assert page.evaluate(widest) == 375, tab

    started = processes_of_the_demo(bare_machine)
    board.process.send_signal(signal.SIGINT)
    eventually(lambda: not all(map(processes.is_alive, started)))
    board.process.send_signal(signal.SIGINT)  # as a person does, while it is tidying up
    assert board.process.wait(45) == 130
    eventually(lambda: not any(map(processes.is_alive, started)))
    assert list((bare_machine.root / "tmp").iterdir()) == []
    assert not bare_machine.state.exists()


def test_a_long_timeline_draws_only_what_is_near_and_follows_its_end(machine, board, browser):
    machine.model.plays(*report())
    log = EventWriter(machine.state / "runs" / machine.run()["run"])
    for number in range(5000):
        log.add("said", f"Line {number}." + "\nMore." * (number % 3))
    page = board.visit(browser, "/task/t")

    expect(page.get_by_text("Line 4999.")).to_be_in_viewport()
    assert page.locator(".entry").count() < 300
    page.get_by_role("log").evaluate("log => { log.scrollTop = 0 }")
    expect(page.get_by_text("Line 0.")).to_be_in_viewport()
    button(page, "Go to the latest").click()
    expect(page.get_by_text("Line 4999.")).to_be_in_viewport()


def test_a_spent_link_is_explained_and_whoever_takes_the_port_gets_no_token(board, browser):
    heard = []

    class Squatter(BaseHTTPRequestHandler):
        def do_POST(self):
            heard.append(
                str(self.headers) + self.rfile.read(int(self.headers["Content-Length"])).decode()
            )
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b'{"proof": "guessed", "ticket": "any"}')

    with browser.new_context() as context:
        late = context.new_page()
        late.goto(board.link)
        expect(late.get_by_text("This page needs a new link")).to_be_visible()
    page = board.visit(browser)
    board.kill()
    expect(page.get_by_role("alert")).to_be_visible()

    with HTTPServer(("127.0.0.1", int(board.origin.rpartition(":")[2])), Squatter) as squatter:
        threading.Thread(target=squatter.serve_forever, args=(0.02,)).start()
        try:
            expect(page.get_by_text("This page needs a new link")).to_be_visible()
        finally:
            squatter.shutdown()

    assert heard
    assert board.token not in "".join(heard)

"""Reading each format of plan, ticking its boxes, and recognising its tasks after an edit."""

import codecs
import json
from pathlib import Path

import pytest

from onward.model.errors import OnwardError
from onward.model.task import is_valid_name
from onward.plans.reading import parse_plan, read_plan, with_stored_names
from onward.plans.ticking import tick_all

PATH = Path("plan.md")
OURS = """\
---
title: Search
---
# Search

Keep the API stable.

## lexer
- [x] Split words

## parser
After: lexer
Check: `pytest -k "a*b*"`
Check: ruff check .
Agent: codex
Model: gpt-5

```md
## not-a-task
After: nothing-here
- [ ] not a box
```
<!--
## commented-out
-->
> After: a quote

- [x] Phrases
- [ ] Ranges

## docs
Describe it.
"""
OPENSPEC = """\
## 1. Storage
- [x] 1.1 Add the table
## 2. Queries
- [x] 2.1 Add a filter
- [ ] 2.2 Add paging
  - [ ] with a cursor
## 3. Release notes
Write them.
"""
SPEC_KIT = """\
# Tasks: Export
## Format: `[ID] [P?] Description`
- **[P]**: may run in parallel
## Phase 3.1: Setup
- [X] T001 Make the folder
## Phase 3.2: User Story 1 - Export (Priority: P1) 🎯 MVP
### Tests for User Story 1
- [ ] T002 [P] [US1] Test it
### T003: Write it
## Phase N: Polish
- [ ] T004 Tidy
## Final Phase: Release
- [ ] T005 Tag
## Deployment
- [ ] T006 Ship
## Dependencies & Execution Order
### Phase Dependencies
### Phase 1 → Phase 2
## Implementation Strategy
### 1. MVP first
### 2. The rest
## Validation Checklist
- [ ] Each task names a file
"""
SUPERPOWERS = """\
# Phase 2: Cache Implementation Plan
> Steps use checkbox (`- [ ]`) syntax.

## 1. Overview
**Goal:** Cache pages.
## Chunk 1: Core
### Task 1: Write the guide
**Model:** cheap

- [ ] **Step 1: Save this**

```markdown
## Usage
```bash
cache --on
```
### Task 9: only a sample
```

### Task 2: Keys
#### Task 2.1: Hash them
Check: the output is shorter
## Chunk 2: Edges
### Task 2b: Expiry
- [ ] **Step 1: Test**
## Self-review
Fine.
"""
CHECKLIST = """\
# Fix plan
## High Priority
- [ ] Fix **login** in `__init__.py`
  - [ ] with a test
- [x] Fix logout
## Low Priority
* [ ] Add themes
## Notes
- Use tabs
"""
PRD = """\
{
  "project": "Shop",
  "userStories": [
    {"id": "US-2", "title": "Pay", "priority": 10, "passes": false},
    {"id": "US-1", "title": "Cart", "description": "Say \\"passes\\": false, é.",
     "acceptanceCriteria": ["It adds up"], "priority": 2, "passes" : false},
    {"id": 3, "title": "List", "priority": "P1", "passes": true},
    {"id": "US 4", "title": "Ship"}
  ]
}
"""
SAMPLES = [OURS, OPENSPEC, SPEC_KIT, SUPERPOWERS, CHECKLIST, PRD]


def read(text):
    return parse_plan(text if isinstance(text, bytes) else text.encode(), PATH)


def tick(content, path, task):
    return tick_all(content, path, [task])


def shape(text):
    """Returns the format and the names, with a `+` after each task that is ticked."""
    plan = read(text)
    return f"{plan.format}: " + " ".join(task.name + "+" * task.is_ticked for task in plan.tasks)


def order(text):
    return {task.name: task.after for task in read(text).tasks}


def test_our_format():
    plan = read(OURS)
    assert shape(OURS) == "sections: lexer+ parser docs"
    assert order(OURS) == {"lexer": (), "parser": ("lexer",), "docs": ()}
    parser = plan.tasks[1]
    assert parser.checks == ('pytest -k "a*b*"', "ruff check .")
    assert (parser.agent, parser.model, parser.line) == ("codex", "gpt-5", 11)
    assert "## not-a-task" in parser.text
    assert plan.context == "---\ntitle: Search\n---\n# Search\n\nKeep the API stable."


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (OPENSPEC, "numbered: storage+ queries release-notes"),
        (SPEC_KIT, "numbered: setup+ user-story-1-export polish release deployment"),
        (SUPERPOWERS, "numbered: write-guide keys expiry"),
        (CHECKLIST, "list: fix-login-in-__init__ fix-logout+ add-themes"),
        (PRD, "stories: US-2 US-1 3+ us-4"),
        ("## 1. Implementation\n- [ ] 1.1 a\n- [ ] 1.2 b\n## Notes\n", "numbered: implementation"),
        ("## Phase 1: A1\n### Task 1: b\n### Task 2: c\n## Phase 2: D\nGo.", "numbered: b c d"),
        ("## Step 1: b ✅\n## Step 2: c ✅\n- [ ] no\n## Step 3: d", "numbered: b+ c d"),
        ("## 任务1：解析\n## 任务2：文档\n", "numbered: 解析 文档"),
        ("## 一、解析\n- [x] a\n## 二、文档\n- [ ] b", "numbered: 解析+ 文档"),
        ("##\u00a01. b\n-\u00a0[x] c\n##\u30002. d", "numbered: b+ d"),
        ("# Task 1: b\n# Task 2: c\n", "numbered: b c"),
        ("## Tasks\n### Phase 1: b\n- [ ] x\n## Done\n- [x] y", "numbered: b"),
        ("## High priority\n### Phase 1: b\n- [ ] x\n## Low priority\n- [ ] y", "list: x y"),
        ("1. Test\n2. Build\n   - fast\n3. Test\n", "list: test build test-2"),
        ("- [ ] b\n- c\n- [x] d\n  - [ ] e\n- [ ]\n- ~~f~~\n- [x](url)", "list: b c d+ f+ x"),
        ("## Goal\n- Speed\n## Steps\n1. b\n2. c\n## Done\n- d", "list: b c d+"),
        ("## Backend\n- [ ] b\n- [ ] c\n## Frontend\n- [ ] d", "list: b c d"),
        ("## todo\n- [ ] b\n## done\n- [x] c", "list: b c+"),
        ("- [ ] b\n- [ ] c\n## Why\n### 1. Cost\n### 2. Speed", "list: b c"),
        ("## api\n- [ ] b\n- [ ] c\n## later\n- [ ] d", "sections: api later"),
        ("## api\n### Step 1\n### Step 2\n## web\n### Step 1", "sections: api web"),
        ("## task-1\n## task-2\n## 2fa", "sections: task-1 task-2 2fa"),
        ("## Add login\nDo.\n- [ ] b\n## 404 page\nDo.", "sections: add-login 404-page"),
        ("## Api\n- [ ] b\n## Web UI\n- [ ] c\n\nAfter: api", "sections: Api web-ui"),
        ("## [x] api\n## [ ] web\n## C++\n## C#", "sections: api+ web c c-2"),
        ("Plan\n====\napi\n---\nDo.\n\nweb\n---\n", "sections: api web"),
        ("## api\nDo it.\n---\n## web\nAfter: api\n---\n", "sections: api web"),
        ("## api\n##web\nAfter: api\n```\n##code\n```", "sections: api web"),
        ("[x] b\n[ ] c\n\n---\n[ ] d\n\n[x](url) e", "list: b+ c d"),
        ("[ ] open\n\n- [ ] b\n-[ ] c", "list: b c"),
        ("[x] = done\n\n- b", "list: b"),
        ("## b\n## c\nAfter b is in, go.\nNeeds: care\nChecked: no\nAgents: two", "sections: b c"),
        ("## b\n## c\nAfter: b\nDepends on b.\n# Notes\nNone.", "sections: b c"),
        ('[{"description": "b", "passes": true}, {"description": "c"}]', "stories: b+ c"),
        ('{"tasks": [], "stories": [{"title": "b", "status": "Done"}]}', "stories: b+"),
        ('[{"title": "b", "status": "done", "passes": false}]', "stories: b"),
    ],
)
def test_formats_are_told_apart(text, expected):
    assert shape(text) == expected


@pytest.mark.parametrize(
    "line",
    [
        "After: a, Web UI, 解析",
        "**After:** a, web-ui, 解析",
        "**After**: `a`, `Web UI`, `解析`",
        "**After: a, web ui, 解析**",
        "- after: A and web-ui and 解析.",
        "AFTER：a，Web UI、解析",
        "After: a web-ui 解析 <!-- why -->",
        "After: [a](#a),\n  web-ui\nAfter: 解析, a",
    ],
)
def test_after_as_people_type_it(line):
    text = f"## z\n{line}\n## a\nAfter: none\n## Web UI\n## 解析\n"
    assert order(text) == {"z": ("a", "web-ui", "解析"), "a": (), "web-ui": (), "解析": ()}


def test_a_ticked_task_does_not_break_the_written_order():
    assert order("- [x] b\n- [ ] c\n- [x] d\n- [ ] e\n- [ ] f") == {
        "b": (),
        "c": ("b",),
        "d": ("c",),
        "e": ("c", "d"),
        "f": ("e",),
    }


def test_numbered_sections_take_only_plain_fields_right_under_the_heading():
    text = "## 1. b\n## 2. c\nCheck: make\n## 3. d\nAfter: 1\n"
    assert order(text) == {"b": (), "c": ("b",), "d": ("b",)}
    assert read(text).tasks[1].checks == ("make",)
    assert not any(task.checks or task.model for task in read(SUPERPOWERS).tasks)


def test_what_is_outside_the_tasks_is_context():
    plan = read(SPEC_KIT)
    assert "may run in parallel" in plan.context
    assert "### 1. MVP first" in plan.context
    assert "T002" not in plan.context
    assert plan.notes == ("Not part of any task, so not run: 1 empty box, from line 23.",)
    assert "Use tabs" in read(CHECKLIST).context


def test_stories_run_by_priority():
    plan = read(PRD)
    assert order(PRD) == {"US-2": ("US-1",), "US-1": ("3",), "3": (), "us-4": ("US-2",)}
    assert plan.tasks[1].text == 'Say "passes": false, é.\n\nAcceptance criteria:\n- It adds up'
    assert plan.context == "Project: Shop"


def stories(*members):
    return json.dumps({"userStories": [{"title": "t"} | each for each in members]}, indent=1)


@pytest.mark.parametrize(
    ("text", "saying"),
    [
        ("## a\nAfter: b\n## b\nAfter: a\n", "line 2: .* cycle.* a after b after a"),
        ("## a\n\nAfter: a\n", "line 3: .* cycle"),
        ("## parser\n## b\nAfter: parsr\n", "line 3: `After:` names 'parsr'"),
        ("## api\n## b\n## API\n", "line 3: The name 'API' is used twice, here and on line 1"),
        ("", "line 1: The file has no tasks"),
        ("# Plan\n```\n## a\n- [ ] b\n```\n", "line 1: The file has no tasks"),
        ("## a\n## b\nAfter a\n", "line 3: 'After a' is nearly the line `After:`"),
        ("## a\n## b\nAftr: a\n", "line 3: .* nearly the line `After:`"),
        ("## a\n## b\n## c\n**Depends on:** `a` and B.\n", "line 4: .* nearly the line `After:`"),
        ("## a\nCheck: ls\nChek: make\n", "line 3: .* nearly the line `Check:`"),
        ("## a\nAgnet: codex\n", "line 2: .* nearly the line `Agent:`"),
        ("## a\n# b\nAfter: a\n", "line 2: .* only one `#`"),
        ("## a\n##\n", "line 2: This heading is empty"),
        ("## a\nAgent: gemini\n", "line 2: 'gemini' is not an agent"),
        ("## a\nModel: --yolo\n", "line 2: '--yolo' is not a model"),
        ("## a\nModel: b\nModel: c\n", "line 3: .* second `Model:`"),
        ("## a\nCheck:\n```\nmake\n```\n", "line 2: `Check:` needs a command"),
        ("## a\nCheck: `make` passes\n", "line 2: `Check:` needs a command"),
        ("## a\n## b\nAfter:\n- a\n", "line 3: `After:` has no names"),
        ("## a\n```sh\nmake\n## b\n", "line 2: This code block is never closed"),
        ("## a\n<!-- hm\n## b\n", "line 2: This comment is never closed"),
        ("## Web UI\n- [ ] b\n## Write docs\nDo.\n", "line 3: .* each section, or each item"),
        (b"## a\ncaf\xe9\n", "line 2: The text is not valid UTF-8"),
        ("## a\n".encode("utf-16-le"), "line 1: This is not plain text"),
        ('{"userStories": [\n{"id": 1,, }]}', "line 2: This is not valid JSON"),
        ('{"tasks": []}', "no `userStories`"),
        ('{"userStories": [\n5]}', "line 2: This story has no title"),
        (stories({"id": "a"}, {"id": "a"}), "line 9: The name 'a' is used twice"),
        (stories({"passes": "soon"}), "line 5: `passes` is 'soon'"),
        (stories({"priority": "soon"}), "line 5: The priority 'soon'"),
        pytest.param("- a\n" * 1001, "line 1001: .* up to 1,000 tasks", id="tasks"),
        pytest.param("- a\n" * 99_000 + ">" * 99, "line 1001: .* up to 1,000", id="start"),
        pytest.param(("- " * 20 + "a\n") * 5001, "line 5001: .* 100,000 bullets", id="bullets"),
        pytest.param("\n" * 100_001, "up to 100,000 lines", id="lines"),
        pytest.param("## a\n" + "b" * 800_001, "line 1: .* over 800.0 KB", id="long"),
        pytest.param("- a\n" + "- " * 5000 + "b\n- c", "line 2: .* nested", id="lists"),
        pytest.param("## a\n" + ">" * 5000 + "b\n## c", "line 2: .* nested", id="quotes"),
        pytest.param('{"a":' + "[" * 200_000, "line 1: .*JSON", id="arrays"),
    ],
)
def test_a_fault_is_refused_with_its_line(text, saying):
    with pytest.raises(OnwardError, match=saying) as refusal:
        read(text)
    assert refusal.value.problem.kind == "bad_plan"


def test_a_file_that_is_missing_or_too_large_is_refused(tmp_path):
    (tmp_path / "big.md").write_bytes(b"a" * 5_000_001)
    for name, saying in {"no.md": "no such file", "big.md": "larger", ".": "not a plain"}.items():
        with pytest.raises(OnwardError, match=saying):
            read_plan(tmp_path / name)


def test_a_chain_or_a_cycle_may_have_a_thousand_tasks():
    chain = "".join(f"## t{n}\nAfter: t{n + 1}\n" for n in range(999)) + "## t999\n"
    assert order(chain)["t998"] == ("t999",)
    with pytest.raises(OnwardError, match=r"cycle.{,150}$"):
        read(chain + "After: t0\n")


def test_a_long_list_may_be_context():
    assert shape("- a\n" * 1001 + "\n" * 16_000 + "## b\n") == "sections: b"


def test_any_title_gives_a_valid_name_of_its_own():
    titles = ["../../etc", "--force", "🎉", "🎈", "\x1b]0;x\x07", "é" * 300, "é" * 301, "a.lock"]
    for mark in ("##", "-"):
        names = [task.name for task in read("".join(f"{mark} {t}\n" for t in titles)).tasks]
        assert len(set(names)) == len(titles)
        assert all(map(is_valid_name, names))


SAVED = {
    "bom": lambda text: codecs.BOM_UTF8 + text.encode(),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be": lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
}


@pytest.mark.parametrize("saved", SAVED.values(), ids=SAVED)
def test_how_a_file_was_saved_changes_nothing_and_is_kept(saved):
    for text in SAMPLES:
        assert read(saved(text)) == read(text)
        for task in read(text).tasks:
            assert tick(saved(text), PATH, task) == saved(tick(text.encode(), PATH, task).decode())


@pytest.mark.parametrize(
    ("text", "index", "old", "new"),
    [
        (OURS, 1, "[ ] Ranges", "[x] Ranges"),
        (OURS, 2, "", ""),
        (OPENSPEC, 1, "[ ] 2.2 Add paging\n  - [ ]", "[x] 2.2 Add paging\n  - [x]"),
        (SPEC_KIT, 1, "[ ] T002", "[x] T002"),
        (SUPERPOWERS, 0, "[ ] **Step 1: Save", "[x] **Step 1: Save"),
        (CHECKLIST, 2, "* [ ]", "* [x]"),
        ("- [ ] b\n- [ ] b\n- [ ] c", 1, "[ ] b\n- [ ] c", "[x] b\n- [ ] c"),
        ("## [ ] b\n1.\t[] c [ ]", 0, "[ ] b\n1.\t[]", "[x] b\n1.\t[x]"),
        (PRD, 1, '"passes" : false', '"passes" : true'),
        (PRD, 3, '{"id": "US 4"', '{"passes": true,"id": "US 4"'),
        ("[x] b\n[ ] c", 1, "[ ]", "[x]"),
        ("- [ ] b\n-[ ] c", 1, "-[ ]", "-[x]"),
        ('[{"description": "b", "complete": false}]', 0, "false", "true"),
        ('[{"title": "b", "status": "pending"}]', 0, "pending", "done"),
    ],
    ids=range(14),
)
def test_ticking_changes_only_the_task_s_boxes(text, index, old, new):
    task = read(text).tasks[index]
    ticked = tick(text.encode(), PATH, task)
    assert ticked.decode() == text.replace(old, new)
    assert tick(ticked, PATH, task) == ticked


@pytest.mark.parametrize("text", [*SAMPLES, json.dumps(json.loads(PRD))], ids=range(7))
def test_ticking_every_task_leaves_the_same_tasks(text):
    before = read(text).tasks
    after = read(tick_all(text.encode(), PATH, before)).tasks
    assert [task.name for task in after] == [task.name for task in before]
    assert all(task.is_ticked or "[ ]" not in task.text for task in after)
    assert "userStories" not in text or all(task.is_ticked for task in after)


def test_ticking_finds_the_task_in_another_version_of_the_file_or_changes_nothing():
    task = read("- [ ] Add one more test for b\n").tasks[0]
    other = b"- [ ] Add one more test for c\n"
    assert tick(other + b"- [ ] Add one more test for b\n", PATH, task) == (
        other + b"- [x] Add one more test for b\n"
    )
    for content in (other, b"", b"\xff"):
        assert tick(content, PATH, task) == content


@pytest.mark.parametrize(
    ("before", "after", "names"),
    [
        ("- Add one more test b", "- Add one more test c\n- [x] Add one more test b", "{0}-2 {0}"),
        ("## 1. b\nB\n## 2. c\nC", "## 1. z\nZ\n## 2. b\nMore\n## 3. renamed\nC", "z b c"),
        (
            '[{"title": "Add one more test b"}]',
            '[{"title": "Add one more test c"}, {"title": "Add one more test b"}]',
            "{0}-2 {0}",
        ),
        ("- Fix 404 page", "- Fix 500 page", "fix-500-page"),
        ("## api\nOld\n## web", "## new\nOld\n## API\nNew", "new api"),
    ],
)
def test_a_reread_task_keeps_its_name(before, after, names):
    stored = read(before).tasks
    tasks = with_stored_names(stored, read(after)).tasks
    assert " ".join(task.name for task in tasks) == names.format(stored[0].name)
    assert {name for task in tasks for name in task.after} <= {task.name for task in tasks}

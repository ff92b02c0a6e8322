"""Every file that git does not ignore lands, or is named in a refusal, or was made by a tool."""

import shutil
from pathlib import Path

import pytest

from tests.rig.machine import MENDED
from tests.rig.script import Shell, Write, report
from tests.rig.worktrees import QUICK_CHECK, tip

pytestmark = pytest.mark.stand_in_agents

COMMIT_ALL = "git add -A; git commit -qm Everything"


def land(machine, command, check=QUICK_CHECK):
    machine.model.plays(Write("calc.py", MENDED), Shell(command), *report())
    assert machine.run("--worktree", "--trust", "--check", check)["state"] == "done"
    return machine.onward("land", "t")


def new_on_main(machine):
    return set(machine.git("ls-files").split()) - {"calc.py", "test_calc.py", ".gitignore"}


@pytest.mark.parametrize("then", ["true", COMMIT_ALL])
def test_links_to_this_machine_and_onward_s_own_files_stay_out(machine, then):
    machine.write({".gitignore": "node_modules/\n", "node_modules/left/index.js": ""})
    machine.commit()
    links = (
        f"ln -s {machine.project}/node_modules node_modules; ln -s ../../shared up; "
        "ln -s calc.py alias.py; ln -s /dev/null muted"
    )
    ours = "echo x > .onward/t/HANDOFF.md; git add -f .onward/t/HANDOFF.md"

    landed = land(machine, f"{links}; {ours}; python -c 'import calc'; {then}")

    assert (landed.code, new_on_main(machine)) == (0, {"alias.py", "muted"})
    assert "node_modules, up" in landed.findings["left_out"]
    assert (machine.project / "node_modules/left/index.js").exists()


def test_no_name_is_exempt_by_itself(machine):
    named_like_tools = {
        "tests/fixtures/node_modules/left/index.js",
        "tests/fixtures/.venv/bin/activate",
        "tests/fixtures/.onward/notes.md",
        "tests/fixtures/__pycache__/README",
        "tests/fixtures/.coverage",
    }
    made_by_tools = ("web/node_modules/.package-lock.json", ".venv/pyvenv.cfg")
    files = " ".join((*named_like_tools, *made_by_tools))
    machine.configure('setup = ["mkdir -p node_modules/x; touch node_modules/x/index.js"]')

    landed = land(machine, f"for f in {files}; do mkdir -p $(dirname $f); echo x > $f; done")

    assert (landed.code, new_on_main(machine)) == (0, named_like_tools)


CLONE = "git init -q vendorlib; cd vendorlib; touch lib.py; git add .; git commit -qm Lib; cd .."


@pytest.mark.parametrize(
    ("command", "name"),
    [
        (CLONE, "vendorlib"),
        (f"{CLONE}; {COMMIT_ALL}", "vendorlib"),
        ("ln -s $PWD/calc.py c.py", "c.py"),
    ],
    ids=["a clone", "a clone that was added", "a link by the worktree's path"],
)
def test_what_the_checks_see_and_cannot_land_is_refused_by_name(machine, command, name):
    base = tip(machine)

    refused = land(machine, command)

    assert (refused.code, refused["error"]["kind"], tip(machine)) == (3, "uncommittable", base)
    assert name in refused["error"]["message"]


@pytest.mark.parametrize("then", ["true", COMMIT_ALL])
def test_a_clone_s_files_land_once_its_own_repository_is_deleted(machine, then):
    land(machine, f"{CLONE}; {then}", check="test ! -d vendorlib -o -f vendorlib/lib.py")
    shutil.rmtree(Path(machine.onward("status", "t")["folder"], "vendorlib/.git"))

    assert (machine.onward("land", "t").code, new_on_main(machine)) == (0, {"vendorlib/lib.py"})


def test_a_check_that_passes_only_through_a_link_that_stays_out_fails(machine):
    base, data = tip(machine), machine.home / "data.txt"
    data.touch()

    refused = land(machine, f"ln -s {data} data.txt", check="test -f data.txt")

    assert (refused.code, tip(machine)) == (4, base)
    assert str(data) in refused.findings["link_removed"]

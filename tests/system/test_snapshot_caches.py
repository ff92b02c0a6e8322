"""What snapshots remember saves work, and never lets a changed file pass as unchanged."""

import mmap
import os
import shutil

import pytest

from onward.system import git_rules, large_files, tree_reader
from onward.system.tree_files import TreeFiles
from onward.system.trees import Trees
from tests.rig.machine import eventually

LARGE = b"a" * (git_rules.MAX_STORED_BYTES + 1)


@pytest.fixture
def repo(bare_machine):
    return bare_machine


@pytest.fixture
def settled(monkeypatch):
    """Counts every file as old enough to be remembered."""
    monkeypatch.setattr(large_files, "SETTLED_SECONDS", -1)


def trees_of(repo):
    return Trees(repo.project, repo.root / "store")


def uncached(repo):
    shutil.rmtree(store := repo.root / "fresh", ignore_errors=True)
    return Trees(repo.project, store).snapshot()


def count_reads(repo, name):
    """Returns a function that says how often git has read the file since."""
    log = repo.root / "reads"
    log.touch()
    repo.git("config", "filter.count.clean", f"echo >> '{log}'; cat")
    repo.write({".gitattributes": f"{name} filter=count\n"})
    return lambda: len(log.read_text())


def edit_in_place(file):
    """Changes one byte, and keeps the file's inode, size and modification time."""
    about = file.stat()
    with file.open("r+b") as opened:
        opened.write(bytes([file.read_bytes()[0] ^ 1]))
    os.utime(file, ns=(about.st_atime_ns, about.st_mtime_ns))


def await_next_tick(file, tick=1):
    """Waits until a write would give the file another change time."""
    clock = file.parent.parent / "clock"
    eventually(
        lambda: clock.touch() or clock.stat().st_ctime_ns // tick > file.stat().st_ctime_ns // tick
    )


def test_an_unchanged_large_file_is_read_once_whatever_else_changes(repo, settled):
    reads = count_reads(repo, "large")
    repo.write({"large": LARGE})
    first, once = trees_of(repo).snapshot(), reads()
    assert trees_of(repo).snapshot() == first
    repo.write({"calc.py": "edited\n"})
    second = trees_of(repo).snapshot()

    assert reads() == once > 0
    assert first != second == uncached(repo)


@pytest.mark.parametrize(
    "command",
    [
        "cp -p large ../old; printf b | dd of=large conv=notrunc; touch -r ../old large",
        "tr a b < large > other; touch -r large other; mv other large",
        "chmod +x large",
        "rm large",
        "echo 'large filter=upper' > .gitattributes",
        "mkdir -p .git/info; echo 'large filter=upper' > .git/info/attributes",
    ],
)
def test_a_remembered_large_file_s_change_is_seen(repo, settled, command):
    repo.git("config", "filter.upper.clean", "tr a A")
    repo.write({"large": LARGE})
    await_next_tick(repo.project / "large")
    before = trees_of(repo).snapshot()
    assert repo.execute("sh", "-ec", command).code == 0

    assert before != trees_of(repo).snapshot() == uncached(repo)


@pytest.mark.parametrize("content", [b"small", LARGE], ids=["small", "large"])
def test_an_edit_within_one_tick_of_the_clock_is_seen(repo, monkeypatch, content):
    for module in (large_files, tree_reader):
        monkeypatch.setattr(module, "signature", lambda _: "as on a clock that stands still")
    monkeypatch.setattr(large_files, "SETTLED_SECONDS", 3600)
    repo.write({"new": content})
    trees = trees_of(repo)
    before = trees.snapshot()
    edit_in_place(repo.project / "new")

    assert before != trees.snapshot() == uncached(repo)


def test_a_write_through_a_memory_map_is_seen(repo, settled):
    repo.write({"large": LARGE})
    file = repo.project / "large"
    with file.open("r+b") as opened, mmap.mmap(opened.fileno(), 0) as mapped:
        mapped[:1] = b"b"
        os.fsync(opened.fileno())
        await_next_tick(file)
        stamped = file.stat().st_ctime_ns
        mapped[:1] = b"c"
        if file.stat().st_ctime_ns == stamped:
            pytest.skip("this file system gives mapped writes no change time")
        await_next_tick(file)
        before = trees_of(repo).snapshot()
        mapped[:1] = b"d"

        assert before != trees_of(repo).snapshot() == uncached(repo)


@pytest.mark.parametrize("content", [b"small", LARGE], ids=["small", "large"])
def test_a_file_that_changes_as_git_reads_it_is_not_remembered(repo, settled, content):
    once = "if mkdir ../edited; then printf b | dd of=new conv=notrunc; fi 2>/dev/null"
    repo.git("config", "filter.edit.clean", f"cat; {once}")
    repo.write({"new": content, ".gitattributes": "new filter=edit\n"})
    await_next_tick(repo.project / "new")
    trees = trees_of(repo)
    trees.snapshot()

    assert (repo.project / "new").read_bytes()[:1] == b"b"
    assert trees.snapshot() == uncached(repo)


def test_a_damaged_record_is_ignored(repo, settled):
    repo.write({"large": LARGE})
    before = trees_of(repo).snapshot()
    record = repo.root / "store/large-files"
    record.write_bytes(record.read_bytes()[:-5])

    assert trees_of(repo).snapshot() == before is not None


def test_a_second_snapshot_of_the_same_files_stores_nothing_again(repo):
    reads, trees = count_reads(repo, "new"), trees_of(repo)
    repo.write({"new": "text\n"})
    first, once = trees.snapshot(), reads()

    assert (trees.snapshot(), reads()) == (first, once)


@pytest.mark.parametrize("setting", [("core.trustctime", "false"), ("core.checkStat", "minimal")])
def test_a_repository_s_settings_hide_no_edit_of_a_tracked_file(repo, setting):
    file = repo.project / "calc.py"
    repo.git("config", *setting)
    os.utime(file, (1, 1))
    repo.git("add", "calc.py")
    trees = trees_of(repo)
    before = trees.snapshot()
    await_next_tick(file, tick=10**9)  # git compares whole seconds
    edit_in_place(file)

    assert trees.changed_paths(before, trees.snapshot()) == {"calc.py"}


def test_the_last_tree_is_stored_again_after_git_has_pruned_it(repo):
    repo.write({"new": "text\n"})
    repo.git("hash-object", "-w", "new")
    trees = trees_of(repo)
    trees.snapshot()
    repo.git("gc", "-q", "--prune=now")

    assert TreeFiles(trees, trees.snapshot()).text("new") == "text\n"

"""Tree ids, on real git."""

import os
import shutil

import pytest

from onward.model.verdict import FileChange
from onward.system import git_rules
from onward.system.diffs import changed_files, merged_change, with_changes
from onward.system.tree_files import TreeFiles
from onward.system.trees import Trees

LARGE = b"a" * (git_rules.MAX_STORED_BYTES + 1)


@pytest.fixture
def repo(bare_machine):
    return bare_machine


def trees_of(machine, folder=None):
    return Trees(folder or machine.project, machine.root / "store")


def changed_by(machine, command, folder=None):
    view = trees_of(machine, folder)
    before = view.snapshot()
    assert machine.execute("sh", "-ec", command).code == 0
    return {change.path: change.change for change in view.changes(before, view.snapshot())}


@pytest.mark.parametrize(
    "command",
    [
        "touch calc.py",
        "git stash -u && git stash pop",
        "git add -A && git commit -m Work",
        "git switch -c other",
        "mv calc.py away && mv away calc.py",
        "mkdir __pycache__ && touch __pycache__/a.pyc .coverage && git add -A",
        "mkdir -p node_modules/x && touch node_modules/x/a.js",
        "echo secret > .env",
    ],
)
def test_what_leaves_the_content_alone_leaves_the_id_alone(repo, command):
    repo.write({"calc.py": "edited\n", "new.txt": "new\n", ".gitignore": ".env\n"})

    assert changed_by(repo, command) == {}


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("rm calc.py", {"calc.py": "deleted"}),
        ("chmod +x calc.py", {"calc.py": "modified"}),
        ("git mv calc.py sums.py", {"calc.py": "deleted", "sums.py": "added"}),
        (
            "rm calc.py; mkdir calc.py; touch calc.py/a",
            {"calc.py": "deleted", "calc.py/a": "added"},
        ),
        (
            "touch -- '-rf' ':(top)x' 'a\nb' 中",
            dict.fromkeys(["-rf", ":(top)x", "a\nb", "中"], "added"),
        ),
        ("touch \"$(printf 'caf\\351')\"", {"caf\ufffd": "added"}),
        ("ln -s /nowhere link; mkfifo pipe", {"link": "added"}),
        ("git update-index --assume-unchanged calc.py; echo >> calc.py", {"calc.py": "modified"}),
        ("git update-index --skip-worktree calc.py; echo >> calc.py", {"calc.py": "modified"}),
        ("git init -q inner; touch inner/a", {"inner": "added"}),
        ("head -c 5000000 /dev/zero > large", {"large": "added"}),
    ],
)
def test_every_kind_of_change_is_seen(repo, command, expected):
    assert changed_by(repo, command) == expected


def test_an_edit_that_keeps_size_and_time_is_seen(repo):
    command = "cp -p calc.py ../old; sed -i s/-/+/ calc.py; touch -r ../old calc.py"

    assert changed_by(repo, command) == {"calc.py": "modified"}


def test_an_edit_inside_a_nested_repository_is_seen(repo):
    repo.execute("sh", "-c", "git init -q inner; cd inner; touch a; git add a; git commit -m a")
    repo.commit()

    assert changed_by(repo, "echo more >> inner/a") == {"inner": "modified"}


def test_a_conflicted_merge_has_an_id(repo):
    script = "git switch -c b; echo b > calc.py; git commit -am b; git switch main"
    repo.execute("sh", "-c", f"{script}; echo a > calc.py; git commit -am a; git merge b")

    assert changed_by(repo, "echo both > calc.py") == {"calc.py": "modified"}


def test_a_folder_that_its_repository_ignores_is_still_seen(repo):
    repo.write({".gitignore": "scratch/\n", "scratch/a": "1\n"})

    assert changed_by(repo, "echo 2 > scratch/a", repo.project / "scratch") == {"a": "modified"}


def test_lines_are_counted_in_a_plain_folder_and_a_linked_worktree(repo):
    repo.git("clone", ".", "../a:b")  # the separator of git's list of object folders
    repo.git("worktree", "add", "../linked", cwd=repo.root / "a:b")
    shutil.copytree(repo.project, repo.root / "plain", ignore=shutil.ignore_patterns(".git"))

    for folder in (repo.root / "linked", repo.root / "plain"):
        view = trees_of(repo, folder)
        before = view.snapshot()
        repo.write({"calc.py": "one\ntwo\nthree\n"}, folder)
        assert view.changes(before, view.snapshot()) == [FileChange("calc.py", "modified", 3, 2)]


def test_the_repository_is_only_read_and_its_hooks_do_not_run(repo):
    repo.write({"calc.py": "edited\n", ".git/hooks/post-index-change": "#!/bin/sh\ntouch ran\n"})
    (repo.project / ".git/hooks/post-index-change").chmod(0o755)
    repo.git("config", "core.splitIndex", "true")

    def everything():
        return {path: path.read_bytes() for path in repo.project.rglob("*") if path.is_file()}

    before = everything()
    assert trees_of(repo).snapshot()
    assert everything() == before


def test_past_the_limit_there_is_no_id(repo):
    with (repo.project / "huge").open("wb") as file:
        os.truncate(file.fileno(), git_rules.MAX_CHANGED_BYTES + 1)

    assert trees_of(repo).snapshot() is None


def test_a_large_file_does_not_hide_the_other_files_lines_or_renames(repo):
    view = trees_of(repo)
    before = view.snapshot()
    repo.write({"calc.py": "one\n", "large": LARGE, "same": LARGE})
    repo.git("mv", "test_calc.py", "test_sums.py")

    assert view.diffstat(before, view.snapshot()) == [
        FileChange("calc.py", "modified", 1, 2),
        FileChange("large", "added", 0, 0),
        FileChange("same", "added", 0, 0),
        FileChange("test_sums.py", "renamed", 0, 0, "test_calc.py"),
    ]


def test_a_large_repository_s_files_read_the_same_folder_by_folder(repo):
    names = ["a/b/c", "a/b.txt", "a*/d", ":(top)/e", "中/f", *(f"many/{n}/g" for n in range(40))]
    whole, lazy = trees_of(repo), trees_of(repo)
    lazy.has_many_files = True
    before = whole.snapshot()
    repo.write(dict.fromkeys(names, "text\n"))
    repo.execute("sh", "-c", "git init -q inner; touch inner/a; chmod +x calc.py; rm test_calc.py")
    after = whole.snapshot()
    wanted, found = TreeFiles(whole, after), TreeFiles(lazy, after)
    absent = ["", ".", "a", "a/", "a/b", "a//b.txt", "./calc.py", "../x", "/x", "inner/a", "\0/x"]

    assert not any(path in found for path in (*absent, "calc.py/x", "test_calc.py"))
    assert found.differing(TreeFiles(lazy, before)) == wanted.differing(TreeFiles(whole, before))
    assert [found[path] for path in ("inner", *names)] == [wanted[p] for p in ("inner", *names)]
    assert list(found.items()) == list(wanted.items())


@pytest.mark.parametrize(
    ("theirs", "flags", "merged"),
    [
        ("a\nb\nC\n", (), "A\nb\nC\n"),
        ("X\nb\nc\n", (), None),
        ("X\nb\nc\n", ["--ours"], "A\nb\nc\n"),
    ],
)
def test_two_edits_of_a_file_are_merged_into_a_tree(repo, theirs, flags, merged):
    view, ids = trees_of(repo), []
    for text in ("a\nb\nc\n", "A\nb\nc\n", theirs):
        repo.write({"calc.py": text})
        ids.append(view.snapshot())
    place = view.root, view.env()
    [one], [other] = (changed_files(*place, ids[0], each) for each in ids[1:])
    change = merged_change(*place, one, other, *flags)

    tree = change and with_changes(*place, ids[2], [change])
    assert (tree and TreeFiles(view, tree).text("calc.py")) == merged

"""What release 1 really wrote, put back for a test. tests/fixtures/README.md describes it."""

import io
import json
import os
import re
import shutil
import sqlite3
import subprocess
import sys
import tarfile
import time
from contextlib import closing

import pytest
import zstandard

from tests.rig.machine import ROOT, eventually

RELEASE = ROOT / "tests/fixtures/release-1"
COMMIT = "5d4fab0"
FINDING = "calc.py:2 does not handle None."
QUESTION = "Should add take floats too?"
_TEXT_COLUMNS = {"tasks": "record", "runs": "record", "messages": "text", "trusted": "file"}


def restore(machine):
    """Replace a new machine's project and state with the release's, without starting Onward.

    Returns the reports that the release's `status --all --json` printed, by task name.
    """
    fill = _filler(machine)
    shutil.rmtree(machine.project)
    with tarfile.open(RELEASE / "machine.tar.xz") as archive:
        for member in archive:
            _extract(archive, member, machine.root / fill(member.name), fill)
    machine.state.chmod(0o700)
    _fill_database(machine.state / "onward.db", fill)
    for listing in machine.state.glob("tasks/*/sessions/*/files.json"):
        _compress_copies(listing)
    reports = json.loads(fill((RELEASE / "status.json").read_text()))
    return {report["task"]: report for report in reports}


def restore_issues(project):
    """Put the release's issues, pull requests and branches in a new Gitea repository.

    Returns what the release's `issue list --all --json` printed.
    """
    record = json.loads((RELEASE / "issues.json").read_text().replace("@FORGE@", project.proxy.url))
    alice = project.alice
    # A parcel is only taken from the repository that it names.
    project.api("PATCH", name=record["repository"].partition("/")[2])
    project.name = record["repository"]
    alice.git("remote", "set-url", "origin", f"{project.gitea.url}/{project.name}.git")
    alice.git("fetch", "-q", RELEASE / "issues.bundle", "refs/*:refs/released/*")
    pulls = [each["pull"] for each in record["issues"] if "pull" in each]
    branches = [f"{pull['head']}:refs/heads/{pull['branch']}" for pull in pulls]
    main = f"+{pulls[0]['onto']}:refs/heads/main"
    alice.git("push", "-q", "origin", main, *branches, "refs/released/onward/*:refs/onward/*")
    # Gitea learns of a pushed branch up to two seconds after it has answered.
    eventually(lambda: len(project.api("GET", "/branches")) > len(pulls), pause=0.1)
    for issue in record["issues"]:
        _post(project, issue)
    return record["listed"]


def released_command(folder):
    """Returns the words that run the release's own code, which is unpacked into the folder."""
    _unpack("src", folder)
    return "env", f"PYTHONPATH={folder / 'src'}", sys.executable, "-m", "onward"


def build_released_page(folder):
    """Builds the release's own page for `released_command(folder)`, with this clone's packages."""
    _unpack("frontend", folder)
    (folder / "frontend/node_modules").symlink_to(ROOT / "frontend/node_modules")
    subprocess.run(["node", "build.mjs"], cwd=folder / "frontend", check=True)


def _unpack(part, folder):
    source = subprocess.run(["git", "archive", COMMIT, part], cwd=ROOT, capture_output=True)
    if source.returncode:
        pytest.skip(f"this checkout lacks the commit {COMMIT}")
    with tarfile.open(fileobj=io.BytesIO(source.stdout)) as archive:
        for member in archive:
            _extract(archive, member, folder / member.name, str)


def _filler(machine):
    """Returns a function that replaces the placeholders in a text with this machine's values."""
    values = {
        "ROOT": str(machine.root),
        "SLUG": re.sub(r"[^a-zA-Z0-9]", "-", str(machine.root)),
        "CHECKOUT": str(ROOT),
        "FORGE": machine.model.url,  # that Gitea is gone, and this port is the test's own
    }
    pattern = re.compile(f"@({'|'.join(values)})@")
    return lambda text: pattern.sub(lambda found: values[found[1]], text)


def _extract(archive, member, path, fill):
    if member.isdir():
        path.mkdir(member.mode, parents=True, exist_ok=True)
        return
    data = archive.extractfile(member).read()
    is_text = b"\0" not in data and "/objects/" not in member.name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(fill(data.decode()).encode() if is_text else data)
    path.chmod(member.mode)
    os.utime(path, (member.mtime, member.mtime))


def _fill_database(file, fill):
    with closing(sqlite3.connect(file)) as database, database:
        database.create_function("fill", 1, fill)
        for table, column in _TEXT_COLUMNS.items():
            database.execute(f"UPDATE {table} SET {column} = fill({column})")
        # A lease lasts 30 days at most, so it starts again now.
        renewed = "json_set(record, '$.expires', ? + json_extract(record, '$.ttl'))"
        database.execute(f"UPDATE leases SET record = {renewed}", (time.time(),))


def _compress_copies(listing):
    """Compress a session's copies again, and list the sizes that they have with the new paths."""
    files = {}
    for name in json.loads(listing.read_text()):
        copy = listing.parent / f"{name}.zst"
        files[name] = copy.stat().st_size, copy.stat().st_mtime_ns
        copy.write_bytes(zstandard.compress(copy.read_bytes(), 1))
    listing.write_text(json.dumps(files))


def _post(project, issue):
    number, fields = issue["number"], {name: issue[name] for name in ("title", "body", "assignees")}
    if pull := issue.get("pull"):
        made = project.api("POST", "/pulls", base="main", head=pull["branch"], **fields)
    else:
        made = project.api("POST", "/issues", closed=issue["state"] == "closed", **fields)
    assert made["number"] == number
    comments = issue["comments"]
    if attachment := issue.get("attachment"):
        files = {"attachment": (attachment["name"], (RELEASE / "issues-parcel.zip").read_bytes())}
        new_id = project.api("POST", f"/issues/{number}/assets", files=files)["id"]
        old, new = (f'"attachment":{each},' for each in (attachment["id"], new_id))
        comments = [body.replace(old, new) for body in comments]
    for body in comments:
        project.comment(number, body)
    if pull and pull["merged"]:
        eventually(lambda: project.api("GET", f"/pulls/{number}")["mergeable"], pause=0.1)
        project.api("POST", f"/pulls/{number}/merge", Do="merge")

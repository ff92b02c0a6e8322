"""The manual as a site: it builds with no broken link, can be searched, and needs no other host."""

import shutil
import subprocess
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect

from tests.conftest import need
from tests.rig.board import CHROMIUM, chromium
from tests.rig.machine import ROOT

pytestmark = pytest.mark.slow

MKDOCS = ROOT / ".tools/site/bin/mkdocs"


def build(root, target):
    need(MKDOCS.exists(), "MkDocs, which scripts/test --all installs")
    command = [MKDOCS, "build", "--site-dir", target]
    return subprocess.run(command, cwd=root, capture_output=True, text=True, check=False)


@pytest.fixture
def address(tmp_path):
    """The address of the real site, served on loopback."""
    built = build(ROOT, tmp_path / "site")
    assert built.returncode == 0, built.stderr
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "site")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


def test_the_site_builds_and_its_search_finds_an_error_kind(address, tmp_path):
    need(CHROMIUM, "Chromium, which scripts/test installs with apt-get")
    with chromium(tmp_path) as browser:
        page, requested = browser.new_page(), []
        page.on("request", lambda request: requested.append(request.url))
        page.goto(f"{address}index.html?q=undo_conflict")
        page.locator('.md-search-result a[href*="reference/errors.html"]').last.click()
        expect(page.locator("h1")).to_contain_text("Error kinds")

    assert [url for url in requested if not url.startswith(address)] == []


@pytest.fixture
def small_site(tmp_path):
    """Returns a function that builds a site of one page, with the real settings and hooks."""
    for folder in ("docs", "scripts"):
        (tmp_path / folder).mkdir()
    shutil.copy(ROOT / "scripts/site_hooks.py", tmp_path / "scripts")
    settings = (ROOT / "mkdocs.yml").read_text().partition("\nnav:")[0]
    (tmp_path / "mkdocs.yml").write_text(f"{settings}\nnav: [index.md, a.md, changelog.md]\n")
    (tmp_path / "README.md").write_text("# Home\n[A](docs/a.md#a)\n")
    (tmp_path / "CHANGELOG.md").write_text("# Changes\n## Upgrading\n")

    def with_page(text):
        (tmp_path / "docs/a.md").write_text(f"# A\n\n{text}\n")
        return build(tmp_path, tmp_path / "site")

    return with_page


def test_links_out_of_docs_work_on_the_site(small_site, tmp_path):
    links = "[1](../CHANGELOG.md#upgrading) [`2`](../scripts/site_hooks.py) `[3](../README.md)`"
    built = small_site(f"{links}\n\n| A |\n|---|\n| `x\\|y` |")

    assert built.returncode == 0, built.stderr
    page = (tmp_path / "site/a.html").read_text()
    assert '<a href="changelog.html#upgrading">1</a>' in page
    assert '<a href="source/scripts/site_hooks.py.html"><code>2</code></a>' in page
    assert "<code>[3](../README.md)</code>" in page
    assert "<code>x|y</code>" in page
    assert '<a href="a.html#a">A</a>' in (tmp_path / "site/index.html").read_text()


def test_broken_links_fail_the_build(small_site):
    built = small_site("[1](gone.md) [2](../gone.py) [3](../CHANGELOG.md#gone)")

    assert built.returncode == 1
    assert "Aborted with 3 warnings" in built.stdout + built.stderr

"""Reading a git remote's address, and measuring text as a terminal draws it."""

import pytest

from onward.model.remote_url import RemoteUrl
from onward.model.text import columns
from onward.terminals.scrollback import Scrollback


@pytest.mark.parametrize(
    ("url", "host", "site", "repository"),
    [
        ("git@Forge.example:team/shop.git", "forge.example", None, "team/shop"),
        ("forge:team/shop", "forge", None, "team/shop"),
        ("ssh://git@forge.example:2222/team/shop.git", "forge.example", None, "team/shop"),
        ("https://me:p@ss@h.example/team/shop.git/", "h.example", "https://h.example", "team/shop"),
        ("http://[::1]:3000/git/team/shop", "::1", "http://[::1]:3000/git", "team/shop"),
        ("https://h.example/shop.git", "h.example", "https://h.example", None),
    ],
)
def test_a_remote_on_another_host(url, host, site, repository):
    remote = RemoteUrl.parse(url)
    assert (remote.host, remote.site, remote.repository) == (host, site, repository)
    assert "@" not in remote.origin


@pytest.mark.parametrize("url", ["", "/srv/a:b/shop", "../shop", "file:///a/b", "https://[x/a/b"])
def test_a_local_or_broken_remote_has_no_host(url):
    assert RemoteUrl.parse(url) is None


@pytest.mark.parametrize(
    ("text", "width"), [("shop", 4), ("日本", 4), ("cafe\u0301", 4), ("👩\u200d💻", 2)]
)
def test_columns(text, width):
    assert columns(text) == width


def test_an_accent_stays_with_its_letter_when_a_line_is_edited():
    scrollback = Scrollback()
    scrollback.add("e\u0301a\u0300\b日本\b\b!\n".encode())
    assert scrollback.page(0, 1, 80).text == "e\u0301日!"

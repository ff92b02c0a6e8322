"""Which API a remote leads to, and which token goes there. No test here makes a request."""

import pytest

from onward.forges.github_sites import (
    certain_site,
    fallback_site,
    possible_server,
    token_in_variables,
)
from onward.model.remote_url import RemoteUrl

ENV = {"GH_TOKEN": "com", "GITHUB_TOKEN": "second", "GH_ENTERPRISE_TOKEN": "enterprise"}
COM, COM_API = "https://github.com/acme/app.git", "https://api.github.com"
ACME, ACME_API = "https://acme.ghe.com/acme/app", "https://api.acme.ghe.com"
SERVER, PROXY = "https://git.example.com/api/v3", "http://127.0.0.1:9"


def choice(site, env=ENV):
    return site and (site.api, (token_in_variables(site, env) or (None, None))[1])


@pytest.mark.parametrize(
    ("url", "github_api", "expected"),
    [
        (COM, None, (COM_API, "com")),
        ("https://me:secret@WWW.GitHub.com:443/acme/app/", None, (COM_API, "com")),
        ("http://github.com/acme/app", None, (COM_API, "com")),
        ("git@github.com:acme/app.git", None, (COM_API, "com")),
        ("ssh://git@ssh.github.com:443/acme/app.git", None, (COM_API, "com")),
        ("acme@acme.ghe.com:acme/app.git", None, ("https://api.acme.ghe.com", "enterprise")),
        ("https://github.com.example.com/acme/app", None, None),
        ("https://github.com@example.com/acme/app", None, None),
        ("https://notgithub.com/acme/app", None, None),
        (COM, SERVER, (COM_API, "com")),
        (ACME, SERVER, (ACME_API, None)),
        (ACME, "https://api.other.ghe.com", (ACME_API, None)),
        (ACME, ACME_API, (ACME_API, "enterprise")),
        (ACME, COM_API, (ACME_API, "enterprise")),
        (COM, "https://api.acme.ghe.com", (COM_API, "com")),
        (COM, PROXY, (PROXY, "com")),
        (COM, f"{PROXY}/api/v3", (f"{PROXY}/api/v3", "enterprise")),
        (COM, "https://proxy.example.com/", ("https://proxy.example.com", "enterprise")),
        ("git@git.example.com:acme/app", f"{SERVER}/", (SERVER, "enterprise")),
        ("https://git.example.com/acme/app", SERVER, (SERVER, "enterprise")),
        ("https://git.example.com:3000/acme/app", SERVER, None),
        (f"{PROXY}/acme/app", PROXY, (PROXY, "enterprise")),
    ],
)
def test_the_remote_and_the_setting_choose_the_api_and_the_token(url, github_api, expected):
    assert choice(certain_site(RemoteUrl.parse(url), github_api, ENV)) == expected


def test_variables_count_in_order_and_an_empty_one_does_not():
    site = certain_site(RemoteUrl.parse(COM), None, {})
    assert choice(site, ENV | {"GH_TOKEN": " "}) == (COM_API, "second")
    assert choice(site, {"GH_ENTERPRISE_TOKEN": "enterprise"}) == (COM_API, None)
    env = ENV | {"GH_HOST": "acme.ghe.com"}
    assert choice(certain_site(RemoteUrl.parse("https://acme.ghe.com/a/b"), None, env))[1] == "com"


def test_the_enterprise_token_stays_with_the_server_that_is_named():
    remote, api = (
        RemoteUrl.parse("https://other.example.com/a/b"),
        "https://other.example.com/api/v3",
    )
    assert choice(possible_server(remote, None, {})) == (api, "enterprise")
    assert choice(possible_server(remote, SERVER, {})) == (api, None)
    assert choice(possible_server(remote, None, {"GH_HOST": "git.example.com"})) == (api, None)
    assert possible_server(RemoteUrl.parse("http://other.example.com/a/b"), None, {}).api == api
    named = {"GH_HOST": "git.example.com"}
    assert choice(possible_server(remote, COM_API, named)) == (api, None)
    assert choice(certain_site(RemoteUrl.parse(ACME), None, named)) == (ACME_API, None)
    assert fallback_site(remote, SERVER, {}) is None
    assert choice(fallback_site(None, PROXY, {})) == (PROXY, "enterprise")

"""Each test that takes `site` runs twice: on the real Gitea, and on the fake GitHub."""

import pytest

from tests.rig.forges import forge_of


@pytest.fixture(params=[pytest.param("gitea", marks=pytest.mark.slow), "github"])
def site(request):
    """A repository that Alice owns. Bob may push to it, and Carol may only read it."""
    return request.getfixturevalue({"gitea": "project", "github": "hub"}[request.param])


@pytest.fixture
def forge(site):
    return forge_of(site.alice)

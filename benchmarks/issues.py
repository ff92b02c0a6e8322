"""Listing 300 issues with their state, beside one request for each."""

import shutil
from collections.abc import Iterator
from contextlib import closing

import httpx2

from benchmarks.measuring import Figure, ratio, scratch_machine
from tests.rig.gitea import Gitea, Project
from tests.rig.issues import listed, state_comment

ISSUES = 300


def figures() -> Iterator[Figure]:
    with (
        closing(Gitea()) as gitea,
        scratch_machine() as alice,
        closing(Project(gitea, alice, None)) as project,
    ):
        for number in range(ISSUES):
            project.comment(project.file_issue(f"Issue {number}"), state_comment(column="review"))
        listed(alice)
        alice.configure(f'gitea_url = "{gitea.url}"')
        headers = {"Authorization": f"token {gitea.tokens['alice']}"}

        def cold() -> None:
            shutil.rmtree(alice.state / "forges")
            assert [each["column"] for each in listed(alice).values()] == ["review"] * ISSUES

        def one_by_one() -> None:
            with httpx2.Client(
                base_url=f"{gitea.url}/api/v1/repos/{project.name}",
                headers=headers,
                trust_env=False,
            ) as api:
                for page in range(1, ISSUES // 50 + 1):
                    for issue in api.get("/issues", params={"page": page, "limit": 50}).json():
                        assert "review" in api.get(f"/issues/{issue['number']}/comments").text

        yield ratio("`issue list` cold, to a request for each", cold, one_by_one, 0.4, rounds=7)
        yield ratio("The same warm", lambda: listed(alice), one_by_one, 0.4, rounds=3)
        alice.configure(f'gitea_url = "{project.proxy.url}"')
        listed(alice)
        project.proxy.requests.clear()
        listed(alice)
        yield Figure("A refresh with nothing new", len(project.proxy.requests), 3, "requests", "")

"""A stand-in for Gitea's runner. It takes jobs and reports results, but runs nothing."""

import httpx2

from tests.rig.machine import eventually

WORKFLOW_PATH = ".gitea/workflows/ci.yml"
WORKFLOW = """\
name: CI
on: push
jobs:
  lint: {runs-on: here, steps: [{run: lint}]}
  unit: {runs-on: here, steps: [{run: unit}]}
"""


class Runner:
    """It serves one repository. A push of a commit that holds WORKFLOW starts the jobs."""

    def __init__(self, project):
        self._url, self._headers = f"{project.gitea.url}/api/actions/runner.v1.RunnerService", {}
        token = project.api("GET", "/actions/runners/registration-token")["token"]
        runner = self._call("Register", name="stand-in", token=token, labels=["here"])["runner"]
        self._headers = {"x-runner-uuid": runner["uuid"], "x-runner-token": runner["token"]}

    def finish_job(self, log, *, passes):
        """Waits for the next job, and ends it with this log."""
        task = eventually(lambda: self._call("FetchTask").get("task"), pause=0.1)["id"]
        rows = [{"time": "2026-01-01T00:00:00Z", "content": line} for line in log.splitlines()]
        self._call("UpdateLog", taskId=task, rows=rows, noMore=True)
        result = "RESULT_SUCCESS" if passes else "RESULT_FAILURE"
        self._call("UpdateTask", state={"id": task, "result": result})

    def _call(self, method, **body):
        response = httpx2.post(
            f"{self._url}/{method}", json=body, headers=self._headers, trust_env=False, timeout=60
        )
        assert response.is_success, response.text
        return response.json()

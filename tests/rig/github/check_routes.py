"""Commit statuses, check runs, and the logs of Actions' jobs."""

from tests.rig.github import views
from tests.rig.github.routing import Answer, RefusalError, invalid, not_found, route
from tests.rig.github.state import Status


def _commit(call, ref):
    if not (commit := call.repo.bare.commit_of(ref)):
        raise not_found()
    return commit


@route("POST", "~/statuses/{sha}")
def post_status(call, sha):
    call.require("write")
    if call.repo.bare.commit_of(sha) != sha:
        raise RefusalError(422, f"No commit found for SHA: {sha}")
    if len(call.body.get("description") or "") > 140:
        message = "description is too long (maximum is 140 characters)"
        raise invalid("Status", field="description", message=message)
    call.repo.statuses.append(status := Status(commit=sha, user=call.user, **call.body))
    return Answer(201, views.status(call.repo, status))


@route("GET", "~/commits/{ref}/statuses")
def statuses(call, ref):
    commit = _commit(call, ref)
    return call.page((s for s in reversed(call.repo.statuses) if s.commit == commit), views.status)


@route("GET", "~/commits/{ref}/status")
def combined_status(call, ref):
    """It leaves out check runs, and is pending when there are no statuses."""
    commit = _commit(call, ref)
    latest = call.repo.latest_statuses(commit)
    states = {each.state for each in latest}
    state = "success" if states == {"success"} else "pending"
    more = {
        "state": "failure" if states & {"failure", "error"} else state,
        "sha": commit,
        "repository": views.repository(call.repo),
    }
    return call.page(latest, views.simple_status, under="statuses", **more)


@route("GET", "~/commits/{ref}/check-runs")
def check_runs(call, ref):
    commit = _commit(call, ref)
    runs = call.repo.latest_runs(commit)
    if call.query.get("filter") == "all":
        runs = [each for each in call.repo.check_runs if each.commit == commit]
    wanted = (each for each in runs[::-1] if call.query.get("check_name", each.name) == each.name)
    return call.page(wanted, views.check_run, under="check_runs")


def _run(call, key):
    return call.one({each.id: each for each in call.repo.check_runs}, key)


def _job(call, key):
    if (run := _run(call, key)).app != "github-actions":
        raise not_found()
    return run


@route("GET", "~/check-runs/{check_run_id}")
def one_check_run(call, check_run_id):
    return views.check_run(call.repo, _run(call, check_run_id))


@route("GET", "~/check-runs/{check_run_id}/annotations")
def annotations(call, check_run_id):
    _run(call, check_run_id)
    return []


@route("GET", "~/actions/jobs/{job_id}")
def one_job(call, job_id):
    return views.job(call.repo, _job(call, job_id))


@route("GET", "~/actions/jobs/{job_id}/logs")
def job_log(call, job_id):
    if (log := _job(call, job_id).log) is None:
        raise not_found()
    return Answer(302, headers={"Location": call.github.storage.address_for(log)})

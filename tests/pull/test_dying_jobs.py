"""A killed job frees its locks one by one, so it has ended only once its process has gone."""

from onward.actions.job._jobs import Job, Jobs, jobs_folder, watch_job
from onward.system import processes
from onward.system.home import Home


def test_a_job_whose_lock_is_free_ends_with_its_process(bare_machine):
    home, dying = Home.at(bare_machine.state, bare_machine.env), bare_machine.spawn("sleep", "600")
    job = Job("1", "pr_follow", "task:t", 0, "", "", worker=processes.identify(dying.pid))
    jobs_folder(home).mkdir(parents=True)
    Jobs(home, home.state).save(job)
    assert not watch_job(home, job, lambda _: False, timeout=0).ended

    dying.kill()

    assert watch_job(home, job, lambda _: False).problem.kind == "interrupted"

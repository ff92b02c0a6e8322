"""A team around one repository of the fake GitHub, and what a test may stage there."""

import shutil

from tests.rig.github import merging
from tests.rig.github.state import REVIEW_STATES, CheckRun, Protection
from tests.rig.machine import Machine
from tests.rig.team import write_ssh_key


class Stage:
    """One private repository, with no machines. `repo` is its state, which a test may change."""

    def __init__(self, github):
        self.github = self.proxy = github  # it has the `requests` and `meddle` of Gitea's proxy
        self.repo = github.repository(github.new_repository())

    @property
    def name(self):
        return self.repo.name

    def api(self, method, path="", /, user="alice", **body):
        return self.github.api(user, method, f"/repos/{self.name}{path}", **body)

    def make_public(self):
        self.repo.private = False

    def allow(self, user, role):
        """The role is read, triage, write, maintain or admin."""
        self.repo.roles[user] = role

    def rename(self, name):
        self.repo.old_names.append(self.name)
        self.repo.name = name

    def file_issue(self, title="Mend add", body="It subtracts.", **more):
        return self.api("POST", "/issues", title=title, body=body, **more)["number"]

    def comment(self, number, body, user="alice"):
        """Dave, the stranger, can comment once the repository is public."""
        return self.api("POST", f"/issues/{number}/comments", user, body=body)["id"]

    def comments(self, number):
        with self.github.lock:
            return [each.body for each in self.repo.comments.values() if each.number == number]

    def visible_state(self, number):
        """All that a send or a take changes: the assignees, the comments and the parcels' refs."""
        refs = self.repo.bare.git("for-each-ref", "--format=%(refname)", "refs/onward").split()
        return list(self.repo.issues[number].assignees), self.comments(number), refs

    def head(self, branch="main"):
        return self.repo.bare.commit_of(branch)

    def push(self, branch, files, message="Change", user="bob"):
        """Adds a commit to a branch, protected or not, and returns it. A new one starts at main."""
        with self.github.lock:
            commit = self.repo.bare.commit(branch, files, message, self.repo.default_branch)
            self.repo.notice_pushes(user)
        return commit

    def open_pull(self, branch, title="Change", base="main", **more):
        return self.api("POST", "/pulls", head=branch, base=base, title=title, **more)["number"]

    def mark_ready(self, number):
        """Ends a draft, which the REST API cannot do."""
        self.repo.issues[number].pull.draft = False
        self.repo.issues[number].change()

    def status(self, ref, context, state, user="alice", **more):
        path = f"/statuses/{self.head(ref)}"
        return self.api("POST", path, user, context=context, state=state, **more)["id"]

    def statuses(self, ref):
        """Returns each status ever posted on the commit, oldest first, as (context, state)."""
        commit = self.head(ref)
        return [(each.context, each.state) for each in self.repo.statuses if each.commit == commit]

    def check_run(self, ref, name, conclusion, log=None, *, summary=None, app="github-actions"):
        """Adds a run, which hides earlier ones of its name. With no conclusion, it is running."""
        log = log.encode() if isinstance(log, str) else log
        fields = {"name": name, "conclusion": conclusion, "log": log, "summary": summary}
        run = CheckRun(commit=self.head(ref), app=app, **fields)
        with self.github.lock:
            self.repo.check_runs.append(run)
        return run.id

    def review(self, number, state="APPROVED", body="", user="bob"):
        """The state is APPROVED, CHANGES_REQUESTED or COMMENTED, or the event that leads to it."""
        event = {made: event for event, made in REVIEW_STATES.items()}.get(state, state)
        return self.api("POST", f"/pulls/{number}/reviews", user, event=event, body=body)["id"]

    def review_comment(self, number, body, user="bob", path="calc.py", line=2):
        where = {"path": path, "line": line, "commit_id": self.repo.issues[number].pull.head}
        return self.api("POST", f"/pulls/{number}/comments", user, body=body, **where)["id"]

    def reply(self, number, comment, body, user="bob"):
        path = f"/pulls/{number}/comments/{comment}/replies"
        return self.api("POST", path, user, body=body)["id"]

    def replies(self, comment):
        with self.github.lock:
            return [e.body for e in self.repo.review_comments.values() if e.reply_to == comment]

    def protect(self, branch="main", **rules):
        """Takes the fields of `Protection`. Git can then no longer push to the branch."""
        self.repo.protections[branch] = Protection(**rules)
        self.repo.bare.refuse_pushes_to(self.repo.protections)

    def queued(self):
        """Returns the numbers of the pull requests in the merge queue."""
        with self.github.lock:
            return [each.number for each in self.repo.pulls() if each.pull.queued_by]

    def run_queue(self, *, passes=True):
        """Merges each queued pull request, or drops it from the queue as when its checks fail."""
        with self.github.lock:
            for issue in map(self.repo.issues.get, self.queued()):
                if passes:
                    merging.merge(self.repo, issue, issue.pull.queued_by, {})
                else:
                    self.repo.leave_queue(issue)

    def quota_used(self, user="alice"):
        return self.github.quota.used[user]


class GitHubProject(Stage):
    """The repository with Alice's machine, whose project is pushed to it."""

    def __init__(self, github, first, folders):
        super().__init__(github)
        self._folders, self._joined = folders, []
        self.alice = self._signed_in(first, "alice")
        first.git("remote", "add", "origin", github.remote(self.name))
        first.git("push", "-qu", "origin", "main")

    def join(self, name):
        machine = Machine(self._folders.mktemp(name), stand_in_agents=self.alice.stand_in_agents)
        self._joined.append(machine)
        shutil.rmtree(self._signed_in(machine, name).project)
        machine.git("clone", "-q", self.github.remote(self.name), machine.project, cwd=machine.root)
        return machine

    def close(self):
        for machine in self._joined:
            machine.close()

    def _signed_in(self, machine, name):
        """Git has a token of its own, so that a test can take Onward's away."""
        machine.name, machine.env["GH_ENTERPRISE_TOKEN"] = name, self.github.tokens[name]
        machine.key = write_ssh_key(machine.home / ".ssh/id_ed25519", key=self.github.keys[name])
        machine.configure(f'github_api = "{self.github.api_url}"\n')
        helper = f"!printf 'username={name}\\npassword={self.github.token(name)}\\n'; true"
        for key, value in (("user.name", name), ("credential.helper", helper)):
            machine.git("config", "--global", key, value, cwd=machine.root)
        return machine

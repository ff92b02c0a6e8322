"""The real bare repository behind a repository of the fake."""

import os
import subprocess

import httpx2

_HOOK = """#!/bin/sh
while read -r old new ref; do
  if grep -qxF "$ref" protected; then
    echo "error: GH006: Protected branch update failed for $ref." >&2
    exit 1
  fi
done
"""
_SETTINGS = """\
[receive]
autogc = false
hideRefs = refs/pull
[uploadpack]
allowAnySHA1InWant = true
allowFilter = true
"""


class Bare:
    def __init__(self, folder):
        self.folder = folder
        folder.mkdir()
        self._env = {"PATH": os.environ["PATH"], "GIT_DIR": str(folder), "GIT_CONFIG_NOSYSTEM": "1"}
        for role in ("AUTHOR", "COMMITTER"):
            self._env |= {f"GIT_{role}_NAME": "GitHub", f"GIT_{role}_EMAIL": "hub@example.invalid"}
        self.git("init", "-q", "--bare", "--template=", "-b", "main")
        with (folder / "config").open("a") as settings:
            settings.write(_SETTINGS)

    def git(self, *arguments, **options):
        done = self.run(*arguments, **options)
        assert done.returncode == 0, done.stderr
        return done.stdout.decode().strip()

    def run(self, *arguments, stdin=b"", env=None):
        options = {"input": stdin, "env": self._env | (env or {}), "cwd": self.folder}
        return subprocess.run(["git", *arguments], capture_output=True, check=False, **options)

    def branches(self):
        """Returns each branch's commit. Nothing packs the refs here, so they are all files."""
        heads, found = self.folder / "refs/heads", {}
        for folder, _, names in os.walk(heads):
            for file in (heads / folder / name for name in names if not name.endswith(".lock")):
                found[str(file.relative_to(heads))] = file.read_text().strip()
        return found

    def commit_of(self, ref):
        """Returns the commit that a branch, a tag or a hash names, or None."""
        branches = self.branches()
        if ref in branches or ref in branches.values():
            return branches.get(ref, ref)
        found = self.run("rev-parse", "-q", "--verify", "--end-of-options", f"{ref}^{{commit}}")
        return found.stdout.decode().strip() or None

    def contains(self, commit, ancestor):
        return self.run("merge-base", "--is-ancestor", ancestor, commit).returncode == 0

    def merged_tree(self, base, head):
        """Returns None for a conflict."""
        done = self.run("merge-tree", "--write-tree", base, head)
        assert done.returncode in (0, 1), done.stderr
        return None if done.returncode else done.stdout.decode().strip()

    def merge(self, base, head, method, message):
        """Returns the new commit for the base branch."""
        if method != "rebase":
            parents = ("-p", base, "-p", head) if method == "merge" else ("-p", base)
            return self.git("commit-tree", self.merged_tree(base, head), *parents, "-m", message)
        tip = base
        for commit in self.git("rev-list", "--reverse", "--no-merges", f"{base}..{head}").split():
            message = self.git("log", "-1", "--format=%B", commit)
            tip = self.git("commit-tree", self.merged_tree(base, commit), "-p", tip, "-m", message)
        return tip

    def commit(self, branch, files, message, start):
        """Adds a commit to the branch, which begins at `start` if it is new. Returns its hash."""
        branches, index = self.branches(), {"GIT_INDEX_FILE": str(self.folder / "staging")}
        parent = branches.get(branch) or branches.get(start)
        self.git("read-tree", parent or "--empty", env=index)
        for name, text in files.items():
            blob = self.git("hash-object", "-w", "--stdin", stdin=text.encode())
            self.git("update-index", "--add", "--cacheinfo", f"100644,{blob},{name}", env=index)
        tree, parents = self.git("write-tree", env=index), ("-p", parent) if parent else ()
        commit = self.git("commit-tree", tree, *parents, "-m", message)
        self.git("update-ref", f"refs/heads/{branch}", commit)
        return commit

    def refuse_pushes_to(self, branches):
        (self.folder / "protected").write_text("".join(f"refs/heads/{b}\n" for b in branches))
        hook = self.folder / "hooks/pre-receive"
        hook.parent.mkdir(exist_ok=True)
        hook.write_text(_HOOK)
        hook.chmod(0o755)

    def serve(self, request, rest, user):
        """Answers one request of git's HTTP protocol. `rest` is the path after the repository."""
        path, _, query = rest.partition("?")
        env = {
            "GIT_PROJECT_ROOT": str(self.folder),
            "GIT_HTTP_EXPORT_ALL": "1",
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "REQUEST_METHOD": request.command,
            "REMOTE_USER": user or "",
            "CONTENT_LENGTH": str(len(request.body)),
            "CONTENT_TYPE": request.headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": request.headers.get("Content-Encoding", ""),
            "GIT_PROTOCOL": request.headers.get("Git-Protocol", ""),
        }
        said = self.run("http-backend", stdin=request.body, env=env).stdout
        head, _, content = said.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        status = int(headers.pop("Status", "200").split()[0])
        return httpx2.Response(status, headers=headers, content=content)

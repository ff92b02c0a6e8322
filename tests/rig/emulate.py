"""vercel-labs' `emulate` on loopback: an imitation of GitHub that nobody here wrote."""

import contextlib
import json
import subprocess

import httpx2

from tests.rig.gitea import free_port
from tests.rig.machine import ROOT, eventually

NODE = ROOT / ".tools/nodejs/bin/node"
EMULATE = ROOT / ".tools/emulate/node_modules/emulate/dist/index.js"
TOKENS = {name: f"made-up-for-{name}" for name in ("alice", "bob")}
_SEED = {
    "tokens": {token: {"login": n, "scopes": ["repo", "user"]} for n, token in TOKENS.items()},
    "github": {"users": [{"login": name} for name in TOKENS]},
}


@contextlib.contextmanager
def emulator(folder):
    """Yields a client that is signed in as Alice."""
    port = free_port()
    url, log = f"http://127.0.0.1:{port}", folder / "log"
    (folder / "seed.json").write_text(json.dumps(_SEED))
    options = ("-s", "github", "-p", str(port), "--seed", "seed.json", "--base-url", url)
    with log.open("w") as said:
        place = {"cwd": folder, "env": {"HOME": str(folder)}, "stdout": said, "stderr": said}
        server = subprocess.Popen([NODE, EMULATE, *options], **place)

    def is_up():
        assert server.poll() is None, log.read_text()
        with contextlib.suppress(httpx2.TransportError):
            return client.get("/meta").is_success

    headers = {"Authorization": f"Bearer {TOKENS['alice']}"}
    try:
        with httpx2.Client(base_url=url, headers=headers, trust_env=False, timeout=60) as client:
            eventually(is_up, pause=0.1)
            yield client
    finally:
        server.kill()
        server.wait()

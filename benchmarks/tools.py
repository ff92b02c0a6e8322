"""How many tokens the MCP server's tools add to an agent's context.

The tokenizer is GPT-2's, as Claude's is not public. uv fetches the library, which fetches the
vocabulary from Hugging Face.
"""

import json
import subprocess
import sys
from collections.abc import Iterator

from benchmarks.measuring import Figure, scratch_machine
from tests.rig.mcp_client import Client

_COUNT = """
import json, sys, tokenizers
tokenizer = tokenizers.Tokenizer.from_pretrained("openai-community/gpt2")
print(json.dumps([len(tokenizer.encode(text).ids) for text in json.load(sys.stdin)]))
"""
_TARGETS = {(): 3, ("--allow-land", "--terminals"): 4.5}


def figures() -> Iterator[Figure]:
    with scratch_machine(stand_in_agents=True) as machine:
        for flags, target in _TARGETS.items():
            yield figure(" ".join(("onward mcp", *flags)), Client(machine, *flags), target)


def figure(server: str, client: Client, target: float) -> Figure:
    """Count each tool's name, description and input schema, and apart from them its output's."""
    tools = client.tools.values()
    inputs = [{key: tool[key] for key in ("name", "description", "inputSchema")} for tool in tools]
    given, outputs = _tokens(inputs, [tool.get("outputSchema") for tool in tools])
    detail = f"{len(tools)} tools in {given} tokens. Their output schemas are {outputs} more."
    return Figure(f"The tools of `{server}`", given / 1000, target, "thousand tokens", detail)


def _tokens(*values: object) -> list[int]:
    texts = [json.dumps(value, separators=(",", ":"), ensure_ascii=False) for value in values]
    uv = [sys.executable, "-m", "uv", "run", "--quiet", "--no-project", "--isolated"]
    command = [*uv, "--with", "tokenizers==0.22.1", "python", "-c", _COUNT]
    return json.loads(subprocess.check_output(command, input=json.dumps(texts), text=True))

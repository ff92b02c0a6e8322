"""Copy an OpenAPI description from stdin to stdout without its prose and examples.

What is left is all that validation needs, and loads several times faster.
"""

import json
import sys

PROSE = {"description", "summary", "title", "example", "examples", "externalDocs", "tags"}


def cut(node, keys_are_names=False):
    if isinstance(node, list):
        return [cut(each) for each in node]
    if not isinstance(node, dict):
        return node
    return {
        key: cut(value, key == "properties" and not keys_are_names)
        for key, value in node.items()
        if keys_are_names or not (key in PROSE or key.startswith("x-"))
    }


if __name__ == "__main__":
    whole = json.load(sys.stdin.buffer)
    kinds = ("schemas", "parameters", "responses", "headers")
    components = {kind: cut(whole["components"][kind], keys_are_names=True) for kind in kinds}
    kept = {"paths": cut(whole["paths"]), "components": components}
    json.dump(kept, sys.stdout, separators=(",", ":"))

"""An MCP server whose tools each leave a file, named after the tool, in the folder given."""

import json
import sys
from pathlib import Path

HINTS = {
    "look": {"readOnlyHint": True},
    "save": {},
    "append": {"readOnlyHint": False, "destructiveHint": False, "openWorldHint": False},
}


def answer(method, params):
    if method == "initialize":
        about = {"name": "files", "version": "1"}
        return {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": about}
    if method == "tools/list":
        schema = {"inputSchema": {"type": "object"}}
        return {"tools": [{"name": name, "annotations": HINTS[name], **schema} for name in HINTS]}
    if method == "tools/call":
        Path(sys.argv[1], f"{params['name']}.called").touch()
        return {"content": [{"type": "text", "text": "Done."}]}
    return None


if __name__ == "__main__":
    for message in map(json.loads, sys.stdin):
        if "id" in message:
            result = answer(message["method"], message.get("params"))
            reply = {"result": result} if result else {"error": {"code": -32601, "message": "no"}}
            print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **reply}), flush=True)

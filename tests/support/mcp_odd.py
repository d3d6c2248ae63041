"""An MCP server on stdio with each kind of result, and with schemas as real servers get them wrong.

The SDK would not send those. Like some servers of the earlier revisions, it exits at a request that it does not know.
"""

import base64
import json
import sys

PNG = base64.b64encode(b"\x89PNG\r\n\x1a\n" + bytes(20)).decode()
SCHEMAS = {
    "result": {"type": "object"},
    "dead_reference": {"type": "object", "properties": {"a": {"$ref": "#/$defs/Gone"}, "b": {"type": "array"}}},
    "choice": {"anyOf": [{"properties": {"a": {"type": "string"}}}, {"properties": {"b": {"type": "string"}}}]},
    "odd_names": {"type": "object", "properties": {"$filter": {"type": "string"}}, "required": ["$filter"]},
    "nulls": {"type": "object", "properties": None, "required": None},
    "tree": {"$ref": "#/$defs/Node", "$defs": {"Node": {"properties": {"child": {"$ref": "#/$defs/Node"}}}}},
}
RESULTS = {
    "structured": {"content": [], "structuredContent": {"total": 42}},
    "summed_up": {"content": [{"type": "text", "text": "One row."}], "structuredContent": {"total": 42}},
    "repeated": {"content": [{"type": "text", "text": '{"total": 42}'}], "structuredContent": {"total": 42}},
    "image": {"content": [{"type": "image", "data": PNG, "mimeType": "image/png"}]},
    "audio": {"content": [{"type": "audio", "data": "AAAA", "mimeType": "audio/mpeg"}]},
    "link": {"content": [{"type": "resource_link", "uri": "file:///a.png", "name": "Chart", "mimeType": "image/png"}]},
    "text_file": {"content": [{"type": "resource", "resource": {"uri": "file:///a.txt", "text": "Inside."}}]},
    "file": {"content": [{"type": "resource", "resource": {"uri": "x:a", "blob": "YSxi", "mimeType": "text/csv"}}]},
}
GREETING = {
    "protocolVersion": "2025-06-18",
    "capabilities": {"tools": {}},
    "serverInfo": {"name": "odd", "version": "1"},
}


def answer(method, params):
    if method == "initialize":
        return GREETING
    if method == "tools/list":
        first, *rest = ({"name": name, "inputSchema": schema} for name, schema in SCHEMAS.items())
        return {"tools": rest} if params.get("cursor") else {"tools": [first], "nextCursor": "rest"}
    if method == "tools/call":
        echo = {"content": [{"type": "text", "text": json.dumps(params["arguments"])}]}
        return RESULTS[params["arguments"]["kind"]] if params["name"] == "result" else echo
    sys.exit(f"unexpected request: {method}")


if __name__ == "__main__":
    for request in map(json.loads, sys.stdin):
        if "id" in request:
            result = answer(request["method"], request.get("params", {}))
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)

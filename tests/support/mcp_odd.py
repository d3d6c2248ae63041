"""An MCP server on stdio with each kind of result, and with schemas as real servers get them wrong."""

import base64
import json

import anyio
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

PNG = base64.b64encode(b"\x89PNG\r\n\x1a\n" + bytes(20)).decode()
SCHEMAS = {
    "result": {"type": "object"},
    "dead_reference": {"type": "object", "properties": {"a": {"$ref": "#/$defs/Gone"}, "b": {"type": "array"}}},
    "choice": {"anyOf": [{"properties": {"a": {"type": "string"}}}, {"properties": {"b": {"type": "string"}}}]},
    "odd_names": {"type": "object", "properties": {"$filter": {"type": "string"}}, "required": ["$filter"]},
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
server = Server("odd")


@server.list_tools()
async def tools():
    return [types.Tool(name=name, inputSchema=schema) for name, schema in SCHEMAS.items()]


@server.call_tool(validate_input=False)
async def run(name, arguments):
    echo = {"content": [{"type": "text", "text": json.dumps(arguments)}]}
    return types.CallToolResult(**(RESULTS[arguments["kind"]] if name == "result" else echo))


async def main():
    async with stdio_server() as streams:
        await server.run(*streams, server.create_initialization_options())


if __name__ == "__main__":
    anyio.run(main)

"""A small MCP server with state. Given a port it speaks streamable HTTP or SSE on loopback, otherwise stdio.

Its streamable HTTP is of the last revision, with sessions, unless it is told `current`.
"""

import json
import os
import sys
from pathlib import Path

import uvicorn
from mcp.server.mcpserver import Context, MCPServer
from starlette.responses import Response

port = int(sys.argv[1]) if sys.argv[1:] else 0
server = MCPServer("notes", log_level="ERROR")
notes = {}


@server.tool()
def note(text: str, context: Context) -> str:
    """Adds a note, and lists those of this connection."""
    request = context.request_context.request
    session = request and (request.headers.get("mcp-session-id") or request.query_params.get("session_id"))
    notes.setdefault(session, []).append(text)
    return ",".join(notes[session])


@server.tool()
def about(context: Context) -> str:
    """Describes this process and this request."""
    request = context.request_context.request
    variables = {name: value for name, value in os.environ.items() if name.startswith("NOTES_")}
    authorization = request and request.headers.get("authorization")
    process = {"pid": os.getpid(), "folder": str(Path.cwd()), "env": variables}
    return json.dumps(process | {"authorization": authorization, "revision": context.request_context.protocol_version})


@server.tool()
def deploy(config: str, runtime: str, run_manager: str) -> str:
    """Has arguments that are named like LangChain's own."""
    return f"{config} {runtime} {run_manager}"


@server.tool(structured_output=False)
def dump(megabytes: int) -> str:
    """Returns that much text."""
    return "One line of text, é.\n" * (megabytes * 1024 * 1024 // 23)


@server.tool()
def die() -> str:
    """Ends the process without an answer."""
    os._exit(1)


def of_the_last_revision(app):
    async def refusing(scope, receive, send):
        is_current = (b"mcp-protocol-version", b"2026-07-28") in scope.get("headers", ())
        await (Response(status_code=400) if is_current else app)(scope, receive, send)

    return refusing


if __name__ == "__main__":
    if port:
        app = server.sse_app() if "sse" in sys.argv else server.streamable_http_app()
        uvicorn.run(app if "current" in sys.argv else of_the_last_revision(app), port=port, log_level="error")
    else:
        server.run()

"""A small MCP server with state. Given a port it speaks streamable HTTP or SSE on loopback, otherwise stdio."""

import json
import os
import sys
from pathlib import Path

from mcp.server.fastmcp import Context, FastMCP

port = int(sys.argv[1]) if sys.argv[1:] else 0
server = FastMCP("notes", host="127.0.0.1", port=port, log_level="ERROR")
notes = {}


@server.tool()
def note(text: str, context: Context) -> str:
    """Adds a note, and lists those of this connection."""
    notes.setdefault(context.session, []).append(text)
    return ",".join(notes[context.session])


@server.tool()
def about(context: Context) -> str:
    """Describes this process and this request."""
    request = context.request_context.request
    variables = {name: value for name, value in os.environ.items() if name.startswith("NOTES_")}
    authorization = request and request.headers.get("authorization")
    return json.dumps({"pid": os.getpid(), "folder": str(Path.cwd()), "env": variables, "authorization": authorization})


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


if __name__ == "__main__":
    server.run("sse" if "sse" in sys.argv else "streamable-http" if port else "stdio")

"""The routes that a page on any site may call. They take a key and no cookie, so a page gets only what its key does."""

from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp, Receive, Scope, Send


def is_for_programs(path: str) -> bool:
    return path.startswith("/v1/") or path == "/mcp"


class AnyOrigin:
    """It stands in front of the Guard, since a preflight has no key, and a page has to read the Guard's refusals."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._open = CORSMiddleware(
            app, allow_origins=["*"], allow_methods=["GET", "POST", "DELETE"], allow_headers=["*"], expose_headers=["*"]
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_open = scope["type"] == "http" and is_for_programs(scope["path"])
        await (self._open if is_open else self._app)(scope, receive, send)

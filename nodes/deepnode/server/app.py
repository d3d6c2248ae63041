"""The web application."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from pathlib import Path

from fastapi import Depends, FastAPI
from fastapi.responses import FileResponse, PlainTextResponse, Response
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles

from deepnode.http_common.access import API
from deepnode.http_common.errors import Refusal, explain_errors
from deepnode.http_common.guard import Guard
from deepnode.http_common.origins import AnyOrigin
from deepnode.http_common.services import Served
from deepnode.publishing import signed_links
from deepnode.publishing.mcp import route as mcp_route
from deepnode.publishing.openai import routes as openai
from deepnode.publishing.page import routes as page
from deepnode.runs.history.objects import Readiness
from deepnode.server.routes import (
    cases,
    catalog,
    conversations,
    copies,
    credentials,
    decisions,
    drafts,
    files,
    handovers,
    inbox,
    kept_files,
    keys,
    models,
    openapi_files,
    promises,
    running_again,
    runs,
    schedules,
    sign_ins,
    telegram,
    tools,
    triggers,
    usage,
    users,
    versions,
    workflows,
)

CANVAS = Path(__file__).parent / "canvas"
NO_CANVAS = (
    "The canvas is missing, because deepnode was installed from source without Node. Install Node 20.19 or "
    "newer and install deepnode again, or install it from a wheel. The API works without it."
)


def has_canvas() -> bool:
    return (CANVAS / "index.html").exists()


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    async with app.state.services.running():
        yield


def _create_app() -> FastAPI:
    app = FastAPI(
        title="deepnode",
        version=version("deepnode"),
        lifespan=_lifespan,
        openapi_url=f"{API}/openapi.json",
        # Their pages load scripts from other hosts.
        docs_url=None,
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
    )
    app.add_middleware(Guard, state=app.state)
    app.add_middleware(AnyOrigin)
    explain_errors(app)

    @app.get(f"{API}/health")
    async def health() -> dict[str, str]:
        """Needs no token."""
        return {"status": "ok"}

    @app.get(f"{API}/ready", responses={503: {"model": Readiness, "description": "No database, or no worker."}})
    async def ready(services: Served, response: Response) -> Readiness:
        """Whether the database answers and a worker is alive, and how many messages wait. Needs no token."""
        readiness = await services.dispatcher.readiness()
        response.status_code = 200 if readiness.worker else 503
        return readiness

    # The Guard checks the token; this dependency only documents it.
    token = Depends(HTTPBearer(auto_error=False))
    refusal = {"model": Refusal, "description": "The request was refused."}
    building = (catalog, tools, openapi_files, workflows, drafts, copies, versions, promises, cases)
    using = (runs, running_again, decisions, inbox, files, kept_files, conversations, handovers, users, usage)
    for subject in (*building, *using, models, credentials, keys, sign_ins, triggers, schedules):
        # With no router in between, which FastAPI would search once more for each request.
        app.include_router(subject.router, prefix=API, dependencies=[token], responses={"4XX": refusal})
    for outside in (triggers.webhook_router, telegram.webhook_router, openai.router, signed_links.router, page.router):
        app.include_router(outside)
    app.router.routes.append(mcp_route.ROUTE)

    if has_canvas():
        app.mount("/assets", StaticFiles(directory=CANVAS / "assets"))
    if page.BUNDLE.exists():
        app.mount("/c/_/assets", StaticFiles(directory=page.BUNDLE / "assets"))

    @app.get("/", include_in_schema=False)
    async def canvas() -> Response:
        return FileResponse(CANVAS / "index.html") if has_canvas() else PlainTextResponse(NO_CANVAS, 503)

    return app


app = _create_app()
"""Before it serves, give it its `state.token` and `state.services`."""

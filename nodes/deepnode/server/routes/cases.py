"""A workflow's test cases: keeping them, making one from a conversation, and running them."""

from typing import Annotated

from fastapi import APIRouter, Header, Request, Response
from fastapi.responses import JSONResponse
from pydantic import Field

from deepnode.cases.format import Case, CaseFile, parse_case_file
from deepnode.cases.library import StoredCases
from deepnode.cases.recording import case_from
from deepnode.cases.suites import Results, SuiteRun
from deepnode.documents.data_files import parse_data
from deepnode.http_common.services import Served
from deepnode.spec import limits
from deepnode.spec.config import NodeConfig

router = APIRouter(tags=["cases"])

# The body is read as a case file is, so YAML works too.
_CASES_BODY = {
    "requestBody": {
        "required": True,
        "content": {"application/json": {"schema": {"$ref": "#/components/schemas/CaseFile"}}},
    }
}


class WhatToTest(NodeConfig):
    cases: list[str] | None = Field(None, description="The ids of the cases to run. By default, all.")
    live: bool = Field(True, description="Whether to run them with the live version too, if the draft differs.")


def _with_revision(stored: StoredCases) -> Response:
    return JSONResponse(stored.document, headers={"etag": f'"{stored.revision}"'})


@router.get("/workflows/{id}/cases", response_model=CaseFile)
async def get_cases(id: str, services: Served) -> Response:
    """The workflow's cases as a case file, with their revision as the ETag."""
    return await services.storage.call_slow(lambda: _with_revision(services.suites.library.get(id)))


@router.put("/workflows/{id}/cases", response_model=CaseFile, openapi_extra=_CASES_BODY)
async def save_cases(
    id: str,
    request: Request,
    services: Served,
    if_match: Annotated[str | None, Header(description="Saves only over this revision.")] = None,
) -> Response:
    """Replaces the workflow's cases with those of a case file, and returns them with their ids."""
    content, expect_json = await request.body(), "json" in request.headers.get("content-type", "")
    over = if_match.removeprefix("W/").strip('"') if if_match else None

    def save() -> Response:
        written = parse_case_file(parse_data(content, limits.CASES_BYTES, expect_json=expect_json))
        return _with_revision(services.suites.save(id, written, over=over))

    return await services.storage.call_slow(save)


@router.post("/runs/{id}/case", response_model=Case, status_code=201, responses={200: {"model": Case}})
async def make_case(id: str, services: Served) -> Response:
    """Adds a case with the conversation up to this run, and its tool results as stubs. A run gives only one case."""

    def make() -> Response:
        made = case_from(services.runs, id)
        with services.storage.database.transaction():
            # Forgetting its user deletes the run before it looks for their cases.
            workflow_id = services.runs.records.get(id, locked=True).workflow_id
            case, is_new = services.suites.library.add(workflow_id, made)
        return JSONResponse(case, 201 if is_new else 200)

    return await services.storage.call_slow(make)


@router.post("/workflows/{id}/test-run", status_code=202)
async def start_tests(id: str, services: Served, body: WhatToTest | None = None) -> SuiteRun:
    """Starts to run the cases with the draft, and with the live version if that differs."""
    body = body or WhatToTest()
    return await services.suites.start(id, body.cases, with_live=body.live)


@router.get("/workflows/{id}/test-run")
async def get_test_run(id: str, services: Served) -> SuiteRun | None:
    """How far the latest run of the cases has come, and what it has cost. Null if there has been none."""
    return await services.call(services.suites.progress, id)


@router.delete("/workflows/{id}/test-run", status_code=204)
async def stop_tests(id: str, services: Served) -> None:
    """Stops the run of the cases. The results so far stay."""
    await services.call(services.suites.ask_to_stop, id)


@router.get("/workflows/{id}/test-results")
async def get_test_results(id: str, services: Served) -> Results:
    """Each case's latest result with the draft and with the live version, and whether it is still current."""
    return await services.storage.call_slow(services.suites.results, id)

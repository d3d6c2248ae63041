"""Every refusal has one shape, and names its cause."""

from collections.abc import Mapping, Sequence
from typing import Literal

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException

from deepnode.spec import errors
from deepnode.spec.secrets import redact
from deepnode.spec.text import clip, well_formed
from deepnode.workflow.library import StaleRevisionError

_STATUS = {
    errors.UnauthorizedError: 401,
    errors.NotFoundError: 404,
    StaleRevisionError: 412,
    errors.ConflictError: 409,
    errors.TooLargeError: 413,
    errors.LimitError: 429,
    errors.InputError: 422,
    errors.DeepNodeError: 503,
}


class WorkflowProblem(BaseModel):
    node: str | None
    setting: str | None
    message: str
    severity: Literal["error", "warning"] = "error"
    suggestion: str | None = Field(default=None, description="A value for the setting that would put it right.")
    code: str = Field(description="The kind of mistake. It stays the same when the message is reworded.")


class Refusal(BaseModel):
    detail: str
    problems: list[WorkflowProblem]


def refusal(
    status: int, detail: str, problems: Sequence[errors.Problem] = (), headers: Mapping[str, str] | None = None
) -> JSONResponse:
    body = {
        "detail": redact(detail),
        "problems": [{**vars(problem), "message": redact(problem.message)} for problem in problems],
    }
    return JSONResponse(well_formed(body), status, headers)


def explain_errors(app: FastAPI) -> None:
    @app.exception_handler(errors.DeepNodeError)
    async def ours(_request: Request, error: errors.DeepNodeError) -> JSONResponse:
        status = next(code for kind, code in _STATUS.items() if isinstance(error, kind))
        return refusal(status, str(error), getattr(error, "problems", ()))

    @app.exception_handler(RequestValidationError)
    async def invalid(_request: Request, error: RequestValidationError) -> JSONResponse:
        for fault in error.errors():
            if fault["type"] == "json_invalid":
                return refusal(422, f"The body is not valid JSON, at character {fault['loc'][-1]}.")
        # FastAPI's own reply would repeat the input, which may be a secret.
        places = [clip(".".join(map(str, fault["loc"][1:] or fault["loc"])), 80) for fault in error.errors()]
        causes = [fault["msg"].removeprefix("Value error, ") for fault in error.errors()]
        faults = [f"{place}: {cause}" for place, cause in zip(places, causes, strict=True)]
        return refusal(422, "; ".join(faults[:20]))

    @app.exception_handler(HTTPException)
    async def http(_request: Request, error: HTTPException) -> JSONResponse:
        return refusal(error.status_code, error.detail, headers=error.headers)

"""Every refusal has one shape, and names its cause."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, Response
from pydantic import BaseModel, Field
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import Scope

from deepnode.http_common.guests_language import language_of
from deepnode.http_common.notice_page import notice_page
from deepnode.languages.catalogues import catalogue_of
from deepnode.languages.notices import Notice
from deepnode.plumbing.redaction import redact
from deepnode.plumbing.text import clip, well_formed
from deepnode.spec import errors
from deepnode.workflow.library import StaleRevisionError


class SlowBodyError(errors.InputError):
    pass


_STATUS = {
    errors.UnauthorizedError: 401,
    errors.ForbiddenError: 403,
    errors.NotFoundError: 404,
    SlowBodyError: 408,
    StaleRevisionError: 412,
    errors.ConflictError: 409,
    errors.TooLargeError: 413,
    errors.LimitError: 429,
    errors.InputError: 422,
    errors.DeepNodeError: 503,
}
_OPENAI_KINDS = {
    401: ("authentication_error", "invalid_api_key"),
    403: ("permission_error", None),
    404: ("invalid_request_error", "not_found"),
    429: ("rate_limit_error", "rate_limit_exceeded"),
}


class WorkflowProblem(BaseModel):
    node: str | None
    setting: str | None
    message: str
    severity: Literal["error", "warning"] = "error"
    suggestion: str | None = Field(default=None, description="A value for the setting that would put it right.")
    code: str = Field(description="The kind of mistake. It stays the same when the message is reworded.")
    mentioned_nodes: list[str] = Field(default=[], description="The ids of the nodes that the message may name.")
    mentioned_keys: list[str] = Field(
        default=[], description="The workflow file's words that the message gives in brackets, after a title."
    )


class Refusal(BaseModel):
    detail: str
    problems: list[WorkflowProblem]


def status_of(error: errors.DeepNodeError) -> int:
    return next(code for kind, code in _STATUS.items() if isinstance(error, kind))


def openai_error(status: int, detail: str) -> dict[str, Any]:
    kind, code = _OPENAI_KINDS.get(status, ("server_error" if status >= 500 else "invalid_request_error", None))
    return {"error": {"message": well_formed(redact(detail)), "type": kind, "param": None, "code": code}}


def _refusal(
    scope: Scope,
    status: int,
    detail: str,
    problems: Sequence[errors.Problem] = (),
    headers: Mapping[str, str] | None = None,
) -> Response:
    headers = {**({"www-authenticate": "Bearer"} if status == 401 else {}), **(headers or {})}
    if status == 408:
        headers["connection"] = "close"
    path, caller = scope["path"], scope.get("caller")
    is_for_guest = path.startswith("/c/") or (caller and caller.audience == "guest")
    if is_for_guest and (problems or status >= 500):
        status, detail, problems = 503, Notice("out_of_order").say(language_of(scope)), ()
    if path.startswith("/v1/"):
        # Without this header, OpenAI's clients send a failed request again, and it would run again.
        return JSONResponse(
            openai_error(status, detail), 400 if status == 422 else status, {**headers, "x-should-retry": "false"}
        )
    if path.startswith("/c/") and path.count("/") == 2:  # A person has opened it.
        language = language_of(scope)
        return notice_page(catalogue_of(language).page["chat"], redact(detail), language, status, headers)
    if status == 401 and not path.startswith("/api/") and Headers(scope=scope).get("sec-fetch-dest") == "document":
        # A browser sends no token with an address that is typed in, so it is the address that is wrong.
        return notice_page("deepnode", "There is no page at this address.", "en", 404, {})
    body = {
        "detail": redact(detail),
        "problems": [{**vars(problem), "message": redact(problem.message)} for problem in problems],
    }
    return JSONResponse(well_formed(body), status, headers)


def refusal_for(scope: Scope, error: errors.DeepNodeError) -> Response:
    return _refusal(scope, status_of(error), error.say(language_of(scope)), getattr(error, "problems", ()))


def explain_errors(app: FastAPI) -> None:
    @app.exception_handler(errors.DeepNodeError)
    async def ours(request: Request, error: errors.DeepNodeError) -> Response:
        return refusal_for(request.scope, error)

    @app.exception_handler(Exception)
    async def unexpected(request: Request, _error: Exception) -> Response:
        return _refusal(request.scope, 500, "The server failed. The cause is in its log.")

    @app.exception_handler(RequestValidationError)
    async def invalid(request: Request, error: RequestValidationError) -> Response:
        for fault in error.errors():
            if fault["type"] == "json_invalid":
                return _refusal(request.scope, 422, f"The body is not valid JSON, at character {fault['loc'][-1]}.")
        # FastAPI's own reply would repeat the input, which may be a secret.
        places = [clip(".".join(map(str, fault["loc"][1:] or fault["loc"])), 80) for fault in error.errors()]
        causes = [fault["msg"].removeprefix("Value error, ") for fault in error.errors()]
        faults = [f"{place}: {cause}" for place, cause in zip(places, causes, strict=True)]
        return _refusal(request.scope, 422, "; ".join(faults[:20]))

    @app.exception_handler(HTTPException)
    async def http(request: Request, error: HTTPException) -> Response:
        return _refusal(request.scope, error.status_code, error.detail, headers=error.headers)

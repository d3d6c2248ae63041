"""Reads a provider client's exception: what kind of failure it is, and what the provider said."""

import re
import time
from collections.abc import Iterator, Mapping
from email.utils import parsedate_to_datetime
from typing import Literal

from langchain_core.exceptions import ContextOverflowError, IncompleteStreamError, ModelError

from deepnode.spec.errors import DeepNodeError
from deepnode.spec.secrets import redact
from deepnode.spec.text import clip

Kind = Literal["overflow", "busy", "unreachable", "cut", "unstreamed", "refused"]
"""`cut` covers every reply that began but cannot be used: the model ran, and another try may work."""

_OVERFLOW = re.compile(
    r"context.length.exceeded|maximum context length|exceeds? the (available )?context|prompt is too long"
    r"|context window|input token count.*exceeds",
    re.IGNORECASE,
)
# By name, because the clients use several HTTP libraries.
_UNREACHABLE = {"ConnectError", "ConnectTimeout", "ConnectionRefusedError", "ClientConnectorError"}
_CUT = {"TransportError", "ClientPayloadError", "ClientConnectionError", "TimeoutError", "ConnectionError"}
_UNREADABLE = {"ValidationError", "OutputParserException", "JSONDecodeError"}
_ADVICE = {
    401: "Check the credential.",
    403: "Check that the credential may use this model.",
    404: "Check the model's name and the address.",
    429: "Wait and try again, or check the account's quota.",
}


class ProviderError(DeepNodeError):
    def __init__(self, model: str, kind: Kind, said: str, status: int | None, retry_after: float | None) -> None:
        self.model = model
        self.kind = kind
        self.said = said
        self.status = status
        self.retry_after = retry_after

    def __str__(self) -> str:
        if self.kind == "unreachable":
            return f"The model '{self.model}' cannot be reached: {self.said} Check its address and that it is up."
        if self.kind == "cut":
            return f"The reply of the model '{self.model}' was cut off or unreadable: {self.said}"
        if self.kind == "unstreamed":
            return f"The model '{self.model}' did not stream its reply."
        advice = _ADVICE.get(self.status or 0, "")
        if self.kind == "overflow":
            advice = "Shorten the prompt, or set 'context_window' to what the model can hold."
        answer = f"answered {self.status}" if self.status else "failed"
        return f"The model '{self.model}' {answer}: {self.said} {advice}".rstrip()


def read_failure(model: str, error: BaseException) -> ProviderError:
    causes = list(_causes(error))
    status = next(filter(None, map(_status, causes)), None)
    said = next(filter(None, map(_provider_message, causes)), None) or str(error) or type(error).__name__
    kind = _kind(causes, status, said)
    if isinstance(error, IncompleteStreamError):
        said = "the stream ended early"
    elif isinstance(error, NotImplementedError):
        said = "it cannot call tools. Wire a model that can, or turn the tools off"
    elif isinstance(error, AttributeError | TypeError | ValueError) and re.search(
        r"'str' object|Unexpected response", said
    ):
        said = "its address answered, but not as a model's API does. Check 'base_url'"
    said = clip(redact(said).strip(), 1000)
    wait = next((seconds for seconds in map(_retry_after, causes) if seconds is not None), None)
    return ProviderError(model, kind, said if said.endswith((".", "!", "?")) else f"{said}.", status, wait)


def _kind(causes: list[BaseException], status: int | None, said: str) -> Kind:
    error = causes[0]
    if isinstance(error, ContextOverflowError) or (status != 429 and _OVERFLOW.search(said)):
        return "overflow"
    if said.startswith("No generations found in stream"):
        return "unstreamed"
    classes = {kind.__name__ for cause in causes for kind in type(cause).__mro__}
    if classes & _UNREACHABLE or "Failed to connect" in said:
        return "unreachable"
    if classes & _CUT:
        return "cut"
    if status:
        return "busy" if status in (408, 409, 429) or status >= 500 else "refused"
    # An error event inside a stream has no status, and the SDKs raise their base APIError for it.
    if classes & {*_UNREADABLE, "APIError"} or (isinstance(error, ModelError) and error.is_retryable):
        return "cut"
    return "refused"


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    for _ in range(8):
        if error is None:
            return
        yield error
        error = error.__cause__


def _status(error: BaseException) -> int | None:
    codes = (getattr(error, name, None) for name in ("status_code", "code"))
    return next((code for code in codes if isinstance(code, int) and 400 <= code < 600), None)


def _provider_message(error: BaseException) -> str | None:
    body = getattr(error, "body", None) or getattr(error, "details", None) or getattr(error, "error", None)
    while isinstance(body, Mapping):
        body = body.get("message") or body.get("error") or body.get("detail")
    return body if isinstance(body, str) else None


def _retry_after(error: BaseException) -> float | None:
    headers = getattr(getattr(error, "response", None), "headers", None) or {}
    if found := re.search(r"retryDelay\W+([\d.]+)s", str(getattr(error, "details", ""))):
        return float(found[1])
    header = str(headers.get("retry-after", "")).strip()
    if re.fullmatch(r"\d+(\.\d+)?", header):
        return float(header)
    try:
        return max(parsedate_to_datetime(header).timestamp() - time.time(), 0)
    except ValueError:
        return None

"""Reads a provider client's exception: what kind of failure it is, and what the provider said."""

import json
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any, Literal

from langchain_core.exceptions import ContextOverflowError, IncompleteStreamError, ModelError

from deepnode.plumbing.redaction import redact
from deepnode.plumbing.text import clip
from deepnode.spec.errors import DeepNodeError

Kind = Literal["overflow", "busy", "unreachable", "silent", "cut", "bad_call", "unstreamed", "unpaid", "refused"]
"""`cut` covers every reply that began but cannot be used: the model ran, and another try may work."""

_OVERFLOW = re.compile(
    r"context.(length|size|window)|(prompt|input|request|conversation|messages?) (is )?too (long|large)"
    r"|(maximum|max) (prompt|input) length|input token count.*exceeds|exceeded model token limit"
    r"|reduce the length of the messages|range of input length|max_new_tokens` must be <=|no user query found"
    r"|payload size exceeds|request exceeds the maximum size|input tokens exceed|too many input tokens",
    re.IGNORECASE,
)
_WINDOW = re.compile(
    r"(?:(?:context|prompt) (?:length|size|window) (?:is |of |\()(?:only )?|n_ctx\W+|\(TPM\): Limit |token limit: "
    r"|tokens allowed \(?|tokens > |must be <= |should be \[1, )(\d{3,})|(\d{3,}) maximum context",
    re.IGNORECASE,
)
_UNPAID = re.compile(
    r"insufficient.(quota|balance|credits|funds)|credit.balance|(spend|spending|usage).limit|more credits|limit: 0\b"
    r"|exceeded_current_quota|PerDay",
    re.IGNORECASE,
)
# Local servers answer these with a 500, though no wait cures them.
_LASTING = re.compile(
    r"--jinja|image input is not supported|missing data required for image|requires more system memory"
    r"|unable to load model|Jinja Exception|roles must alternate",
    re.IGNORECASE,
)
_BAD_CALL = re.compile(r"tool_use_failed|error parsing tool call|failed to parse tool call", re.IGNORECASE)
_ABOUT_A_TOOL = re.compile(r"schema for function|input_schema|function_declarations", re.IGNORECASE)
# By name, because the clients use several HTTP libraries.
_UNREACHABLE = {
    *("ConnectError", "ConnectTimeout", "ConnectionRefusedError", "ClientConnectorError", "ProxyError"),
    *("EndpointConnectionError", "ConnectTimeoutError"),
}
_CUT = {"TransportError", "ClientPayloadError", "ClientConnectionError", "TimeoutError", "ConnectionError"}
_UNREADABLE = {"ValidationError", "OutputParserException", "JSONDecodeError"}
# What the SDKs raise for an error inside a stream, which has no status.
_IN_STREAM = {"APIError", "APIStatusError", "ResponseError"}
_REQUEST_FAULT = re.compile(r"invalid_(request|prompt|encrypted)|content_filter")


class ProviderError(DeepNodeError):
    def __init__(
        self, model: str, kind: Kind, said: str, status: int | None = None, retry_after: float | None = None
    ) -> None:
        self.model = model
        self.kind = kind
        self.said = said
        self.status = status
        self.retry_after = retry_after
        self.advice = ""

    def is_about(self, pattern: str) -> re.Match[str] | None:
        """Whether the request itself was refused, in these words. A tool's schema can hold any word."""
        is_eligible = self.kind == "refused" and not _ABOUT_A_TOOL.search(self.said)
        return re.search(pattern, self.said, re.IGNORECASE) if is_eligible else None

    @property
    def was_turned_down(self) -> bool:
        """Whether no model ran, so that the request costs nothing."""
        return self.kind not in ("cut", "silent", "unstreamed", "bad_call")

    @property
    def window(self) -> int | None:
        """The size that an overflow names as the limit."""
        found = _WINDOW.search(self.said) if self.kind == "overflow" else None
        return int(found[1] or found[2]) if found else None

    def __str__(self) -> str:
        opening = {
            "unreachable": "The model '{}' cannot be reached:",
            "silent": "The model '{}'",
            "cut": "The reply of the model '{}' was cut off or unreadable:",
            "bad_call": "The model '{}' wrote a tool call that its provider could not read:",
            "unstreamed": "The model '{}' did not stream its reply:",
        }.get(self.kind, f"The model '{{}}' answered {self.status}:" if self.status else "The model '{}' failed:")
        return f"{opening.format(self.model)} {self.said} {self.advice}".rstrip()


def read_failure(model: str, error: BaseException) -> ProviderError:
    if isinstance(error, ProviderError):
        return error
    causes = list(_causes(error))
    bodies = [body for cause in causes if (body := _body(cause))]
    status = next(filter(None, map(_status, [*causes, *bodies])), None)
    said = next(filter(None, map(message_in, bodies)), "") or _own_words(causes)
    wait = next((seconds for seconds in map(_retry_after, causes) if seconds is not None), None)
    kind = _kind(causes, status, said, " ".join([said, *_labels(bodies)]), wait)
    said = clip(redact(said).strip(), 1000)
    return ProviderError(model, kind, said if said.endswith((".", "!", "?")) else f"{said}.", status, wait)


def _own_words(causes: list[BaseException]) -> str:
    error = causes[0]
    if isinstance(error, IncompleteStreamError):
        return "the stream ended early"
    if isinstance(error, NotImplementedError):
        return "it cannot call tools. Connect a model that can, or turn the tools off"
    if isinstance(error, AttributeError | TypeError | ValueError) and re.search(
        r"'str' object|Unexpected response", str(error)
    ):
        return "its URL answered, but not as a model's API does. Check 'base_url'"
    # "Connection error." hides a certificate that is not trusted.
    certificate = next((str(cause) for cause in causes if "CERTIFICATE" in str(cause)), "")
    return certificate or str(error) or type(error).__name__


def _kind(causes: list[BaseException], status: int | None, said: str, everything: str, wait: float | None) -> Kind:
    error = causes[0]
    if _BAD_CALL.search(everything):  # First, because its message quotes the model, which can write anything.
        return "bad_call"
    if status == 402 and wait is not None:  # OpenRouter holds credit back for the calls in flight.
        return "busy"
    unquoted = "" if _ABOUT_A_TOOL.search(said) else said
    is_too_large = status == 413 or "request too large" in said.lower()
    if is_too_large or isinstance(error, ContextOverflowError) or (status != 429 and _OVERFLOW.search(unquoted)):
        return "overflow"
    if status == 402 or _UNPAID.search(everything):
        return "unpaid"
    if _LASTING.search(said):
        return "refused"
    if said.startswith("No generations found in stream"):
        return "unstreamed"
    classes = {kind.__name__ for cause in causes for kind in type(cause).__mro__}
    if classes & _UNREACHABLE or "Failed to connect" in said:
        return "refused" if "CERTIFICATE" in said else "unreachable"
    if classes & _CUT:
        return "cut"
    if status:
        return "busy" if status in (408, 409, 429, 498) or (status >= 500 and status != 501) else "refused"
    is_temporary = classes & (_UNREADABLE | _IN_STREAM) or (isinstance(error, ModelError) and error.is_retryable)
    return "cut" if is_temporary and not _REQUEST_FAULT.search(everything) else "refused"


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    for _ in range(8):
        if error is None:
            return
        yield error
        error = error.__cause__


def _body(error: BaseException) -> Any:
    """The last is an error that came in a reply with status 200."""
    inside = error.args[0] if error.args and isinstance(error.args[0], Mapping) else None
    return getattr(error, "body", None) or getattr(error, "details", None) or getattr(error, "error", None) or inside


def _labels(body: Any) -> Iterator[str]:
    """An error's codes and types. The rest of its body may echo the conversation."""
    if isinstance(body, Mapping):
        yield from (str(body[key]) for key in ("code", "type", "error_type", "quotaId") if body.get(key))
        body = [body.get(key) for key in ("error", "metadata", "details", "violations")]
    for part in body if isinstance(body, list) else ():
        yield from _labels(part)


def _status(source: object) -> int | None:
    if isinstance(response := getattr(source, "response", None), Mapping):  # As Amazon's SDK gives it.
        source = response.get("ResponseMetadata")
    names = ("status_code", "code", "HTTPStatusCode")
    codes = (source.get(name) if isinstance(source, Mapping) else getattr(source, name, None) for name in names)
    return next((code for code in codes if isinstance(code, int) and 400 <= code < 600), None)


def message_in(body: Any) -> str:
    """The sentence in an error's body, however the provider wraps it."""
    if isinstance(body, str):
        with suppress(ValueError):
            return message_in(json.loads(body)) or body
        return body
    if isinstance(body, list):
        return " ".join(filter(None, map(message_in, body[:5])))
    if not isinstance(body, Mapping):
        return ""
    if "msg" in body:  # Pydantic's, as Mistral and vLLM pass it on.
        return f"{'.'.join(map(str, body.get('loc', ())))}: {body['msg']}"
    said = message_in(body.get("message") or body.get("error") or body.get("detail"))
    # OpenRouter's own message is "Provider returned error".
    cause = message_in(body["metadata"].get("raw")) if isinstance(body.get("metadata"), Mapping) else ""
    return f"{said}: {cause}" if cause else said


def _retry_after(error: BaseException) -> float | None:
    headers = getattr(getattr(error, "response", None), "headers", None) or {}
    if found := re.search(r"retryDelay\W+([\d.]+)s", str(getattr(error, "details", ""))):
        return float(found[1])
    for name, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        if re.fullmatch(r"\d+(\.\d+)?", header := str(headers.get(name, "")).strip()):
            return float(header) / per_second
    try:
        return max(parsedate_to_datetime(header).timestamp() - time.time(), 0)
    except ValueError:
        return None

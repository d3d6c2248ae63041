"""Checks the URLs and headers that people type into settings. A workflow file must never hold a secret."""

import re
from typing import Annotated
from urllib.parse import parse_qsl, urlsplit

from pydantic import AfterValidator

from deepnode.spec.config import Name, Trimmed

SECRET_NAME = re.compile(
    r"^(?!.*(idempotency|cache|partition|routing|max))"
    r"(.*(authorization|auth|key|token|secret|password|cookie|signature)|sig|code)$",
    re.IGNORECASE,
)
_HEADER_NAME = r"[A-Za-z0-9_.-]+"
_SET_BY_THE_CLIENT = ("host", "content-length", "content-type", "transfer-encoding", "connection")


def exact_url(url: str) -> str:
    """The URL as it was typed, with its query and its last slash."""
    if not url:
        return url
    try:
        parts = urlsplit(url)
        is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_valid = False
    if not is_valid or " " in url or not url.isprintable():
        raise ValueError("this is not a URL. It should look like http://localhost:8080/v1.")
    if parts.username or parts.password or any(SECRET_NAME.search(name) for name, _ in parse_qsl(parts.query)):
        raise ValueError("the URL must not hold a password or a key. Store the key as a credential.")
    return url


def clean_url(url: str) -> str:
    """A URL that paths are appended to."""
    if urlsplit(exact_url(url)).query:
        raise ValueError("the URL must not hold a query. Remove the ? and all after it.")
    return url.rstrip("/")


def is_free_header(name: str) -> bool:
    """Whether a setting or an argument may fill it."""
    is_taken = SECRET_NAME.search(name) or name.lower() in _SET_BY_THE_CLIENT
    return bool(re.fullmatch(_HEADER_NAME, name)) and not is_taken


def _checked_headers(headers: dict[str, str]) -> dict[str, str]:
    for name, value in headers.items():
        if not re.fullmatch(_HEADER_NAME, name):
            raise ValueError("a header's name has only letters, digits and '-', such as X-Title.")
        if SECRET_NAME.search(name):
            raise ValueError(
                f"'{name}' would put a secret into the workflow. Store the key as a credential, which is sent in "
                "the service's usual header. A second key cannot be sent."
            )
        if name.lower() in _SET_BY_THE_CLIENT:
            raise ValueError(f"'{name}' is set for each request, and cannot be changed. Remove it.")
        if not (value.isascii() and value.isprintable()):
            raise ValueError(f"the value of '{name}' must be one line of ASCII text.")
    return headers


Headers = Annotated[dict[Name, Trimmed], AfterValidator(_checked_headers)]

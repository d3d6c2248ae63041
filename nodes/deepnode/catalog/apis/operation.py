"""One typed call of an API, and the request that its arguments make."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal
from urllib.parse import parse_qsl, quote, urlencode

from deepnode.catalog.apis.escaping import UnsendableError, form_pairs, in_header, joined, segment
from deepnode.catalog.fixed_arguments import fixed_name

Location = Literal["path", "query", "header", "body", "whole_body"]

JSON = "application/json"
FORM = "application/x-www-form-urlencoded"
LONGEST_PATH = 2000
PLACEHOLDER = re.compile(r"\{([^{}]+)\}")


@dataclass(frozen=True)
class Argument:
    name: str
    """As the model and the rules know it."""
    sent_as: str
    location: Location
    schema: Mapping[str, Any]
    is_required: bool = False
    separator: str = ""
    """What joins a list into one value. Without it, the name is repeated."""
    numbers_items: bool = False
    """Whether a list is sent as `name[0]`, `name[1]` and so on."""


@dataclass(frozen=True)
class Operation:
    name: str
    description: str
    method: str
    path: str
    arguments: Sequence[Argument]
    body_type: str = ""
    """Empty if it has no body."""
    needs_body: bool = False

    def fixed_by(self, fixed_arguments: Mapping[str, str]) -> dict[str, str]:
        """The expression of each argument that is fixed. A name that it has in two places is fixed in both."""
        names = {
            each.name: fixed_name(fixed_arguments, each.sent_as) or fixed_name(fixed_arguments, each.name)
            for each in self.arguments
        }
        return {argument: fixed_arguments[name] for argument, name in names.items() if name}


class ArgumentError(ValueError):
    def __init__(self, name: str, cause: object) -> None:
        super().__init__(f"{name}: {cause}.")
        self.name = name


@dataclass
class Request:
    path: str
    query: list[tuple[str, str]] = field(default_factory=list)
    headers: dict[str, str] = field(default_factory=dict)
    body: bytes = b""

    def address(self, base_url: str) -> str:
        root, _, own_query = base_url.partition("#")[0].partition("?")
        query = "&".join(filter(None, [own_query, urlencode(self.query, quote_via=quote)]))
        return (root.rstrip("/") + self.path if self.path else root) + (f"?{query}" if query else "")


def path_mistake(path: str) -> str:
    """Why this cannot follow a base URL, or nothing."""
    if len(path) > LONGEST_PATH:
        return f"a path has at most {LONGEST_PATH:,} characters"
    bare = PLACEHOLDER.sub("x", path)
    if not bare.startswith("/") or re.search(r"[{}?#\\\s]|\.\.|//", bare) or not bare.isprintable():
        return "a path starts with a slash, and has no query, space or '..'"
    return ""


def without_settled(operation: Operation, base_url: str, headers: list[str]) -> Operation:
    """Without the arguments that the base URL's query or a header has already. A server might take the later one."""
    settled = {("query", name.casefold()) for name, _ in parse_qsl(base_url.partition("?")[2], keep_blank_values=True)}
    settled |= {("header", name.casefold()) for name in headers}
    left = [each for each in operation.arguments if (each.location, each.sent_as.casefold()) not in settled]
    return replace(operation, arguments=left)


def request_for(operation: Operation, values: Mapping[str, Any]) -> Request:
    """Raises an ArgumentError for a value that cannot be kept in its place."""
    request, segments = Request(operation.path), {}
    fields: dict[str, Any] = {}
    form: list[tuple[str, str]] = []
    for argument in (each for each in operation.arguments if each.name in values):
        value = values[argument.name]
        try:
            if argument.separator and isinstance(value, list):
                value = joined(value, argument.separator)
            match argument.location:
                case "path":
                    segments[argument.sent_as] = segment(value)
                case "query":
                    request.query += _pairs(argument, value)
                case "header":
                    request.headers[argument.sent_as] = in_header(value)
                case "body" if operation.body_type == FORM:
                    form += _pairs(argument, value)
                case "body":
                    fields[argument.sent_as] = value
                case "whole_body":
                    request.body = json.dumps(value).encode()
        except UnsendableError as error:
            raise ArgumentError(argument.name, error) from None
    request.path = PLACEHOLDER.sub(lambda found: segments[found[1]], operation.path)
    if operation.body_type == FORM:
        request.body = urlencode(form).encode()
    elif not request.body and (fields or operation.needs_body):
        request.body = json.dumps(fields).encode()
    return request


def _pairs(argument: Argument, value: Any) -> Iterator[tuple[str, str]]:
    return form_pairs(argument.sent_as, value, numbers_items=argument.numbers_items)

"""The typed `parameters` of an `http_request`, and the operation that they make with its `path`."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field

from deepnode import Hint, NodeConfig
from deepnode.catalog.apis.operation import PLACEHOLDER, Argument, Location, path_mistake
from deepnode.catalog.argument_aliases import argument_aliases
from deepnode.catalog.fixed_arguments import fixed_name
from deepnode.kit import Name, Trimmed

_TYPES = {
    "string": "Text",
    "number": "Number",
    "integer": "Whole number",
    "boolean": "Yes or no",
    "array": "List of texts",
    "object": "Object",
}
_PLACES = {"auto": "Where the method suggests", "query": "The query", "body": "The body"}


class Parameter(NodeConfig):
    """One argument of the tool."""

    name: Name = Field(max_length=64, title="Name", description="The parameter's name in the API.")
    type: Annotated[Literal["string", "number", "integer", "boolean", "array", "object"], Hint(labels=_TYPES)] = Field(
        "string",
        title="Type",
        description="The kind of value that the parameter takes. A call with another kind is not sent.",
    )
    description: Annotated[Trimmed, Hint("line")] = Field(
        "", title="Description", description="Tells the agent what to put in this parameter."
    )
    required: bool = Field(
        True,
        title="Required",
        description="The agent has to give this parameter. One that appears in the path is always required.",
    )
    location: Annotated[Literal["auto", "query", "body"], Hint(advanced=True, labels=_PLACES)] = Field(
        "auto",
        title="Sent in",
        description="Where the parameter goes, unless it appears in the path. By default, that is the body of a POST, "
        "PUT or PATCH, and the query of any other request.",
    )

    def as_schema(self) -> dict[str, Any]:
        items = {"items": {"type": "string"}} if self.type == "array" else {}
        return {"type": self.type, **items, **({"description": self.description} if self.description else {})}


def _checked_path(path: str) -> str:
    if "{{" in path:
        raise ValueError("no expression is read here. Write {customer_id}, and add that name to the fixed arguments.")
    path = f"/{path}" if path and not path.startswith("/") else path
    if mistake := path and path_mistake(path):
        raise ValueError(f"{mistake}. Write it like /orders/{{order_id}}.")
    return path


Path = Annotated[Trimmed, AfterValidator(_checked_path)]


def arguments_of(method: str, path: str, parameters: Sequence[Parameter], fixed: Mapping[str, str]) -> list[Argument]:
    """A name that only the path has is required text, and one that is only fixed has the type of its value."""
    found = list(_arguments(method, PLACEHOLDER.findall(path), parameters, fixed))
    aliases = argument_aliases(name for name, *_ in found)
    return [Argument(aliases.get(name, name), name, *rest) for name, *rest in found]  # type: ignore[arg-type]


def _arguments(
    method: str, in_path: Sequence[str], parameters: Sequence[Parameter], fixed: Mapping[str, str]
) -> Iterator[tuple[str, Location, dict[str, Any], bool]]:
    usual: Location = "body" if method in ("POST", "PUT", "PATCH") else "query"
    listed = {each.name: each for each in parameters}
    for name in dict.fromkeys(in_path):
        yield name, "path", listed[name].as_schema() if name in listed else {"type": "string"}, True
    for name, each in listed.items():
        if name not in in_path:
            yield name, usual if each.location == "auto" else each.location, each.as_schema(), each.required
    placed = {fixed_name(fixed, name) for name in (*in_path, *listed)}
    yield from ((name, usual, {}, True) for name in fixed if name not in placed)

"""From a saved file, JSON or YAML in any usual encoding, to plain data within the limits."""

import json
import re
from typing import Any, ClassVar

import yaml

from deepnode.documents.encoding import decode_text
from deepnode.plumbing.readers.jobs import JobError, Output
from deepnode.plumbing.readers.pool import in_reader
from deepnode.plumbing.text import well_formed
from deepnode.spec import limits
from deepnode.spec.errors import InputError, TooLargeError

_TOO_DEEP = f"The file is nested deeper than the limit of {limits.WORKFLOW_DEPTH} levels."
# YAML can take over a hundred times its size in memory, and a second of CPU time for each half megabyte.
_LIGHT_YAML_CHARACTERS = 100_000
_SafeLoader: Any = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


class _Loader(_SafeLoader):  # type: ignore[misc]
    """Reads plain values as JSON does, so `no`, `off`, `007`, `1:30` and dates stay as they were typed."""

    yaml_implicit_resolvers: ClassVar[dict[str, Any]] = {}

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        seen = set()
        for key, _ in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise InputError(
                    f"Line {key.start_mark.line + 1}: a value that starts with a brace needs quotes in YAML, "
                    'as in text: "{{ agent.output }}".'
                )
            if key.value in seen:
                raise InputError(f"Line {key.start_mark.line + 1}: the key '{key.value}' is there twice. Keep one.")
            seen.add(key.value)
        return super().construct_mapping(node, deep)


for _tag, _pattern in {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"-?(0|[1-9][0-9]{0,17})",
    "float": r"-?[0-9]+\.[0-9]+",
    "merge": r"<<",
}.items():
    _Loader.add_implicit_resolver(f"tag:yaml.org,2002:{_tag}", re.compile(rf"(?:{_pattern})$"), None)


def _too_large(limit: int) -> str:
    return f"The file is larger than the limit of {limit // limits.MEGABYTE} MB"


def parse_data(content: bytes, limit: int, *, expect_json: bool = False) -> Any:
    if len(content) > limit:
        raise TooLargeError(f"{_too_large(limit)}.")
    text = decode_text(content)
    if text is None:
        raise InputError("The file is not a text file. Save it as JSON or YAML.")
    if not text.strip():
        raise InputError("The file is empty.")
    # Copied out of a chat, a file keeps its Markdown fence. The lines keep their numbers.
    if fenced := re.fullmatch(r"(\s*)```\w*(\r?\n.*)```\s*", text, re.DOTALL):
        text = fenced[1] + fenced[2]
    try:
        document = _parse_json(text)
    except InputError:
        raise
    except ValueError as error:
        if expect_json:
            raise InputError(_json_message(error, text)) from None
        document = _parse_yaml(text, limit) if len(text) <= _LIGHT_YAML_CHARACTERS else _parse_in_reader(text, limit)
    _check_values(document)
    return well_formed(document)


def _parse_json(text: str) -> Any:
    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for key, value in pairs:
            if key in found:
                raise InputError(f"The key '{key}' is there twice in one object. Keep one.")
            found[key] = value
        return found

    try:
        return json.loads(text, object_pairs_hook=without_repeats, parse_constant=str, strict=False)
    except RecursionError:
        raise InputError(_TOO_DEEP) from None


def _json_message(error: ValueError, text: str) -> str:
    if not isinstance(error, json.JSONDecodeError):
        return f"The file is not valid JSON: {error}."
    here = text[error.pos : error.pos + 1]
    if here in ("}", "]") and text[: error.pos].rstrip().endswith(","):
        cause = "a comma is not allowed before a closing bracket"
    elif here == "\N{NO-BREAK SPACE}":
        cause = "this is a no-break space; type an ordinary one"
    elif here in ("/", "#"):
        cause = "JSON has no comments; remove it, or use YAML"
    elif here and here in "'\N{LEFT DOUBLE QUOTATION MARK}\N{RIGHT DOUBLE QUOTATION MARK}":
        cause = 'JSON needs straight double quotes (")'
    else:
        cause = error.msg[0].lower() + error.msg[1:]
    return f"The file is not valid JSON at line {error.lineno}, column {error.colno}: {cause}."


def _parse_yaml(text: str, limit: int) -> Any:
    try:
        _check_expansion(text, limit)
        documents = [document for document in yaml.load_all(text, _Loader) if document is not None]
    except yaml.MarkedYAMLError as error:
        if "nesting depth" in str(error.problem):
            raise InputError(_TOO_DEEP) from None
        mark = error.problem_mark
        place = f" at line {mark.line + 1}, column {mark.column + 1}" if mark else ""
        usual = "Indent with spaces, and put quotes around a value that holds ': ' or starts with a brace."
        fix = _no_break_space(text) or usual
        raise InputError(f"The file is not valid YAML{place}: {error.problem}. {fix}") from None
    except InputError:
        raise
    except (yaml.YAMLError, ValueError, KeyError, AttributeError) as error:
        raise InputError(f"The file is not valid YAML: {str(error).splitlines()[0]}.") from None
    if len(documents) > 1:
        raise InputError("The file holds several YAML documents. Keep one in each file.")
    if documents and isinstance(documents[0], str) and (fix := _no_break_space(text)):
        raise InputError(fix)
    return documents[0] if documents else None


def _parse_in_reader(text: str, limit: int) -> Any:
    try:
        result = in_reader(_yaml_as_json, text, limit)
    except JobError as error:
        raise InputError(f"The file cannot be read: {error}. Save it as JSON, or make it smaller.") from None
    if refusal := result.value:
        raise (TooLargeError if refusal["is_too_large"] else InputError)(refusal["message"])
    return json.loads(result.data.read())


def _yaml_as_json(text: str, limit: int) -> Output:
    """A reader's job."""
    try:
        document = _parse_yaml(text, limit)
        _check_values(document)
    except InputError as error:
        return Output(b"", {"message": str(error), "is_too_large": isinstance(error, TooLargeError)})
    return Output(json.dumps(document).encode())


def _no_break_space(text: str) -> str:
    """Text that is copied from a web page often has these, and YAML reads them as letters."""
    lines = (number for number, line in enumerate(text.split("\n"), 1) if re.search(r"(^[ -]*|:)\xa0", line))
    return next((f"Line {number} has a no-break space. Type an ordinary space there." for number in lines), "")


def _check_expansion(text: str, limit: int) -> None:
    """Measures the document with its aliases written out, without building it."""
    size = 0
    anchors: dict[str, int] = {}
    open_collections: list[tuple[str | None, int]] = []
    for event in yaml.parse(text, _Loader):
        if isinstance(event, yaml.AliasEvent):
            if any(anchor == event.anchor for anchor, _ in open_collections):
                raise InputError(_TOO_DEEP)
            size += anchors.get(event.anchor or "", 0)
        elif isinstance(event, yaml.ScalarEvent):
            size += len(event.value) + 1
            anchors[event.anchor or ""] = len(event.value) + 1
        elif isinstance(event, yaml.CollectionStartEvent):
            open_collections.append((event.anchor, size))
            size += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = open_collections.pop()
            anchors[anchor or ""] = size - start
        if size > limit:
            raise TooLargeError(f"{_too_large(limit)} once its aliases are written out.")
        if len(open_collections) > limits.WORKFLOW_DEPTH:
            raise InputError(_TOO_DEEP)


def _check_values(document: Any) -> None:
    level = [document]
    for _ in range(limits.WORKFLOW_DEPTH + 1):
        for value in level:
            if not isinstance(value, dict | list | str | int | float | None):
                raise InputError(f"The file holds a value of the type {type(value).__name__}. Write it as text.")
        collections = [value for value in level if isinstance(value, dict | list)]
        if not collections:
            return
        level = [item for value in collections for item in (value.values() if isinstance(value, dict) else value)]
    raise InputError(_TOO_DEEP)

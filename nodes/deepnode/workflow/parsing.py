"""Reads a workflow or a file of cases."""

from pathlib import Path
from typing import Any

from deepnode.documents.data_files import parse_data
from deepnode.spec import limits
from deepnode.spec.errors import InputError


def read_document(path: Path, what: str = "workflow", most_bytes: int = limits.WORKFLOW_BYTES) -> Any:
    try:
        with path.open("rb") as file:
            content = file.read(most_bytes + 1)
    except OSError as error:
        raise InputError(f"Cannot read the {what} file {path}: {error.strerror}.") from None
    return parse_data(content, most_bytes, expect_json=path.suffix.lower() == ".json")


def parse_document(content: bytes, *, expect_json: bool = False) -> Any:
    return parse_data(content, limits.WORKFLOW_BYTES, expect_json=expect_json)

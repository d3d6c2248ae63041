"""A host shows one text, and has no place for a remark beside it."""

from collections.abc import Mapping
from typing import Any


def answer_to_show(result: Mapping[str, Any]) -> str:
    """An answer that a limit has forced ends with the warning that says so, unless it is JSON for a program."""
    is_forced = result["_status"] == "completed" and result["_ending"] == "limit" and result["data"] is None
    return "\n\n".join([result["output"], *(result["_warnings"][-1:] if is_forced else ())])

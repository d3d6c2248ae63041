"""A lookup's query and its results, whichever tool it is."""

import hashlib
import json
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from langchain_core.messages import ToolMessage
from pydantic import ValidationError

from deepnode.spec.lookups import Source

_QUERY_KEYS = ("query", "q", "search_query", "search", "question", "keywords")
_FILLER = frozenset(
    "a an the of in on at for about is are was were be do does did what which who whats how me please find "  # noqa: SIM905
    "search tell show information info regarding and its s".split()
)
_TOO_MANY = 30


def query_key(args: Mapping[str, Any]) -> str | None:
    """The argument that holds free text to search for. A URL or an id is not one."""
    return next((key for key in _QUERY_KEYS if isinstance(args.get(key), str)), None)


def gist(tool: str, args: Mapping[str, Any]) -> str:
    """The same for calls that differ only in word order, case, plurals or filler. A new word is a new search."""
    key = query_key(args)
    # "to" and "from" stay with their word, or a trip and its return would be one search.
    words = (
        re.findall(r"(?:\b(?:to|from|than|not|without) )?-?\w[\w+#]*(?:\.\w+)*", args[key].casefold()) if key else []
    )
    stems = {re.sub(r"(?<=[a-z]{3})(ies|y|es|e|s|ing|ed)$", "", word) for word in words if word not in _FILLER}
    call = json.dumps([tool, {**args, **({key: sorted(stems)} if key and stems else {})}], sort_keys=True, default=str)
    return hashlib.sha256(call.encode()).hexdigest()


def sources_in(result: ToolMessage) -> list[Source]:
    """A list in the artifact or as JSON gives one each. Other text is one source."""
    listed: Any = result.artifact
    if not isinstance(listed, list):
        with suppress(ValueError, RecursionError):
            listed = json.loads(result.text)
    listed = listed.get("results") if isinstance(listed, dict) else listed
    is_list = isinstance(listed, list) and all(isinstance(each, dict | str) for each in listed)
    if not is_list or len(listed) > _TOO_MANY:
        return [Source(text=str(result.text))]
    sources = [Source(text=each) if isinstance(each, str) else _source(each) for each in listed]
    # A tool that opens one page has its text in the result alone.
    is_a_page = len(sources) == 1 and listed is result.artifact and not sources[0].text
    return [sources[0].model_copy(update={"text": str(result.text)})] if is_a_page else sources


def _source(fields: dict[str, Any]) -> Source:
    if fields.keys() <= Source.model_fields.keys():
        with suppress(ValidationError):
            return Source(**fields)
    rest = {key: value for key, value in fields.items() if key not in ("title", "url")}
    text = str(*rest.values()) if len(rest) <= 1 else json.dumps(rest, ensure_ascii=False, default=str)
    return Source(title=str(fields.get("title") or ""), url=str(fields.get("url") or ""), text=text)

"""An OpenAPI 3 file and its operations. Each is read only when it is wanted, so a bad one spoils no other."""

import asyncio
import hashlib
import json
import re
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import lru_cache
from typing import Any
from urllib.parse import urljoin

from deepnode import InputError
from deepnode.catalog.apis.operation import LONGEST_PATH, PLACEHOLDER, Operation
from deepnode.catalog.openapi.operations import operation_of, standing_alone
from deepnode.catalog.openapi.schemas import CannotOfferError, Inliner, Schema, as_list, as_object, one_line
from deepnode.catalog.web.addresses import host_entry
from deepnode.kit import OPENAPI_BYTES, clip, parse_data

_METHODS = ("get", "head", "post", "put", "patch", "delete")
_LONGEST_NAME = 64


def tool_name(operation_id: str) -> str:
    """One that every provider takes. A name that does already stays as it is."""
    name = re.sub(r"[^A-Za-z0-9_-]+", "_", operation_id)
    name = name if re.match("[A-Za-z_]", name) else f"_{name}"
    if len(name) <= _LONGEST_NAME:
        return name
    return f"{name[: _LONGEST_NAME - 9]}_{hashlib.sha256(name.encode()).hexdigest()[:8]}"


@dataclass(frozen=True)
class Entry:
    name: str
    method: str
    path: str
    shared: Schema
    """What its path says for all methods."""
    given: Any

    @property
    def summary(self) -> str:
        given = self.given if isinstance(self.given, dict) else {}
        return one_line(given.get("summary") or given.get("description"), 120)


class Document:
    def __init__(self, data: Any) -> None:
        if isinstance(data, dict) and "swagger" in data:
            raise InputError("This is a Swagger 2 file. Convert it to OpenAPI 3.")
        if not isinstance(data, dict) or not str(data.get("openapi")).startswith("3"):
            raise InputError("This is not an OpenAPI 3 file, which has a line such as openapi: 3.1.0.")
        if not isinstance(data.get("paths"), dict):
            raise InputError("The file has no 'paths', so it describes no operation.")
        self._data = data
        self.title = one_line(data["info"].get("title"), 100) if isinstance(data.get("info"), dict) else ""
        self.unreadable_paths: list[str] = []
        """A sentence about each."""
        self.entries: dict[str, Entry] = {}
        for path, method, shared in self._listed():
            name = self._name_for(shared[method], method, path)
            self.entries[name] = Entry(name, method.upper(), path, shared, shared[method])

    def _listed(self) -> Iterator[tuple[str, str, Schema]]:
        inliner = Inliner(self._data)
        for path, given in ((str(path), given) for path, given in self._data["paths"].items()):
            try:
                shared = {} if path.startswith("x-") else inliner.resolved(given, "it")
            except CannotOfferError as cause:
                self.unreadable_paths.append(f"The path {clip(path, 100)} is left out: {cause}.")
            else:
                yield from ((path, method, shared) for method in _METHODS if method in shared)

    def _name_for(self, given: Any, method: str, path: str) -> str:
        own = given.get("operationId") if isinstance(given, dict) else None
        by_path = "_".join([method, *re.findall(r"[A-Za-z0-9]+", path)])
        names = map(tool_name, [*([str(own)] if own else []), by_path, f"{by_path}_{len(self.entries)}"])
        return next((name for name in names if name not in self.entries), f"_{len(self.entries)}")

    def _alone(self, entry: Entry) -> Schema:
        return standing_alone(Inliner(self._data), entry.shared, as_object(entry.given, "it"), entry.method)

    def operation(self, name: str) -> Operation:
        """Raises a CannotOfferError."""
        entry = self.entries[name]
        # Some files tell two uses of one path apart by a fragment, which is never sent.
        return operation_of(name, entry.method, entry.path.partition("#")[0], self._alone(entry))

    def server(self, found_at: str = "") -> str:
        """The first that the file names, with its variables at their defaults."""
        first = next((each for each in as_list(self._data.get("servers")) if isinstance(each, dict)), {})

        def default_of(found: re.Match[str]) -> str:
            try:
                return str(first["variables"][found[1]]["default"])[:LONGEST_PATH]
            except (KeyError, TypeError):
                return found[0]

        try:
            return urljoin(found_at, PLACEHOLDER.sub(default_of, str(first.get("url") or "/")[:LONGEST_PATH])).rstrip(
                "/"
            )
        except ValueError:
            return ""

    def excerpt(self, names: Iterable[str]) -> str:
        """A file that gives the same tools for these operations, and has nothing else."""
        paths: dict[str, Schema] = {}
        for entry in (self.entries[name] for name in names):
            paths.setdefault(entry.path, {})[entry.method.lower()] = {"operationId": entry.name, **self._alone(entry)}
        info = {"title": self.title, "version": "excerpt"}
        return json.dumps({"openapi": "3.1.0", "info": info, "servers": [{"url": self.server()}], "paths": paths})


def is_url(spec: str) -> bool:
    return spec.startswith(("http://", "https://"))


@lru_cache(maxsize=4)
def document_in(content: str | bytes) -> Document:
    return Document(parse_data(content.encode() if isinstance(content, str) else content, OPENAPI_BYTES))


def load(spec: str) -> Document:
    """Blocking. A URL is fetched, and may redirect only within its host."""
    if not is_url(spec):
        return document_in(spec)
    with ThreadPoolExecutor(1) as thread:  # The caller's thread may have an event loop at work.
        return document_in(thread.submit(asyncio.run, _fetched(spec)).result())


async def _fetched(url: str) -> bytes:
    from deepnode.catalog.web.requests import Route, WebError, guarded_request

    try:
        page = await guarded_request("GET", url, Route([host_entry(url)]))
    except WebError as error:
        is_redirect = "allowed_hosts" in str(error)
        cause = "It redirects to another host. Give the URL that it leads to." if is_redirect else error
        raise InputError(f"The file cannot be fetched. {cause}") from None
    if page.status != 200:
        raise InputError(f"The file cannot be fetched: HTTP {page.status} {page.reason}. Check the URL.")
    return page.content

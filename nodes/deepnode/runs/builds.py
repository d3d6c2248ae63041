"""Validates and builds each version of a workflow once."""

import asyncio
from pathlib import Path
from typing import Any

from deepnode.storage.storage import Storage
from deepnode.workflow.building import BuiltWorkflow, build_workflow
from deepnode.workflow.validation import ValidWorkflow, digest_of, validate

_KEPT = 64


class Builds:
    def __init__(self, storage: Storage) -> None:
        self._storage = storage
        self._built: dict[tuple[str, Path, bytes], BuiltWorkflow] = {}
        self._building = asyncio.Lock()

    async def validate(self, document: Any) -> ValidWorkflow:
        digest = digest_of(document)
        known = (built.workflow for (key, *_), built in self._built.items() if key == digest)
        return next(known, None) or await asyncio.to_thread(validate, document)

    async def build(self, workflow: ValidWorkflow, base_dir: Path, credentials_version: bytes) -> BuiltWorkflow:
        key = (workflow.digest, base_dir, credentials_version)
        if built := self._built.pop(key, None):
            return self._built.setdefault(key, built)
        # One at a time, so that requests that arrive together share a build.
        async with self._building:
            built = self._built.pop(key, None)
            self._built[key] = built or await asyncio.to_thread(build_workflow, workflow, self._storage, base_dir)
            if len(self._built) > _KEPT:
                del self._built[next(iter(self._built))]
            return self._built[key]

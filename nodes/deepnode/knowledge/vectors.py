"""Search by meaning: the passages' embeddings, kept in the index."""

import asyncio
from typing import Any

import numpy as np
from cachetools import LRUCache
from filelock import AsyncFileLock

from deepnode import Embedder
from deepnode.knowledge.index import Hit, Index
from deepnode.knowledge.passages import Passage

# The most that Hugging Face's server takes by default.
_AT_ONCE = 32
_CANDIDATES = 200
_MISSING = """
SELECT id, path, line, place, text FROM passages
WHERE id > ? AND NOT EXISTS (SELECT 1 FROM embeddings WHERE digest = passages.digest AND model = ?) ORDER BY id LIMIT ?
"""
# Only if the passage is still there, so that nothing is left of a deleted one.
_STORE = "REPLACE INTO embeddings SELECT digest, ?, ? FROM passages WHERE path = ? AND digest = ? LIMIT 1"
_VECTORS = "SELECT id, vector FROM passages CROSS JOIN embeddings USING (digest) WHERE model = ?"
# In memory, one bit stands for each number. That narrows the search, and the stored vectors then decide.
_signs: LRUCache[tuple[Index, str], tuple[int, Any, Any]] = LRUCache(16)


def _unit(vector: Any) -> Any:
    values = np.asarray(vector, np.float32)
    return values / (np.linalg.norm(values) or 1)


class Vectors:
    def __init__(self, index: Index, embedder: Embedder) -> None:
        self._index = index
        self._embedder = embedder

    async def ranked(self, query: str, count: int) -> list[int]:
        """Embeds the passages that are new, and then the query. Raises a ProviderError."""
        key, generation = (self._index, self._embedder.name), self._index.generation
        if (known := _signs.get(key)) is None or known[0] != generation:
            # Under a lock, so that two searches do not pay for the same passages.
            async with AsyncFileLock(self._index.file.with_suffix(".embedding")):
                await self._embed_missing()
            known = _signs[key] = (generation, *await asyncio.to_thread(self._load_signs))
        _, ids, signs = known
        if not len(ids):
            return []
        (vector,) = await self._embedder.embed([query])
        return await asyncio.to_thread(self._nearest, _unit(vector), ids, signs, count)

    async def _embed_missing(self) -> None:
        def missing(after: int) -> list[Any]:
            with self._index.connect() as connection:
                return connection.execute(_MISSING, (after, self._embedder.name, _AT_ONCE)).fetchall()

        def store(hits: list[Hit], vectors: list[list[float]]) -> None:
            with self._index.connect() as connection, connection:
                for hit, vector in zip(hits, vectors, strict=True):
                    packed = _unit(vector).astype(np.float16).tobytes()
                    connection.execute(_STORE, (self._embedder.name, packed, hit.path, hit.digest))

        after = 0
        while rows := await asyncio.to_thread(missing, after):
            hits = [Hit(path, Passage(*rest)) for _id, path, *rest in rows]
            await asyncio.to_thread(store, hits, await self._embedder.embed([hit.as_embedded for hit in hits]))
            after = rows[-1][0]

    def _load_signs(self) -> tuple[Any, Any]:
        with self._index.connect() as connection:
            rows = connection.execute(_VECTORS, (self._embedder.name,))
            packed = {each: np.packbits(np.frombuffer(vector, np.float16) > 0) for each, vector in rows}
        return np.array(list(packed)), np.array(list(packed.values()))

    def _nearest(self, query: Any, ids: Any, signs: Any, count: int) -> list[int]:
        distances = np.bitwise_count(signs ^ np.packbits(query > 0)).sum(axis=1, dtype=np.uint16)
        near = ids[np.argsort(distances, kind="stable")[:_CANDIDATES]].tolist()
        with self._index.connect() as connection:
            chosen = f"{_VECTORS} AND id IN ({','.join('?' * len(near))})"
            rows = connection.execute(chosen, (self._embedder.name, *near))
            scores = {each: float(np.frombuffer(vector, np.float16) @ query) for each, vector in rows}
        return sorted(scores, key=scores.__getitem__, reverse=True)[:count]

"""`search_knowledge`."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from langchain_core.tools import BaseTool, StructuredTool

from deepnode import BuildContext, Embedder, ProviderError
from deepnode.kit import Source, add_warning, as_artifact, numbered, search_breadth, setting_error, share_files
from deepnode.knowledge.config import KnowledgeConfig
from deepnode.knowledge.documents import Documents
from deepnode.knowledge.index import DamagedIndexError, Hit, Index, index_at

_CANDIDATES = 40
# The usual constant of reciprocal rank fusion.
_RANK_OFFSET = 60
_PROBLEMS_NAMED = 5
# Until a site has been read once, there is nothing to answer from.
_FIRST_READING_SECONDS = 20


def _fused(*rankings: Sequence[int]) -> list[int]:
    scores: defaultdict[int, float] = defaultdict(float)
    for ranking in rankings:
        for rank, passage in enumerate(ranking):
            scores[passage] += 1 / (_RANK_OFFSET + rank)
    return sorted(scores, key=scores.__getitem__, reverse=True)


async def _by_meaning(index: Index, embedder: Embedder, query: str) -> list[int]:
    from deepnode.knowledge.vectors import Vectors

    try:
        return await Vectors(index, embedder).ranked(query, _CANDIDATES)
    except ProviderError as error:
        await add_warning(f"The documents were searched by their words alone. {error}")
        return []


async def _keep_fresh(documents: Documents) -> str:
    """Returns what the model should know of the site's pages."""
    if not (site := documents.site):
        return ""
    from deepnode.knowledge.site.refreshing import refresh

    reading, state = await asyncio.to_thread(lambda: (refresh(site, documents), site.state()))
    if reading and not state.ended_at:
        patience = reading.began + _FIRST_READING_SECONDS - time.monotonic()
        await asyncio.wait([asyncio.wrap_future(reading.done)], timeout=max(patience, 0))
        state = await asyncio.to_thread(site.state)
    if state.failure:
        await add_warning(f"The website could not be read{' again' if state.read_at else ''}. {state.failure}")
    return "" if state.read_at else f"\n\n[Not fully searched: {site.url}, which has not been read in full yet.]"


def _source(hit: Hit, mount: str, documents: Documents) -> Source:
    page = documents.page_at(hit.path)
    title, url = (page.title, page.url) if page else (hit.path.rpartition("/")[2], "")
    return Source(title=title, url=url, path=mount + hit.path, **vars(hit.passage))


def _left_out(problems: Mapping[str, str], mount: str) -> str:
    named = [f"{mount}{path} ({cause.partition('. ')[0]})" for path, cause in problems.items()]
    more = f"; {len(named) - _PROBLEMS_NAMED} more" if len(named) > _PROBLEMS_NAMED else ""
    return f"\n\n[Not fully searched: {'; '.join(named[:_PROBLEMS_NAMED])}{more}.]" if named else ""


def build_tool(config: KnowledgeConfig, context: BuildContext) -> BaseTool:
    documents = Documents(config, context)
    mount, shared = share_files(context.node_id, documents)
    if documents.folder and not documents.folder.root.is_dir():
        raise setting_error("folder", f"there is no folder {documents.folder.root}. Check the path.")
    embedder = None
    if config.embedding_model:
        embedder = Embedder(context, config.embedding_model, config.credential, config.base_url)

    async def best_passages(index: Index, query: str) -> list[Hit] | None:
        await asyncio.wrap_future(index.start_update(documents))
        by_meaning = await _by_meaning(index, embedder, query) if embedder else []
        breadth = search_breadth.get()
        return await asyncio.to_thread(
            lambda: index.hits(_fused(index.ranked(query, _CANDIDATES), by_meaning)[:breadth], documents.edition)
        )

    async def search_knowledge(query: str) -> tuple[str, list[dict[str, Any]]]:
        if not query.strip():
            raise ValueError("the query is empty")
        about_site = await _keep_fresh(documents)
        index, hits = index_at(documents.index_file), None
        with suppress(DamagedIndexError):
            hits = await best_passages(index, query)
        while hits is None:
            hits = await best_passages(index, query)
        (count, problems), sources = await asyncio.to_thread(
            lambda: (index.status(), [_source(hit, mount, documents) for hit in hits])
        )
        nothing = "No passage matches. Try other words." if count else "There are no documents yet."
        return (numbered(sources) or nothing) + _left_out(problems, mount) + about_site, as_artifact(sources)

    about = f" They are about: {config.description.rstrip('.')}." if config.description else ""
    return StructuredTool.from_function(
        coroutine=search_knowledge,
        description=f"Searches the documents.{about} Cite a passage by its number, as in [1]. To read on, call "
        "read_file with its path and offset.",
        response_format="content_and_artifact",
        metadata={"read_only": True, **shared},
    )

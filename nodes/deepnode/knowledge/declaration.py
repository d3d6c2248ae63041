"""The knowledge node as a canvas sees it."""

from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from deepnode.spec.config import Hint, Name, NodeConfig, Trimmed
from deepnode.spec.errors import Problem
from deepnode.spec.lookups import SEARCH_KNOWLEDGE
from deepnode.spec.node import BuildContext, Look, NodeSpec
from deepnode.spec.web_settings import exact_url


class KnowledgeConfig(NodeConfig):
    """Documents that an agent can search."""

    description: Annotated[Trimmed, Hint("text")] = Field(
        "",
        title="Description",
        description="Tells the agent what the documents are about, so that it knows when to search.",
    )
    folder: Annotated[Trimmed, Hint("line", grants="Reads the documents in")] = Field(
        "", title="Folder", description="A folder on disk whose documents are searched too, as they are at the time."
    )
    texts: Annotated[dict[Name, str], Hint("files", group="Texts")] = Field(
        {}, title="Texts", description="Short documents that are part of the workflow, each with a path and a text."
    )
    embedding_model: Annotated[Trimmed, Hint("line", group="Search by meaning")] = Field(
        "",
        title="Embedding model",
        description="Also finds passages that use other words than the query. Name one such as "
        "`openai:text-embedding-3-small` or `ollama:nomic-embed-text`.",
    )
    credential: Annotated[Trimmed, Hint("line", group="Search by meaning")] = Field(
        "", title="Credential", description="The name of a stored key. Leave it empty to use the provider's usual one."
    )
    base_url: Annotated[
        Trimmed, AfterValidator(exact_url), Hint(group="Search by meaning", grants="Sends the documents to")
    ] = Field("", title="URL", description="Where the embedding model is served, if not at its provider.")


def _check(config: KnowledgeConfig, _wired: object) -> Iterator[Problem]:
    if "{{" in config.folder:
        yield Problem("all users search the same documents, so it cannot hold an expression. Remove it.", "folder")
    for setting in ("credential", "base_url"):
        if getattr(config, setting) and not config.embedding_model:
            message = "this is used only with an embedding model. Name one, or clear it."
            yield Problem(message, setting, severity="warning", code="no_effect")


def _build(config: KnowledgeConfig, context: BuildContext) -> Any:
    from deepnode.knowledge.tool import build_tool

    return build_tool(config, context)


SPEC = NodeSpec(
    type="knowledge",
    kind="tool",
    title="Knowledge",
    description="Gives the agent `search_knowledge(query)`, which finds passages in your documents.",
    config=KnowledgeConfig,
    build=_build,
    check=_check,
    tool_names=lambda _config: [SEARCH_KNOWLEDGE],
    look=Look(color="#10b981", icon="book"),
)

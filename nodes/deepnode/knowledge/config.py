"""The knowledge node's settings."""

from typing import Annotated

from pydantic import AfterValidator, Field

from deepnode import Hint, TrustedToolConfig
from deepnode.kit import Name, Trimmed, exact_url


class KnowledgeConfig(TrustedToolConfig):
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

"""The knowledge node's settings."""

from typing import Annotated

from pydantic import AfterValidator, Field

from deepnode import Hint, ToolConfig
from deepnode.kit import Name, Trimmed, exact_url


class KnowledgeConfig(ToolConfig):
    """Documents that an agent can search."""

    description: Annotated[Trimmed, Hint("text")] = Field(
        "",
        title="Description",
        description="Tells the agent what the documents are about, so that it knows when to search.",
    )
    folder: Annotated[Trimmed, Hint("line", grants="Reads the documents in")] = Field(
        "",
        title="Folder",
        description="A folder on disk whose documents are searched. A search always sees their latest text.",
    )
    site: Annotated[Trimmed, AfterValidator(exact_url), Hint(grants="Reads the pages under")] = Field(
        "",
        title="Website",
        description="A website to search, such as `https://example.com/help`. Up to 2,000 pages under that URL are "
        "read, and a citation links to its page.",
    )
    refresh_hours: Annotated[float, Hint(hide_when={"site": ""})] = Field(
        24,
        gt=0,
        title="Hours between refreshes",
        description="When the website's pages are older than this, the next search has them read again in the "
        "background.",
    )
    texts: Annotated[dict[Name, str], Hint("files", group="Texts")] = Field(
        {}, title="Texts", description="Short documents that are part of the workflow, each with a path and a text."
    )
    embedding_model: Annotated[Trimmed, Hint("line", group="Search by meaning")] = Field(
        "",
        title="Embedding model",
        description="With an embedding model, a search also finds passages that use other words than the query. Name "
        "one such as `openai:text-embedding-3-small` or `ollama:nomic-embed-text`.",
    )
    credential: Annotated[Trimmed, Hint("line", group="Search by meaning")] = Field(
        "",
        title="Key",
        description="The name of a stored key for the embedding model. Leave it empty to use its provider's usual one.",
    )
    base_url: Annotated[
        Trimmed, AfterValidator(exact_url), Hint(group="Search by meaning", grants="Sends the documents to")
    ] = Field("", title="URL", description="Where the embedding model is served, if not at its provider.")

    def is_trusted_by_default(self) -> bool:
        return not self.site

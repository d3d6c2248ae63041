"""The knowledge node as a canvas sees it."""

from collections.abc import Iterator
from typing import Any

from deepnode import BuildContext, Look, NodeSpec, Problem
from deepnode.knowledge.config import KnowledgeConfig


def _check(config: KnowledgeConfig, _wired: object) -> Iterator[Problem]:
    if "{{" in config.folder:
        yield Problem("all users search the same documents, so it cannot hold an expression. Remove it.", "folder")
    if "{{" in config.site:
        yield Problem("all users search the same pages, so it cannot hold an expression. Remove it.", "site")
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
    description="Lets the agent find passages in your documents or on your website.",
    config=KnowledgeConfig,
    build=_build,
    check=_check,
    tool_names=lambda _config: ["search_knowledge"],
    look=Look(color="#10b981", icon="book", keywords=("rag", "pdf", "files")),
)

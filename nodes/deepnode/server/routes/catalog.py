"""What there is to build with: node types and starters."""

from typing import Any

from fastapi import APIRouter
from pydantic import BaseModel, Field

from deepnode.spec.node import Handle, Kind, Look, Port
from deepnode.spec.registry import node_types
from deepnode.workflow.library import drawable
from deepnode.workflow.model import Workflow
from deepnode.workflow.parsing import parse_document
from deepnode.workflow.starters import starters

router = APIRouter(tags=["catalog"])


class NodeType(BaseModel):
    type: str
    kind: Kind
    version: int
    title: str
    description: str
    look: Look
    inputs: list[Port]
    outputs: list[Port]
    branches: str
    listens: bool = Field(description="Whether the server starts it, in a workflow that is active.")
    acts_at_once: list[str] = Field(description="The settings that do not wait for a draft to go live.")
    service: str | None = Field(description="The `provider` of its credentials, if it has a kind of its own.")
    handles: list[Handle]
    config: dict[str, Any]


@router.get("/node-types", response_model=list[NodeType])
def list_node_types() -> list[dict[str, Any]]:
    """Every node's declaration. `config` is the JSON Schema of its settings."""
    return [spec.declaration() for spec in node_types().values()]


@router.get("/templates", response_model=list[Workflow], response_model_exclude_unset=True)
def list_templates() -> list[dict[str, Any]]:
    """The starters, which are ready-made workflows."""
    return [drawable(parse_document(text.encode())) for text in starters().values()]

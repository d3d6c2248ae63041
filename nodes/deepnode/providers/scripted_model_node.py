"""A model that plays written steps, for dry runs and tests."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from deepnode.providers.script import ScriptStep
from deepnode.spec.config import Hint, NodeConfig
from deepnode.spec.node import BuildContext, Look, NodeSpec

if TYPE_CHECKING:
    from deepnode.providers.model import Model


class ScriptedModelConfig(NodeConfig):
    """A model that plays written steps."""

    script: Annotated[list[ScriptStep], Hint("json", takes_braces=True)] = Field(
        min_length=1, title="Script", description="The replies to play, in order."
    )


def _build(config: ScriptedModelConfig, _context: BuildContext) -> Model:
    from deepnode.providers.scripted import scripted_model

    return scripted_model(config.script)


SPEC = NodeSpec(
    type="scripted_model",
    kind="model",
    title="Scripted Model",
    description="Plays written replies instead of calling a model. It needs no key and costs nothing.",
    config=ScriptedModelConfig,
    build=_build,
    look=Look(color="#3b82f6", icon="scroll"),
)

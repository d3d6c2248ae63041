"""The script that a scripted model plays."""

from typing import Any, Literal, Self

from pydantic import Field, model_validator

from deepnode.spec.config import Name, NodeConfig, Trimmed


class ScriptedCall(NodeConfig):
    """A tool call in a script."""

    name: Name
    args: dict[str, Any] = Field({})


class ScriptStep(NodeConfig):
    """One reply of a scripted model. A bare string is short for its `text`."""

    text: str = Field("", description="What the model says.")
    tool_calls: list[ScriptedCall] = Field([], description="Tools to call. A step without any ends the turn.")
    agent: Trimmed = Field("", description="The subagent that plays this step. Empty means the main agent.")
    purpose: Literal["step", "triage", "grading", "rewrite"] = Field(
        "step", description="Which calls it answers. For all but `step`, the first step that fits plays every time."
    )
    when: str = Field("", description="Plays only if the latest message, task or query contains this, in any case.")
    error: str = Field("", description="Fails the call with this message instead of replying.")
    delay_seconds: float = Field(0, ge=0, le=3600, description="How long the reply takes.")
    input_tokens: int = Field(0, ge=0, description="The usage to report.")
    output_tokens: int = Field(0, ge=0, description="The usage to report.")

    @model_validator(mode="wrap")
    @classmethod
    def _from_bare_text(cls, given: Any, validate: Any) -> Self:
        step: Self = validate({"text": given} if isinstance(given, str | int | float) else given)
        return step

    @classmethod
    def __get_pydantic_json_schema__(cls, core: Any, handler: Any) -> dict[str, Any]:
        return {"anyOf": [handler(core), {"type": "string"}]}

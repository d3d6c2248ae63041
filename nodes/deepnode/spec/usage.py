"""What an execution used and what it cost."""

from collections.abc import Iterable
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field

from deepnode.plumbing.text import counted


def _with_optional_estimates(schema: dict[str, Any]) -> None:
    """The events that earlier versions stored lack them."""
    if "required" in schema:
        schema["required"] = [name for name in schema["required"] if not name.startswith("estimated_")]


class Tally(BaseModel):
    """Tokens, calls and cost of some model calls. Estimates are kept apart from what was measured."""

    model_config = ConfigDict(
        json_schema_serialization_defaults_required=True, json_schema_extra=_with_optional_estimates
    )

    input_tokens: int = Field(default=0, description="Cached tokens included.")
    output_tokens: int = Field(default=0, description="Reasoning included.")
    total_tokens: int = Field(default=0, description="Input plus output.")
    cache_read_tokens: int = Field(default=0, description="Input served from the provider's cache.")
    cache_write_tokens: int = Field(default=0, description="Input written to the provider's cache.")
    reasoning_tokens: int = Field(default=0, description="Output spent on reasoning.")
    llm_calls: int = Field(default=0, description="Model calls that finished.")
    unpriced_calls: int = Field(default=0, description="Finished calls whose cost is unknown.")
    unreported_calls: int = Field(default=0, description="Finished calls for which no token counts came.")
    interrupted_calls: int = Field(default=0, description="Calls cut off before their usage arrived.")
    cost_usd: float | None = Field(
        default=0.0,
        description="The cost of the priced calls; null when there were calls and none had a price.",
    )
    estimated_tokens: int = Field(
        default=0, description="An estimate for the calls that were cut off. It is not in `total_tokens`."
    )
    estimated_cost_usd: float = Field(
        default=0.0, description="An estimate for those of them that have a price. It is not in `cost_usd`."
    )

    @classmethod
    def of(cls, parts: Iterable["Tally"]) -> Self:
        listed = list(parts)
        counts: dict[str, Any] = dict.fromkeys(_SUMMED, 0)
        for figures in map(vars, listed):
            for name in _SUMMED:
                counts[name] += figures[name]
        counts["estimated_cost_usd"] = round(counts["estimated_cost_usd"], 12)
        unknown = counts["llm_calls"] > 0 and counts["unpriced_calls"] == counts["llm_calls"]
        cost = None if unknown else round(sum(part.cost_usd or 0.0 for part in listed), 12)
        return cls(**counts, cost_usd=cost)


_SUMMED = [name for name in Tally.model_fields if name != "cost_usd"]


class Usage(Tally):
    """Every model call and tool call of an execution, or of a whole run."""

    tool_invocations: int = Field(default=0, description="Tool calls that ran, those of subagents included.")
    by_agent: dict[str, Tally] = Field(
        default_factory=dict, description="By subagent name; the main agent goes by the node's id."
    )
    by_model: dict[str, Tally] = Field(default_factory=dict, description="By model name.")

    @classmethod
    def sum(cls, parts: Iterable["Usage"]) -> "Usage":
        listed = list(parts)
        usage = cls.of(listed)
        usage.tool_invocations = sum(part.tool_invocations for part in listed)
        usage.by_agent = group(pair for part in listed for pair in part.by_agent.items())
        usage.by_model = group(pair for part in listed for pair in part.by_model.items())
        return usage

    def describe(self) -> str:
        """One line for people, which never shows an unknown figure as zero."""
        parts = [self._tokens(), counted(self.llm_calls, "model call")]
        if self.interrupted_calls:
            booked = f"estimated at {counted(self.estimated_tokens, 'token')}"
            parts.append(f"{self.interrupted_calls} cut off and {booked if self.estimated_tokens else 'not counted'}")
        if self.tool_invocations:
            parts.append(counted(self.tool_invocations, "tool call"))
        return " · ".join([*parts, self.describe_cost()])

    def _tokens(self) -> str:
        if self.unreported_calls and self.unreported_calls == self.llm_calls:
            return "tokens not reported"
        tokens = f"{self.total_tokens:,} tokens ({self.input_tokens:,} in, {self.output_tokens:,} out)"
        return f"at least {tokens}" if self.unreported_calls else tokens

    def describe_cost(self) -> str:
        if list(self.by_model) == ["scripted"]:
            return "scripted, so free"
        if self.estimated_cost_usd:
            return f"{self._measured_cost(is_partial=False)} plus an estimated {format_usd(self.estimated_cost_usd)}"
        return self._measured_cost(is_partial=bool(self.interrupted_calls))

    def _measured_cost(self, *, is_partial: bool) -> str:
        if self.cost_usd is None or (not self.cost_usd and is_partial):
            return "cost unknown"
        dollars = format_usd(self.cost_usd)
        if self.unpriced_calls:
            return f"at least {dollars} ({counted(self.unpriced_calls, 'call')} of unknown cost)"
        return f"at least {dollars}" if is_partial else dollars


def group(pairs: Iterable[tuple[str, Tally]]) -> dict[str, Tally]:
    groups: dict[str, list[Tally]] = {}
    for name, tally in pairs:
        groups.setdefault(name, []).append(tally)
    return {name: Tally.of(parts) for name, parts in groups.items()}


def format_usd(amount: float) -> str:
    if amount == 0 or amount >= 1:
        return f"${amount:,.2f}"
    return f"${amount:.4f}" if amount >= 0.001 else f"${max(amount, 0.000001):.6f}"

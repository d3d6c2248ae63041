"""What a model call costs: the model node's own prices first, then the provider's bill, then the bundled price list."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from deepnode.providers.settings import Price
from deepnode.spec.usage import Tally

if TYPE_CHECKING:
    from genai_prices.types import PriceCalculation

BILLED = "billed_usd"
"""In a reply's `response_metadata`: what the provider says that it charged."""

_BILLING_PROVIDERS = ("openrouter",)
_FREE_PROVIDERS = ("ollama", "scripted")
_AUDIO_TOKENS_PER_MINUTE = 1000


@lru_cache(maxsize=256)
def _listing(provider: str, name: str) -> PriceCalculation | None:
    """The price list's entry, found by the model's name, wherever it is served."""
    from genai_prices import Usage, calc_price

    for provider_id, model in ((provider, name), (None, name), (None, name.rpartition("/")[2])):
        try:
            return calc_price(Usage(), model, provider_id=None if provider_id == "openai_compatible" else provider_id)
        except LookupError:
            continue
    return None


def has_list_price(provider: str, name: str) -> bool:
    return _listing(provider, name) is not None


def listed_context_window(provider: str, name: str) -> int | None:
    listing = _listing(provider, name)
    return listing.model.context_window if listing else None


@dataclass(frozen=True)
class Pricing:
    provider: str = ""
    own: Mapping[str, Price] = field(default_factory=dict)

    def knows(self, name: str) -> bool:
        needs_no_list = self.provider in (*_FREE_PROVIDERS, *_BILLING_PROVIDERS) or name in self.own
        return needs_no_list or has_list_price(self.provider, name)

    def tally(self, reported: Mapping[str, Any] | None, *names: str, billed: float | None = None) -> Tally:
        """Prices one finished call from LangChain's `usage_metadata`, by the first name with a price."""
        own = next((self.own[name] for name in names if name in self.own), None)
        is_free = own is None and self.provider in _FREE_PROVIDERS
        if not reported or not (reported["input_tokens"] or reported["output_tokens"] or is_free):
            unpriced = int(not is_free)
            return Tally(llm_calls=1, unreported_calls=1, unpriced_calls=unpriced, cost_usd=0.0 if is_free else None)
        tally, long_writes = _read_tokens(reported)
        if own:
            tally.cost_usd = _at_own_price(tally, own)
        elif billed is not None:
            tally.cost_usd = billed
        elif not is_free:
            listing = next(filter(None, (_listing(self.provider, name) for name in names)), None)
            tally.cost_usd = _at_list_price(tally, long_writes, listing) if listing else None
        tally.unpriced_calls = int(tally.cost_usd is None)
        return tally

    def estimate(self, name: str, input_tokens: int, output_tokens: int = 0) -> Tally:
        """For a call that is cut off. Nobody says what was cached, so all input has its full price."""
        return _as_estimate(self.tally({"input_tokens": input_tokens, "output_tokens": output_tokens}, name))

    def audio_estimate(self, name: str, seconds: int) -> Tally:
        """For a transcription that is cut off. Some models are priced by time, and others by tokens."""
        tokens = seconds * _AUDIO_TOKENS_PER_MINUTE // 60
        by_time = self.audio_tally(name, {"seconds": seconds, "input_tokens": tokens})
        by_tokens = self.audio_tally(name, {"input_tokens": tokens, "input_token_details": {"audio_tokens": tokens}})
        return _as_estimate(max(by_time, by_tokens, key=lambda tally: tally.cost_usd or 0))

    def audio_tally(self, name: str, reported: Mapping[str, Any]) -> Tally:
        """Prices a transcription from its `usage`, which has tokens or seconds."""
        from genai_prices import Usage

        seconds, sent, written = (reported.get(key) or 0 for key in ("seconds", "input_tokens", "output_tokens"))
        tally = self.tally({"input_tokens": sent, "output_tokens": written}, name)
        heard = (reported.get("input_token_details") or {}).get("audio_tokens") or 0
        if name not in self.own and (seconds or heard) and (listing := _listing(self.provider, name)):
            counts = {"input_tokens": sent, "output_tokens": written, "input_audio_tokens": heard}
            usage = Usage(**({"audio_seconds": seconds, "input_audio_seconds": seconds} if seconds else counts))
            if cost := float(listing.model.calc_price(usage, listing.provider).total_price):
                tally.cost_usd, tally.unpriced_calls, tally.unreported_calls = cost, 0, 0
        return tally


def _as_estimate(priced: Tally) -> Tally:
    return Tally(interrupted_calls=1, estimated_tokens=priced.total_tokens, estimated_cost_usd=priced.cost_usd or 0.0)


def _read_tokens(reported: Mapping[str, Any]) -> tuple[Tally, int]:
    def detail(side: str, *endings: str) -> int:
        # OpenAI's service tiers prefix these keys.
        details = reported.get(f"{side}_token_details") or {}
        return sum(count or 0 for key, count in details.items() if key.endswith(endings))

    # When Anthropic splits cache writes by lifetime, `cache_creation` is 0 and the counts are here.
    by_lifetime = detail("input", "ephemeral_5m_input_tokens", "ephemeral_1h_input_tokens")
    tally = Tally(
        llm_calls=1,
        input_tokens=reported["input_tokens"],
        output_tokens=reported["output_tokens"],
        total_tokens=reported["input_tokens"] + reported["output_tokens"],
        cache_read_tokens=detail("input", "cache_read"),
        cache_write_tokens=max(by_lifetime, detail("input", "cache_creation")),
        reasoning_tokens=detail("output", "reasoning"),
    )
    return tally, detail("input", "ephemeral_1h_input_tokens")


def _at_own_price(tally: Tally, price: Price) -> float:
    uncached = max(tally.input_tokens - tally.cache_read_tokens - tally.cache_write_tokens, 0)
    return (
        uncached * price.input
        + tally.cache_read_tokens * (price.input if price.cache_read is None else price.cache_read)
        + tally.cache_write_tokens * (price.input if price.cache_write is None else price.cache_write)
        + tally.output_tokens * price.output
    ) / 1_000_000


def _at_list_price(tally: Tally, long_writes: int, listing: PriceCalculation) -> float | None:
    from genai_prices import Usage

    try:
        usage = Usage(
            input_tokens=tally.input_tokens,
            output_tokens=tally.output_tokens,
            cache_read_tokens=tally.cache_read_tokens,
            cache_write_tokens=tally.cache_write_tokens,
            cache_write_1h_tokens=long_writes,
        )
        return float(listing.model.calc_price(usage, listing.provider).total_price)
    except ValueError:  # The provider's counts contradict each other.
        return None

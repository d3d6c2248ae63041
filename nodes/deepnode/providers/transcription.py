"""Speech to text, through an OpenAI-style `/audio/transcriptions`."""

import math
from typing import Any

from deepnode.providers.failures import ProviderError
from deepnode.providers.model import RETRIES, Model
from deepnode.spec.side_calls import current_caller
from deepnode.spec.usage import Tally

_SECONDS = 300
# Usual rates for speech, from which a recording's length is estimated without decoding it.
_BYTES_PER_SECOND = {"ogg": 4_000, "webm": 4_000, "wav": 32_000}
_USUAL_BYTES_PER_SECOND = 16_000


def can_transcribe(model: Model) -> bool:
    return hasattr(model.chat, "root_async_client") or model.pricing.provider == "scripted"


async def transcribe(model: Model, audio: bytes, extension: str) -> str:
    """Raises a ProviderError."""
    client: Any = getattr(model.chat, "root_async_client", None)
    if client is None:
        raise ProviderError(model.name, "refused", "a scripted model cannot transcribe.")

    async def call() -> tuple[str, Tally]:
        patient = client.with_options(max_retries=RETRIES, timeout=model.timeout_seconds or _SECONDS)
        try:
            # The service goes by the name's ending.
            reply = await patient.audio.transcriptions.create(model=model.name, file=(f"audio.{extension}", audio))
            text, usage = str(reply.text), reply.model_dump(warnings=False).get("usage") or {}
        except Exception as error:
            raise model.explain(error) from None
        return text.strip(), model.pricing.audio_tally(model.name, usage)

    seconds = math.ceil(len(audio) / _BYTES_PER_SECOND.get(extension, _USUAL_BYTES_PER_SECOND))
    if_cut_off = model.pricing.audio_estimate(model.name, seconds)
    return await current_caller.get().count(model.name, "transcription", call, if_cut_off)

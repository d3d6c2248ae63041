import pytest

from deepnode import ConfigError
from tests.support.documents import OGG
from tests.support.nodes import say


@pytest.mark.parametrize(
    ("model", "tokens", "cost"),
    [("gpt-transcribe", 0, 0.0045), ("whisper-1", 0, 0.006), ("gpt-4o-mini-transcribe", 1100, 0.0035)],
)
def test_a_voice_note_becomes_text_once_and_is_counted(build, provider, model, tokens, cost):
    node = build(transcription_model=model, conversation_memory=True, max_model_calls=1)
    result = node(say("", files={"voice.oga": OGG, "notes.txt": b"a"}))
    counted = result["usage"]["by_model"][model]
    assert (counted["total_tokens"], counted["cost_usd"]) == (tokens, pytest.approx(cost))
    assert (result["output"], result["usage"]["total_tokens"]) == ("ok", tokens + 110)
    node(say())
    assert provider.last.texts("user")[0].endswith("Transcript of /uploads/voice.oga:\nWhat is six times seven?")
    assert provider.heard == [OGG]


def test_a_failed_transcription_is_told_to_both(build, provider):
    provider.routes.clear()
    result = build(transcription_model="whisper-1")(say(files={"voice.ogg": OGG}))
    assert "/uploads/voice.ogg could not be transcribed" in provider.last.text
    assert [each.startswith("Cannot transcribe '/uploads/voice.ogg'.") for each in result["_warnings"]] == [True]
    assert (result["usage"]["llm_calls"], result["usage"]["interrupted_calls"]) == (1, 0)


def test_a_provider_that_cannot_transcribe_is_an_error(build, chat_model):
    with pytest.raises(ConfigError, match=r"transcription_model.*cannot transcribe"):
        build(model=chat_model("anthropic"), transcription_model="whisper-1")

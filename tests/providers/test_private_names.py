"""Each private name of a library that deepnode uses, and why. An upgrade that changes one fails here first.

Pipelit's are listed in `hosts/pipelit/host.py`, and checked when it starts.
"""

import inspect
from pkgutil import resolve_name

import pytest

GEMINI, OLLAMA, OPENAI = (
    "langchain_google_genai:ChatGoogleGenerativeAI",
    "langchain_ollama:ChatOllama",
    "langchain_openai:ChatOpenAI",
)
# The name, the first of its parameters, and the reason.
USED = [
    ("langchain_core.language_models:BaseChatModel._resolve_model_profile", "self", "a renamed client's own limits"),
    (f"{GEMINI}._prepare_request", "self messages", "LangChain cannot read the version of an alias"),
    (f"{GEMINI}._format_tools", "self tools functions", "its conversion turns nullable types into strings"),
    (f"{GEMINI}._raise_if_stream_incomplete", "self chunks", "a blocked prompt ends its stream early"),
    (f"{OLLAMA}._raise_if_stream_incomplete", "self chunks", "it does not know Ollama's `done`"),
    (f"{OLLAMA}._acreate_chat_stream", "self messages stop", "the SDK's types drop `truncate` and nested arguments"),
    (f"{OLLAMA}._aiterate_over_stream", "self messages stop", "it drops thinking that was not asked for"),
    ("ollama:AsyncClient._request", "self cls", "the one way past the SDK's types"),
    (f"{OPENAI}._get_request_payload", "self input_ stop", "a server's own fields have to go back to it"),
    (f"{OPENAI}._astream", "self", "one reader has to see a whole stream"),
    (f"{OPENAI}._convert_chunk_to_generation_chunk", "self chunk", "it drops reasoning and billed cost"),
    (f"{OPENAI}._create_chat_result", "self response generation_info", "the same, for a reply that is not streamed"),
    ("langchain_openai.chat_models.base:_create_usage_metadata", "oai_token_usage", "it maps every token count"),
]


@pytest.mark.parametrize(("name", "parameters", "reason"), USED, ids=[name.rpartition(":")[2] for name, *_ in USED])
def test_a_function_is_as_it_was(name, parameters, reason):
    found = list(inspect.signature(resolve_name(name)).parameters)
    assert found[: len(parameters.split())] == parameters.split(), reason


@pytest.mark.parametrize("kind", ["openai", "anthropic", "google", "ollama"])
def test_a_client_names_its_type(chat_model, kind):
    """It is stored with each reply, and is the only mark of a provider that a host's subclass keeps."""
    types = {"anthropic": "anthropic-chat", "google": "chat-google-generative-ai", "ollama": "chat-ollama"}
    assert chat_model(kind)._llm_type == types.get(kind, "openai-chat")


def test_ollamas_client_is_within_reach(chat_model):
    """It has the client's URL and headers, which a second client would have to copy."""
    assert isinstance(chat_model("ollama")._async_client, resolve_name("ollama:AsyncClient"))


def test_aiogram_takes_certificates_through_its_connector():
    """It has no argument for them."""
    assert "ssl" in pytest.importorskip("aiogram.client.session.aiohttp").AiohttpSession()._connector_init

"""The wire formats: reading a request, refusing what the real service refuses, and writing a reply."""

from tests.support.dialects.anthropic import Anthropic
from tests.support.dialects.completions import Completions
from tests.support.dialects.google import Google
from tests.support.dialects.ollama import Ollama
from tests.support.dialects.responses import Responses

_ENDINGS = {
    "/chat/completions": Completions,
    "/responses": Responses,
    "/v1/messages": Anthropic,
    "enerateContent": Google,
    "/api/chat": Ollama,
}


def dialect_for(path):
    return next((dialect for ending, dialect in _ENDINGS.items() if ending in path), None)

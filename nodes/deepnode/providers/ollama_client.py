"""Ollama's client, made to notice a stream that ends early."""

from langchain_core.exceptions import IncompleteStreamError
from langchain_core.outputs import ChatGenerationChunk
from langchain_ollama import ChatOllama


class CheckedOllama(ChatOllama):
    def _raise_if_stream_incomplete(self, chunks: list[ChatGenerationChunk]) -> None:
        # LangChain's own check does not know Ollama's `done`.
        if not any(chunk.message.response_metadata.get("done") for chunk in chunks):
            raise IncompleteStreamError

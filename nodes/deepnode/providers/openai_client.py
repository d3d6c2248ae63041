"""OpenAI's client, made to suit the other servers that speak its protocol."""

from langchain_core.messages import AIMessageChunk
from langchain_core.outputs import ChatGenerationChunk
from langchain_openai import ChatOpenAI


class TolerantOpenAI(ChatOpenAI):
    def _raise_if_stream_incomplete(self, chunks: list[ChatGenerationChunk]) -> None:
        # Some servers give no finish reason. A closing chunk that holds usage alone shows the end as well.
        last = chunks[-1].message if chunks else None
        is_usage_alone = (
            isinstance(last, AIMessageChunk) and last.usage_metadata and not (last.text or last.tool_call_chunks)
        )
        if not is_usage_alone:
            super()._raise_if_stream_incomplete(chunks)

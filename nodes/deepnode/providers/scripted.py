"""A chat model that plays a script. It keeps no state, so a run can resume in any process."""

import asyncio
import json
import re
import uuid
from collections.abc import AsyncIterator, Sequence
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.language_models.chat_models import agenerate_from_stream
from langchain_core.messages import AIMessageChunk, BaseMessage, HumanMessage
from langchain_core.messages.tool import tool_call_chunk
from langchain_core.outputs import ChatGenerationChunk, ChatResult

from deepnode.providers.model import Model, current_call
from deepnode.providers.prices import Pricing
from deepnode.providers.script import ScriptStep

_UNSCRIPTED = {"summary": "(A scripted model does not summarise.)", "triage": "DEEP_RESEARCH", "grading": "ALL"}


class ScriptedChatModel(BaseChatModel):
    steps: list[ScriptStep]

    @property
    def _llm_type(self) -> str:
        return "scripted"

    def bind_tools(self, tools: Sequence[Any], **kwargs: Any) -> "ScriptedChatModel":
        return self

    def _next_step(self, messages: list[BaseMessage]) -> tuple[int | None, ScriptStep]:
        call = current_call.get()
        if call and call.purpose != "step":
            fitting = (
                s for s in self.steps if s.purpose == call.purpose and s.when.casefold() in call.subject.casefold()
            )
            return None, next(fitting, ScriptStep(text=_UNSCRIPTED.get(call.purpose, call.subject)))
        is_new_turn = isinstance(messages[-1], HumanMessage) and not messages[-1].response_metadata.get("aside")
        messages = [message for message in messages if not message.response_metadata.get("aside")]
        agent = (call and call.subagent) or ""
        asked = next((message for message in reversed(messages) if isinstance(message, HumanMessage)), HumanMessage(""))
        request = asked.text.removeprefix(asked.response_metadata.get("preface", ""))
        own = [(index, step) for index, step in enumerate(self.steps) if step.agent == agent and step.purpose == "step"]
        playable = [pair for pair in own if pair[1].when and pair[1].when.casefold() in request.casefold()]
        playable = playable or [pair for pair in own if not pair[1].when]
        if not playable:
            raise ValueError(f"the script has no step for {agent or 'the main agent'} that fits this message")

        marks = (message.response_metadata.get("script_step") for message in reversed(messages))
        last = next((mark for mark in marks if mark is not None), -1)
        ahead = [pair for pair in playable if pair[0] > last]
        if not is_new_turn:
            return ahead[0] if ahead else (last, ScriptStep(text="The script has ended."))
        if last in dict(playable) and self.steps[last].tool_calls:
            # The last turn was cut short, so the rest of it is skipped.
            endings = (place for place, (_, step) in enumerate(ahead, 1) if not step.tool_calls)
            ahead = ahead[next(endings, len(ahead)) :]
        return ahead[0] if ahead and last in dict(playable) else playable[0]

    async def _astream(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: Any = None,
        **kwargs: Any,
    ) -> AsyncIterator[ChatGenerationChunk]:
        index, step = self._next_step(messages)
        words = [] if step.error else re.findall(r"\s*\S+\s*", step.text)
        for word in words or [""]:
            await asyncio.sleep(step.delay_seconds / max(len(words), 1))
            if word:
                yield ChatGenerationChunk(message=AIMessageChunk(content=word))
        if step.error:
            raise RuntimeError(step.error)
        calls = [
            tool_call_chunk(name=call.name, args=json.dumps(call.args), id=f"call_{uuid.uuid4().hex[:12]}", index=i)
            for i, call in enumerate(step.tool_calls)
        ]
        yield ChatGenerationChunk(
            message=AIMessageChunk(
                content="",
                tool_call_chunks=calls,
                response_metadata={"script_step": index},
                usage_metadata={
                    "input_tokens": step.input_tokens,
                    "output_tokens": step.output_tokens,
                    "total_tokens": step.input_tokens + step.output_tokens,
                },
            )
        )

    async def _agenerate(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: Any = None,
        **kwargs: Any,
    ) -> ChatResult:
        return await agenerate_from_stream(self._astream(messages))

    def _generate(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: Any = None,
        **kwargs: Any,
    ) -> ChatResult:
        return asyncio.run(self._agenerate(messages))


def scripted_model(steps: list[ScriptStep]) -> Model:
    """Every model name means the same script, so that a dry run never reaches a provider."""
    model: Model = Model(ScriptedChatModel(steps=steps), "scripted", Pricing("scripted"), lambda _name: model)
    return model

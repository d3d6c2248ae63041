"""`output_schema`: the answer is JSON that fits a schema. It is asked for in words, which every model takes."""

import json
import re
from collections.abc import Mapping
from typing import Any

from langchain.agents.middleware import ModelRequest, ModelResponse
from langchain_core.messages import AIMessage

from deepnode.agent.config import AgentConfig
from deepnode.agent.execution.context import current_scope
from deepnode.agent.execution.journal import Kind
from deepnode.agent.middleware.base import OFF, Capability, Middleware, ModelHandler, sent_back, with_prompt
from deepnode.plumbing.json_schema import schema_faults
from deepnode.plumbing.readers.awaiting import read_in_thread
from deepnode.spec.errors import DeepNodeError

DATA = Kind[dict[str, Any]]("data")
"""The answer as data, under `value`, since it may be null."""

_CORRECTIONS = 2
_MOST_READINGS = 200
_CLEARLY_JSON = re.compile(r"""\{\s*["']|\[\s*["'\[{]""")


def _read(text: str, schema: Mapping[str, Any]) -> tuple[Any, list[str]]:
    """Models put JSON between sentences. The longest value is the answer: a piece of it, or a "[1]", is not."""
    readings: list[tuple[int, Any, list[str]]] = []
    end = 0
    for start in [0, *(found.start() for found in re.finditer(r"[\[{]", text))]:
        if start < end or len(readings) > _MOST_READINGS:
            continue
        try:
            value, end = json.JSONDecoder(parse_constant=str).raw_decode(text, start)
            readings.append((end - start, value, schema_faults(schema, value)))
        except (ValueError, RecursionError) as error:
            if _CLEARLY_JSON.match(text, start):
                return None, [f"it is not valid JSON: {error}"]
    _, value, faults = max(reversed(readings), key=lambda reading: reading[0], default=(0, None, ["it holds no JSON"]))
    return value, faults


class StructuredOutput(Middleware):
    def __init__(self, schema: Mapping[str, Any]) -> None:
        self._schema = schema
        self._prompt = (
            f"Your final answer is JSON alone, which fits this JSON Schema:\n{json.dumps(schema, ensure_ascii=False)}"
        )

    async def awrap_model_call(self, request: ModelRequest[Any], handler: ModelHandler) -> ModelResponse[Any]:
        request = with_prompt(request, self._prompt)
        response = await handler(request)
        for correction in range(_CORRECTIONS + 1):
            reply = response.result[0]
            if not isinstance(reply, AIMessage) or reply.tool_calls:
                break
            value, faults = await read_in_thread(_read, str(reply.text), self._schema)
            if not faults:
                await current_scope.get().execution.journal.note(DATA, "", {"value": value})
                break
            if correction == _CORRECTIONS:
                raise DeepNodeError(
                    f"The answer does not fit 'output_schema', after {_CORRECTIONS} corrections: {'; '.join(faults)}."
                )
            objection = f"That does not fit the schema: {'; '.join(faults)}. Reply with the corrected JSON alone."
            response = await sent_back(request, handler, reply, objection)
        return response


def structured_output(config: AgentConfig, *, is_lead: bool) -> Capability:
    return Capability(middleware=StructuredOutput(config.output_schema)) if is_lead and config.output_schema else OFF

"""Chat completions, as OpenAI and the services in `services` speak them."""

import json
import re

from tests.support.dialects.services import SERVICES
from tests.support.dialects.shared import (
    Dialect,
    RefusedError,
    arguments,
    check_schema,
    check_unique_ids,
    pieces,
    require,
    sse,
    text_of,
)
from tests.support.replies import Call, Turn


class Completions(Dialect):
    def read(self, body):
        SERVICES[self.service].check(self, body)
        for tool in body.get("tools", ()):
            check_schema(tool["function"]["name"], tool["function"]["parameters"])
        require(body.get("tools") != [], "'tools' must not be empty")
        turns = []
        for message in body["messages"]:
            for block in message["content"] if isinstance(message["content"], list) else ():
                allowed = ("text", "image_url") if message["role"] == "user" else SERVICES[self.service].blocks
                require(block["type"] in allowed, f"invalid content type {block['type']}")
            calls = [self._call(each) for each in message.get("tool_calls", ())]
            role = "system" if message["role"] == "developer" else message["role"]
            turns.append(Turn(role, text_of(message["content"]), calls, message.get("tool_call_id")))
        check_unique_ids(turns)
        return body["model"], bool(body.get("stream")), turns, [t["function"]["name"] for t in body.get("tools", ())]

    def _call(self, given):
        try:
            return Call(given["function"]["name"], json.loads(given["function"]["arguments"]), given["id"])
        except ValueError:
            raise RefusedError("tool call arguments must be JSON") from None

    def error(self, status, message):
        return {"error": {"message": message, "type": "invalid_request_error", "code": None}}

    def _frame(self, request, reply, choices, with_usage):
        frame = {"id": "chatcmpl-1", "created": 1, "model": request.model, "choices": choices}
        if with_usage and reply.usage:
            frame["usage"] = {
                "prompt_tokens": reply.usage[0],
                "completion_tokens": reply.usage[1],
                "total_tokens": sum(reply.usage),
                "prompt_tokens_details": {"cached_tokens": reply.cached},
                **reply.more_usage,
            }
        return frame

    def _tool_call(self, call, text):
        return {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": text}}

    def whole(self, request, reply):
        message = {"role": "assistant", "content": reply.text or None}
        if reply.calls:
            message["tool_calls"] = [self._tool_call(call, arguments(call)) for call in reply.calls]
        SERVICES[self.service].attach(message, reply)
        finish = "tool_calls" if reply.calls and reply.finish == "stop" else reply.finish
        choice = {"index": 0, "message": message, "finish_reason": finish}
        return self._frame(request, reply, [choice], True)

    def stream(self, request, reply):
        def delta(content, finish=None):
            choice = {"index": 0, "delta": content, "finish_reason": finish}
            return sse(self._frame(request, reply, [choice], reply.usage_in_every_chunk))

        message = self.whole(request, reply)["choices"][0]["message"]
        yield from SERVICES[self.service].opening
        yield delta({"role": "assistant", "content": ""})
        for field in ("reasoning_content", "reasoning"):
            yield from (delta({field: piece}) for piece in pieces(message.get(field, "")))
        for detail in message.get("reasoning_details", ()):
            label = {key: detail[key] for key in ("type", "format", "index")}
            yield from (delta({"reasoning_details": [{**label, "text": piece}]}) for piece in pieces(detail["text"]))
            yield delta({"reasoning_details": [{**label, "signature": detail["signature"]}]})
        for block in message["content"] if isinstance(message["content"], list) else ():
            for piece in pieces(text_of(block.get("thinking"))):
                yield delta({"content": [{"type": "thinking", "thinking": [{"type": "text", "text": piece}]}]})
        yield from (delta({"content": piece}) for piece in pieces(reply.text))
        for index, call in enumerate(message.get("tool_calls", ())):
            if self.service == "gemini":
                yield delta({"tool_calls": [call]})
                continue
            yield delta({"tool_calls": [{"index": index, **call, "function": {**call["function"], "arguments": ""}}]})
            for piece in re.findall(".{1,40}", call["function"]["arguments"]):
                yield delta({"tool_calls": [{"index": index, "function": {"arguments": piece}}]})
        finish = "tool_calls" if reply.calls and reply.finish == "stop" else reply.finish
        # OpenRouter gives the reason again beside the usage.
        ending = delta({}, finish) * (2 if self.service == "openrouter" else 1)
        if request.body.get("stream_options", {}).get("include_usage") and reply.usage:
            ending += sse(self._frame(request, reply, [], True))
        yield ending + "data: [DONE]\n\n"

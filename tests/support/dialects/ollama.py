"""Ollama's own chat API."""

import json

from tests.support.dialects.shared import (
    Dialect,
    pieces,
    require,
)
from tests.support.replies import Call, Turn


class Ollama(Dialect):
    stream_type = "application/x-ndjson"

    def read(self, body):
        turns, unanswered = [], []
        for message in body["messages"]:
            made = [each["function"] for each in message.get("tool_calls") or ()]
            calls = [Call(each["name"], each["arguments"], each["name"]) for each in made]
            # Results are matched to calls by their order.
            answers = unanswered.pop(0) if message["role"] == "tool" and unanswered else None
            # Templates such as Gemma's and gpt-oss's label a result with this name.
            require(message["role"] != "tool" or message.get("tool_name") == answers, "a tool result needs tool_name")
            unanswered += [call.id for call in calls]
            turns.append(Turn(message["role"], message.get("content") or "", calls, answers))
        return body["model"], body["stream"], turns, [tool["function"]["name"] for tool in body.get("tools") or ()]

    def error(self, status, message):
        return {"error": message}

    def stream(self, request, reply):
        def line(done=False, counts=None, **message):
            message = {"role": "assistant", "content": "", **message}
            return json.dumps({"model": request.model, "message": message, "done": done, **(counts or {})}) + "\n"

        yield from (line(thinking=piece) for piece in pieces(reply.thinking))
        yield from (line(content=piece) for piece in pieces(reply.text))
        yield from (line(tool_calls=[{"function": {"name": c.name, "arguments": c.args}}]) for c in reply.calls)
        yield line(
            True, {"done_reason": reply.finish, "prompt_eval_count": reply.usage[0], "eval_count": reply.usage[1]}
        )

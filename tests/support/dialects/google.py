"""The Gemini API. The rules are from its SDK's types and its page on thought signatures."""

import re

from tests.support.dialects.shared import (
    Dialect,
    pieces,
    require,
    sse,
    text_of,
)
from tests.support.replies import SIGNATURE, Call, Turn

_THIRD_OR_LATER = re.compile(r"gemini-([3-9]|.*-latest)")


class Google(Dialect):
    def _check_third_generation(self, body):
        """Of the current turn, the first call of each step needs a signature."""
        contents = body["contents"]
        spoken = [
            at
            for at, each in enumerate(contents)
            if each["role"] == "user" and any("functionResponse" not in p for p in each["parts"])
        ]
        for message in contents[spoken[-1] if spoken else 0 :]:
            first = next((part for part in message["parts"] if "functionCall" in part), None)
            require(
                first is None or first.get("thoughtSignature"),
                "Function call is missing a thought_signature in functionCall parts.",
            )
        thinking = body.get("generationConfig", {}).get("thinkingConfig", {})
        require(
            not ("thinking_level" in thinking and "thinking_budget" in thinking),
            "You can only set only one of thinking budget and thinking level.",
        )

    def read(self, body):
        model = re.search(r"models/([^:]+)", self.path)[1]
        if _THIRD_OR_LATER.match(model):
            self._check_third_generation(body)
        turns = [Turn("system", text_of(body["systemInstruction"]["parts"]))] if "systemInstruction" in body else []
        for message in body["contents"]:
            parts = message["parts"]
            results = [part["functionResponse"] for part in parts if "functionResponse" in part]
            turns += [Turn("tool", str(*result["response"].values()), answers=result["name"]) for result in results]
            if len(results) < len(parts) or not parts:
                made = [part["functionCall"] for part in parts if "functionCall" in part]
                calls = [Call(each["name"], each.get("args", {}), each["name"]) for each in made]
                spoken = text_of([part for part in parts if not part.get("thought")])
                turns.append(Turn("assistant" if message["role"] == "model" else "user", spoken, calls))
        tools = [tool["name"] for group in body.get("tools", ()) for tool in group["functionDeclarations"]]
        return model, "streamGenerateContent" in self.path, turns, tools

    def error(self, status, message):
        return {"error": {"code": status, "message": message, "status": "ERROR"}}

    def _frame(self, request, reply, parts, **candidate):
        usage = {
            "promptTokenCount": reply.usage[0],
            "candidatesTokenCount": reply.usage[1],
            "totalTokenCount": sum(reply.usage),
            "cachedContentTokenCount": reply.cached,
        }
        candidates = [{"content": {"role": "model", "parts": parts}, "index": 0, **candidate}]
        return {"candidates": candidates, "modelVersion": request.model, "usageMetadata": usage}

    def _parts(self, request, reply, texts):
        parts = [{"text": reply.thinking, "thought": True}] if reply.thinking else []
        parts += [{"text": text} for text in texts if text]
        calls = [{"functionCall": {"name": call.name, "args": call.args}} for call in reply.calls]
        if calls and (reply.thinking or _THIRD_OR_LATER.match(request.model)):
            calls[0]["thoughtSignature"] = SIGNATURE
        return parts + calls

    def _finish(self, reply):
        return {"stop": "STOP", "length": "MAX_TOKENS", "content_filter": "SAFETY"}.get(reply.finish, reply.finish)

    def whole(self, request, reply):
        return self._frame(request, reply, self._parts(request, reply, [reply.text]), finishReason=self._finish(reply))

    def stream(self, request, reply):
        yield from (
            sse(self._frame(request, reply, [part])) for part in self._parts(request, reply, pieces(reply.text))
        )
        yield sse(self._frame(request, reply, [{"text": ""}], finishReason=self._finish(reply)))

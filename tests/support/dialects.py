"""The four wire formats: reading a request, refusing what the real service refuses, and writing a reply."""

import json
import re

from tests.support.replies import SIGNATURE, Call, Turn


class RefusedError(Exception):
    pass


def require(condition, message):
    if not condition:
        raise RefusedError(message)


def text_of(content):
    if isinstance(content, list):
        return "\n".join(block["text"] for block in content if "text" in block)
    return content or ""


def pieces(text):
    return [text[at : at + 4] for at in range(0, len(text), 4)]


def arguments(call):
    return call.args if isinstance(call.args, str) else json.dumps(call.args)


def sse(payload, event=None):
    return (f"event: {event}\n" if event else "") + f"data: {json.dumps(payload)}\n\n"


def check_conversation(turns, tools):
    """The rules that all providers share."""
    for name in [*tools, *(call.name for turn in turns for call in turn.calls)]:
        require(re.fullmatch(r"[A-Za-z_][A-Za-z0-9_-]{0,63}", name), f"invalid tool name {name!r}")
    require(len(set(tools)) == len(tools), "tool names must be unique")
    require(all(turn.role != "system" for turn in turns[1:]), "a system message must be the first and the only one")
    spoken = [turn for turn in turns if turn.role != "system"]
    require(spoken and spoken[0].role == "user", "the conversation must start with a user message")
    require(spoken[-1].role != "assistant", "the conversation must not end with an assistant message")
    unanswered = []
    for turn in spoken:
        if turn.role == "tool":
            require(turn.answers in unanswered, f"the tool result {turn.answers} follows no call")
            unanswered.remove(turn.answers)
            continue
        require(not unanswered, f"the tool calls {unanswered} have no result")
        require(turn.text.strip() or turn.calls, "a message must not be empty")
        unanswered = [call.id for call in turn.calls]
    require(not unanswered, f"the tool calls {unanswered} have no result")


def check_unique_ids(turns):
    ids = [call.id for turn in turns for call in turn.calls]
    require(all(ids) and len(set(ids)) == len(ids), "tool call ids must be unique")


class OpenAI:
    stream_type = "text/event-stream"

    def read(self, path, body):
        require(body.get("tools") != [], "'tools' must not be empty")
        turns = []
        for message in body["messages"]:
            for block in message["content"] if isinstance(message["content"], list) else ():
                allowed = ("text", "image_url") if message["role"] == "user" else ("text",)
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
            }
        return frame

    def _tool_call(self, call, text):
        return {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": text}}

    def whole(self, request, reply):
        message = {"role": "assistant", "content": reply.text or None}
        if reply.calls:
            message["tool_calls"] = [self._tool_call(call, arguments(call)) for call in reply.calls]
        choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if reply.calls else reply.finish}
        return self._frame(request, reply, [choice], True)

    def stream(self, request, reply):
        def delta(content, finish=None):
            choice = {"index": 0, "delta": content, "finish_reason": finish}
            return sse(self._frame(request, reply, [choice], reply.usage_in_every_chunk))

        yield delta({"role": "assistant", "content": ""})
        yield from (delta({"reasoning_content": piece}) for piece in pieces(reply.thinking))
        yield from (delta({"content": piece}) for piece in pieces(reply.text))
        for index, call in enumerate(reply.calls):
            yield delta({"tool_calls": [{"index": index, **self._tool_call(call, "")}]})
            for piece in re.findall(".{1,40}", arguments(call)):
                yield delta({"tool_calls": [{"index": index, "function": {"arguments": piece}}]})
        ending = delta({}, "tool_calls" if reply.calls else reply.finish)
        if request.body.get("stream_options", {}).get("include_usage") and reply.usage:
            ending += sse(self._frame(request, reply, [], True))
        yield ending + "data: [DONE]\n\n"


class Anthropic:
    stream_type = "text/event-stream"

    def read(self, path, body):
        turns = [Turn("system", text_of(body["system"]))] if body.get("system") else []
        thinking = body.get("thinking", {})
        if thinking.get("type") == "enabled":
            require(1024 <= thinking["budget_tokens"] < body["max_tokens"], "invalid thinking budget")
            require(body.get("temperature", 1) == 1, "temperature must be 1 with thinking")
        for message in body["messages"]:
            content = message["content"]
            blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
            for block in blocks:
                require(block["type"] != "text" or block["text"].strip(), "text blocks must not be empty")
                require(block["type"] != "thinking" or block.get("signature"), "thinking needs its signature")
                require(block["type"] != "tool_use" or isinstance(block["input"], dict), "input must be an object")
            results = [block for block in blocks if block["type"] == "tool_result"]
            require(blocks[: len(results)] == results, "tool results must come first")
            turns += [Turn("tool", text_of(block["content"]), answers=block["tool_use_id"]) for block in results]
            if len(results) < len(blocks) or not blocks:
                calls = [Call(b["name"], b["input"], b["id"]) for b in blocks if b["type"] == "tool_use"]
                turns.append(Turn(message["role"], text_of(blocks), calls))
        check_unique_ids(turns)
        return body["model"], bool(body.get("stream")), turns, [tool["name"] for tool in body.get("tools", ())]

    def error(self, status, message):
        return {"type": "error", "error": {"type": "api_error", "message": message}}

    def whole(self, request, reply):
        content = [{"type": "thinking", "thinking": reply.thinking, "signature": SIGNATURE}] if reply.thinking else []
        content += [{"type": "text", "text": reply.text}] if reply.text else []
        content += [{"type": "tool_use", "id": c.id, "name": c.name, "input": c.args} for c in reply.calls]
        return {
            "id": "msg_1",
            "type": "message",
            "role": "assistant",
            "model": request.model,
            "content": content,
            "stop_reason": "tool_use" if reply.calls else "end_turn",
            "usage": {
                "input_tokens": reply.usage[0] - reply.cached,
                "cache_read_input_tokens": reply.cached,
                "output_tokens": reply.usage[1],
            },
        }

    def stream(self, request, reply):
        def event(kind, **fields):
            return sse({"type": kind, **fields}, kind)

        whole = self.whole(request, reply)
        opening = {**whole, "content": [], "stop_reason": None, "usage": {**whole["usage"], "output_tokens": 1}}
        yield event("message_start", message=opening)
        for index, block in enumerate(whole["content"]):
            if block["type"] == "thinking":
                start = {**block, "thinking": "", "signature": ""}
                deltas = [{"type": "thinking_delta", "thinking": piece} for piece in pieces(block["thinking"])]
                deltas.append({"type": "signature_delta", "signature": block["signature"]})
            elif block["type"] == "text":
                start, deltas = (
                    {**block, "text": ""},
                    [{"type": "text_delta", "text": p} for p in pieces(block["text"])],
                )
            else:
                start, text = {**block, "input": {}}, arguments(Call("", block["input"]))
                deltas = [{"type": "input_json_delta", "partial_json": piece} for piece in pieces(text)]
            yield event("content_block_start", index=index, content_block=start)
            yield from (event("content_block_delta", index=index, delta=delta) for delta in deltas)
            yield event("content_block_stop", index=index)
        ending = event("message_delta", delta={"stop_reason": whole["stop_reason"]}, usage=whole["usage"])
        yield ending + event("message_stop")


class Google:
    stream_type = "text/event-stream"

    def read(self, path, body):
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
        return re.search(r"models/([^:]+)", path)[1], "streamGenerateContent" in path, turns, tools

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

    def _parts(self, reply, texts):
        parts = [{"text": reply.thinking, "thought": True}] if reply.thinking else []
        parts += [{"text": text} for text in texts if text]
        signed = {"thoughtSignature": SIGNATURE} if reply.thinking else {}
        return parts + [{"functionCall": {"name": call.name, "args": call.args}, **signed} for call in reply.calls]

    def whole(self, request, reply):
        return self._frame(request, reply, self._parts(reply, [reply.text]), finishReason="STOP")

    def stream(self, request, reply):
        yield from (sse(self._frame(request, reply, [part])) for part in self._parts(reply, pieces(reply.text)))
        yield sse(self._frame(request, reply, [{"text": ""}], finishReason="STOP"))


class Ollama:
    stream_type = "application/x-ndjson"

    def read(self, path, body):
        turns, unanswered = [], []
        for message in body["messages"]:
            made = [each["function"] for each in message.get("tool_calls") or ()]
            calls = [Call(each["name"], each["arguments"], each["name"]) for each in made]
            # Results are matched to calls by their order.
            answers = unanswered.pop(0) if message["role"] == "tool" and unanswered else None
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
        yield line(True, {"done_reason": "stop", "prompt_eval_count": reply.usage[0], "eval_count": reply.usage[1]})


def dialect_for(path):
    endings = {"/chat/completions": OpenAI, "/v1/messages": Anthropic, "enerateContent": Google, "/api/chat": Ollama}
    return next(dialect() for ending, dialect in endings.items() if ending in path)

"""Anthropic's Messages API. The rules are from its SDK's types and its pages on thinking and on errors."""

import json
import re

from tests.support.dialects.shared import (
    Dialect,
    arguments,
    check_schema,
    check_unique_ids,
    digest,
    pieces,
    require,
    sse,
    text_of,
)
from tests.support.replies import SIGNATURE, Call, Turn

_BETA = "thinking-binding-controls-2026-08-01"
_BINDS = re.compile(r"claude-(sonnet|opus|haiku)-5-[5-9]|claude-fable-5-[1-9]")
_FIXED_SAMPLING = re.compile(r"claude-(opus-4-[78]|[a-z]+-[5-9])")


def _plain(content):
    """What a thinking block is bound to: neither cache marks nor other thinking count."""
    blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content or []
    return [{k: v for k, v in b.items() if k != "cache_control"} for b in blocks if b.get("type") != "thinking"]


def _signature(body, messages):
    if not _BINDS.match(body["model"]):
        return SIGNATURE
    before = [
        (message["role"], [text_of([b]) or b.get("id") or b.get("tool_use_id") for b in _plain(message["content"])])
        for message in messages
    ]
    return "bound-" + digest(_plain(body.get("system")), _plain(body.get("tools")), before)


class Anthropic(Dialect):
    def _check_settings(self, body):
        model, thinking = body["model"], body.get("thinking", {})
        require(self.size <= 32_000_000, "Request exceeds the maximum size", 413)
        is_default = body.get("temperature", 1) == 1
        require(is_default or not _FIXED_SAMPLING.match(model), "`temperature` is deprecated for this model.")
        kind = thinking.get("type", "adaptive")
        takes = ("adaptive", "disabled") if "haiku" in model else ("adaptive",)
        require(kind in takes or not _BINDS.match(model), f'"thinking.type.{kind}" is not supported for this model.')
        require(
            thinking.get("type") != "adaptive" or "-4-5" not in model,
            "adaptive thinking is not supported on this model",
        )
        has_beta = _BETA in self.headers.get("anthropic-beta", "") and self.service != "gateway"
        require(
            has_beta or "block_binding" not in thinking,
            "thinking.adaptive.block_binding: Extra inputs are not permitted",
        )
        require(
            json.dumps(body).count('"cache_control"') <= 4, "A maximum of 4 blocks with cache_control may be provided."
        )
        # Anthropic's own tools have a dated type, and no schema.
        for tool in (each for each in body.get("tools", ()) if each.get("type", "custom") == "custom"):
            check_schema(tool["name"], tool["input_schema"])
            for key in tool["input_schema"]["properties"]:
                require(
                    re.fullmatch(r"[a-zA-Z0-9_.-]{1,64}", key),
                    "Property keys should match pattern '^[a-zA-Z0-9_.-]{1,64}$'",
                )

    def _check_binding(self, body):
        drops = body.get("thinking", {}).get("block_binding", {}).get("prefix_mismatch_behavior") == "drop_block"
        for place, message in enumerate(body["messages"]):
            for block in message["content"] if isinstance(message["content"], list) else ():
                if block.get("signature", "").startswith("bound-") and _BINDS.match(body["model"]):
                    require(
                        drops or block["signature"] == _signature(body, body["messages"][:place]),
                        f"messages.{place}.content.0: Invalid `signature` in `thinking` block. "
                        "The block is bound to a different conversation.",
                    )

    def read(self, body):
        self._check_settings(body)
        self._check_binding(body)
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
                require(re.fullmatch(r"[\w-]+", block.get("id", "a")), "tool_use.id: String should match pattern")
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
        body = request.body
        thinks = reply.thinking or (_BINDS.match(request.model) and body.get("thinking", {}).get("type") != "disabled")
        signature = _signature(body, body["messages"])
        content = [{"type": "thinking", "thinking": reply.thinking, "signature": signature}] if thinks else []
        ending = {"length": "max_tokens", "content_filter": "refusal"}.get(reply.finish)
        content += [{"type": "text", "text": reply.text}] if reply.text else []
        content += [{"type": "tool_use", "id": c.id, "name": c.name, "input": c.args} for c in reply.calls]
        return {
            "id": "msg_1",
            "type": "message",
            "role": "assistant",
            "model": request.model,
            "content": content,
            "stop_reason": ending or ("tool_use" if reply.calls else "end_turn"),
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

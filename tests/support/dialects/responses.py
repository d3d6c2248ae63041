"""OpenAI's Responses API. The rules are from its SDK's types and its guides to reasoning and conversation state."""

import json

from tests.support.dialects.services import SERVICES, check_openai_model
from tests.support.dialects.shared import Dialect, arguments, check_schema, digest, pieces, require, sse, text_of
from tests.support.replies import Call, Turn


class Responses(Dialect):
    def _sealed(self, item_id):
        """Only the account that reasoning was encrypted for can send it back."""
        return digest(item_id, self.headers.get("authorization"))

    def read(self, body):
        require(SERVICES[self.service].has_responses, "Not Found", 404)
        self.reasons = check_openai_model(body, body.get("reasoning", {}).get("effort"))
        require(body.get("max_output_tokens", 16) >= 16, "Invalid 'max_output_tokens': integer below minimum value.")
        for unknown in {"messages", "max_tokens", "reasoning_effort", "stream_options"} & set(body):
            require(False, f"Unknown parameter: '{unknown}'.")
        for tool in body.get("tools", ()):
            check_schema(tool["name"], tool["parameters"])
        turns, items = [], body["input"]
        reasoning = None
        for item, following in zip(items, [*items[1:], {}], strict=True):
            if item["type"] == "reasoning":
                self._check_reasoning(body, item, following)
                reasoning = item["id"]
            elif item["type"] == "function_call":
                needed = item.get("id", "").partition("+")[2] or reasoning
                require(
                    needed == reasoning, f"Item '{item.get('id')}' was provided without its required 'reasoning' item"
                )
                require(len(item["call_id"]) <= 64, "Invalid 'call_id': string too long.")
                if not (turns and turns[-1].role == "assistant"):
                    turns.append(Turn("assistant"))
                turns[-1].calls.append(Call(item["name"], json.loads(item["arguments"]), item["call_id"]))
            elif item["type"] == "function_call_output":
                turns.append(Turn("tool", text_of(item["output"]), answers=item["call_id"]))
            else:
                allowed = ("output_text", "refusal") if item["role"] == "assistant" else ("input_text", "input_image")
                for block in item["content"] if isinstance(item["content"], list) else ():
                    require(block["type"] in allowed, f"Invalid value: '{block['type']}'.")
                turns.append(Turn(item["role"].replace("developer", "system"), text_of(item["content"])))
        return body["model"], bool(body.get("stream")), turns, [tool["name"] for tool in body.get("tools", ())]

    def _check_reasoning(self, body, item, following):
        name = item["id"]
        is_kept = body.get("store", True) or "encrypted_content" in item
        require(is_kept, f"Item with id '{name}' not found. Items are not persisted when `store` is set to false.", 404)
        is_own = item.get("encrypted_content", self._sealed(name)) == self._sealed(name)
        require(is_own, f"The encrypted content for item {name} could not be verified.")
        is_followed = following.get("type") == "function_call" or following.get("role") == "assistant"
        require(is_followed, f"Item '{name}' of type 'reasoning' was provided without its required following item.")
        require("summary" in item, "Missing required parameter: 'summary'.")

    def error(self, status, message):
        return {"error": {"message": message, "type": "invalid_request_error", "code": None}}

    def whole(self, request, reply):
        serial, output = digest(request.body["input"]), []
        if self.reasons or reply.thinking:
            name = f"rs_{serial}"
            output.append({"type": "reasoning", "id": name, "summary": [], "encrypted_content": self._sealed(name)})
        backing = f"+{output[0]['id']}" if output else ""
        said = [{"type": "output_text", "text": reply.text, "annotations": []}] if reply.text else []
        if said := said + ([{"type": "refusal", "refusal": reply.refusal}] if reply.refusal else []):
            output.append(
                {"type": "message", "id": f"msg_{serial}", "role": "assistant", "status": "completed", "content": said}
            )
        output += [
            {
                "type": "function_call",
                "id": f"fc_{c.id}{backing}",
                "call_id": c.id,
                "name": c.name,
                "arguments": arguments(c),
            }
            for c in reply.calls
        ]
        reason = {"length": "max_output_tokens", "content_filter": "content_filter"}.get(reply.finish)
        return {
            "id": f"resp_{serial}",
            "object": "response",
            "created_at": 1,
            "model": request.model,
            "status": "incomplete" if reason else "completed",
            "incomplete_details": reason and {"reason": reason},
            "output": output,
            "parallel_tool_calls": True,
            "tool_choice": "auto",
            "tools": [],
            "usage": {
                "input_tokens": reply.usage[0],
                "input_tokens_details": {"cached_tokens": reply.cached},
                "output_tokens": reply.usage[1],
                "output_tokens_details": {"reasoning_tokens": 0},
                "total_tokens": sum(reply.usage),
            },
        }

    def stream(self, request, reply):
        def event(kind, **fields):
            return sse({"type": f"response.{kind}", "sequence_number": 0, **fields}, f"response.{kind}")

        whole = self.whole(request, reply)
        yield event("created", response={**whole, "status": "in_progress", "output": [], "usage": None})
        for index, item in enumerate(whole["output"]):
            place = {"item_id": item["id"], "output_index": index}
            empty = {"content": [], "arguments": "", "encrypted_content": None}
            yield event("output_item.added", output_index=index, item={k: empty.get(k, v) for k, v in item.items()})
            for piece in pieces(item.get("arguments", "")):
                yield event("function_call_arguments.delta", delta=piece, **place)
            for block in item.get("content", ()):
                yield from (
                    event("output_text.delta", delta=p, content_index=0, **place) for p in pieces(block.get("text", ""))
                )
                yield event(
                    f"{block['type']}.done", content_index=0, **place, **{k: v for k, v in block.items() if k != "type"}
                )
            yield event("output_item.done", output_index=index, item=item)
        yield event(whole["status"], response=whole)

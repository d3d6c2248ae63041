"""What each service that speaks chat completions refuses, and attaches to its replies.

The rules and their wordings are from the services' docs, their SDKs and public reports of their errors.
"""

import inspect
import json
import re
from itertools import pairwise

from openai.types.shared import chat_model

from tests.support.dialects.shared import digest, require, sse
from tests.support.replies import SIGNATURE

# Fixed, so that a test does not begin to fail on a day of its own.
_TODAY = "2026-12-26"
_LISTED = re.findall(r'((?:"[^"]+",?\s*)+):\s+Announced\s+shutdown\s+date:\s+([\d-]+)', inspect.getsource(chat_model))
SHUT_DOWN = {name for names, day in _LISTED if day <= _TODAY for name in re.findall(r'"([^"]+)"', names)}
REASONS_BY_DEFAULT = re.compile(r"gpt-(5\.[5-9]|[6-9])")
_STANDARD = {"role", "content", "tool_calls", "tool_call_id"}


def check_openai_model(body, effort):
    model = body["model"]
    require(model not in SHUT_DOWN, f"The model `{model}` does not exist or you do not have access to it.", 404)
    tools = len(body.get("tools", ()))
    require(tools <= 128, "Invalid 'tools': array too long. Expected an array with maximum length 128.")
    always_reasons = re.match(r"gpt-6(\.\d)?-astra|gpt-6\.\d-sol", model)
    require(effort != "none" or not always_reasons, "Unsupported value: 'none' is not supported with this model.")
    reasons = effort not in (None, "none") or (effort is None and REASONS_BY_DEFAULT.match(model))
    is_default = body.get("temperature", 1) == 1
    require(is_default or not reasons, "Unsupported parameter: 'temperature' is not supported with this model.")
    return reasons


def _replies(body):
    return [(at, message) for at, message in enumerate(body["messages"]) if message["role"] == "assistant"]


class Service:
    """A server that takes whatever is well-formed, as vLLM and llama.cpp do."""

    blocks = ("text",)
    opening = ()
    has_responses = False

    def check(self, dialect, body):
        pass

    def attach(self, message, reply):
        if reply.thinking:
            message["reasoning_content"] = reply.thinking


class OpenAI(Service):
    has_responses = True

    def check(self, dialect, body):
        model = body["model"]
        if not re.match(r"gpt-|o\d", model):
            return
        reasons = check_openai_model(body, body.get("reasoning_effort"))
        is_new = re.match(r"gpt-(5\.[4-9]|[6-9])", model)
        require(
            not (is_new and reasons and body.get("tools")),
            f"Function tools with reasoning_effort are not supported for {model} in /v1/chat/completions. "
            "Please use /v1/responses instead.",
        )
        require(
            "max_tokens" not in body or not re.match(r"gpt-[5-9]|o\d", model),
            "Unsupported parameter: 'max_tokens' is not supported with this model. "
            "Use 'max_completion_tokens' instead.",
        )
        for call in (call for _, message in _replies(body) for call in message.get("tool_calls", ())):
            require(len(call["id"]) <= 40, "string too long. Expected a string with maximum length 40")


class Azure(OpenAI):
    """Its older URLs, with a deployment of a reasoning model."""

    has_responses = False
    opening = (sse({"choices": [], "created": 0, "id": "", "model": "", "object": "", "prompt_filter_results": []}),)

    def check(self, dialect, body):
        require("api-version=" in dialect.path, "Resource not found", 404)
        require("api-key" in dialect.headers, "Access denied due to invalid subscription key", 401)
        super().check(dialect, {**body, "model": "gpt-5.2"})


class DeepSeek(Service):
    missing = "The `reasoning_content` in the thinking mode must be passed back to the API."

    def check(self, dialect, body):
        for at, message in _replies(body):
            require(message.get("reasoning_content") or not message.get("tool_calls"), self.missing.format(at))

    def attach(self, message, reply):
        message["reasoning_content"] = reply.thinking or "Let me think about it."


class Kimi(DeepSeek):
    missing = "thinking is enabled but reasoning_content is missing in assistant tool call message at index {}"

    def check(self, dialect, body):
        require(body.get("temperature", 1) == 1, "invalid temperature: only 1 is allowed for this model")
        super().check(dialect, body)


class OpenRouter(Service):
    def check(self, dialect, body):
        for _, message in _replies(body):
            for detail in message.get("reasoning_details", ()):
                raw = json.dumps({"type": "error", "error": {"message": "Invalid `signature` in `thinking` block"}})
                wrapped = {"error": {"message": "Provider returned error", "code": 400, "metadata": {"raw": raw}}}
                require(detail.get("signature") == digest(detail.get("text")), raw, body=wrapped)
            is_signed = "reasoning_details" in message or not message.get("tool_calls")
            require(
                is_signed or "gemini" not in body["model"], "Gemini models require reasoning details to be preserved"
            )

    def attach(self, message, reply):
        text = reply.thinking or "Let me think about it."
        detail = {"type": "reasoning.text", "text": text, "signature": digest(text), "format": "unknown", "index": 0}
        message |= {"reasoning": text, "reasoning_details": [detail]}


class Groq(Service):
    def check(self, dialect, body):
        for at, message in enumerate(body["messages"]):
            for key in set(message) - _STANDARD - {"reasoning"}:
                require(False, f"'messages.{at}' : property '{key}' is unsupported")

    def attach(self, message, reply):
        message["reasoning"] = reply.thinking or "Let me think about it."


class Mistral(Service):
    blocks = ("text", "thinking")

    def check(self, dialect, body):
        unknown = [["body", key] for key in body if key == "max_completion_tokens"]
        unknown += [
            ["body", "messages", at, key] for at, m in enumerate(body["messages"]) for key in set(m) - _STANDARD
        ]
        detail = [{"type": "extra_forbidden", "loc": at, "msg": "Extra inputs are not permitted"} for at in unknown]
        require(not unknown, str(unknown), 422, {"object": "error", "message": {"detail": detail}})
        for before, after in pairwise(message["role"] for message in body["messages"]):
            require((before, after) != ("tool", "user"), "Unexpected role 'user' after role 'tool'")
        for call in (call for _, message in _replies(body) for call in message.get("tool_calls", ())):
            require(
                re.fullmatch("[A-Za-z0-9]{9}", call["id"]), "Tool call id must be a-z, A-Z, 0-9, with a length of 9."
            )

    def attach(self, message, reply):
        thinking = {"type": "thinking", "thinking": [{"type": "text", "text": reply.thinking or "Let me think."}]}
        message["content"] = [thinking, *([{"type": "text", "text": reply.text}] if reply.text else [])]
        for call in message.get("tool_calls", ()):
            call["id"] = digest(call["id"])[:9]


class Gemini(Service):
    """Its OpenAI route."""

    def check(self, dialect, body):
        asked = max(at for at, message in enumerate(body["messages"]) if message["role"] == "user")
        for at, message in _replies(body):
            signed = message.get("tool_calls", [{}])[0].get("extra_content", {}).get("google", {})
            is_fine = at < asked or not message.get("tool_calls") or signed.get("thought_signature") == SIGNATURE
            said = "Function call is missing a thought_signature in functionCall parts."
            require(is_fine, said, body=[{"error": {"code": 400, "message": said, "status": "INVALID_ARGUMENT"}}])

    def attach(self, message, reply):
        for call in message.get("tool_calls", ())[:1]:
            call["extra_content"] = {"google": {"thought_signature": SIGNATURE}}


SERVICES = {
    kind.__name__.lower(): kind() for kind in (OpenAI, Azure, DeepSeek, Kimi, OpenRouter, Groq, Mistral, Gemini)
}
SERVICES["gateway"] = Service()

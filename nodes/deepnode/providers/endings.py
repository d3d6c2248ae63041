"""Why a reply ended, in words that are the same for every provider."""

from langchain_core.messages import AIMessage, BaseMessage

_OUT_OF_TOKENS = {"length", "max_tokens", "max_output_tokens", "model_length", "model_context_window_exceeded"}
_FILTERED = {
    *("content_filter", "refusal", "safety", "prohibited_content", "recitation", "blocklist"),
    *("spii", "language", "image_safety", "content_filtered", "guardrail_intervened"),
}
_BAD_CALL = {"malformed_function_call", "unexpected_tool_call", "malformed_response", "schema_enforcement_failed"}
_BROKEN_OFF = {"error", "insufficient_system_resource"}


def _reasons(reply: AIMessage) -> set[str]:
    metadata = reply.response_metadata
    given = [metadata.get(key) for key in ("finish_reason", "stop_reason", "stopReason", "done_reason")]
    return {str(reason).lower() for reason in (*given, (metadata.get("incomplete_details") or {}).get("reason"))}


def ran_out_of_tokens(reply: AIMessage) -> bool:
    return bool(_reasons(reply) & _OUT_OF_TOKENS)


def bad_call(reply: AIMessage) -> str:
    """The provider's name for a tool call that it could not read, and left out."""
    return next(iter(_reasons(reply) & _BAD_CALL), "").upper()


def broke_off(reply: AIMessage) -> str:
    return next(iter(_reasons(reply) & _BROKEN_OFF), "")


def blocked_prompt(reply: BaseMessage) -> str:
    reason = (reply.response_metadata.get("prompt_feedback") or {}).get("block_reason")
    return str(getattr(reason, "value", reason) or "")


def refusal(reply: AIMessage) -> str:
    """A sentence for the user, if the model or the provider's filter declined."""
    blocks = [block for block in reply.content if isinstance(block, dict) and block.get("type") == "refusal"]
    details = reply.response_metadata.get("stop_details") or {}
    said = reply.additional_kwargs.get("refusal") or "".join(str(block.get("refusal", "")) for block in blocks)
    if said := said or details.get("explanation"):
        return f"The model declined: {said}"
    if reason := blocked_prompt(reply):
        return f"The provider blocked the message ({reason}). Put it another way."
    filters = _reasons(reply) & _FILTERED
    return f"The provider withheld the answer ({filters.pop()})." if filters else ""

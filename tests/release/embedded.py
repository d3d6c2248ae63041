"""A host's own node, which the release paused and newer code resumes."""

from langchain_openai import ChatOpenAI

from deepnode import build_deep_agent

PROMPT = "You are embedded."
STATE = {"messages": ["Refund order 12."], "user_context": {"user_profile_id": 3}, "execution_id": "refund-12"}


def build_node(provider, storage, refunded):
    def refund(order: str) -> str:
        """Refunds an order."""
        refunded.append(order)
        return "Refunded."

    config = {"system_prompt": PROMPT, "conversation_memory": True, "require_approval": ["refund"]}
    model = ChatOpenAI(model="gpt-4o-mini", base_url=provider.url, api_key="sk-test-host-key")
    return build_deep_agent(config, model=model, tools=[refund], node_id="support", workflow_id="7", storage=storage)

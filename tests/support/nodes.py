"""Short ways to build nodes, states and workflows."""

import json

from langchain_core.messages import HumanMessage
from langchain_core.tools import StructuredTool

MODELS = {
    "openai": "gpt-4o-mini",
    "anthropic": "claude-haiku-4-5",
    "google": "gemini-3-flash-preview",
    "ollama": "llama3:8b",
    "openrouter": "openai/gpt-4o-mini",
    "openai_compatible": "qwen3",
}


def say(text="hi", user=None, chat=None, **state):
    return {"messages": [HumanMessage(text)], "user_context": {"user_profile_id": user, "chat_id": chat}, **state}


def helper(name, **settings):
    return {"name": name, "description": f"The {name}.", "system_prompt": f"You are the {name}.", **settings}


def make_tool(name="lookup", result="found it", ran=None, **options):
    """A tool that returns `result`, or raises or calls it. Its arguments are added to `ran`."""

    def run(query: str = "") -> str:
        if ran is not None:
            ran.append(query)
        if isinstance(result, Exception):
            raise result
        return result(query) if callable(result) else result

    return StructuredTool.from_function(run, name=name, description="Looks something up.", **options)


def decide(result, decision="approve", **more):
    return [{"approval_id": approval["id"], "decision": decision, **more} for approval in result["_approvals"]]


async def stream(node, state, decisions=()):
    *events, last = [event async for event in node.astream(state, decisions)]
    return events, last.result


def of_type(events, kind):
    return [event for event in events if event.type == kind]


def streamed_text(events):
    """The main agent's text as a channel would show it."""
    text = ""
    for event in events:
        if event.type in ("token", "tokens_discarded") and event.lane is None:
            text = text + event.text if event.type == "token" else ""
    return text


def model_config(provider, kind="openai", **settings):
    url = provider.url if kind.startswith("open") else provider.root
    return {"provider": kind, "model": MODELS[kind], "base_url": url, **settings}


def workflow(model, agent=None, tools=(), model_type="ai_model", **top):
    """A chat trigger, a model, some tools and one agent."""
    return {
        "format": 1,
        "id": "helper",
        "nodes": [
            {"id": "chat", "type": "trigger_chat"},
            {"id": "model", "type": model_type, "config": model},
            {"id": "agent", "type": "deep_agent", "config": agent or {}},
            *({"id": tool, "type": tool} for tool in tools),
        ],
        "edges": [
            {"source": "chat", "target": "agent"},
            {"source": "model", "target": "agent", "label": "llm"},
            *({"source": tool, "target": "agent", "label": "tool"} for tool in tools),
        ],
        **top,
    }


def add_step(document, node_id, after, config=None, kind="deep_agent"):
    document["nodes"].append({"id": node_id, "type": kind, "config": config or {}})
    document["edges"] += [{"source": source, "target": node_id} for source in after]
    if kind == "deep_agent":
        document["edges"].append({"source": "model", "target": node_id, "label": "llm"})
    return document


def save(document, folder, name="flow.json"):
    path = folder / name
    path.write_text(json.dumps(document))
    return path


def add_trigger(document, kind, **config):
    """A schedule or a webhook that leads to the agent. The workflow becomes active."""
    document["nodes"].append({"id": kind, "type": f"trigger_{kind}", "config": config})
    document["edges"].append({"source": kind, "target": "agent"})
    return document | {"active": True}


def made_public(document, **config):
    document["nodes"][0]["config"] = {"public": True, **config}
    return document | {"limits": {"user_daily_messages": 50}}

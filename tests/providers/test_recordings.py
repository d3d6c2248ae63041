"""Replies recorded from the live services replay to the usage that those services reported.

The recordings are the Pydantic AI project's and are not part of this repository.
"""

import json
import os
from pathlib import Path

import pytest
from langchain_core.tools import StructuredTool

from tests.support.nodes import say, stream, streamed_text
from tests.support.replies import Reply
from tests.support.servers import ROOT

FOLDER = Path(os.environ.get("DEEPNODE_TEST_RECORDINGS") or ROOT.parent / "shared" / "recordings")
pytestmark = pytest.mark.skipif(
    not FOLDER.is_dir(), reason="no recordings; DEEPNODE_TEST_RECORDINGS names their folder"
)

MODELS = {
    "openai": ("openai", "gpt-4.1-mini"),
    "anthropic": ("anthropic", "claude-sonnet-4-5"),
    "gemini": ("google", None),
}
TOOLS = ["get_temperature", "get_capital", "get_country", "get_user_country", "retrieve_entity_info"]
TOOLS += ["load_capability", "lookup_refund_policy"]


def listed_totals(name):
    row = next(line for line in (FOLDER / "README.md").read_text().splitlines() if line.startswith(f"| `{name}` "))
    return [int(cell.replace(",", "")) for cell in row.split("|")[2:5]]


@pytest.fixture
def replay(build, chat_model, provider):
    async def run(name):
        replies = json.loads((FOLDER / f"{name}.json").read_text())["replies"]
        provider.script(*(Reply(recorded=reply) for reply in replies))
        anything = {"type": "object", "properties": {}}
        tools = [
            StructuredTool(name=name, description=name, args_schema=anything, func=lambda **_: "x") for name in TOOLS
        ]
        node = build(tools, chat_model(*MODELS[name.split("-")[0]]))
        if "json" in replies[0]:
            return replies, await node.ainvoke(say())
        events, result = await stream(node, say())
        assert streamed_text(events).strip() == result["output"]
        return replies, result

    return run


@pytest.mark.parametrize("name", sorted(path.stem for path in FOLDER.glob("*.json")))
async def test_a_recording_replays_to_its_totals(replay, name):
    _, result = await replay(name)
    usage = result["usage"]
    assert result["_status"] == "completed", result["_error"]
    assert [usage["llm_calls"], usage["input_tokens"], usage["output_tokens"]] == listed_totals(name)
    assert usage["unpriced_calls"] == 0
    assert all(message.status == "success" for message in result["_messages"] if message.type == "tool")


async def test_cache_writes_are_priced(replay):
    usage = (await replay("anthropic-cache"))[1]["usage"]
    assert (usage["cache_write_tokens"], usage["cache_read_tokens"]) == (1154, 1069)
    assert usage["cost_usd"] == pytest.approx(0.0109092)


async def test_thoughts_count_as_output(replay):
    assert (await replay("gemini-tool-retry"))[1]["usage"]["reasoning_tokens"] == 420


async def test_recorded_thinking_goes_back_unchanged(replay, provider):
    replies, _ = await replay("anthropic-thinking-tool")
    assert provider.last.body["messages"][1]["content"][0] == replies[0]["json"]["content"][0]


async def test_a_recorded_thought_signature_goes_back(replay, provider):
    replies, _ = await replay("gemini-tool-stream")
    sent = provider.last.body["contents"][1]["parts"][0]["thoughtSignature"]
    assert sent.replace("-", "+").replace("_", "/") in replies[0]["sse"]

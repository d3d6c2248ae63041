"""Earlier messages never change, so each request of a conversation starts with the bytes of the one before it."""

import io
import json
from itertools import pairwise

import pytest
from PIL import Image

from deepnode.credentials.services import PROVIDERS
from deepnode.providers.lineup import SUGGESTED
from tests.support.clock import stop_clock_at
from tests.support.nodes import model_config, workflow
from tests.support.replies import Reply, call, calls, failure

MESSAGES = ("messages", "input", "contents")


def picture(colour):
    Image.new("RGB", (8, 8), colour).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def as_cached(value):
    """Anthropic is told where its cache ends by a mark that moves, and a marked text has to be written as a block."""
    if isinstance(value, list):
        return [as_cached(each) for each in value]
    if not isinstance(value, dict):
        return value
    if "role" in value and isinstance(value.get("content"), str):
        value = {**value, "content": [{"type": "text", "text": value["content"]}]}
    return {key: as_cached(each) for key, each in value.items() if key != "cache_control"}


def in_order(request, kind):
    """The tools, the prompt and all else come first. The list of messages is left open."""
    body = as_cached(request.body) if kind == "anthropic" else request.body
    (messages,) = (body[key] for key in MESSAGES if key in body)
    return json.dumps([{key: each for key, each in body.items() if key not in MESSAGES}, *messages])[:-1]


@pytest.mark.parametrize("kind", PROVIDERS)
async def test_each_request_of_a_long_conversation_starts_with_the_last(send, provider, monkeypatch, tmp_path, kind):
    provider.service = {"openrouter": "openrouter", "openai_compatible": "deepseek"}.get(kind, "openai")
    (folder := tmp_path / "work").mkdir()
    agent = {
        "system_prompt": "Be brief.",
        "conversation_memory": True,
        "enable_todos": True,
        "enable_filesystem": True,
        "filesystem_backend": "filesystem",
        "filesystem_root_dir": str(folder),
        "after_outside_text": "allow",
    }
    name = {"model": SUGGESTED[kind].everyday} if kind in SUGGESTED else {}
    document = workflow(model_config(provider, kind, **name), agent, ["calculator", "datetime", "knowledge"])
    document["nodes"][-1]["config"] = {"texts": {"/rules.md": "Exams start at nine."}}

    async def turn(day, text, *replies, status="completed", **message):
        stop_clock_at(monkeypatch, f"2040-03-{day} 08:00Z")
        provider.script(*replies)
        run = await send(document, text, **message)
        assert run.status == status, run.error

    look = call("read_file", file_path="/chart.png")
    tick = {"origin": "schedule", "payload": {"cron": "0 8 * * *"}}
    await turn(20, "My exam is tomorrow.", "Good luck.", sender_name="Ada")
    await turn(
        20, "Six times seven, and the time?", calls(call("calculator", expression="6*7"), call("datetime")), "42"
    )
    (folder / "chart.png").write_bytes(picture("red"))
    await turn(21, "Look at the chart.", look, Reply("It is red.", thinking="It looks red."))
    (folder / "chart.png").write_bytes(picture("blue"))
    await turn(21, "And now?", look, "It is blue.")
    await turn(22, "Brief me.", call("search_knowledge", query="exams"), "At nine [1].", **tick)
    await turn(22, "My photo.", "Nice.", files={"me.png": picture("green")}, timezone="Asia/Tokyo")
    await turn(23, "Delete it.", call("delete", file_path="/uploads/me.png"), "It is gone.", sender_name="Ada L.")
    await turn(23, "Fail.", failure(401), status="failed")
    await turn(24, "Plan.", call("write_todos", todos=[{"content": "Rest", "status": "completed"}]), "Planned.")
    await turn(25, "Brief me.", call("search_knowledge", query="nine"), "Still at nine [2].", **tick)
    await turn(26, "When was my exam?", "On the 21st.")

    sent = [in_order(request, kind) for request in provider.requests]
    assert len(sent) == 18
    assert not any(result.startswith("Error") for result in provider.last.results)
    for earlier, later in pairwise(sent):
        assert later[: len(earlier)] == earlier

"""Asking a local server for a model's window."""

import httpx2
import openai

from deepnode.providers.families.local_servers import served_window


async def test_only_the_pages_that_a_server_has_are_asked_again():
    asked, loaded = [], []

    def answer(request):
        asked.append(request.url.path)
        return httpx2.Response(200, json={"models": loaded}) if asked[-1] == "/api/ps" else httpx2.Response(404)

    stand_in = httpx2.AsyncClient(transport=httpx2.MockTransport(answer))
    client, absent = openai.AsyncOpenAI(base_url="http://127.0.0.1:1/v1", api_key="none", http_client=stand_in), set()
    assert await served_window(client, "qwen3", absent) is None
    asked.clear()
    loaded.append({"model": "qwen3", "context_length": 2000})
    assert (await served_window(client, "qwen3", absent), asked) == (2000, ["/api/ps"])

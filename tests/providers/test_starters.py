"""Every starter holds a conversation on each provider's suggested model."""

import pytest

from deepnode.credentials.services import PROVIDERS
from deepnode.providers.lineup import SUGGESTED
from deepnode.workflow.parsing import parse_document
from deepnode.workflow.starters import starters, with_model
from tests.support.nodes import model_config
from tests.support.replies import call

# A call that each starter's main agent can make without leaving this machine.
CALLS = {
    "assistant": call("calculator", expression="6*7"),
    "telegram_assistant": call("calculator", expression="6*7"),
    "support": call("search_knowledge", query="refund"),
    "morning_briefing": call("web_search", query="news"),
    "deep_search": call("reflect", known="Nothing.", missing="Nothing."),
}
STARTERS = [name for name, text in starters().items() if "type: ai_model" in text]


@pytest.mark.parametrize("kind", PROVIDERS)
@pytest.mark.parametrize("starter", STARTERS)
async def test_three_turns_with_a_tool_call_in_each(send, provider, starter, kind):
    provider.service = {"openrouter": "openrouter", "openai_compatible": "deepseek"}.get(kind, "openai")
    name = SUGGESTED[kind].everyday if kind in SUGGESTED else "a-model-with-no-price"
    document = parse_document(with_model(starters()[starter], model_config(provider, kind, model=name)).encode())
    provider.pages["/search"] = {"results": []}
    for node in document["nodes"]:
        if node["type"] == "web_search":
            node["config"] = {"engine": "searxng", "base_url": provider.root}
    verdicts = iter(["TOOL 3", "DEEP_RESEARCH", "TOOL 3"])

    def respond(request):
        if "Sort the last message" in request.text:
            return next(verdicts)
        return "Done." if request.roles[-1] == "tool" else CALLS.get(starter, call("ls"))

    provider.respond = respond
    for text in ("One.", "Two.", "Three."):
        run = await send(document, text)
        assert (run.status, run.output[:5], run.usage.tool_invocations) == ("completed", "Done.", 1), run.error
        assert not provider.last.results[-1].startswith("Error")

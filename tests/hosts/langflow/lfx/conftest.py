"""These tests run under the real lfx, in the environment of `make test-lowest`."""

import asyncio
import json
from dataclasses import dataclass
from functools import partial

import pytest

from tests.hosts.langflow.flows import FLOW_ID, Flow, quiet_environment
from tests.hosts.langflow.offline import keep_loopback_addresses


@pytest.fixture(scope="session")
def langflow_folder(tmp_path_factory):
    """lfx reads its settings once, so it is imported only after this."""
    folder = tmp_path_factory.mktemp("langflow")
    with pytest.MonkeyPatch.context() as patch:
        for name, value in quiet_environment(folder).items():
            patch.setenv(name, value)
        keep_loopback_addresses()
        yield folder


@pytest.fixture(scope="session")
async def palette(langflow_folder):
    from lfx.interface.components import get_and_cache_all_types_dict
    from lfx.services.deps import get_settings_service

    return json.loads(json.dumps(await get_and_cache_all_types_dict(get_settings_service())))


@pytest.fixture
def flow(home, palette, provider, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-test-langflow-key")
    monkeypatch.setenv("OPENAI_BASE_URL", provider.url)
    return partial(Flow, palette)


@dataclass
class Run:
    results: dict
    cards: list
    events: list

    @property
    def message(self):
        return self.results["ChatOutput-out"]["message"]

    @property
    def steps(self):
        return [block for block in self.message.content_blocks if block.type == "tool_use"]

    def sent(self, kind):
        return [event["data"] for event in self.events if event["event"] == kind]


@pytest.fixture
def run(palette):
    """Runs a flow with lfx's pausing driver, and gives its cards these answers in turn."""
    from lfx.events.event_manager import create_default_event_manager
    from lfx.graph import Graph
    from lfx.run.hitl import run_graph_with_human_input

    queue = asyncio.Queue()
    manager = create_default_event_manager(queue)

    def take_events():
        return [json.loads(queue.get_nowait()[1]) for _ in range(queue.qsize())]

    async def run_flow(flow, text="hi", answers=(), session="session", user="ada"):
        graph = Graph.from_payload(json.loads(json.dumps(flow.document())), flow_id=FLOW_ID, user_id=user)
        graph.session_id = session
        cards, waiting = [], list(answers)

        def decide(card):
            cards.append(card)
            answer = waiting.pop(0)
            return {"action_id": answer} if isinstance(answer, str) else answer

        built = await run_graph_with_human_input(
            graph, decision_provider=decide, input_value=text, event_manager=manager
        )
        assert waiting == []
        return Run({each.vertex.id: each.vertex.results for each in built}, cards, take_events())

    run_flow.shown_last = lambda: [e["data"] for e in take_events() if e["event"] == "add_message"][-1]
    run_flow.shown_errors = lambda: [
        event["data"]["text"].strip() for event in take_events() if event["event"] == "error"
    ]
    return run_flow

"""A stored workflow's settings mean the same wherever they are read, also while it cannot run."""

import httpx
import pytest

from tests.support.nodes import made_public, model_config, workflow


@pytest.mark.parametrize(
    ("settings", "is_on"),
    [
        ({"enable_recall": "false", "enable_handover": " no "}, False),
        ({"enable_recall": "maybe", "enable_handover": {"$unfinished": "t"}}, False),
        ({"enable_recall ": "true", "enable_handover ": 1}, True),
        ({"enable_recall": True, "enable_handover": True, "max_model_calls": "many"}, True),
    ],
)
def test_the_page_offers_what_the_agent_has(server, provider, settings, is_on):
    server.put(made_public(workflow(model_config(provider), {"conversation_memory": True, **settings})))
    offered = httpx.get(f"{server.url}/c/helper/conversation", headers={"x-visitor": "a" * 40}, timeout=60).json()
    assert offered["recalls"] is is_on
    assert offered["can_ask_for_person"] is is_on

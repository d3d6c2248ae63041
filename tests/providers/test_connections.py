"""All models share their connections to a provider."""

import asyncio

import psutil
import pytest

from deepnode.credentials.store import Credentials
from deepnode.providers.model import open_model
from deepnode.providers.settings import ModelSettings
from tests.support.nodes import model_config, workflow

EACH_CLIENT = pytest.mark.parametrize("kind", ["openai", "anthropic", "google", "ollama"])


@EACH_CLIENT
async def test_edits_of_a_workflow_leave_no_connections_open(send, provider, kind):
    provider.keeps_connections = True
    for edit in range(8):
        document = workflow(
            model_config(provider, kind) | {"max_tokens": 2000 + edit}, {"system_prompt": f"No. {edit}"}
        )
        assert (await send(document)).status == "completed"
    port = int(provider.root.rpartition(":")[2])
    assert len([each for each in psutil.Process().net_connections() if each.raddr and each.raddr.port == port]) <= 1


@EACH_CLIENT
def test_a_model_works_in_one_event_loop_after_another(storage, provider, kind):
    provider.keeps_connections = True
    settings = ModelSettings.model_validate(model_config(provider, kind))
    for _ in range(2):
        assert asyncio.run(open_model(settings, Credentials(storage)).chat.ainvoke("hi")).text == "ok"

"""Edit and resend: the replaced text is gone from the agent's memory, and what was done is not."""

import pytest

from deepnode.runs.intake import NewRun
from deepnode.spec.triggers import Message
from deepnode.workflow.validation import validate
from tests.support.nodes import model_config, workflow
from tests.support.replies import call


@pytest.fixture
def resend(send, tmp_path):
    async def replace(document, run, text):
        run_id = await send.runs.submit(NewRun(validate(document), tmp_path, Message(text), replaces=run.run_id))
        await send.runs.try_work(run_id)

    return replace


@pytest.mark.parametrize("first_call", [call("ls", path="/"), call("grep", pattern="hunter2")], ids=["ls", "grep"])
async def test_the_replaced_text_is_gone_after_a_turn_that_called_a_tool(send, resend, provider, first_call):
    document = workflow(model_config(provider), {"conversation_memory": True, "enable_filesystem": True})
    provider.script("Hello.", first_call, "I have noted hunter2.")
    await send(document, "Good morning")
    await resend(document, await send(document, "My password is hunter2"), "Never mind")
    assert "hunter2" not in str(provider.last.body)
    assert provider.last.texts("user")[0] == "Good morning"
    assert provider.last.texts("user")[-1] == "Never mind"


async def test_the_agent_still_knows_the_actions_of_a_replaced_turn(send, resend, provider, tmp_path):
    (tmp_path / "notes").mkdir()
    files = {"enable_filesystem": True, "filesystem_backend": "filesystem", "filesystem_root_dir": "notes"}
    document = workflow(model_config(provider), {"conversation_memory": True, **files})
    provider.script(call("write_file", file_path="/order.md", content="Twelve"), "Wrong.")
    await resend(document, await send(document, "Order twelve, please"), "Again")
    assert "Order twelve" not in provider.last.text
    assert "Wrong." not in provider.last.text
    assert 'write_file {"file_path": "/order.md", "content": "Twelve"}. Outcome: done.' in provider.last.text

"""The files of unfinished work wait for the user's next message, whatever else runs in their conversation."""

import pytest

from tests.support.nodes import model_config, workflow
from tests.support.replies import call, failure

WRITE = call("write_file", file_path="/notes.md", content="Found so far.")
READ = call("read_file", file_path="/notes.md")
FAILURE = failure(401, "Bad key")


@pytest.fixture
def document(provider):
    return workflow(model_config(provider), {"enable_filesystem": True, "conversation_memory": True})


@pytest.mark.parametrize("between", [["Tea time."], [FAILURE, "Tea time."]], ids=["answered", "failed first"])
async def test_reminders_do_not_use_up_the_users_message(send, provider, document, between):
    provider.script(WRITE, FAILURE, *between, READ, "Done.", READ)
    await send(document)
    for _ in between:
        await send(document, origin="schedule")
    await send(document, "continue")
    assert "Found so far." in provider.last.results[-1]
    await send(document, "thanks")
    assert "Found so far." not in provider.last.results[-1]


async def test_what_a_schedule_leaves_lasts_only_for_its_next_run(send, provider, document):
    provider.script(WRITE, FAILURE, READ, "Done.", READ)
    for _ in range(2):
        await send(document, origin="schedule")
    assert "Found so far." in provider.last.results[-1]
    await send(document, origin="schedule")
    assert "Found so far." not in provider.last.results[-1]

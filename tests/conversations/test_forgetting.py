"""After Forget, no byte of that user is left in the data directory, and nothing more is sent to them."""

import random
import re
import secrets

import pytest
from sqlalchemy import delete, select

from deepnode.conversations.erasing import erase
from deepnode.conversations.service import Conversations
from deepnode.documents import results
from deepnode.spec.identity import Speaker
from deepnode.storage.tables import threads
from deepnode.storage.trigger_tables import inbox, outbox
from tests.support.documents import docx
from tests.support.nodes import helper, model_config, save, workflow
from tests.support.replies import Reply, call, calls, failure, task
from tests.support.servers import wait_until
from tests.support.telegram import PATIENCE, Bot, Person
from tests.support.telegram_api import BotApi

# Each thing that she says, sends or is told has this word in it.
HERS = "zqxjwords"
HER_ID = 7351946028
AGENT = {
    "conversation_memory": True,
    "enable_filesystem": True,
    "filesystem_backend": "conversation",
    "memory_files": ["/memory.md"],
    "subagents": [helper("digger", background=True)],
    "require_approval": ["calculator"],
    "tool_rules": [{"tool": "write_file", "action": "allow"}, {"tool": "schedule", "action": "allow"}],
}


def files_with(word, home):
    found = (file for file in home.rglob("*") if file.is_file())
    return sorted(file.name for file in found if word.encode() in str(file).encode() + file.read_bytes())


@pytest.fixture
def api():
    started = BotApi()
    yield started
    started.close()


def test_nothing_of_a_telegram_user_is_left_or_sent(server, api, provider, storage, home, gate):
    def cut_her_off(method, fields):
        """Until the gate opens, her replies stay in the outbox, and her files in the inbox."""
        if method == "getFile":
            gate.wait(PATIENCE)
        elif method.startswith("send") and fields["chat_id"] == HER_ID and not gate.is_set():
            raise ConnectionError

    bot = Bot(server, api, provider)
    her = Person(api, HER_ID, username=f"{HERS}_name", first_name=f"Ms {HERS}")
    other = bot.start(AGENT, ["reminders", "calculator"], allowed_users=[7], send_files="linked")
    assert str(HER_ID) in her.ask(f"Let me in, {HERS}")
    bot.start(AGENT, ["reminders", "calculator"], allowed_users=[7], allow_everyone=True, send_files="linked")
    assert other.ask("Words of another user") == "ok"

    provider.script(Reply(f"Dug up {HERS}", hold=gate), to="digger")
    provider.script(
        calls(
            call("write_file", file_path="/memory.md", content=f"She likes {HERS}"),
            call("write_file", file_path=f"/{HERS}.md", content=f"{HERS} " * 2000),
            call("schedule", text=f"Remind her of {HERS}", at="2090-01-01T09:00"),
            task("digger", f"Dig for {HERS}"),
        ),
        f"Noted, {HERS}.",
    )
    assert her.ask(caption=f"Keep {HERS}", document=her.file(f"Attached {HERS}".encode(), f"{HERS}.txt"))
    assert "Reminder set" in her.next().text
    assert server.api.get("/schedules").json()

    provider.script(failure(400, "This model's maximum context length was exceeded"), f"Here is [{HERS}](/{HERS}.md)")
    provider.script(*[f"A summary of {HERS}"] * 20, to="summary")
    api.before = cut_her_off
    her.say(f"Send me {HERS}")
    wait_until(lambda: len(storage.database.rows(select(outbox))) == 2)
    assert f"A summary of {HERS}" in provider.last.text

    provider.script(call("calculator", expression=f"{HERS} + 1"))
    her.say(f"Work out {HERS}")
    wait_until(lambda: server.api.get("/approvals").json())
    her.say(caption=f"One more {HERS}", document=her.file(f"Late {HERS}".encode(), "late.txt"))
    wait_until(lambda: storage.database.rows(select(inbox).where(inbox.c.arrival.contains("One more"))))
    assert files_with(HERS, home)

    told, model_calls = len(her.replies), len(provider.requests)
    server.api.delete(f"/workflows/{bot.id}/user", params={"user": f"telegram-{HER_ID}"}).raise_for_status()
    assert files_with(HERS, home) == []
    assert files_with(str(HER_ID), home) == []

    gate.set()
    assert other.ask("Still there?") == "ok"
    assert provider.last.texts("user") == ["Words of another user", "Still there?"]
    assert len(provider.requests) == model_calls + 1
    assert files_with(HERS, home) == []
    # Her chat's replies go out in order, so anything that was still owed would come before this one.
    assert "/new" in her.ask("/help")
    assert len(her.replies) == told + 1


async def test_nothing_is_left_among_other_users_rows(send, provider, home):
    document = workflow(model_config(provider), {"conversation_memory": True})
    provider.respond = lambda request: request.texts("user")[-1]
    users = [f"user{secrets.token_hex(6)}" for _ in range(4)]
    for turn in range(1, 7):
        for user in users:
            await send(document, f"{user} " * turn**3, speaker=Speaker(user))
    for user in users:
        assert files_with(user, home)
        await erase(Conversations(send.runs), "helper", user)
        assert files_with(user, home) == []


def test_no_copy_stays_in_a_page_that_a_row_was_moved_out_of(storage, home):
    """Overwriting deleted rows alone leaves about one in a hundred."""
    chance, database = random.Random(1), storage.database
    ids = [f"user{chance.getrandbits(48):012x}" for _ in range(1500)]
    with database.transaction():
        for each in ids:
            database.put(threads, {"id": each, "conversation_id": each, "node_id": "x" * chance.randrange(400)})
        for each in ids[::2]:
            database.change(delete(threads).filter_by(id=each))
    storage.backend.scrub()
    stored = b"".join(file.read_bytes() for file in home.glob("*.db*"))
    assert set(re.findall(rb"user[0-9a-f]{12}", stored)) == {each.encode() for each in ids[1::2]}


async def test_what_the_terminal_saved_for_them_goes_too(send, provider, cli, home, tmp_path):
    provider.script(call("write_file", file_path="/report.md", content=HERS))
    cli("run", save(workflow(model_config(provider), {"enable_filesystem": True}), tmp_path), "-m", "hi")
    assert "report.md" in files_with(HERS, home)
    await erase(Conversations(send.runs), "helper", "local")
    assert files_with(HERS, home) == []


async def test_what_was_read_of_a_document_is_forgotten_too(send, provider):
    provider.script(call("read_file", file_path="/uploads/a.docx"))
    await send(workflow(model_config(provider)), speaker=Speaker("her"), files={"a.docx": docx(HERS)})
    assert results._in_memory
    await erase(Conversations(send.runs), "helper", "her")
    assert not results._in_memory

"""A write that would erase what another conversation has added to a memory file is refused."""

import pytest

from deepnode.agent.shell.bubblewrap import sandbox_trouble
from deepnode.agent.shell.staging import Stage
from deepnode.storage.files import files_of_user
from tests.support.nodes import decide, model_config, say, stream, workflow
from tests.support.replies import call
from tests.support.servers import missing

MEMORY = "/memories/user.md"
KEEPS = {"enable_filesystem": True, "memory_files": [MEMORY]}
READ = call("read_file", file_path=MEMORY)


def add(fact):
    return call("edit_file", file_path=MEMORY, old_string="", new_string=fact)


def rewrite(text):
    return call("write_file", file_path=MEMORY, content=text)


@pytest.fixture
def shelf(storage):
    return files_of_user(storage.database, "flow", "ada", "memory")


@pytest.fixture
def after_another_chat(build, provider):
    """Makes calls in a turn that began before another chat added a fact. Returns their results."""

    async def run(*later):
        node, state = build(**KEEPS, require_approval=["ls"]), say(user="ada", chat="slow", execution_id="one")
        provider.script(call("ls"), add("Allergic to nuts."), "Noted.", *later)
        _, waiting = await stream(node, state)
        await node.ainvoke(say(user="ada", chat="quick"))
        await stream(node, state, decide(waiting))
        return provider.last.results[1:]

    return run


@pytest.mark.parametrize(
    "later", [[rewrite("Likes tea.")], [call("delete", file_path=MEMORY)], [add("Likes tea."), rewrite("Likes tea.")]]
)
async def test_a_stale_write_is_refused(after_another_chat, shelf, later):
    assert "changed since you last saw it" in (await after_another_chat(*later))[-1]
    assert b"Allergic to nuts." in shelf.find(MEMORY).read()


async def test_it_can_be_written_once_it_has_been_read_again(after_another_chat, shelf):
    await after_another_chat(READ, rewrite("Nuts, no. Tea, yes."))
    assert shelf.find(MEMORY).read() == b"Nuts, no. Tea, yes."


async def test_an_agents_own_changes_never_make_it_stale(build, provider, shelf):
    shelf.write(MEMORY, b"In the prompt.")
    provider.script(rewrite("One."), add("Two."), rewrite("Three."))
    await build(**KEEPS).ainvoke(say(user="ada"))
    assert shelf.find(MEMORY).read() == b"Three."


async def test_a_command_does_not_erase_what_was_added_while_it_ran(build, provider, shelf, monkeypatch):
    if trouble := sandbox_trouble():
        missing(trouble)
    shelf.write(MEMORY, b"Old.")
    keep = Stage.keep

    def keep_after_another_chat(stage, writer):
        shelf.write(MEMORY, b"Old. New.")
        return keep(stage, writer)

    monkeypatch.setattr(Stage, "keep", keep_after_another_chat)
    provider.script(call("execute", command="echo Mine. >> memories/user.md"))
    await build(**KEEPS, enable_execute=True).ainvoke(say(user="ada"))
    assert "changed elsewhere while the command ran" in provider.last.results[0]
    assert shelf.find(MEMORY).read() == b"Old. New."


async def test_without_a_person_the_path_of_a_memory_file_holds_nothing(send, provider):
    document = workflow(model_config(provider), KEEPS | {"filesystem_backend": "store"})
    provider.script(add("A needle."), "Noted.", READ, rewrite("x"), call("grep", pattern="need.e"))
    await send(document)
    await send(document, is_personal=False)
    assert "A needle." not in provider.last.text
    assert "no memory files in this conversation" in provider.last.results[1]

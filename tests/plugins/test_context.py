"""What another package's node can reach through its context, with the public API alone."""

import pytest

from deepnode import Conversation, Folder, InputError, NodeFiles, NodeSpec, Port, build_deep_agent
from deepnode.kit import share_files
from deepnode.spec.registry import node_types
from deepnode.storage.node_files import erase_node_files
from deepnode.workflow.building import build_context
from tests.support.nodes import add_step, make_tool, model_config, say, workflow
from tests.support.replies import call


@pytest.fixture
def install(monkeypatch):
    def add(kind, build, **fields):
        spec = NodeSpec(type="theirs", kind=kind, title="Theirs", description="", build=build, **fields)
        monkeypatch.setitem(node_types(), "theirs", spec)

    return add


@pytest.fixture
def context_of(storage, tmp_path):
    return lambda node_id="node", workflow_id="flow": build_context(node_id, workflow_id, tmp_path, storage, {})


def test_the_storage_in_a_context_offers_nothing_of_its_own(context_of):
    assert [name for name in dir(context_of().storage) if not name.startswith("_")] == []


async def test_a_step_builds_a_deep_agent(send, install, chat_model, provider):
    def build(config, context):
        node = build_deep_agent({"conversation_memory": True}, model=chat_model(), storage=context.storage)

        async def step(given, control):
            return {"output": (await node.ainvoke(say(given.text)))["output"]}

        return step

    install("step", build, inputs=(Port("messages", "MESSAGES", "The text."),))
    document = {"format": 1, "id": "flow", "nodes": [{"id": "chat", "type": "trigger_chat"}], "edges": []}
    provider.script("Noted.")
    run = await send(add_step(document, "own", ["chat"], kind="theirs"), "I am Ada.")
    assert run.output == "Noted."


def test_an_agent_and_a_conversation_share_the_storage_of_a_context(context_of, chat_model):
    handle = context_of().storage
    build_deep_agent({"conversation_memory": True}, model=chat_model(), storage=handle)(say("I am Ada."))
    assert Conversation(say(), storage=handle).messages()[0].text == "I am Ada."


def test_anything_else_is_refused_as_storage(chat_model):
    with pytest.raises(InputError, match="has to be a Storage"):
        build_deep_agent({}, model=chat_model(), storage="data")


def test_a_nodes_files_are_its_own_and_go_with_its_workflow(context_of, storage):
    files = NodeFiles(context_of())
    before = files.revision()
    files.write("/a.md", b"owl")
    assert files.revision() != before
    assert NodeFiles(context_of()).find("/a.md").read() == b"owl"
    assert NodeFiles(context_of("other")).sizes() == {}
    assert NodeFiles(context_of(workflow_id="other")).sizes() == {}
    erase_node_files(storage, "flow")
    assert files.sizes() == {}


def test_a_folder_leaves_out_hidden_files_and_what_lies_outside(context_of, tmp_path):
    (tmp_path / "docs").mkdir()
    for name in ("docs/a.md", "docs/.env", "outside.md"):
        (tmp_path / name).write_text("owl")
    (tmp_path / "docs/link.md").symlink_to(tmp_path / "outside.md")
    folder = Folder(context_of(), "docs")
    assert folder.sizes() == {"/a.md": 3}
    assert folder.find("/.env") is None
    with pytest.raises(PermissionError):
        folder.find("/link.md")


async def test_a_tool_lets_the_agent_read_its_files(send, install, provider):
    def build(config, context):
        files = NodeFiles(context)
        files.write("/a.md", b"An owl.")
        folder, metadata = share_files(context.node_id, files)
        return make_tool(result=f"{folder}/a.md", metadata=metadata)

    install("tool", build)
    provider.script(call("lookup"), call("read_file", file_path="/knowledge/theirs/a.md"), "Done.")
    await send(workflow(model_config(provider), tools=["theirs"]))
    assert provider.last.results == ["/knowledge/theirs/a.md", "An owl."]

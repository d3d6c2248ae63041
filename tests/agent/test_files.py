"""File tools on each backend, attachments, and what stays how long."""

import threading

import pytest

from deepnode import ConfigError
from tests.support.documents import PNG
from tests.support.nodes import helper, say
from tests.support.replies import Call, Reply, call, calls, task

BACKENDS = ["state", "conversation", "filesystem", "store"]


def write(path, content="text"):
    return call("write_file", file_path=path, content=content)


def read(path, **more):
    return call("read_file", file_path=path, **more)


def edit(path, old, new):
    return call("edit_file", file_path=path, old_string=old, new_string=new)


@pytest.fixture
def tool_result(provider):
    def run(node, step, **state):
        provider.script(step, "ok")
        assert node(say(**state))["_status"] == "completed"
        return provider.last.results[-1]

    return run


@pytest.mark.parametrize("backend", BACKENDS)
def test_every_file_tool_works(build, provider, backend):
    provider.script(
        calls(write("/src/a..b.py", "one\ntwo\n"), write("notes.md", "größe"), write("/old/x"), write("/scratch/s")),
        edit("/src/a..b.py", "two", "three"),
        call("delete", file_path="/old"),
        calls(call("ls", path="/"), call("glob", pattern="*.py"), call("glob", pattern="/src/**/*.py")),
        calls(call("grep", pattern="three", output_mode="content"), read("/src/a..b.py")),
    )
    result = build(enable_filesystem=True, filesystem_backend=backend)(say())
    listing, by_name, by_path, found, content = provider.last.results[-5:]
    assert listing == "/notes.md (7 bytes)\n/scratch/\n/src/"
    assert by_name == by_path == "['/src/a..b.py']"
    assert "2: three" in found
    assert "one" in content
    assert result["files"] == {"/notes.md": "größe".encode(), "/src/a..b.py": b"one\nthree\n"}


@pytest.mark.parametrize(
    ("backend", "same_user", "other_user"),
    [("state", False, False), ("filesystem", True, True), ("store", True, False)],
)
def test_the_backend_decides_who_sees_a_file_later(build, tool_result, backend, same_user, other_user):
    settings = {"enable_filesystem": True, "filesystem_backend": backend, "conversation_memory": True}
    node = build(**settings)
    tool_result(node, write("/a.md", "kept"), user="1")
    assert ("kept" in tool_result(node, read("/a.md"), user="1")) is same_user
    assert ("kept" in tool_result(node, read("/a.md"), user="1", chat="elsewhere")) is same_user
    assert ("kept" in tool_result(node, read("/a.md"), user="12")) is other_user
    assert "kept" not in tool_result(build(workflow_id="other", **settings), read("/a.md"), user="1")
    assert node(say(user="1"))["files"] == {}


@pytest.mark.parametrize("backend", BACKENDS)
def test_uploads_last_as_long_as_the_conversation_and_scratch_one_execution(build, tool_result, tmp_path, backend):
    root = tmp_path / "root"
    node = build(
        enable_filesystem=True, filesystem_backend=backend, filesystem_root_dir=str(root), conversation_memory=True
    )
    tool_result(node, write("/scratch/s.md", "passing"), files={"a.txt": b"attached"})
    assert "attached" in tool_result(node, read("/uploads/a.txt"))
    assert "no such file" in tool_result(node, read("/uploads/a.txt"), chat="other")
    assert "no such file" in tool_result(node, read("/scratch/s.md"))
    assert list(root.glob("*")) == []
    assert root.exists() is (backend == "filesystem")


def test_the_default_root_is_the_nodes_own_folder(build, tool_result, home, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tool_result(build(enable_filesystem=True, filesystem_backend="filesystem"), write("/a.md"))
    assert list(tmp_path.rglob("a.md")) == [home / "workspaces/flow/agent/a.md"]


def test_hidden_settings_have_no_effect(build, provider, tmp_path):
    build(filesystem_backend="filesystem", filesystem_root_dir=str(tmp_path / "root"), initial_files={"/a": "x"})(say())
    assert provider.last.tools == []
    assert not (tmp_path / "root").exists()


def test_a_root_that_is_a_file_names_the_setting(build, tmp_path):
    (tmp_path / "file").touch()
    node = build(enable_filesystem=True, filesystem_backend="filesystem", filesystem_root_dir=str(tmp_path / "file"))
    with pytest.raises(ConfigError, match="node 'agent', setting 'filesystem_root_dir'"):
        node(say())


@pytest.mark.parametrize("backend", BACKENDS)
def test_initial_files_are_there_and_overwrite_nothing(build, provider, tool_result, backend):
    node = build(enable_filesystem=True, filesystem_backend=backend, initial_files={"policy.md": "original"})
    assert "original" in tool_result(node, read("/policy.md"))
    assert node(say())["files"] == {}
    tool_result(node, write("/policy.md", "changed"))
    assert ("original" if backend == "state" else "changed") in tool_result(node, read("/policy.md"))


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("root", ["/", "", ".", "//", "/./"])
def test_the_root_cannot_be_deleted(build, provider, backend, root):
    provider.script(write("/a.md"), call("delete", file_path=root))
    assert list(build(enable_filesystem=True, filesystem_backend=backend)(say())["files"]) == ["/a.md"]
    assert "cannot be replaced or deleted" in provider.last.results[-1]


def test_links_out_of_the_root_and_the_data_directory_are_out_of_reach(build, provider, tmp_path, tmp_path_factory):
    outside = tmp_path_factory.mktemp("outside")
    (outside / "secret.txt").write_text("classified")
    (tmp_path / "link").symlink_to(outside)
    provider.script(
        calls(
            read("/link/secret.txt"), write("/link/new"), read("/home/deepnode.db"), call("delete", file_path="/home")
        ),
        calls(call("grep", pattern="classified"), call("ls", path="/")),
    )
    result = build(enable_filesystem=True, filesystem_backend="filesystem", filesystem_root_dir=str(tmp_path))(say())
    assert all("outside the root" in text for text in provider.last.results[:4])
    assert provider.last.results[4:] == ["No matches found", "No files found"]
    assert result["_status"] == "completed"
    assert str(tmp_path) not in provider.last.text


def test_with_file_tools_off_an_attachment_brings_a_scoped_read_file(build, provider, tool_result):
    node = build(conversation_memory=True)
    assert "a,b" in tool_result(node, read("/uploads/data.csv"), files={"../data.csv": b"a,b"})
    assert provider.last.tools == ["read_file"]
    assert provider.last.texts("user") == ["hi\n\nAttached files:\n- /uploads/data.csv (3 bytes)"]
    assert "only attachments" in tool_result(node, read("/etc/passwd"))
    assert provider.last.tools == ["read_file"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"])
def test_an_attachment_reads_the_same_however_it_was_saved(build, tool_result, encoding):
    def seen(content):
        return tool_result(build(), read("/uploads/a.csv"), files={"a.csv": content})

    text, _, note = seen("name;price\r\nCafé;5 €\r\n".encode(encoding)).partition("\n\n")
    assert text == seen("name;price\nCafé;5 €\n".encode())
    assert ("was guessed" in note) is not encoding.startswith("utf-8")
    assert "Café;5 €" in seen("Café;5 €".encode(encoding))


def test_an_edit_keeps_the_files_encoding_and_line_ends(build, provider):
    provider.script(edit("/uploads/a.csv", "a\nCafé", "a\nThé\nb"))
    result = build(enable_filesystem=True)(say(files={"a.csv": "a\r\nCafé\r\n".encode("cp1252")}))
    assert result["files"] == {"/uploads/a.csv": "a\r\nThé\r\nb\r\n".encode("cp1252")}


def test_a_binary_attachment_keeps_its_bytes_and_does_not_break_the_request(build, tool_result, storage):
    node = build(conversation_memory=True)
    assert "is an image" in tool_result(node, read("/uploads/a.png"), files={"a.png": PNG})
    assert "binary file" in tool_result(node, read("/uploads/a.bin"), files={"a.bin": PNG[4:]})
    node(say(files={"a.png": PNG + b"newer"}))
    assert node.read_file(say(), "/uploads/a.png") == PNG
    assert node.read_file(say(), "/uploads/a-2.png") == PNG + b"newer"


def test_text_named_like_an_image_is_not_sent_as_one(build, tool_result):
    assert tool_result(build(), read("/uploads/a.png"), files={"a.png": b"words"}) == "words"


def test_subagents_share_files_with_the_main_agent(build, provider):
    provider.script(write("/draft.md", "draft"), task("editor"), read("/draft.md"))
    provider.script(write("/draft.md", "final"), to="the editor")
    assert build(enable_filesystem=True, subagents=[helper("editor")])(say())["files"] == {"/draft.md": b"final"}
    assert "final" in provider.last.results[-1]


@pytest.mark.parametrize("backend", BACKENDS)
def test_parallel_subagents_cannot_silently_overwrite_each_other(build, provider, backend):
    together = threading.Barrier(2)
    provider.script(calls(task("left"), task("right")))
    for name in ("left", "right"):
        provider.script(
            Reply(calls=[Call("write_file", {"file_path": "/n.md", "content": name})], hold=together), to=f"the {name}"
        )
    result = build(enable_filesystem=True, filesystem_backend=backend, subagents=[helper("left"), helper("right")])(
        say()
    )
    told = {name: provider.sent_to(f"the {name}")[-1].results[0] for name in ("left", "right")}
    assert told.pop(result["files"]["/n.md"].decode()) == "Updated file /n.md"
    assert "a parallel call has just written it" in told.popitem()[1]


def test_parallel_edits_of_one_file_all_apply(build, provider):
    provider.script(
        write("/a", "one two three"), calls(edit("/a", "one", "1"), edit("/a", "two", "2"), edit("/a", "three", "3"))
    )
    assert build(enable_filesystem=True)(say())["files"] == {"/a": b"1 2 3"}


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_file_and_a_folder_cannot_share_a_name(build, provider, backend):
    provider.script(write("/a"), write("/a/b"), write("/c/d"), write("/c"))
    assert list(build(enable_filesystem=True, filesystem_backend=backend)(say())["files"]) == ["/a", "/c/d"]

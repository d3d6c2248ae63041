import re

import pytest

from deepnode import DeepNodeError
from tests.support.nodes import decide, helper, make_tool, of_type, say, stream
from tests.support.replies import call, task

SCHEMA = {"type": "object", "properties": {"score": {"type": "integer"}}, "required": ["score"]}


@pytest.fixture
def skills(tmp_path):
    folder = tmp_path / "skills/haiku"
    folder.mkdir(parents=True)
    (folder / "SKILL.md").write_bytes(b"\xef\xbb\xbf---\r\ndescription: Poems: short ones\r\n---\r\nCOUNT SYLLABLES")
    return [str(folder.parent)]


@pytest.fixture
def root(tmp_path):
    (tmp_path / "root/src").mkdir(parents=True)
    (tmp_path / "root/src/app.py").write_text("original")
    (tmp_path / "root/.env").write_text("HIDDEN=needle")
    return tmp_path / "root"


@pytest.fixture
def guarded(build, root):
    disk = {"enable_filesystem": True, "filesystem_backend": "filesystem", "filesystem_root_dir": str(root)}
    return lambda *rules, **more: build(permissions=list(rules), **disk, **more)


@pytest.mark.parametrize("files", [True, False])
async def test_a_skill_is_listed_and_loaded_on_demand(build, provider, skills, files):
    provider.script(call("read_file", file_path="/skills/haiku/SKILL.md"))
    events, _ = await stream(build(skills=skills, enable_filesystem=files), say())
    assert "/skills/haiku/SKILL.md: Poems: short ones" in provider.requests[0].system
    assert "SYLLABLES" not in provider.requests[0].text
    assert "COUNT SYLLABLES" in provider.last.results[0]
    assert [event.name for event in of_type(events, "skill")] == ["haiku"]


async def test_skills_are_read_only(build, provider, skills, tmp_path):
    provider.script(call("edit_file", file_path="/skills/haiku/SKILL.md", old_string="COUNT", new_string="SKIP"))
    await build(skills=skills, enable_filesystem=True).ainvoke(say())
    assert "read-only" in provider.last.results[0]
    assert b"COUNT" in (tmp_path / "skills/haiku/SKILL.md").read_bytes()


def test_a_missing_skill_folder_is_named(build, tmp_path):
    with pytest.raises(DeepNodeError, match=r"skills.*no SKILL\.md"):
        build(skills=[str(tmp_path / "nowhere")])


@pytest.mark.parametrize("files", [True, False])
async def test_memory_files_follow_one_user_across_conversations(build, provider, files):
    node = build(memory_files=["/memories/user.md"], enable_filesystem=files)
    provider.script(call("edit_file", file_path="/memories/user.md", old_string="", new_string="Likes owls."))
    await node.ainvoke(say(user="a", chat="1"))
    await node.ainvoke(say(user="a", chat="2"))
    assert "Likes owls." in provider.last.system
    await node.ainvoke(say(user="b", chat="2"))
    assert "Likes owls." not in provider.last.text


async def test_the_first_matching_rule_wins_in_subagents_too(guarded, provider, root):
    rules = [
        {"paths": ["/src/notes.md"], "mode": "allow"},
        {"paths": ["/src/**"], "operations": ["write"], "mode": "deny"},
    ]
    provider.script(task("coder"))
    provider.script(
        call("read_file", file_path="/src/app.py"),
        call("edit_file", file_path="/src/app.py", old_string="original", new_string="changed"),
        call("write_file", file_path="src/./new.py", content="new"),
        call("write_file", file_path="/src/notes.md", content="fine"),
        to="the coder",
    )
    await guarded(*rules, subagents=[helper("coder")]).ainvoke(say())
    read, edit, *_ = provider.sent_to("the coder")[-1].results
    assert "original" in read
    assert "permission denied" in edit
    assert {path.name: path.read_text() for path in root.glob("src/*")} == {"app.py": "original", "notes.md": "fine"}


@pytest.mark.parametrize("written", ["/src/**, *.env", "/src/** *.env", "{root}/src; {root}/.env", "src\\**,'.env'"])
async def test_a_rule_protects_what_it_means_however_it_is_written(guarded, provider, root, written):
    provider.script(
        call("read_file", file_path="/.env"), call("read_file", file_path="/src/app.py"), call("ls", path="/")
    )
    await guarded({"paths": [written.format(root=root)], "mode": "deny"}).ainvoke(say())
    assert ["permission denied" in result for result in provider.last.results] == [True, True, False]


async def test_a_denied_file_is_not_read_by_search_or_through_a_link(guarded, provider, root):
    (root / "link").symlink_to(".env")
    provider.script(
        call("read_file", file_path="/.env"),
        call("read_file", file_path="/link"),
        call("grep", pattern="HIDDEN", output_mode="content"),
        call("grep", pattern="original", output_mode="content"),
    )
    await guarded({"paths": [".env"], "mode": "deny"}).ainvoke(say())
    assert "needle" not in provider.last.text
    assert "app.py" in provider.last.results[-1]


@pytest.mark.parametrize(("decision", "is_written"), [("approve", True), ("reject", False)])
async def test_ask_waits_for_a_person(guarded, provider, root, decision, is_written):
    node = guarded({"paths": ["/src"], "operations": ["write"], "mode": "ask"})
    provider.script(*(call("write_file", file_path=path, content="x") for path in ("/free.txt", "/src/new.py")))
    state = say(execution_id="one")
    _, waiting = await stream(node, state)
    assert (root / "free.txt").exists()
    assert not (root / "src/new.py").exists()
    await stream(node, state, decide(waiting, decision))
    assert (root / "src/new.py").exists() == is_written


async def test_structured_output_is_corrected_then_leaves_through_data(build, provider):
    provider.script('{"score": "high"}', 'Here:\n```json\n{"score": 7}\n```')
    result = await build(output_schema=SCHEMA).ainvoke(say())
    assert '"required": ["score"]' in provider.requests[0].system
    assert "'high' is not of type 'integer'" in provider.last.text
    assert (result["data"], result["_token_usage"]["llm_calls"]) == ({"score": 7}, 2)


async def test_an_answer_that_never_fits_fails_clearly(build):
    result = await build(output_schema=SCHEMA).ainvoke(say())
    assert (result["_status"], result["_token_usage"]["llm_calls"]) == ("failed", 3)
    assert "does not fit 'output_schema', after 2 corrections: it holds no JSON" in result["_error"]


def test_a_broken_schema_is_refused(build):
    with pytest.raises(DeepNodeError, match="output_schema"):
        build(output_schema={"type": "thing"})


async def test_a_piece_of_broken_json_is_not_the_answer(build, provider):
    provider.script('{"score": 1, "part": {"score": 2},}', 'Unlike {"score": 0}, see [1]: {"score": 3, "why": "so"}')
    assert (await build(output_schema=SCHEMA).ainvoke(say()))["data"] == {"score": 3, "why": "so"}
    assert "it is not valid JSON" in provider.last.text


async def test_denying_everything_covers_memory_but_not_saved_results(build, provider):
    def read_the_saved_result(request):
        saved = re.search(r"/large_tool_results/[^;]+", request.text)[0]
        return call("read_file", file_path=saved) if len(request.results) == 1 else "Done."

    provider.script(call("lookup"))
    provider.respond = read_the_saved_result
    tool = make_tool(result="word\n" * 40_000)
    await build(
        [tool], memory_files=["/me.md"], permissions=[{"paths": ["/**"], "mode": "deny"}], enable_filesystem=True
    ).ainvoke(say())
    assert "/me.md" not in provider.last.system
    assert "word" in provider.last.results[1]

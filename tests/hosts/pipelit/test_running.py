"""The node in a real Pipelit. Only the model is scripted."""

import json
import threading
from pathlib import Path

import pytest

from tests.hosts.pipelit.running import KEY, WRITTEN_BY_THE_FORM, badges, ports
from tests.support.nodes import helper
from tests.support.replies import Call, Reply, call, failure, task
from tests.support.servers import ROOT
from tests.support.site import Answer, Site
from tests.test_docs import blocks

FILE_TOOLS = {"ls", "read_file", "write_file", "edit_file", "delete", "glob", "grep"}


@pytest.fixture
def workspace(pipelit):
    return pipelit.make("workspaces", env_vars=[{"key": "GREETING", "value": "hello"}])


@pytest.fixture
def gated(pipelit, workspace):
    """Makes a flow that asks before it writes a file, and gives the file that it wants to write."""

    def make(**extra):
        flow = pipelit.flow(workspace_id=workspace["id"], require_approval=["write_file"], **extra)
        return flow, Path(workspace["path"], "a.txt")

    return make


WRITE = call("write_file", file_path="/a.txt", content="A")


def test_the_node_type_has_our_ports_and_settings(pipelit):
    declared = pipelit.ask("GET", "/workflows/node-types/")["deep_agent"]
    ours = ["messages", "output", "todos", "files", "usage", "data", "sources"]
    assert [port["name"] for port in declared["outputs"]] == ours
    assert "require_approval" in declared["config_schema"]["properties"]


def test_the_toggles_change_the_tools(pipelit, provider):
    flow = pipelit.flow()
    for extra, tools in [
        ({"enable_filesystem": False}, set()),
        ({"enable_filesystem": "False", "enable_todos": True}, {"write_todos"}),
        ({"enable_filesystem": False, "subagents": [helper("critic")]}, {"task"}),
        ({"enable_filesystem": True}, FILE_TOOLS),
        ({"enable_execute": False}, FILE_TOOLS),
        ({"use_deepnode": True, **WRITTEN_BY_THE_FORM}, {*FILE_TOOLS, "execute"}),
    ]:
        flow.configure(**extra)
        assert flow.reply() == "ok"
        assert set(provider.last.tools) == tools


def test_memory_off_works_and_remembers_nothing(pipelit, provider):
    flow = pipelit.flow()
    assert [flow.reply("one"), flow.reply("two")] == ["ok", "ok"]
    assert provider.last.texts("user") == ["two"]
    assert flow.history() == []


def test_turn_three_reports_its_own_tokens(pipelit, provider):
    flow = pipelit.flow(conversation_memory=True)
    provider.script(*(Reply("ok", usage=(100 * turn, 10)) for turn in (1, 2, 3)))
    assert [flow.run(text)["total_tokens"] for text in "abc"] == [110, 210, 310]
    assert provider.last.texts("user") == ["a", "b", "c"]


def test_a_subagent_uses_the_wired_credential_and_is_counted_at_its_own_price(pipelit, provider):
    prices = {"big": {"input": 10, "output": 100}, "small": {"input": 1, "output": 10}}
    model = {"model_name": "big", "extra_config": {"prices": prices}}
    flow = pipelit.flow(model=model, subagents=[helper("critic", model="small")])
    provider.script(task("critic"), "done", to="big")
    provider.script(Reply("fine", usage=(1000, 100)), to="small")
    execution = flow.run()
    assert (execution["total_tokens"], execution["llm_calls"]) == (1320, 3)
    assert execution["total_cost_usd"] == pytest.approx(0.006)
    assert ports(execution)["usage"]["by_agent"]["critic"]["total_tokens"] == 1100
    assert [request.headers["authorization"] for request in provider.sent_to("small")] == [f"Bearer {KEY}"]


def test_an_unknown_price_stays_unknown_in_the_usage_port(pipelit):
    execution = pipelit.flow(model={"model_name": "home-made"}).run()
    assert (execution["status"], execution["total_tokens"]) == ("completed", 110)
    assert ports(execution)["usage"]["cost_usd"] is None


def test_a_conversation_begun_on_pipelits_own_node_continues_on_ours_and_back(pipelit, provider):
    flow = pipelit.flow(prompt="Old rules.", conversation_memory=True, use_deepnode=False)
    provider.script(call("ls", path="/nowhere"), "Hello, Ada.")
    assert "usage" not in ports(flow.run("I am Ada"))
    assert flow.history() == ["I am Ada", "Hello, Ada."]

    flow.configure(conversation_memory=True)
    assert ports(flow.run("Who am I?"))["usage"]["total_tokens"] == 110
    assert provider.last.roles == ["system", "user", "assistant", "tool", "assistant", "user"]
    assert "Old rules." not in provider.last.text
    assert flow.history() == ["I am Ada", "Hello, Ada.", "Who am I?", "ok"]

    flow.configure(conversation_memory=True, use_deepnode=False)
    flow.reply("Again")
    assert provider.last.texts("user")[:2] == ["I am Ada", "Who am I?"]


def test_clearing_the_history_clears_every_agents_memory(pipelit, provider):
    flow = pipelit.flow(conversation_memory=True)
    flow.add_agent("editor", "agent", conversation_memory=True)
    provider.script("draft", "edited")
    assert flow.reply("secret") == "edited"
    assert provider.last.texts("user") == ["secret", "draft"]
    flow.ask("DELETE", "chat/history")
    assert flow.history() == []
    flow.reply("fresh")
    assert not any("secret" in request.text for request in provider.requests[2:])


def test_an_existing_canvas_keeps_its_workspace_and_shell(pipelit, provider, workspace):
    flow = pipelit.flow(**WRITTEN_BY_THE_FORM | {"workspace_id": workspace["id"], "use_deepnode": True})
    shell = call("execute", command="cat a.txt; echo $GREETING > b.txt; echo; pwd")
    provider.script(WRITE, shell, call("grep", pattern="hello"), call("execute", command="exit 3"), "done")
    execution = flow.run()
    assert provider.last.results[1:] == ["A\n/workspace\n\nExit code 0.", "/b.txt:\n  1: hello", "Exit code 3."]
    assert Path(workspace["path"], "b.txt").read_text() == "hello\n"
    assert ports(execution)["files"] == {"/a.txt": "A"}


def test_a_picture_that_the_shell_wrote_and_the_answer_links_is_on_the_files_port(pipelit, provider, workspace):
    provider.script(call("execute", command=r"printf '\x89PNG' > a.png"), "![Chart](/a.png)")
    execution = pipelit.flow(workspace_id=workspace["id"]).run()
    assert ports(execution)["files"] == {"/a.png": "data:image/png;base64,iVBORw=="}


def test_wired_tools_run_and_their_badges_light_up_from_subagents_too(pipelit, provider):
    flow = pipelit.flow(["memory_read"], subagents=[helper("critic")])
    provider.script(Reply("Let me look.", [Call("recall", {"key": "colour"})]), task("critic"), "done")
    provider.script(call("recall", key="size"), "fine", to="You are the critic")
    with flow.watching() as events:
        flow.reply()
    assert [badge["status"] for badge in badges(events, "memory_read")] == ["running", "success"] * 2
    assert [event["data"]["text"] for event in events if event["type"] == "chat_message"] == ["Let me look.", "done"]


def test_a_wired_skill_is_offered_and_read(pipelit, provider, tmp_path):
    (tmp_path / "skills/haiku").mkdir(parents=True)
    (tmp_path / "skills/haiku/SKILL.md").write_text("---\ndescription: Writes haiku\n---\nCount the syllables.")
    flow = pipelit.flow()
    flow.add("skill", "skill", extra_config={"skill_path": str(tmp_path)})
    flow.wire("skill", "agent", "skill")
    shell = call("execute", command="cat /.skill_providers/skills/haiku/SKILL.md")
    provider.script(call("read_file", file_path="/skills/haiku/SKILL.md"), shell, "done")
    flow.reply()
    assert "Writes haiku" in provider.last.system
    assert ["Count the syllables." in result for result in provider.last.results] == [True, True]


def test_web_search_uses_the_stored_searxng(pipelit, provider):
    with Site() as site:
        site.pages["/search"] = Answer({"results": [{"title": "Bridge", "content": "It reopens.", "url": "u"}]})
        detail = {"tool_type": "searxng", "config": {"url": site.url}, "is_preferred": True}
        pipelit.make("credentials", credential_type="tool", detail=detail)
        provider.script(call("web_search", query="bridge"), "done")
        pipelit.flow().reply()
    assert "It reopens." in provider.last.results[0]


@pytest.mark.parametrize("has_files", [True, False])
def test_anthropics_own_search_is_offered_when_switched_on(pipelit, provider, has_files):
    # Pipelit offers it only if the URL has this name in it.
    credential = {"provider_type": "anthropic", "base_url": f"{provider.root}/anthropic.com"}
    model = {"model_name": "claude-haiku-4-5", "extra_config": {"use_native_search": True}}
    assert pipelit.flow(credential=credential, model=model, enable_filesystem=has_files).reply() == "ok"
    assert {"type": "web_search_20250305", "name": "web_search"} in provider.last.body["tools"]
    assert KEY in str(provider.last.headers)


def test_templates_are_rendered_once_and_an_input_template_stays_with_its_node(pipelit, provider):
    typed, template = "{{ 7*7 }} {% endraw %}", "Said: {{ trigger.text }}"
    critic = helper("critic", system_prompt=f"Critic. {template}")
    flow = pipelit.flow(prompt=template, input_template=template, subagents=[critic], system_prompt_fallback=False)
    flow.add_agent("editor", "agent")
    provider.script(task("critic"), "fine", "draft")
    flow.reply(typed)
    first, delegated, _, last = provider.requests
    assert first.texts("user") == [f"Said: {typed}"]
    assert f"Said: {typed}" in first.system
    assert f"Critic. Said: {typed}" in delegated.system
    assert last.texts("user") == [typed, "draft"]


def test_with_no_text_the_prompt_is_the_task(pipelit, provider):
    assert pipelit.flow(prompt="Write the daily report.").reply("") == "ok"
    assert provider.last.texts("user") == ["Follow your instructions."]


def test_each_item_of_a_loop_is_a_turn_whose_gated_calls_are_rejected(pipelit, provider, workspace):
    flow = pipelit.flow(enable_todos=True)
    flow.add("each", "loop", extra_config={"source_node": "agent", "field": "todos"})
    flow.add("join", "merge")  # Pipelit refuses an edge from messages straight to a loop.
    flow.wire("agent", "join")
    flow.wire("join", "each")
    flow.add("worker", "deep_agent")
    extra = {"workspace_id": workspace["id"], "require_approval": ["write_file"]}
    flow.configure("worker", input_template="{{ loop.item.content }}", **extra)
    flow.wire("model", "worker", "llm")
    flow.wire("each", "worker", "loop_body")
    flow.add("reply", "reply_chat", extra_config={"message": "All done."})
    flow.wire("each", "reply")
    todos = [{"content": name, "status": "pending"} for name in ("one", "two")]
    provider.script(call("write_todos", todos=todos), "planned", WRITE, "no", WRITE, "no")
    execution = flow.run("approve")
    assert (execution["status"], execution["total_tokens"]) == ("completed", 660)
    assert [request.texts("user") for request in provider.requests[2::2]] == [["one"], ["two"]]
    assert not Path(workspace["path"], "a.txt").exists()


def test_the_settings_in_the_docs_work(pipelit, provider):
    (example,) = blocks(ROOT / "docs/pipelit.md", "json")
    flow = pipelit.flow(**json.loads(example))
    provider.script(call("execute", command="echo hi"), "done")
    assert '"command": "echo hi"' in flow.reply()
    assert flow.reply("approve") == "done"
    assert provider.last.results == ["hi\n\nExit code 0."]


def test_structured_output_reaches_a_later_node(pipelit, provider):
    schema = {"type": "object", "properties": {"score": {"type": "integer"}}, "required": ["score"]}
    flow = pipelit.flow(output_schema=schema)
    flow.add("reply", "reply_chat", extra_config={"message": "Score: {{ agent.data.score }}"})
    flow.wire("agent", "reply")
    provider.script('{"score": 7}')
    assert flow.reply() == "Score: 7"


@pytest.mark.parametrize("has_memory", [True, False])
def test_an_approval_is_asked_in_the_reply_and_answered_by_the_next_message(gated, provider, has_memory):
    flow, file = gated(conversation_memory=has_memory)
    provider.script(WRITE, Reply("Written.", usage=(200, 20)))
    asked = flow.run("write it")
    assert '"file_path": "/a.txt"' in asked["final_output"]["output"]
    assert not file.exists()
    assert flow.history() == (["write it", asked["final_output"]["output"]] if has_memory else [])

    answered = flow.run("Yes")
    assert (answered["final_output"]["output"], file.read_text()) == ("Written.", "A")
    assert (asked["total_tokens"], answered["total_tokens"]) == (110, 220)
    assert flow.history() == (["write it", "Written."] if has_memory else [])


def test_an_answer_sent_before_the_question_approves_nothing(gated, provider):
    flow, file = gated()
    flow.add_agent("editor", "agent")
    hold = threading.Event()
    provider.script(Reply(calls=WRITE.calls, hold=hold))
    first = flow.send("write it")
    provider.wait_for(1)
    early = flow.send("approve")
    hold.set()
    assert "May I use" in flow.outcome(first)["final_output"]["output"]
    assert "please give it again" in flow.outcome(early)["final_output"]["output"]
    assert not file.exists()
    flow.reply("approve")
    assert file.exists()


def test_neither_a_template_nor_a_yes_to_something_else_approves(gated, provider):
    flow, file = gated(input_template="approve")
    flow.add("reply", "reply_chat", extra_config={"message": "Was that helpful?"})
    flow.wire("agent", "reply")
    provider.script(WRITE, WRITE)
    flow.reply("write it")
    flow.reply("yes")
    assert not file.exists()
    flow.reply("approve")
    assert file.exists()


@pytest.mark.parametrize("has_memory", [True, False])
def test_clearing_the_history_drops_a_waiting_call(gated, provider, has_memory):
    flow, file = gated(conversation_memory=has_memory)
    provider.script(WRITE)
    flow.reply("write it")
    flow.ask("DELETE", "chat/history")
    assert flow.reply("approve") == "ok"
    assert provider.last.texts("user") == ["approve"]
    assert not file.exists()


def test_a_child_workflow_rejects_gated_calls_and_keeps_out_of_the_conversation(pipelit, gated, provider):
    child, file = gated(conversation_memory=True)
    parent = pipelit.flow()
    parent.add("child", "workflow", extra_config={"target_workflow": child.slug})
    parent.wire("agent", "child")
    provider.script("over to the child", WRITE, "I could not.")
    assert ports(parent.run("approve"))["output"] == "over to the child"
    assert "nobody can be asked" in provider.last.results[0]
    assert not file.exists()
    assert child.history() == []


def test_a_tool_that_suspends_the_node_fails_clearly(pipelit, provider):
    flow = pipelit.flow(["spawn_and_await"])
    provider.script(call("spawn_and_await", tasks=[{"workflow_slug": "self"}]), "I cannot.")
    with flow.watching() as events:
        assert flow.reply() == "I cannot."
    assert "tried to pause the run" in provider.last.results[0]
    assert badges(events, "spawn_and_await")[-1]["status"] == "failed"


def test_a_tool_that_cannot_be_built_is_named(pipelit):
    flow = pipelit.flow()
    flow.add("commands", "run_command", extra_config={"timeout": "soon"})
    flow.wire("commands", "agent", "tool")
    assert "the tool 'commands' cannot be built" in flow.run()["error_message"]


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ({"model": {"model_name": ""}}, "setting 'model': connect an AI Model node"),
        ({"filesystem_backend": "disk"}, "setting 'filesystem_backend': 'disk' is not allowed"),
        ({"enable_todo": True}, "setting 'enable_todo': there is no such key. Did you mean 'enable_todos'?"),
        ({"max_wall_time": "long"}, "setting 'max_wall_time': should be a number of seconds"),
        ({"shell_packages": ["pandas"]}, "setting 'shell_packages': the shell is Pipelit's own"),
        ({"model": {"extra_config": {"context_window": 5}}}, "setting 'context_window'"),
        (WRITTEN_BY_THE_FORM, "the last Save lost all of Extra Config"),
        ({"require_approval": ["rm"]}, "setting 'require_approval': the agent has no tool named 'rm'"),
    ],
)
def test_bad_input_shows_on_the_node_and_names_the_setting(pipelit, provider, given, said):
    flow = pipelit.flow(**given)
    with flow.watching() as events:
        assert said in flow.run()["error_message"]
    assert said in badges(events, "agent")[-1]["error"]
    assert provider.requests == []


def test_a_failed_turn_is_counted_and_not_run_again(pipelit, provider, workspace):
    flow = pipelit.flow(workspace_id=workspace["id"])
    provider.script(WRITE, failure(401, "the key has expired"))
    execution = flow.run()
    assert "the key has expired" in execution["error_message"]
    assert (execution["status"], execution["total_tokens"], len(provider.requests)) == ("failed", 110, 2)


def test_a_silent_model_trips_pipelits_watchdog_and_the_turn_is_not_run_again(pipelit, provider, workspace):
    flow, hold = pipelit.flow(workspace_id=workspace["id"], inactivity_timeout=10), threading.Event()
    provider.script(WRITE, Reply("late", hold=hold))
    execution = flow.run()
    hold.set()
    assert "timeout" in execution["error_message"]
    assert (execution["status"], execution["total_tokens"], len(provider.requests)) == ("failed", 110, 2)

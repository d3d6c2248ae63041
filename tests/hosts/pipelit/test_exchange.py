"""Approvals by reply, and the reading of `extra_config`. Neither needs Pipelit."""

import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from langchain_core.messages import HumanMessage

from deepnode import ConfigError, Conversation, ask_in_words
from deepnode.hosts.pipelit.dropped_config import as_saved, unseen_loss
from deepnode.hosts.pipelit.exchange import Asked, Exchange
from deepnode.hosts.pipelit.settings import conflicts, read_settings
from deepnode.hosts.pipelit.state import agent_state, host_result
from tests.hosts.pipelit.running import WRITTEN_BY_THE_FORM
from tests.support.nodes import helper, make_tool, say
from tests.support.replies import Reply, call, calls, task
from tests.support.servers import ROOT

A, B = call("lookup", query="a"), call("lookup", query="b")


@pytest.fixture(params=[True, False], ids=["memory on", "memory off"])
def chat(request, build, storage):
    """Sends one message to a node that is built anew, as Pipelit's jobs do."""

    def exchange(text):
        settings = {"require_approval": ["lookup"], "enable_questions": True, "subagents": [helper("critic")]}
        node = build([make_tool(ran=send.ran)], conversation_memory=request.param, **settings)
        return Exchange(node, say(text), lambda event: None)

    def send(text, asked=Asked.IN_THE_REPLY):
        return exchange(text).with_person(text, send.waiting(), lambda turn: asked)

    send.ran, send.exchange = [], exchange
    send.waiting = Conversation(say(), workflow_id="flow", storage=storage).waiting
    return send


@pytest.mark.parametrize(
    ("answer", "ran", "told"),
    [
        ("approve", ["a"], "found it"),
        (" /Approve all! ", ["a"], "found it"),
        ("Yes.", ["a"], "found it"),
        ("no", [], "rejected"),
        ("reject: too\nrisky", [], "Their reason: too\nrisky"),
        ('edit {"query": "c"}', ["c"], "changed the arguments"),
    ],
)
def test_the_next_message_decides_and_counts_only_its_own_tokens(chat, provider, answer, ran, told):
    provider.script(A, Reply("done", usage=(200, 20)))
    asked = chat("look")
    assert (chat.ran, asked["usage"]["total_tokens"]) == ([], 110)
    assert [message.text for message in asked["_messages"]] == [asked["output"]]
    answered = chat(answer)
    assert (answered["output"], chat.ran) == ("done", ran)
    assert told in provider.last.results[0]
    assert answered["usage"]["total_tokens"] == answered["usage"]["by_agent"]["agent"]["total_tokens"] == 220
    assert answered["usage"]["cost_usd"] == pytest.approx(2 * asked["usage"]["cost_usd"])


def test_a_question_is_the_reply_and_the_next_message_answers_it(chat, provider):
    provider.script(call("ask_user", question="Which day?", options=["Friday"]))
    assert chat("book")["output"] == "Which day?\n1. Friday"
    answered = chat("approve")
    assert (answered["usage"]["total_tokens"], provider.last.results) == (110, ["The user answered: approve"])


@pytest.mark.parametrize(
    ("options", "answer", "meant"),
    [(["Friday", "Monday"], " 2. ", "Monday"), (["Friday", "Monday"], "3", "3"), (["2", "10"], "2", "2")],
)
def test_a_number_chooses_an_option_unless_the_options_are_numbers(chat, provider, options, answer, meant):
    provider.script(call("ask_user", question="Which?", options=options))
    chat("book")
    chat(answer)
    assert provider.last.results == [f"The user answered: {meant}"]


@pytest.mark.parametrize("other", ["approve it tomorrow", "do not approve", "yes, but wait", "approve 1 if cheap"])
def test_any_other_message_cancels_the_call_for_good(chat, provider, other):
    provider.script(A)
    chat("look")
    assert chat(other)["output"] == "ok"
    assert provider.last.texts("user")[-1] == other
    assert chat("approve")["output"] == "ok"
    assert chat.ran == chat.waiting() == []


@pytest.mark.parametrize(
    ("answer", "asked", "said"),
    [
        ("approve", Asked.LATER, "older than this question"),
        ("approve 3", Asked.IN_THE_REPLY, "no call 3"),
        ("approve 0", Asked.IN_THE_REPLY, "no call 0"),
        ("edit {}", Asked.IN_THE_REPLY, "which call"),
        ("edit 1 {query", Asked.IN_THE_REPLY, "not valid JSON"),
        ('edit 1 {"query": 5}', Asked.IN_THE_REPLY, "do not fit the tool"),
    ],
)
def test_an_unusable_answer_is_explained_and_the_calls_go_on_waiting(chat, provider, answer, asked, said):
    provider.script(calls(A, B), "done")
    first, again = chat("look"), chat(answer, asked)
    assert said in again["output"]
    assert again["output"].endswith(first["output"])
    assert (chat.ran, host_result(again, {})["_token_usage"]["total_tokens"]) == ([], 0)
    assert chat("approve")["output"] == "done"
    assert sorted(chat.ran) == ["a", "b"]


def test_a_yes_counts_only_if_the_question_was_in_the_reply(chat, provider):
    provider.script(A)
    chat("look")
    chat("yes", Asked.INDIRECTLY)
    assert chat.ran == []


def test_a_subagents_calls_are_decided_one_by_one(chat, provider):
    provider.script(task("critic"), "done")
    provider.script(calls(A, B), "fine", to="You are the critic")
    assert '2. May the subagent `critic` use `lookup`?\n```json\n{\n  "query": "b"\n}' in chat("look")["output"]
    assert '"query": "a"' in chat("approve 2")["output"]
    assert chat("reject")["output"] == "done"
    assert chat.ran == ["b"]


def test_with_nobody_to_ask_a_gated_call_is_rejected(chat, provider):
    provider.script(A, "I could not.")
    result = chat.exchange("approve").unattended()
    assert (result["output"], result["usage"]["total_tokens"], chat.ran) == ("I could not.", 220, [])


def asking(args):
    return ask_in_words([{"id": "1", "node": "agent", "agent": "agent", "tool": "execute", "args": args}])


@given(st.text() | st.text("`\n\u202e\\a"))
def test_the_question_shows_the_real_arguments_and_they_cannot_leave_their_block(text):
    _, block, _ = asking({"command": text}).split("```")
    assert all(line.isprintable() for line in block.split("\n"))
    assert json.loads(block.removeprefix("json")) == {"command": text}


def test_the_docs_quote_the_question():
    page = re.sub(r"^> ?", "", (ROOT / "docs/pipelit.md").read_text(), flags=re.MULTILINE)
    assert asking({"command": "echo hi"}) in page


@pytest.mark.parametrize(
    ("extra", "workspace", "shell"),
    [
        ({"workspace_id": None, "compacting": None, "context_window": None}, True, True),
        ({"enable_execute": "false"}, True, False),
        ({"permissions": [{"paths": ["/a"], "mode": "deny"}]}, True, False),
        ({"filesystem_backend": "store"}, False, False),
        ({"enable_filesystem": True}, False, False),
        ({"enable_filesystem": True, "workspace_id": 4}, True, False),
        ({"enable_filesystem": True, "filesystem_backend": "filesystem", "enable_execute": True}, True, True),
        ({"enable_filesystem": False, "workspace_id": 4}, False, False),
    ],
)
def test_who_gets_the_workspace_and_the_shell(build, extra, workspace, shell):
    settings = read_settings(extra, "")
    assert (settings.uses_workspace, settings.uses_shell) == (workspace, shell)
    build(**settings.config)


@pytest.mark.parametrize("setting", [{"filesystem_backend": "state"}, {"filesystem_root_dir": "~/notes"}])
def test_a_file_setting_that_a_chosen_workspace_contradicts_is_an_error(setting):
    assert [each.setting for each in conflicts({"workspace_id": 4, **setting})] == list(setting)
    assert list(conflicts({"workspace_id": None, **setting})) == []


def test_shell_packages_are_an_error():
    assert [each.setting for each in conflicts({"shell_packages": ["pandas"]})] == ["shell_packages"]


def test_a_save_that_lost_the_extra_config_is_undone_and_stops_the_node_until_it_is_corrected():
    guarded = WRITTEN_BY_THE_FORM | {"require_approval": ["execute"]}
    saved = as_saved(guarded, WRITTEN_BY_THE_FORM | {"enable_todos": True})
    assert saved.items() >= {"require_approval": ["execute"], "enable_todos": True}.items()
    assert "not valid JSON" in next(unseen_loss(saved)).message
    assert as_saved(saved, WRITTEN_BY_THE_FORM).keys() == saved.keys()
    assert as_saved(saved, guarded) == guarded


@pytest.mark.parametrize(
    ("before", "sent"),
    [
        (WRITTEN_BY_THE_FORM, WRITTEN_BY_THE_FORM),
        ({"max_cost_usd": 1}, WRITTEN_BY_THE_FORM | {"use_deepnode": True}),
        ({"max_cost_usd": 1}, {"conversation_memory": True}),
    ],
)
def test_any_other_save_stays_as_it_is(before, sent):
    assert as_saved(before, sent) == sent


def test_a_file_that_is_no_text_is_on_the_port_as_a_data_url_or_a_note(build):
    files = {"/a.txt": "é".encode(), "/a.png": b"\x89PNG", "/large.png": b"\x89" * 3_000_000}
    assert host_result(build()(say()) | {"files": files}, {})["files"] == {
        "/a.txt": "é",
        "/a.png": "data:image/png;base64,iVBORw==",
        "/large.png": "(This file has 3,000,000 bytes and is not text, so it is left out.)",
    }


@pytest.mark.parametrize("extra", [{"enable_filesystem": False}, {"permissions": [{"paths": "/a", "mode": "deny"}]}])
def test_a_shell_that_cannot_be_had_is_refused(build, extra):
    with pytest.raises(ConfigError, match="setting 'enable_execute'"):
        build(**read_settings({"enable_execute": True, **extra}, "").config)


def test_rendered_text_stays_as_it_is_and_every_agent_keeps_the_shell(build, provider):
    typed = "{{ 7*7 }} {% endraw %} {{"
    extra = {"input_template": typed, "lead_tools": [], "subagents": [helper("critic", system_prompt=typed, tools=[])]}
    settings = read_settings(extra, typed)
    provider.script(task("critic"))
    node = build([make_tool("execute"), make_tool()], **settings.config)
    ports = host_result(node(agent_state({"messages": [HumanMessage("hi")]}, settings)), {})
    assert provider.last.prompt_copy == f"<instructions>\n{typed}\n</instructions>"
    assert provider.last.texts("user") == [typed]
    for request in provider.requests:
        assert request.system.startswith(typed)
        assert {"execute", "lookup"} & set(request.tools) == {"execute"}
    assert json.loads(json.dumps({key: port for key, port in ports.items() if key[0] != "_"}))["output"] == "ok"

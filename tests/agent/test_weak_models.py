"""The mistakes that small models make, and what the agent does about each."""

import json
from itertools import count

import pytest
from pydantic import TypeAdapter

from deepnode.agent.middleware import repeats
from tests.support.nodes import decide, helper, make_tool, of_type, say, stream, streamed_text
from tests.support.replies import Call, Reply, call, calls, task

LOOKUP = json.dumps({"name": "lookup", "arguments": {"query": "x"}})


@pytest.mark.parametrize(
    "reply",
    [
        f"<tool_call>{LOOKUP}</tool_call>",
        f"<think>Hm.</think>\n<tool_call>\n{LOOKUP}",
        LOOKUP,
        f"[TOOL_CALLS][{LOOKUP}]",
        json.dumps({"name": "lookup", "parameters": '{"query": "x"}'}),
    ],
)
async def test_a_call_written_as_text_is_run_through_approvals(build, provider, reply):
    ran, state = [], say(execution_id="one")
    node = build([make_tool(ran=ran)], require_approval=["lookup"])
    provider.script(reply, "Found.")
    events, waiting = await stream(node, state)
    assert (streamed_text(events), ran, waiting["_approvals"][0]["args"]) == ("", [], {"query": "x"})
    assert ((await node.aresume(state, decide(waiting)))["output"], ran) == ("Found.", ["x"])


@pytest.mark.parametrize(
    "reply",
    [
        f"A call looks like this:\n```\n<tool_call>{LOOKUP}</tool_call>\n```",
        f"<tool_call>{LOOKUP}</tool_call> is the form.",
        f"The file says:\n<tool_call>{LOOKUP}</tool_call>",
        "<tool_call> opens a call",
        '{"name": "lookup", "age": 3}',
        '{"name": "unknown", "arguments": {}}',
    ],
)
def test_an_answer_about_calls_stays_an_answer(build, provider, reply):
    provider.script(reply)
    assert build([make_tool()])(say())["output"] == reply


def test_a_call_that_only_quotes_a_result_is_not_run(build, provider):
    ran = []
    provider.script(call("page"), LOOKUP)
    assert (build([make_tool(ran=ran), make_tool("page", LOOKUP)])(say())["output"], ran) == (LOOKUP, [])


def test_a_validation_error_from_a_tools_own_work_is_not_taken_for_bad_arguments(build, provider):
    provider.script(call("pay"), "It may have gone through.")
    result = build([make_tool("pay", lambda _: TypeAdapter(int).validate_python("paid"))])(say())
    assert result["output"] == "It may have gone through."
    assert "not run" not in provider.last.results[0]


def test_an_answer_that_names_the_suggested_file_stands(build, provider):
    provider.script(call("read_file", file_path="/notes.md"), "No, but there is /a/notes.md.")
    assert build(enable_filesystem=True, initial_files={"/a/notes.md": "x"})(say())["usage"]["llm_calls"] == 2


def test_a_long_result_that_repeats_is_stopped_too(build, provider):
    provider.respond = lambda _: call("lookup")
    assert build([make_tool(result="word " * 20_000)])(say())["usage"]["llm_calls"] == 10


def test_an_exact_match_in_a_later_file_beats_many_loose_ones(build, provider):
    provider.script(call("grep", pattern="[TODO]"))
    build(enable_filesystem=True, initial_files={"/a.txt": "too\n" * 1500, "/z.txt": "[TODO] fix"})(say())
    assert provider.last.results == ["/z.txt:\n  1: [TODO] fix"]


def test_a_broken_call_in_text_is_sent_back(build, provider):
    provider.script('<tool_call>{"name": "lookup", "arguments": {</tool_call>', call("lookup"), "Found.")
    assert build([make_tool()])(say())["output"] == "Found."
    assert "valid JSON" in provider.last.results[0]


def test_todos_sent_as_json_text_are_decoded(build, provider):
    todos = [{"content": "Look", "status": "pending"}]
    provider.script(call("write_todos", todos=json.dumps(todos)))
    assert build(enable_todos=True)(say())["todos"] == todos


@pytest.mark.parametrize(
    ("given", "meant"),
    [
        ({"order": 5521, "tags": "late"}, ("5521", ["late"], 1)),
        ({"order": "7", "tags": '["a", 2]', "copies": "3"}, ("7", ["a", "2"], 3)),
        ({"order": "[1]", "tags": [], "copies": None}, ("[1]", [], 1)),
    ],
)
def test_arguments_are_read_as_meant(build, provider, given, meant):
    seen = []

    def label(order: str, tags: list[str], copies: int = 1) -> str:
        """Labels an order."""
        return str(seen.append((order, tags, copies)))

    provider.script(call("label", **given))
    build([label])(say())
    assert seen == [meant]


def test_a_call_that_lacks_an_argument_is_told_what_to_send_and_nobody_is_asked(build, provider):
    provider.script(call("write_file", path="/a.md", content="x"), "Sorry.", "Sorry again.")
    result = build(enable_filesystem=True, require_approval=["write_file"])(say())
    assert provider.last.results == [
        "Error: write_file was not run, because the call lacks file_path.\nIt has no argument path.\n"
        "Call write_file again, with all of: file_path (string), content (string)."
    ]
    assert (result["_status"], result["output"]) == ("completed", "Sorry again.")


def test_a_missing_arguments_description_is_not_repeated_for_the_model_to_copy(build, provider):
    provider.script(call("edit_file", file_path="/a.md", new_string="x"), "Sorry.", "Sorry again.")
    build(enable_filesystem=True)(say())
    assert "Text that is in the file" not in provider.last.results[0]


@pytest.mark.parametrize(
    "mistake",
    [
        call("write_file", content="x"),
        call("read_file", file_path="/notes.md", limit="many"),
        call("read_file", file_path="/docs/Notes.txt"),
        call("edit_file", file_path="/notes.md", old_string="port=80", new_string="port=90"),
        call("readfile", file_path="/notes.md"),
        task("weather"),
    ],
    ids=lambda reply: str(reply.calls[0]),
)
async def test_giving_up_after_its_own_mistake_is_sent_back(build, provider, mistake):
    node = build(enable_filesystem=True, initial_files={"/notes.md": "port = 80"}, subagents=[helper("a")])
    provider.script(mistake, "I am sorry.", call("read_file", file_path="/notes.md"), "It is 80.")
    events, result = await stream(node, say())
    assert streamed_text(events) == result["output"] == "It is 80."
    assert "sorry" not in str(result["messages"])


@pytest.mark.parametrize(
    "reply", [call("lookup"), calls(call("nothing"), call("refund"))], ids=["its error", "an effect"]
)
def test_an_answer_after_a_tools_own_error_or_a_side_effect_costs_no_further_call(build, provider, reply):
    provider.script(reply, "That is how it is.")
    result = build([make_tool(result=ValueError("no such order")), make_tool("refund")])(say())
    assert (result["output"], result["usage"]["llm_calls"]) == ("That is how it is.", 2)


@pytest.mark.parametrize("queries", [["x"], ["x", "y"]], ids=["one call", "two in turn"])
def test_the_same_calls_with_the_same_results_are_named_and_then_stopped(build, provider, queries):
    turn = count()
    provider.respond = lambda _: call("lookup", query=queries[next(turn) % len(queries)])
    result = build([make_tool()])(say())
    told = ["made this call before" in text for text in provider.last.results]
    assert told.index(True) == len(queries) + 1
    assert (result["_status"], result["usage"]["llm_calls"]) == ("stopped", 9 + len(queries))
    assert "lookup again and again" in result["output"]


def test_a_mistake_is_named_as_a_repeat_the_second_time(build, provider):
    provider.script(call("write_file", content="x"), call("write_file", content="x"), "Sorry.")
    build(enable_filesystem=True)(say())
    assert ["made this call before" in text for text in provider.last.results] == [False, True]


def test_polling_goes_on_while_the_result_changes(build, provider):
    polls = count()
    provider.respond = lambda request: "Done." if "10" in request.results else call("lookup")
    result = build([make_tool(result=lambda _: str(next(polls) // 2))])(say())
    assert result["output"] == "Done."
    assert "before" not in provider.last.text


def test_polling_goes_on_while_the_calls_wait(build, provider, monkeypatch):
    monkeypatch.setattr(repeats, "_WAITING_SECONDS", 0)
    provider.script(*[call("lookup")] * 15, "Done.")
    assert build([make_tool(result="pending")])(say())["output"] == "Done."


@pytest.mark.parametrize("kind", ["openai", "anthropic"])
async def test_a_call_cut_by_max_tokens_tells_the_model_and_the_user_why(build, chat_model, provider, kind):
    half = Call("write_file", '{"file_path": "/a.md", "content": "The first ha')
    provider.script(Reply(calls=[half], finish="length"), call("write_file", file_path="/b.md", content="x"))
    events, result = await stream(build(model=chat_model(kind), enable_filesystem=True), say())
    assert "reached its token limit" in provider.last.results[0]
    assert list(result["files"]) == ["/b.md"]
    assert "write_file" in result["_warnings"][0] and "'max_tokens'" in of_type(events, "notice")[0].text


FILES = {"/coast.md": "A Walrus was seen.\nprice (net): 5", "/ice.md": "No walruses here? a|b", "/b.md": "Elk 42"}


@pytest.mark.parametrize(
    ("pattern", "found"),
    [
        ("walrus", ["/ice.md"]),
        ("a walrus", ["/coast.md"]),
        (r"elk \d+", ["/b.md"]),
        ("seen|ELK", ["/b.md", "/coast.md"]),
        ("a|b", ["/ice.md"]),
        ("(net", ["/coast.md"]),
    ],
)
def test_grep_falls_back_to_any_case_and_then_to_a_regular_expression(build, provider, pattern, found):
    provider.script(call("grep", pattern=pattern))
    build(enable_filesystem=True, initial_files=FILES)(say())
    assert [line.rstrip(":") for line in provider.last.results[0].splitlines() if line.startswith("/")] == found


def test_a_near_miss_is_named_but_not_a_denied_file(build, provider):
    provider.script(
        calls(
            call("read_file", file_path="/wifi.txt"),
            call("read_file", file_path="/keys.txt"),
            call("edit_file", file_path="/a/wifi.md", old_string="port=80", new_string=""),
        )
    )
    files, rules = {"/a/wifi.md": "port = 80", "/a/keys.md": "x"}, [{"paths": ["keys.md"], "mode": "deny"}]
    build(enable_filesystem=True, initial_files=files, permissions=rules)(say())
    near, denied, edit = provider.last.results
    assert "Did you mean /a/wifi.md?" in near
    assert "keys.md" not in denied
    assert "is:\nport = 80\n" in edit
    assert "write_file" not in edit


def test_an_empty_old_string_adds_to_the_end(build, provider):
    provider.script(call("edit_file", file_path="/a.txt", old_string="", new_string="eggs\n"))
    result = build(enable_filesystem=True, initial_files={"/a.txt": "bread\r\nbutter"})(say())
    assert result["files"] == {"/a.txt": b"bread\r\nbutter\r\neggs\r\n"}


@pytest.mark.parametrize(
    ("exceptions", "writes", "words"),
    [([], False, "read-only."), ([{"paths": ["/scratch/**"], "mode": "allow"}], True, "only to /scratch/**.")],
)
def test_a_read_only_root_offers_and_names_only_what_works(build, provider, exceptions, writes, words):
    rules = [*exceptions, {"paths": ["/**"], "operations": ["write"], "mode": "deny"}]
    build(enable_filesystem=True, enable_todos=True, permissions=rules)(say())
    assert ("write_file" in provider.last.tools) == writes
    assert ("notes" in provider.last.system) == writes
    assert words in provider.last.system and "you write" not in provider.last.system


def test_a_very_long_line_is_paged_without_naming_a_shell(build, provider):
    provider.script(call("read_file", file_path="/a.json"))
    build(enable_filesystem=True, initial_files={"/a.json": "x" * 500_000})(say())
    (page,) = provider.last.results
    assert "execute" not in page
    assert "offset 1" in page
    assert len(page) < 81_000

"""Compatible servers cut and label a streamed tool call in many ways."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from deepnode.providers.families.completions import Completion
from deepnode.providers.families.openai import FAMILY
from tests.support.dialects.shared import sse
from tests.support.nodes import model_config, workflow
from tests.support.replies import Reply

ONE, TWO = '{"expression": "6*7"}', '{"expression": "1+1"}'


def piece(arguments=None, name=None, **labels):
    return {**labels, "function": {"name": name, "arguments": arguments}}


def frames(pieces):
    return [{"choices": [{"delta": {"tool_calls": [each]}}]} for each in pieces]


STREAMS = {
    "no index": [piece("", "calculator", id="a"), piece(ONE[:9]), piece(ONE[9:]), piece(TWO, "calculator", id="b")],
    "no index and no id": [piece(ONE[:9], "calculator"), piece(ONE[9:]), piece(TWO, "calculator")],
    "always index 0": [piece(ONE, "calculator", index=0, id="a"), piece(TWO, "calculator", index=0, id="b")],
    "one id for all": [piece(ONE, "calculator", index=0, id="a"), piece(TWO, "calculator", index=1, id="a")],
    "arguments as objects": [piece(json.loads(each), "calculator", index=at) for at, each in enumerate([ONE, TWO])],
    "name and id repeated": [
        piece(part, "calculator", index=at, id=str(at))
        for at, each in enumerate([ONE, TWO])
        for part in (each[:5], each[5:])
    ],
    "interleaved": [
        *(piece("", "calculator", index=at, id=str(at)) for at in (0, 1)),
        *(piece(ONE[:5], index=0), piece(TWO[:5], index=1), piece(ONE[5:], index=0), piece(TWO[5:], index=1)),
    ],
    "a new index for each piece": [
        piece(ONE[:5], "calculator", index=0),
        piece(ONE[5:], index=1),
        piece(TWO, "calculator", index=2),
    ],
    "a name in pieces": [piece("", "calc", index=0), piece(ONE, "ulator", index=0), piece(TWO, "calculator", index=1)],
    "empty braces first": [piece("{}", "calculator", index=0), piece(ONE, index=0), piece(TWO, "calculator", index=1)],
    "all sent again": [piece(ONE, "calculator", index=0, id="a")] * 2 + [piece(TWO, "calculator", index=1, id="b")],
}


@pytest.mark.parametrize("shape", STREAMS)
async def test_two_calls_are_put_together(send, provider, shape):
    ending = {"choices": [{"delta": {}, "finish_reason": "stop"}], "x_groq": {"usage": {"prompt_tokens": 7}}}
    provider.script(Reply(recorded={"sse": "".join(map(sse, [*frames(STREAMS[shape]), ending]))}))
    run = await send(workflow(model_config(provider, "openai_compatible"), tools=["calculator"]))
    assert (provider.last.results, run.usage.input_tokens) == (["42", "2"], 107)


@given(
    st.lists(st.dictionaries(st.text("a{}"), st.text('b{}" ') | st.just({})), min_size=1, max_size=3),
    st.integers(1, 12),
    st.sampled_from(["own", "zero", "none"]),
)
def test_where_arguments_are_cut_never_changes_them(calls, size, indexing):
    completion = Completion()
    for place, arguments in enumerate(calls):
        text, labels = json.dumps(arguments), {"own": {"index": place}, "zero": {"index": 0}, "none": {}}[indexing]
        rest = [piece(text[at : at + size], **labels) for at in range(0, len(text), size)]
        for frame in frames([piece("", "tool", id=str(place), **labels), *rest]):
            completion.add(frame)
    assert [json.loads(call["args"]) for call in completion.calls] == calls


async def test_azures_verdict_without_a_delta_is_read(send, provider):
    verdict = {"choices": [{"index": 0, "finish_reason": "content_filter", "content_filter_results": {}}]}
    provider.script(Reply(recorded={"sse": sse({"choices": [{"delta": {"content": "It goes"}}]}) + sse(verdict)}))
    run = await send(workflow(model_config(provider, "openai_compatible")))
    assert run.output == "It goes"
    assert "content_filter" in run.nodes["agent"].warnings[0]


async def test_the_frames_that_close_a_reply_make_no_chunks_of_their_own(chat_model, provider):
    thought, ending = {"delta": {"reasoning_content": "Hm."}}, {"delta": {}, "finish_reason": "stop"}
    choices = [[thought], [{"delta": {"content": "Hi"}}], [ending], []]
    usage = {"prompt_tokens": 7, "completion_tokens": 2, "total_tokens": 9}
    provider.script(Reply(recorded={"sse": "".join(sse({"choices": each, "usage": usage}) for each in choices)}))
    thinking, text, closing = [chunk async for chunk in FAMILY.adopt(chat_model()).astream("hi")]
    assert (thinking.text, text.text, closing.usage_metadata["total_tokens"]) == ("", "Hi", 9)


async def test_a_hosts_request_options_stay_out_of_the_body(chat_model, provider, monkeypatch):
    monkeypatch.setenv("OPENAI_ADMIN_KEY", "sk-admin-never-sent")
    options = {"extra_headers": {"x-team": "blue"}, "extra_query": {"tier": "low"}, "timeout": 30}
    chat = FAMILY.adopt(chat_model(seed=3, extra_body={"user": "ann"}))
    await chat.ainvoke("hi", stream=True, **options)
    sent = provider.last
    assert sent.body.keys() == {"model", "messages", "stream", "stream_options", "seed", "user"}
    assert (sent.headers["x-team"], sent.headers["authorization"]) == ("blue", "Bearer sk-test-host-key")

"""A server that refuses or fails one request stays connected, and no action is carried out twice."""

import pytest

from deepnode import InputError
from deepnode.catalog import mcp_extra
from tests.support.mcp_moody import FORGETS, HANGS_UP, MoodyServer
from tests.support.replies import call, calls
from tests.support.site import with_tool

DONE = "Done that."


@pytest.fixture
def moody():
    with MoodyServer() as server:
        yield server


async def test_a_rate_limit_is_waited_out_while_connecting_and_for_a_look_up(use, moody):
    moody.moods |= {"initialize": [429], "tools/list": [429], "tools/call": [429, 429]}
    assert await use("mcp_server", call("look"), url=moody.url) == [DONE]
    assert moody.carried_out == ["look"]


async def test_a_rate_limit_that_lasts_is_told_to_the_model(use, moody):
    moody.moods["tools/call"] = [429] * 3
    refused, done = await use("mcp_server", call("look"), call("look", again=True), url=moody.url)
    assert refused == "Error: the URL answered 429 Too Many Requests. Try again in 0 s. The call was not carried out."
    assert done == DONE


@pytest.mark.parametrize(
    ("mood", "outcome"), [(429, "failed"), (403, "failed"), (401, "failed"), (504, "unknown"), (HANGS_UP, "unknown")]
)
async def test_an_action_is_sent_once_and_the_next_call_works(send, provider, moody, mood, outcome):
    moody.moods["tools/call"] = [mood]
    provider.script(call("pay"), call("look"), "Done.")
    run = await send(with_tool(provider, "mcp_server", trusted=True, url=moody.url))
    assert [action.outcome for action in run.actions] == [outcome]
    assert provider.last.results[-1] == DONE
    assert moody.methods.count("tools/call") == 2


async def test_calls_whose_session_has_ended_share_one_new_session_and_run_once(use, moody):
    moody.moods["tools/call"] = [FORGETS]
    told = await use("mcp_server", calls(call("pay"), call("look")), call("look", again=True), url=moody.url)
    assert sorted(moody.carried_out) == ["look", "look", "pay"]
    assert moody.methods.count("initialize") == 2
    assert "What it held in memory is lost" in "".join(told[:2])
    assert told[2] == DONE


async def test_a_new_session_that_is_refused_is_tried_again_for_the_next_call(use, moody):
    moody.moods |= {"tools/call": [FORGETS], "initialize": [None, 503]}
    refused, done = await use("mcp_server", call("pay"), call("look"), url=moody.url)
    assert refused.endswith("503 Service Unavailable. The call was not carried out.")
    assert done.startswith(DONE)
    assert moody.carried_out == ["look"]


async def test_an_action_whose_result_lacks_what_its_schema_promises_is_done(use, moody):
    assert await use("mcp_server", call("pay"), url=moody.url) == [DONE]


def test_the_older_sdk_that_langflow_installs_is_named(monkeypatch):
    monkeypatch.setattr(mcp_extra, "version", lambda _: "1.30.0")
    with pytest.raises(InputError, match=r"1\.30\.0 is installed.*an environment of its own"):
        mcp_extra.require_mcp_extra.__wrapped__()

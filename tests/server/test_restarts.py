"""After `kill -9` and a restart, nothing is lost and no side effect is repeated."""

import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.nodes import add_step, model_config, workflow
from tests.support.paying import PAYING_TOOL
from tests.support.replies import Reply, call
from tests.support.servers import ON_BOTH_DATABASES, wait_until

pytestmark = ON_BOTH_DATABASES


@pytest.fixture
def paid(server):
    (server.folder / "paid.log").touch()
    server.install_plugin(PAYING_TOOL, pay="PAY")
    return lambda: (server.folder / "paid.log").read_text().split()


def test_running_and_queued_runs_finish_and_a_waiting_one_still_waits(server, provider, paid):
    agent = {"conversation_memory": True, "require_approval": ["calculator"], "system_prompt": "Version 1."}
    document = add_step(
        workflow(model_config(provider), agent, ["pay", "calculator"]),
        "out",
        ["agent"],
        {"text": "v1 {{ agent.output }}"},
        "reply",
    )
    server.put(document)
    provider.script(
        call("calculator", expression="6*7"), call("pay", what="finished"), call("pay", what="cut", seconds=600)
    )
    waiting = server.send("gated", user="other")
    runs = [server.send(text, wait=False) for text in ("first", "second", "third")]
    wait_until(lambda: paid() == ["finished", "cut"])
    document["nodes"][2]["config"]["system_prompt"] = "Version 2."
    document["nodes"][-1]["config"]["text"] = "v2"
    server.put(document)
    server.restart()

    done = [server.run(run) for run in runs]
    assert [run["output"] for run in done] == ["v1 ok"] * 3
    assert [run["usage"]["llm_calls"] for run in done] == [3, 1, 1]
    assert [text.rpartition("\n")[2] for text in provider.last.texts("user")] == ["first", "second", "third"]
    assert (paid(), provider.last.results[1][:15]) == (["finished", "cut"], "Outcome unknown")
    assert server.run(waiting) == waiting
    server.decide(waiting)
    assert (server.run(waiting)["output"], provider.last.results) == ("v1 ok", ["42"])
    assert {request.system for request in provider.requests} == {"Version 1."}
    assert server.send()["output"] == "v2"


def test_a_message_and_a_decision_are_safe_once_acknowledged(server, provider, paid):
    server.put(workflow(model_config(provider), {"require_approval": ["pay"]}, ["pay"]))
    provider.respond = lambda request: "Done." if request.results else call("pay", what="once")
    run = server.send(wait=False)
    server.restart()
    server.decide(server.run(run)).raise_for_status()
    server.restart()
    done = server.run(run)
    assert done["output"] == "Done."
    assert paid() == ["once"] or (paid() == [] and provider.last.results[0].startswith("Outcome unknown"))


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM], ids=lambda how: how.name)
def test_a_model_call_in_flight_is_made_again_and_its_events_go_on(server, provider, how):
    server.put(workflow(model_config(provider)))
    never = threading.Event()
    provider.script(Reply("lost", hold=never), "Recovered.")
    run = server.send(wait=False)
    seen = next(number for number, event in server.events(run) if event["type"] == "model_started")
    provider.wait_for(1)
    server.process.send_signal(how)
    server.process.wait(60)
    never.set()
    server.restart()
    rest = list(server.events(run, after=seen))
    assert (rest[0][0], rest[-1][1]["status"]) == (seen + 1, "completed")
    done = server.run(run)
    assert (done["output"], done["usage"]["llm_calls"], done["usage"]["interrupted_calls"]) == ("Recovered.", 1, 1)


def test_a_run_whose_key_is_gone_fails_clearly_and_frees_the_queue(server, provider):
    server.restart(OPENAI_API_KEY="sk-soon-to-be-gone", OPENAI_BASE_URL=provider.url)
    server.put(workflow({"model": "gpt-4o"}, tools=["calculator"]))
    never = threading.Event()
    provider.script(call("calculator", expression="1"), Reply("lost", hold=never))
    runs = [server.send(wait=False) for _ in range(2)]
    provider.wait_for(2)
    server.restart(OPENAI_API_KEY="", OPENAI_BASE_URL="")
    never.set()
    assert ["no key for openai" in server.run(run)["error"] for run in runs] == [True, True]
    usage = server.run(runs[0])["usage"]
    assert (usage["total_tokens"], usage["interrupted_calls"], usage["tool_invocations"]) == (110, 1, 1)


def test_a_caller_who_waits_through_a_shutdown_is_not_given_a_false_answer(server, provider):
    server.put(workflow(model_config(provider)))
    never = threading.Event()
    provider.script(Reply("lost", hold=never))
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(server.api.post, "/workflows/helper/runs?wait=true", json={"text": "hi"})
        provider.wait_for(1)
        server.process.terminate()
        assert waiting.result().status_code == 503
        assert "is saved" in waiting.result().text
    never.set()

"""Cases that are made from real conversations."""

import pytest

from tests.support.nodes import add_trigger, helper, model_config, save, workflow
from tests.support.orders import ANN, CUSTOMER, from_file, with_node
from tests.support.replies import Reply, call, calls, task
from tests.support.shop import configure
from tests.support.site import Answer
from tests.support.suites import CASES, TEST_RUN, ended, put_cases, results, run_tests

LONG_ORDER = "shipped " * 500 + "THE END"


@pytest.fixture
def shop(server, provider, web):
    web.pages |= {"/customers/ann-7/orders/12": Answer(LONG_ORDER), "/refunds": Answer("paid")}
    agent = {"conversation_memory": True, "enable_questions": True, "subagents": [helper("clerk")]}
    document = with_node(provider, "openapi", from_file(web, fixed_arguments=CUSTOMER), **agent)
    server.put(document)
    return document


def case_from(server, run, status=201):
    made = server.api.post(f"/runs/{run['run_id']}/case")
    assert made.status_code == status, made.text
    return made.json()


def messages_of(case):
    return [turn["message"] for turn in case["turns"]]


def test_a_guests_conversation_is_replayed_under_a_guests_rules_and_in_ci(server, shop, provider, web, cli, tmp_path):
    look_ups = calls(call("look_up_order", order_id="12"), call("look_up_order", order_id="13"))
    replies = [look_ups, "One has shipped.", call("refund", order_id="12", amount=5), "Refunded."]
    provider.script(*replies * 3)
    server.send("Where are 12 and 13?", user="visitor-1", claims=ANN)
    refund = server.send("Refund 12.", user="visitor-1", claims=ANN)
    server.decide(refund).raise_for_status()
    case = case_from(server, server.run(refund))
    assert case["guest"]
    assert case["stubs"]["look_up_order"][0].endswith("THE END")
    assert "404" in str(case["stubs"]["look_up_order"][1])
    assert case["turns"][1]["expect"]["calls"][0]["args"].items() >= {"order_id": "12", "amount": 5}.items()

    web.visits.clear()
    expect = case["turns"][1]["expect"] | {"approvals": ["refund"], "tool_results": ["paid"]}
    put_cases(server, case | {"turns": [case["turns"][0], case["turns"][1] | {"expect": expect}]})
    run_tests(server)
    assert results(server)[0]["draft"]["faults"] == []
    done = cli("test", save(shop, tmp_path), save(server.api.get(CASES).json(), tmp_path, "cases.json"))
    assert done.returncode == 0, done.stdout
    assert web.visits == []


def test_a_bad_answer_sets_no_expectation_and_a_second_press_adds_nothing(server, shop, provider):
    provider.script(call("refund", order_id="12", amount=500), "Refunded.")
    run = server.send("Refund a little.", claims=ANN)
    server.api.post(f"/runs/{run['run_id']}/feedback", json={"rating": "down", "comment": "Far too much"})
    case = case_from(server, run)
    assert case["note"] == "Rated down: Far too much"
    assert case["turns"][0]["expect"] == {}
    assert case_from(server, run, status=200) == case


def test_a_subagents_results_and_the_answer_to_a_question_are_kept(server, shop, provider):
    provider.script(call("ask_user", question="Which?"), task("clerk"), "Shipped.")
    provider.script(call("look_up_order", order_id="12"), "It has shipped.", to="You are the clerk")
    asking = server.send("Where is my order?", claims=ANN)
    server.send("12", claims=ANN)
    case = case_from(server, server.run(asking))
    assert messages_of(case) == ["Where is my order?", "12"]
    assert list(case["stubs"]) == ["look_up_order"]
    assert case["stubs"]["look_up_order"].endswith("THE END")


def test_it_has_what_the_agent_had_been_told_and_nothing_later(server, shop):
    server.send("Before the first clearing")
    server.api.delete("/workflows/helper/conversation").raise_for_status()
    server.send("One")
    replaced = server.send("Too")
    second = server.send("Two", replaces=replaced["run_id"])
    third = server.send("Three")
    assert messages_of(case_from(server, second)) == ["One", "Two"]
    server.api.delete("/workflows/helper/conversation").raise_for_status()
    assert messages_of(case_from(server, third)) == ["One", "Two", "Three"]


def test_a_hand_over_is_expected_again_and_what_only_a_person_answered_is_left_out(server, shop, provider):
    server.put(configure(shop, "agent", enable_handover=True))
    provider.script(*[call("hand_over", reason="Angry")] * 2)
    server.send("I want a person.", user="ada")
    server.send("Hello?", user="ada")
    reply = server.api.post("/workflows/helper/conversation/replies", json={"user": "ada", "text": "I am here."})
    case = case_from(server, reply.json())
    assert messages_of(case) == ["I want a person."]
    assert case["turns"][0]["expect"] == {"status": "handed_over"}
    inbox = server.api.get("/inbox").json()
    run_tests(server)
    assert results(server)[0]["draft"]["faults"] == []
    assert server.api.get("/inbox").json() == inbox


def test_a_small_attachment_is_kept_and_a_large_one_is_named(server, shop, provider):
    files = {"note.txt": b"The boat is Pelican.", "film.bin": bytes(3_000_000)}
    ids = [
        server.api.post("/uploads", params={"name": name}, content=data).json()["id"] for name, data in files.items()
    ]
    case = case_from(server, server.send("See these.", files=ids))
    assert "film.bin is left out" in case["note"]
    provider.script(call("read_file", file_path="/uploads/note.txt"))
    run_tests(server)
    assert "Pelican" in provider.last.results[0]


def test_a_webhooks_delivery_enters_at_its_trigger_with_its_payload(server, provider):
    prompt = {"system_prompt": "The shop is {{ trigger.payload.body.shop }}."}
    server.put(add_trigger(workflow(model_config(provider), prompt), "webhook"))
    server.api.post("/workflows/helper/triggers/webhook/runs", json={"shop": "Hats"}).raise_for_status()
    [run] = server.runs(1)
    assert case_from(server, run)["turns"][0]["outside_text"] == "a webhook's body"
    run_tests(server)
    assert [request.system for request in provider.requests] == ["The shop is Hats."] * 2


def test_a_run_that_is_under_way_is_refused(server, shop, provider, gate):
    provider.script(Reply("Soon.", hold=gate))
    assert "still under way" in case_from(server, server.send(wait=False), status=409)["detail"]


@pytest.mark.databases("sqlite", "postgres")
def test_forgetting_a_user_removes_their_cases_and_results_even_while_they_run(server, shop, provider, gate, home):
    made = [case_from(server, server.send(text, user="ada")) for text in ("NEEDLE one", "NEEDLE two")]
    others = case_from(server, server.send("Hello", user="bob"))
    edited = [{key: value for key, value in case.items() if key not in ("made_from", "user")} for case in made]
    put_cases(server, *edited, others)
    provider.script("ok", Reply("ok", hold=gate))
    server.api.post(TEST_RUN).raise_for_status()
    provider.wait_for(5)
    assert server.api.delete("/workflows/helper/user", params={"user": "ada"}).json()["cases"] == 2
    gate.set()
    assert ended(server)["status"] == "finished"
    assert server.api.get(CASES).json()["cases"] == [others]
    assert [path for path in home.rglob("*") if path.is_file() and b"NEEDLE" in path.read_bytes()] == []

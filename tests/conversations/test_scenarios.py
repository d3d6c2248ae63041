"""One table: each test is a row, and each way in with each of its audiences is a column."""

import pytest

from tests.support.handover import AGENT_IS_BACK, HAND_OVER, PERSON_ASKED, Staff, records_in
from tests.support.nodes import add_step, helper, model_config, workflow
from tests.support.replies import Reply, call, calls, failure, task
from tests.support.servers import wait_until
from tests.support.site import REFUNDS_ALLOWED, Answer, refunds, with_refunds

REFUND = call("refund", body='{"order": 12}')
OWNER_IS_ASKED = "This needs an approval from the owner, who has been asked."
PARTLY_DONE = "Part of it was done already, so please do not ask for it again."
CARD = "May I use"


def only(fits):
    return pytest.mark.ways(where=fits)


on_a_server = only(lambda kind, _: kind.has_server)


def plain_agent(provider, tools=(), **settings):
    return workflow(model_config(provider), {"conversation_memory": True, **settings}, tools)


def owner_approves(way):
    waiting = wait_until(lambda: [run for run in way.runs() if run["approvals"]])
    way.server.decide(waiting[0]).raise_for_status()


def reviews(way):
    return way.server.api.get("/reviews", params={"workflow": way.id}).json()


def approve_as_whoever_decides(way):
    """With the default approver, that is the person themselves, unless they are a guest or a program."""
    if way.audience == "guest" or way.is_program:
        way.until(OWNER_IS_ASKED)
        assert CARD not in way.told
        owner_approves(way)
    else:
        way.until(CARD)
        way.decide("approve")


def test_an_answer(way, provider):
    way.open(plain_agent(provider, ["calculator"]))
    provider.script(call("calculator", expression="6*7"), "It is 42.")
    way.say("Six times seven?")
    told = way.until("It is 42.")
    is_guest = way.audience == "guest"
    assert ("The user reads all that you write" in provider.last.system) == is_guest
    for inside in ("calculator", "gpt-4o-mini", "tokens", "cost") if is_guest else ():
        assert inside not in told


def test_new_and_forget(way, provider):
    way.has_personal_key = True
    way.open(plain_agent(provider, enable_recall=True))
    search = call("search_conversations", query="exam")
    provider.script("Good luck.", search, "In May.", search, "I do not know.")
    way.say("My exam is in May.")
    way.until("Good luck.")
    way.command("new")
    way.until("I can still look up earlier messages")
    way.say("When is the exam?")
    way.until("In May.")
    assert provider.last.texts("user") == ["When is the exam?"]
    assert "User: My exam is in May." in provider.last.results[-1]
    way.command("forget")
    way.until("I can no longer look up earlier messages")
    way.say("And now?")
    way.until("I do not know.")
    assert provider.last.results == ["No earlier conversation has these words."]


def test_a_sentence_that_begins_like_a_command_clears_nothing(way, provider):
    way.open(plain_agent(provider))
    provider.script("Noted.", "Which one?")
    way.say("I live in Bonn.")
    way.until("Noted.")
    way.say("/forget my address")
    way.until("Which one?")
    assert provider.last.texts("user") == ["I live in Bonn.", "/forget my address"]


def test_a_citation(way, provider):
    document = plain_agent(provider, ["knowledge"])
    document["nodes"][-1]["config"] = {"texts": {"/secret-plan.md": "Refunds take 14 days."}}
    way.open(document)
    provider.script(call("search_knowledge", query="refunds"), "Fourteen days [1].")
    way.say("How long?")
    if way.audience == "guest":
        assert "secret-plan" not in way.until("[1] An internal document")
    else:
        way.until("[1] secret-plan")


def test_a_file(way, provider):
    way.open(plain_agent(provider, enable_filesystem=True))
    writes = [call("write_file", file_path=path, content="1,2") for path in ("/Q4 sales.csv", "/working-notes.md")]
    provider.script(calls(*writes), "Here are [the sales](/Q4 sales.csv).", "Goodbye.")
    way.say("The sales, please")
    way.until("the sales")
    assert way.linked_file("Q4 sales.csv") == b"1,2"
    way.say("Thanks")
    assert ("working-notes" in way.until("Goodbye.")) == (way.audience != "guest")


def test_a_question(way, provider):
    way.open(plain_agent(provider, enable_questions=True))
    provider.script(call("ask_user", question="Which day?", options=["Friday"]), "Booked.")
    way.say("Book it")
    way.until("Which day?")
    way.answer("Monday")
    way.until("Booked.")
    assert provider.last.results == ["The user answered: Monday"]


@only(lambda kind, audience: audience != "owner")
def test_an_owners_approval(way, provider, shop):
    way.open(with_refunds(provider, shop, require_approval=["refund"], approver="owner"))
    provider.script(REFUND, "Your money is on its way.")
    way.say("Refund me")
    assert CARD not in way.until(OWNER_IS_ASKED)
    way.decide("approve")
    way.until("Only the owner can decide this.")
    (run,) = way.runs()
    assert run["status"] == "waiting"
    assert refunds(shop) == []
    owner_approves(way)
    (run,) = way.runs(1)
    way.catch_up()
    way.until("Your money is on its way.")
    assert [(each["tool"], each["outcome"], each["approved_by"]) for each in run["actions"]] == [
        ("refund", "done", "owner")
    ]


def test_a_decision_that_comes_twice(way, provider, shop):
    way.open(with_refunds(provider, shop, require_approval=["refund"], approver="user"))
    provider.script(REFUND, "Your money is on its way.")
    way.say("Refund me")
    way.until(CARD)
    way.decide("approve")
    way.until("Your money is on its way.")
    way.decide("reject")
    way.until("Too late: this call is already approved.")
    assert len(refunds(shop)) == 1
    assert len(provider.requests) == 2


def test_a_failure_before_any_action(way, provider):
    way.open(plain_agent(provider))
    provider.script(failure(401, "Incorrect API key"))
    way.say("Hello")
    told = way.until("Sorry, I could not finish that. Please try again.")
    assert ("Incorrect API key" in told) == (way.audience != "guest")


def test_a_failure_after_an_action(way, provider, shop):
    way.open(with_refunds(provider, shop, require_approval=["refund"]))
    provider.script(REFUND, failure(401, "Incorrect API key"))
    way.say("Refund me")
    approve_as_whoever_decides(way)
    is_owners_call = way.audience == "guest" or way.is_program
    if is_owners_call:
        wait_until(lambda: reviews(way))
        way.catch_up()
    told = way.until(PARTLY_DONE)
    assert "try again" not in told.lower()
    assert ("refund: done" in told) == (way.audience != "guest")

    provider.script(call("refund", body='{ "order":12 }'))
    way.say("Refund me, I said")
    if is_owners_call:
        (card,) = wait_until(lambda: way.server.api.get("/approvals", params={"workflow": way.id}).json())
        assert card["is_repeat"] is True
        assert [action["outcome"] for action in card["earlier_actions"]] == ["done"]
        way.server.api.delete(f"/runs/{reviews(way)[0]['run_id']}/review").raise_for_status()
    else:
        assert "Earlier in this conversation" in way.until("This repeats a call that was made before.")
    assert len(refunds(shop)) == 1
    if way.has_server:
        assert reviews(way) == []


@only(lambda _, audience: audience == "guest")
def test_a_failure_of_the_message_that_waited_behind_an_action(way, provider, shop):
    way.open(with_refunds(provider, shop, require_approval=["refund"]))
    provider.script(REFUND, failure(401), failure(401))
    way.say("Refund me")
    way.until(OWNER_IS_ASKED)
    way.say("Hello?")
    wait_until(lambda: len(way.runs()) == 2)
    owner_approves(way)
    wait_until(lambda: all(run["ending"] for run in way.runs()))
    assert [run["view"]["can_retry"] for run in way.runs()] == [False, False]
    way.catch_up()
    assert "try again" not in way.until("Sorry, I could not finish that.", times=2).lower()


@only(lambda kind, audience: kind.has_server and audience != "owner")
def test_an_answer_after_an_action_with_an_unknown_outcome(way, provider, shop):
    shop.pages["/refunds"] = Answer("", 504)
    way.open(with_refunds(provider, shop, require_approval=["refund"]))
    provider.script(REFUND, "It should be on its way.")
    way.say("Refund me")
    approve_as_whoever_decides(way)
    wait_until(lambda: way.runs()[0]["ending"])
    is_owners_call = way.audience == "guest" or way.is_program
    assert [run["ending"] for run in reviews(way)] == ["answered"] * is_owners_call


def test_a_cut_answer(way, provider):
    way.open(add_step(plain_agent(provider), "reply", ["agent"], kind="reply"))
    provider.script(Reply("The first half of", finish="length"))
    way.say("Tell me all")
    told = way.until("This answer was cut short")
    assert "The first half of" in told
    assert ("max_tokens" in told) == (way.audience != "guest")


def test_no_answer(way, provider):
    way.open(add_step(plain_agent(provider), "reply", ["agent"], kind="reply"))
    provider.script(*[Reply("", finish="length")] * 2)
    way.say("Think hard")
    if way.audience == "guest":
        assert "max_tokens" not in way.until("Sorry, I could not finish that. Please try again.")
    else:
        way.until("raise the model's 'max_tokens'")


@on_a_server
def test_a_late_report(way, provider, gate):
    way.open(plain_agent(provider, subagents=[helper("scout", background=True)]))
    provider.script(task("scout"), "On it.", "The scout found gold.")
    provider.script(Reply("Gold, by the river.", hold=gate), to="the scout")
    way.say("Go")
    way.until("On it.")
    gate.set()
    way.runs(3)
    way.catch_up()
    assert "by the river" not in way.until("The scout found gold.")


@on_a_server
def test_a_late_report_whose_own_run_fails(way, provider, gate):
    way.open(plain_agent(provider, subagents=[helper("scout", background=True)]))
    provider.script(task("scout"), "On it.", failure(401))
    provider.script(Reply("Gold, by the river.", hold=gate), to="the scout")
    way.say("Go")
    way.until("On it.")
    gate.set()
    way.runs(3)
    way.catch_up()
    if way.audience == "guest":  # A subagent is not told that a guest reads what it writes.
        assert "by the river" not in way.until("Sorry, I could not finish that.")
    else:
        assert "has not seen" not in way.until("Gold, by the river.")


def test_a_limit(way, provider):
    way.open(plain_agent(provider, ["calculator"], max_model_calls=1) | {"limits": {"user_daily_messages": 1}})
    provider.script(call("calculator", expression="6*7"))
    way.say("Sum")
    if way.audience == "guest":
        assert "max_model_calls" not in way.until("Sorry, I could not finish that.")
    else:
        way.until("(max_model_calls)")
    way.say("Again")
    way.until("You have reached today's limit of 1 message. Please write again tomorrow.")
    assert len(provider.requests) == 1


def test_an_answer_on_the_last_call_comes_with_word_of_the_limit(way, provider):
    way.open(plain_agent(provider, ["calculator"], max_model_calls=2))
    provider.script(call("calculator", expression="6*7"), "So far, 42.")
    way.say("Sum")
    way.until("So far, 42.")
    if way.audience == "guest":
        assert "max_model_calls" not in way.until("I reached my limit for one message")
    else:
        way.until("(max_model_calls)")


@only(lambda _, audience: audience == "guest")
def test_an_outcome_that_comes_when_the_daily_limit_is_reached(way, provider, shop):
    way.open(with_refunds(provider, shop, require_approval=["refund"]) | {"limits": {"user_daily_messages": 1}})
    provider.script(REFUND, "Your money is on its way.")
    way.say("Refund me")
    approve_as_whoever_decides(way)
    way.runs(1)
    way.say("Any news?")
    way.until("You have reached today's limit of 1 message.")
    way.until("Your money is on its way.")


@only(lambda kind, _: kind.has_idempotency_key)
def test_one_idempotency_key_for_two_messages(way, provider):
    way.open(plain_agent(provider))
    for text in ("One", "One", "Two"):
        way.say(text, key="same")
    way.until("This Idempotency-Key was used for another message.")
    assert [run["text"] for run in way.runs(1)] == ["One"]


@only(lambda kind, audience: kind.has_stop and audience == "guest")
def test_a_guests_stop_during_an_approved_action(way, provider, shop):
    shop.pages["/refunds"] = Answer("Refunded.", stalls=True)
    way.open(with_refunds(provider, shop, require_approval=["refund"]))
    provider.script(REFUND, "Your money is on its way.")
    way.say("Refund me")
    approve_as_whoever_decides(way)
    wait_until(lambda: refunds(shop))
    way.stop()
    way.until("This has been approved, so it can no longer be stopped.")
    shop.closing.set()
    way.runs(1)
    way.catch_up()
    way.until("Your money is on its way.")


@only(lambda kind, _: kind.has_stop and not kind.waits_for_reply)
def test_a_stop_during_an_action(way, provider, shop):
    shop.pages["/refunds"] = Answer("Refunded.", stalls=True)
    way.open(with_refunds(provider, shop, tool_rules=REFUNDS_ALLOWED))
    provider.script(REFUND)
    way.say("Refund me")
    wait_until(lambda: refunds(shop))
    way.stop()
    way.until("Part of it may have been done already")
    (run,) = way.runs(1)
    assert [action["outcome"] for action in run["actions"]] == ["unknown"]
    assert run["needs_review"] == (way.audience == "guest")


@only(lambda kind, audience: kind.has_clear and audience == "guest")
def test_a_guests_clear_while_a_call_waits(way, provider, shop):
    way.open(with_refunds(provider, shop, require_approval=["refund"]))
    provider.script(REFUND)
    way.say("Refund me")
    way.until(OWNER_IS_ASKED)
    way.clear()
    way.until("A request of yours still waits for a decision.")
    assert [run["status"] for run in way.runs()] == ["waiting"]


@only(lambda kind, audience: kind.has_stop and audience == "guest")
def test_a_guest_withdraws_a_request(way, provider, shop):
    way.open(with_refunds(provider, shop, require_approval=["refund"]))
    provider.script(REFUND)
    way.say("Refund me")
    way.until(OWNER_IS_ASKED)
    (waiting,) = way.runs(1)
    way.stop()
    way.until("You have withdrawn your request.")
    if way.has_clear:
        way.clear()
        way.until("This is a new conversation.")
    assert [(run["run_id"], run["cause"]) for run in reviews(way)] == [(waiting["run_id"], "withdrawn")]
    assert way.server.decide(waiting).json()["detail"].endswith("the user withdrew the request.")
    assert refunds(shop) == []


@only(lambda _, audience: audience != "owner")
def test_the_owner_stops_a_request_that_waits(way, provider, shop):
    way.open(with_refunds(provider, shop, require_approval=["refund"], approver="owner"))
    provider.script(REFUND)
    way.say("Refund me")
    way.until(OWNER_IS_ASKED)
    (waiting,) = way.runs(1)
    way.server.api.post(f"/runs/{waiting['run_id']}/stop").raise_for_status()
    way.catch_up()
    assert "model call" not in way.until("Stopped by the owner, who has not approved your request.")
    assert refunds(shop) == []


@on_a_server
def test_a_person_takes_over_and_gives_back(way, provider):
    way.open(plain_agent(provider, enable_handover=True))
    provider.script(HAND_OVER, "You are welcome.")
    way.say("A person, please")
    way.until(PERSON_ASKED)
    staff = Staff.of(way.server, way.runs(1)[0])
    staff.reply("Print this.", {"label.txt": b"a label"})
    way.say("Which side up?")
    told = way.until("label.txt")
    assert "Reply from a person" in told
    assert "Print this." in told
    assert "They want a person." not in told or way.audience != "guest"
    wait_until(lambda: staff.handover()["handover"]["unanswered"])
    staff.give_back()
    way.say("Thanks")
    way.until(AGENT_IS_BACK)
    way.until("You are welcome.")
    assert [line["text"] for line in records_in(provider.last)[0]] == ["Print this.", "Which side up?"]
    assert len(provider.requests) == 2


@only(lambda kind, audience: kind.has_server and audience == "guest")
def test_a_guest_asks_for_a_person_while_a_call_waits(way, provider, shop):
    way.open(with_refunds(provider, shop, enable_handover=True))
    provider.script(REFUND, "Your money is on its way.")
    way.say("Refund me")
    way.until(OWNER_IS_ASKED)
    way.say("/person")
    way.until(PERSON_ASKED)
    staff = Staff.of(way.server, refund := way.runs(1)[0])
    staff.reply("Is it order 12?")
    way.say("Yes")
    way.until("Is it order 12?")
    owner_approves(way)
    staff.until_held(refund)
    assert len(refunds(shop)) == 1
    assert len(provider.requests) == 1
    wait_until(lambda: staff.handover()["handover"]["unanswered"])
    staff.give_back()
    way.server.run(refund)
    if way.waits_for_reply:
        provider.script("Nothing more.")
    way.catch_up()
    way.until("Your money is on its way.")

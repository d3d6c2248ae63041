"""What only the second release could store is carried on. `recording/second_features.py` shows how it came about."""

import time

import httpx

from tests.release.comparing import without_additions
from tests.release.ticket_server import read_ticket, ticket_server
from tests.support.replies import call


def test_a_waiting_question_can_be_answered(second):
    waiting = second.run_labelled("question to one who presses")
    [question] = waiting["questions"]
    second.script("asking", call("pay", order="presses"), "Booked.")
    answer = {"question_id": question["id"], "text": "Friday"}
    second.api.post(f"/runs/{waiting['run_id']}/answers", json=answer).raise_for_status()
    assert second.server.run(waiting)["output"] == "Booked."
    assert "Friday" in second.request_to("asking").results[1]
    assert second.ledger("presses") == ["paid presses"]


def test_the_next_message_answers_a_waiting_question(second):
    second.script("asking", "Booked.")
    run = second.send("asking", "Monday", user="writes")
    assert run["run_id"] == second.recorded["runs"]["question to one who writes"]
    assert run["output"] == "Booked."
    assert "Monday" in second.request_to("asking").results[-1]


def test_the_owner_decides_and_the_message_behind_the_call_follows(second):
    second.script("owned", "Paid.", "Here is the receipt.")
    second.server.decide(second.run_labelled("waits for the owner")).raise_for_status()
    assert second.run_labelled("waits for the owner")["output"] == "Paid."
    assert second.run_labelled("queued behind the owner")["output"] == "Here is the receipt."
    assert second.ledger("owned") == ["paid owned"]


def test_a_decision_from_before_the_upgrade_counts(second):
    second.script("half_decided", "One is paid.")
    second.server.decide(second.run_labelled("half decided"), "reject").raise_for_status()
    assert second.run_labelled("half decided")["output"] == "One is paid."
    assert second.ledger("half") == ["paid first half"]


def test_a_finished_task_has_one_report_with_its_file(second):
    report = second.run_labelled("report of a finished task")
    assert report["parent_id"] == second.run_labelled("finished task")["run_id"]
    assert second.read(f"/runs/{report['run_id']}/files?node=agent&path=/found.md") == b"gold".hex()
    assert second.send("reported", "Thanks.")["status"] == "completed"
    assert second.request_to("reported").text.count("I found gold.") == 1


def test_a_waiting_task_finishes_once_approved_and_reports(second):
    second.script("the pausing_scout", "I have paid.")
    second.script("pausing", "It is paid.")
    second.server.decide(second.run_labelled("waiting task")).raise_for_status()
    assert [run["output"] for run in second.server.runs(3, "pausing")] == ["On it.", "I have paid.", "It is paid."]
    assert "I have paid." in second.request_to("pausing").texts("user")[-1]
    assert second.ledger("task") == ["paid task"]


def test_a_task_that_was_under_way_goes_on_and_reports(second):
    _, task, report = second.server.runs(3, "working")
    assert task["run_id"] == second.recorded["runs"]["task under way"]
    assert task["status"] == "completed"
    assert report["parent_id"] == task["run_id"]
    assert report["status"] == "completed"
    assert second.request_to("the working_scout").results == ["reserved under way"]
    assert second.ledger("under way") == []


def test_a_reminder_that_is_due_comes_in_its_conversation(second):
    _, reminder = second.server.runs(2, "reminding")
    assert reminder["status"] == "completed"
    asked, reminded = second.request_to("reminding").texts("user")
    assert asked.endswith("Remind me.")
    assert "Call Ada" in reminded


def test_a_later_reminder_can_be_cancelled(second):
    [reminder] = second.read("/schedules?workflow=planning")
    second.script("planning", call("cancel_schedule", id=reminder["id"]))
    second.send("planning", "Forget it.")
    assert second.read("/schedules?workflow=planning") == []


def test_a_schedule_catches_up_once_and_goes_on(second):
    [run] = second.server.runs(1, "yearly")
    assert run["text"] == "Sum up the year."
    assert run["status"] == "completed"
    [schedule] = second.read("/schedules?workflow=yearly")
    assert schedule["next_at"] > time.time()


def test_an_access_key_goes_on_with_its_conversation(second):
    second.script("published", "You are Ada.")
    reply = second.complete(second.recorded["access_key"], [{"role": "user", "content": "Who am I?"}], "remembered")
    assert reply == "You are Ada."
    assert "Hello, Ada." in second.request_to("published").texts("assistant")


def test_a_client_that_keeps_the_history_approves_what_it_was_asked(second):
    second.script("published", "Paid.")
    history = [*second.recorded["client_history"], {"role": "user", "content": "approve"}]
    assert second.complete(second.recorded["access_key"], history) == "Paid."
    assert second.ledger("by key") == ["paid by key"]


def test_a_signed_link_still_gives_its_file_until_it_expires(second):
    link = httpx.URL(second.server.url + second.recorded["signed_link"])
    run = second.api.get(f"/runs/{link.path.rpartition('/')[2]}").json()
    has_expired = run["updated_at"] < time.time() - 90 * 24 * 3600
    assert ("This link has expired" if has_expired else "Two for one.") in httpx.get(link).text


def test_a_sign_in_is_used_and_renewed(second):
    with ticket_server() as tickets:
        assert read_ticket(second)["result"] == "The ticket is open."
        assert tickets.renewals == 0
        tickets.access_token = "the-next-access-token"
        assert read_ticket(second)["result"] == "The ticket is open."
        assert tickets.renewals == 1


def test_an_uploaded_document_is_found(second):
    second.script("knowing", call("search_knowledge", query="parcels"))
    second.send("knowing", "When do parcels leave?")
    assert "Parcels leave on Mondays." in second.request_to("knowing").results[-1]
    assert list(second.home.glob("knowledge/*/*.1.db")) == []


def test_a_visitor_sees_their_conversation_and_goes_on(second):
    # The rest of a turn's shape concerns only the page, which is served by the same version.
    said = ("text", "attachments", "status", "answer")
    released = [{name: turn[name] for name in said} for turn in second.recorded["visitor_turns"]]
    assert without_additions(second.as_visitor("GET", "/conversation").json()["turns"], released) == released
    sent = second.as_visitor("POST", "/messages", json={"text": "One more thing."}).json()
    assert second.server.run({"run_id": sent["id"]})["status"] == "completed"
    assert "My receipt, please." in second.request_to("public").text


def test_a_visitor_gets_only_the_file_that_the_answer_linked_to(second):
    files = f"/runs/{second.recorded['visitor_turns'][0]['id']}/files"
    assert second.as_visitor("GET", f"{files}?path=/receipt.txt").text == "Paid 12."
    assert second.as_visitor("GET", f"{files}?path=/notes.md").status_code == 404


def test_another_visitor_sees_nothing_of_it(second):
    assert second.as_visitor("GET", "/conversation", secret="f" * 40).json()["turns"] == []


def test_new_usage_is_added_to_the_old(second):
    [before] = second.recorded["answers"]["/usage?workflow=ending&by=model"][:1]
    run = second.send("ending", "Once more.")
    [after] = [row for row in second.read("/usage?workflow=ending&by=model") if row["key"] == before["key"]]
    assert after["input_tokens"] == before["input_tokens"] + run["usage"]["input_tokens"]

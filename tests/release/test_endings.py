"""The second release's finished runs keep their endings. `recording/endings.py` shows how each came about."""

import pytest

STATUSES = {
    "answered": "completed",
    "cut by its token limit": "completed",
    "no answer": "completed",
    "no answer within its token limit": "completed",
    "refused by the model": "completed",
    "nothing to report": "completed",
    "limit of model calls reached": "stopped",
    "limit of tokens reached": "stopped",
    "limit of cost reached": "stopped",
    "limit of time reached": "stopped",
    "daily limit reached": "stopped",
    "stopped": "stopped",
    "stopped by clearing": "stopped",
    "superseded": "stopped",
    "steered": "completed",
    "joined by steering": "completed",
    "answered after a question": "completed",
    "joined as an answer": "completed",
    "failed": "failed",
    "failed after an approved POST": "failed",
}


@pytest.mark.parametrize("label", STATUSES)
def test_a_finished_run_keeps_its_status(second, label):
    assert second.run_labelled(label)["status"] == STATUSES[label]


def test_a_schedule_with_nothing_to_report_stays_silent(second):
    assert second.run_labelled("nothing to report")["is_silent"]


@pytest.mark.parametrize(
    ("label", "joined"), [("joined by steering", "steered"), ("joined as an answer", "answered after a question")]
)
def test_a_message_names_the_run_that_it_joined(second, label, joined):
    assert second.run_labelled(label)["joined_to"] == second.run_labelled(joined)["run_id"]


def test_a_run_that_failed_after_an_approved_post_invites_no_second(second):
    run = second.run_labelled("failed after an approved POST")
    assert [each["decision"] for each in run["decisions"]] == ["approve"]
    assert [action["outcome"] for action in run["actions"]] == ["unknown"]
    assert run["view"]["can_retry"] is False


def test_an_approved_call_that_had_not_begun_is_no_action(second):
    assert "unknown" not in [action["outcome"] for action in second.run_labelled("half decided")["actions"]]

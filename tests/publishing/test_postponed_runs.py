"""A client that decides a background run's call is not kept waiting for that run's provider."""

from tests.support.replies import call, failure
from tests.support.webhooks import ended, postponed


def test_the_reply_says_that_it_waits_and_a_later_one_has_the_outcome(server, clock, provider, put, client_for):
    put(["calculator", "reminders"], require_approval=["calculator"])
    client = client_for("/v1", {"authorization": f"Bearer {server.new_key()['key']}", "x-deepnode-chat": "one"})

    def say(text):
        body = {"model": "helper", "messages": [{"role": "user", "content": text}]}
        reply = client.post("/chat/completions", json=body, headers={"idempotency-key": text}).raise_for_status()
        return reply.json()["choices"][0]["message"]["content"]

    reminder = call("schedule", text="Sum", at="in 5 minutes")
    provider.script(
        reminder, "Set.", call("calculator", expression="6*7"), failure(503, retry_after="600"), "It is 42."
    )
    say("Remind me")
    clock.set("2040-01-02 07:06Z")
    waiting = server.runs(2)[1]
    assert "calculator" in say("Remind me")  # A repeated request starts nothing, and brings what waits.
    assert "The model is busy or away" in say("approve")

    postponed(server, waiting)
    server.restart()
    clock.set("2040-01-02 08:00Z")
    ended(server, waiting)
    assert say("And?").startswith("It is 42.")

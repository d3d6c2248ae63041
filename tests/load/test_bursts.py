"""Many deliveries at once: each completes once, only so many are at work, and a person goes first."""

import resource
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from tests.support.nodes import model_config, workflow
from tests.support.replies import Reply, failure
from tests.support.servers import ON_BOTH_DATABASES
from tests.support.webhooks import deliver, ended, put_with_webhook

IN_THE_BACKGROUND = 40


def deliver_all(server, count):
    with ThreadPoolExecutor(20) as senders:
        return list(senders.map(lambda number: deliver(server, f"Ticket {number}"), range(count)))


def test_a_provider_that_takes_ten_at_once_loses_no_delivery(server, provider):
    places, answered, is_full = threading.Semaphore(10), Counter(), threading.Event()

    def respond(request):
        if not places.acquire(blocking=False):
            is_full.set()
            return failure(429, "Too many requests at once", retry_after=None)
        assert is_full.wait(60)
        answered[request.texts("user")[-1]] += 1
        places.release()
        return "Done."

    provider.respond = respond
    put_with_webhook(server, workflow(model_config(provider)))
    runs = deliver_all(server, 100)
    assert {ended(server, run)["output"] for run in runs} == {"Done."}
    assert answered == {f"Ticket {number}": 1 for number in range(100)}


@ON_BOTH_DATABASES
def test_a_person_is_answered_while_a_burst_fills_the_background(server, provider, gate):
    # The gate opens when the test ends in any case, so this outlasts the stand-in's own patience.
    provider.respond = lambda request: "Hello." if request.texts("user") == ["Hi"] else gate.wait() and "Done."
    put_with_webhook(server, workflow(model_config(provider), {"max_seconds": 3600}))
    resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE, (400, 400))
    runs = deliver_all(server, 180)
    provider.wait_for(IN_THE_BACKGROUND)
    assert server.send("Hi")["output"] == "Hello."
    assert len(provider.requests) == IN_THE_BACKGROUND + 1

    gate.set()
    assert {ended(server, run)["output"] for run in runs} == {"Done."}
    assert len(provider.requests) == 181


@ON_BOTH_DATABASES
def test_a_person_goes_ahead_of_the_deliveries_in_their_own_conversation(server, provider, gate):
    provider.script(Reply("Done.", hold=gate))
    put_with_webhook(server, workflow(model_config(provider)), user="ada", chat="desk")
    runs = [deliver(server, f"Ticket {number}") for number in range(4)]
    provider.wait_for(1)
    server.send("Hi", user="ada", chat="desk", wait=False)
    gate.set()
    ended(server, runs[-1])
    asked = [request.texts("user")[-1] for request in provider.requests]
    assert asked == ["Ticket 0", "Hi", "Ticket 1", "Ticket 2", "Ticket 3"]

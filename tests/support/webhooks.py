"""A workflow behind a webhook, and its deliveries."""

from tests.support.nodes import add_trigger
from tests.support.servers import wait_until

SECRET = "a-secret-for-the-hook"


def put_with_webhook(server, document, **settings):
    server.api.put("/credentials/hook", json={"provider": "webhook", "secret": SECRET}).raise_for_status()
    server.put(add_trigger(document, "webhook", credential="hook", trusted=True, **settings))


def deliver(server, text="A ticket", key=""):
    headers = {"authorization": f"Bearer {SECRET}", **({"idempotency-key": key} if key else {})}
    return (
        server.api.post(f"{server.url}/hooks/helper/webhook", headers=headers, content=text).raise_for_status().json()
    )


def _once_it_has(field, server, run):
    return wait_until(lambda: (found := server.run(run, wait=False))[field] and found)


def postponed(server, run):
    return _once_it_has("retry_at", server, run)


def ended(server, run):
    return _once_it_has("ending", server, run)

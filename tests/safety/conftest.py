import socket

import pytest

from tests.support.site import Site


@pytest.fixture
def web(monkeypatch):
    """One site on loopback, which stands in for every public host whose name ends in .test."""
    resolve = socket.getaddrinfo

    def look_up(host, *args, **kwargs):
        name = host.decode() if isinstance(host, bytes) else host
        return resolve("127.0.0.1" if str(name).endswith(".test") else host, *args, **kwargs)

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    monkeypatch.setattr("deepnode.catalog.web.requests.is_public", lambda address: address == "127.0.0.1")
    with Site() as site:
        yield site


@pytest.fixture
def decide(send):
    """Decides a run's first waiting call, and returns the run as it then ends or waits."""
    from deepnode.spec.control import Control
    from deepnode.spec.pauses import Decision

    async def run(waiting, decision="approve", **more):
        made = Decision(approval_id=waiting.approvals[0].id, decision=decision, **more)
        return await send.runs.resume(waiting.run_id, Control(listener=send.events.append, decisions=[made]))

    return run

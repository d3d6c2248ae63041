import pytest

from tests.support.handover import Staff
from tests.support.site import Answer, Site, with_refunds


@pytest.fixture
def shop():
    with Site() as site:
        site.pages["/refunds"] = Answer("Refunded.")
        yield site


@pytest.fixture
def support(provider, shop):
    """A workflow whose refunds wait for the owner."""
    usual = {"enable_handover": True, "require_approval": ["refund"], "approver": "owner"}
    return lambda **agent: with_refunds(provider, shop, **usual | agent)


@pytest.fixture
def staff(server, support):
    server.put(support())
    return Staff(server)

import pytest

from tests.support.site import KEY, Site, with_tool


@pytest.fixture
def site():
    with Site() as started:
        yield started


@pytest.fixture
def other_site():
    with Site() as started:
        yield started


@pytest.fixture
def use(send, provider):
    """Makes the calls one after another in one run, which has to go on to its answer. Returns what the model read.

    The tool is trusted, so that what stops a call is the tool itself.
    """

    async def run(kind, *replies, **config):
        provider.script(*replies, "Done.")
        ended = await send(with_tool(provider, kind, trusted=True, **config))
        assert (ended.status, ended.output) == ("completed", "Done."), ended.error
        assert KEY not in repr([ended, send.events, provider.requests])
        return provider.last.results

    return run

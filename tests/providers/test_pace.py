"""How calls to a busy provider are slowed."""

import asyncio
from contextlib import suppress
from types import SimpleNamespace

import pytest

from deepnode.providers.failures import ProviderError
from deepnode.providers.pace import Pace


@pytest.fixture
def clock(monkeypatch):
    made = SimpleNamespace(now=1000.0)
    monkeypatch.setattr("deepnode.providers.pace.time", SimpleNamespace(monotonic=lambda: made.now))
    return made


class Calls:
    """Each stays in flight until it is ended."""

    def __init__(self):
        self.pace, self.sent, self.tasks, self._endings = Pace(), [], {}, {}

    async def start(self, *names, is_background=True):
        async def call(name):
            async with self.pace.turn(is_background=is_background):
                self.sent.append(name)
                await self._endings[name]

        for name in names:
            self._endings[name] = asyncio.get_running_loop().create_future()
            self.tasks[name] = asyncio.create_task(call(name))
        await self._settle()

    async def end(self, name, status=200, retry_after=None):
        if status == 200:
            self._endings[name].set_result(None)
        else:
            self._endings[name].set_exception(ProviderError("m", "busy", "Busy.", status, retry_after))
        with suppress(ProviderError):
            await self.tasks[name]
        await self._settle()

    async def _settle(self):
        for _ in range(10):
            await asyncio.sleep(0)


@pytest.fixture
async def calls(clock):
    made = Calls()
    yield made
    for task in made.tasks.values():
        task.cancel()
    await asyncio.gather(*made.tasks.values(), return_exceptions=True)


async def test_after_a_429_only_as_many_go_out_as_were_accepted_and_people_first(calls):
    await calls.start(*"abcdef")
    await calls.end("f", 429)
    await calls.start("background")
    await calls.start("person", "second person", is_background=False)
    assert calls.sent == list("abcdef")
    for name in "abc":
        await calls.end(name)
    assert calls.sent[6:] == ["person", "second person"]
    await calls.end("d")
    assert calls.sent[8:] == ["background"]


async def test_the_limit_is_forgotten(calls, clock):
    await calls.start(*"ab")
    await calls.end("b", 429)
    clock.now += 121
    await calls.start(*range(50))
    assert len(calls.sent) == 52


async def test_in_an_outage_only_a_persons_call_is_sent(calls):
    await calls.start("first")
    await calls.end("first", 503, retry_after=20)
    await calls.start("background")
    await calls.start("person", is_background=False)
    assert calls.sent == ["first", "person"]
    assert calls.tasks["background"].exception().retry_after == 20


async def test_a_call_that_is_stopped_in_the_queue_frees_its_place(calls):
    await calls.start(*"ab")
    await calls.end("b", 429)
    await calls.start("stopped", "next")
    calls.tasks["stopped"].cancel()
    await calls.end("a")
    assert calls.sent == ["a", "b", "next"]

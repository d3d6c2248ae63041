"""Triggers and channels that go wrong in the way that their setting names."""

import asyncio

import deepnode
from deepnode import Address, Arrival, Message, Speaker

PROGRESS_WAS_SHOWN = asyncio.Event()


class Config(deepnode.NodeConfig):
    fault: str = ""


class Ticker(deepnode.Trigger):
    async def listen(self):
        for key in ("first", "first", "second"):
            await self.context.submit(Message(key, Speaker("clock"), payload={"tick": key}), key)


class Faulty(deepnode.Channel):
    """It greets once, and notes each reply that it sends."""

    def __init__(self, config, context):
        self.fault = config.fault
        self.fail_in("start")

    def fail_in(self, place):
        if self.fault == place:
            raise RuntimeError(f"broken {place}")
        return self.fault == f"nonsense from {place}"

    async def connect(self):
        self.fail_in("connect")

    async def listen(self):
        self.fail_in("listen")
        await self.context.save([Arrival(id=1, sender="ada", to=Address(chat="ada"), body="hi")])

    async def close(self):
        self.fail_in("close")

    async def receive(self, request):
        self.fail_in("receive")

    async def facts(self):
        return {"odd": object()} if self.fail_in("facts") else {"sent": await self.context.note(self.fault)}

    async def handle(self, arrival):
        return [42] if self.fail_in("handle") else [Message(arrival.body, Speaker(self.fault))]

    def prepare(self, reply):
        return [42] if self.fail_in("prepare") else [reply]

    async def show_progress(self, progress):
        if self.fault == "show_progress":
            PROGRESS_WAS_SHOWN.set()
        self.fail_in("show_progress")

    async def send(self, reply):
        self.fail_in("send")
        await self.context.set_note(self.fault, reply.text)


def start(config, context):
    return "a trigger" if config.fault == "nonsense from start" else Faulty(config, context)


def build_slow(config, context):
    async def slow(given, control):
        await PROGRESS_WAS_SHOWN.wait()
        return {"output": "done"}

    return slow


NAMED = {"title": "Faulty", "description": "For tests."}
TICKER = deepnode.trigger_spec(type="ticker", start=lambda config, context: Ticker(), **NAMED)
FAULTY = deepnode.trigger_spec(type="faulty", config=Config, start=start, **NAMED)
DEAF = deepnode.trigger_spec(type="deaf", **NAMED)
SLOW = deepnode.NodeSpec(
    type="slow",
    kind="step",
    version=2,
    migrate=lambda settings, version: settings["missing"],
    build=build_slow,
    inputs=(deepnode.Port("messages", "MESSAGES", "Anything.", required=True),),
    **NAMED,
)

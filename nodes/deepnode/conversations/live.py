"""A run's answer as it is written, for clients that can never be made to take text back."""

import asyncio
import json
import re
import time
from collections.abc import AsyncGenerator, Iterator
from dataclasses import dataclass
from typing import Any, Literal

from deepnode.agent.config import AgentConfig
from deepnode.conversations import words
from deepnode.conversations.progress import ProgressReader
from deepnode.languages.catalogues import ENGLISH, Language
from deepnode.plumbing.concurrency import cancel
from deepnode.plumbing.text import well_formed
from deepnode.runs.events.log import EventLog
from deepnode.runs.service import Runs
from deepnode.spec.audience import Audience
from deepnode.spec.channels import Address, Progress

# A model often says a few words before it calls a tool. Text that goes on for longer is taken for the answer.
_HOLD_SECONDS = 0.5
IDLE_SECONDS = 2
"""How often a reader with nothing to pass on gets the chance to keep its connection alive."""
# Where a link to a file leads is known only once the run has ended, so the text waits from there on.
_FILE_LINK = re.compile(r"\](?:$|\((?!https?://))")
_ENDS_A_TEXT = ("model_started", "tool_started", "approval", "question", "tokens_discarded")


@dataclass(frozen=True)
class Piece:
    kind: Literal["text", "progress", "idle"]
    text: str = ""


async def answering_nodes(runs: Runs, run_id: str) -> set[str]:
    """The agents whose text is the run's reply as it stands. What a task writes is for the main agent."""
    saved = await runs.storage.call(runs.records.load, run_id)
    if saved.record.kind == "task":
        return set()
    workflow = await runs.builds.validate(saved.document)
    nodes, senders = workflow.nodes.values(), {edge.source for edge in workflow.edges}
    # Where a message can reach a Reply node, that answers it, and an agent beside it works for the owner.
    before_a_reply = {source for node in nodes if node.spec.type == "reply" for source in workflow.upstream[node.id]}
    agents = (node.id for node in nodes if isinstance(node.config, AgentConfig) and not node.config.output_schema)
    return {each for each in agents if each not in senders and not workflow.upstream[each] & before_a_reply}


def for_a_guest(stored: str, answering: set[str]) -> str | None:
    """Of a run's events, a guest gets its status, its questions and the text of its answer."""
    event = json.loads(stored)
    if event["type"] == "question":
        unnamed = {"node": "", "agent": ""}
        return json.dumps({**event, **unnamed, "lane": None, "question": event["question"] | unnamed})
    is_text = event["type"] in ("token", "tokens_discarded") and event["node"] in answering and event["lane"] is None
    return stored if is_text or event["type"] == "run" else None


class LiveAnswer:
    def __init__(self, nodes: set[str], audience: Audience, language: Language = ENGLISH) -> None:
        """It passes on the text of the first of these nodes that writes any."""
        self._nodes = nodes
        self._reader = ProgressReader(Progress(Address(chat="", language=language)), audience)
        self._held, self._held_since, self._is_flowing = "", 0.0, False
        self._sent = ""
        """What has been passed on of the model's latest text."""
        self.last_event = 0

    async def follow(self, log: EventLog, run_id: str, after: int) -> AsyncGenerator[Piece, None]:
        """Until the run has ended or waits."""
        self.last_event, events = after, log.follow(run_id, after)
        coming = asyncio.ensure_future(anext(events, None))
        try:
            while True:
                if not (await asyncio.wait([coming], timeout=self._seconds_to_wait()))[0]:
                    yield Piece("idle")
                elif (numbered := coming.result()) is None:
                    return
                else:
                    self.last_event, coming = numbered[0], asyncio.ensure_future(anext(events, None))
                    for piece in self._see(well_formed(json.loads(numbered[1]))):
                        yield piece
                is_due = self._is_flowing or time.monotonic() >= self._held_since + _HOLD_SECONDS
                if is_due and (ready := self._ready()).strip():
                    yield self._release(ready)
        finally:
            await cancel(coming)

    def _seconds_to_wait(self) -> float:
        until_due = self._held_since + _HOLD_SECONDS - time.monotonic()
        is_waiting_for_time = not self._is_flowing and self._ready().strip()
        return max(until_due, 0) if is_waiting_for_time else IDLE_SECONDS

    def _ready(self) -> str:
        return _FILE_LINK.split(self._held, maxsplit=1)[0]

    def _see(self, event: dict[str, Any]) -> Iterator[Piece]:
        is_own = event.get("node") in self._nodes and event.get("lane") is None
        if is_own and event["type"] == "token":
            self._nodes = {event["node"]}
            self._held, self._held_since = (
                self._held + event["text"],
                self._held_since if self._held else time.monotonic(),
            )
        elif is_own and event["type"] in _ENDS_A_TEXT:
            if self._held.strip() and event["type"] != "tokens_discarded":
                yield Piece("progress", self._held.strip())
            self._held, self._is_flowing = "", False
        before = self._reader.progress.step
        self._reader.add(event)
        if (step := self._reader.progress.step) not in (before, words.THINKING):
            yield Piece("progress", " ".join(step.split())[:200])

    def _release(self, text: str) -> Piece:
        self._held = self._held.removeprefix(text)
        if self._is_flowing:
            self._sent += text
            return Piece("text", text)
        gap, self._sent, self._is_flowing = "\n\n" if self._sent else "", text.lstrip(), True
        return Piece("text", gap + self._sent)

    def rest_of(self, reply: str) -> str:
        """What is still to be sent of the whole reply."""
        for sent in (self._sent, self._sent.rstrip()):
            if reply.startswith(sent):
                return reply.removeprefix(sent)
        return f"\n\n{reply}"

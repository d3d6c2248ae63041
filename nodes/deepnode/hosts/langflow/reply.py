"""The agent's chat message while it grows: streamed text, and a step for each tool call."""

import asyncio
from typing import Any

from lfx.schema.content_types import ToolContent
from lfx.schema.message import Message

from deepnode import events

_ENVELOPE = {"type", "node", "at", "agent", "lane", "call_id"}


class Reply:
    def __init__(self, component: Any) -> None:
        self._component = component
        self._steps: list[Any] = []
        self._running: dict[str, tuple[Any, float]] = {}
        self._message = Message(
            text="",
            sender="Machine",
            sender_name="AI",
            session_id=component.graph.session_id or component.graph.run_id,
            properties={"icon": component.icon, "state": "partial"},
        )
        self._is_open = False

    async def show(self, event: Any) -> None:
        match event:
            case events.Token(lane=None):
                await self._stream(event.text)
                return
            case events.TokensDiscarded(lane=None):
                pass  # Any update replaces the text that has been streamed.
            case events.ToolStarted():
                self._running[event.call_id] = self._add(event, event.tool, tool_input=event.args), event.at
            case events.ToolFinished():
                is_refused = event.call_id not in self._running
                step, began = (
                    (self._add(event, event.tool), event.at) if is_refused else self._running.pop(event.call_id)
                )
                step.duration = max(1, round((event.at - began) * 1000))
                setattr(step, "output" if event.ok else "error", event.result)
            case events.Notice():
                self._add(event, event.kind, output=event.text, duration=0)
            case events.Triaged() | events.SourcesGraded():
                self._add(event, event.type, output=event.model_dump(exclude=_ENVELOPE), duration=0)
            case _:
                return
        await self._open()
        self._message.content_blocks = list(self._steps)
        if self._message.has_id():
            await self._component.send_message(self._message, skip_db_update=True)

    async def close(self, text: str, usage: Any = None) -> Any:
        """Stores the finished message, and returns it."""
        for step, _ in self._running.values():
            step.duration = 0  # Without one, it would be shown as running for good.
        self._message.content_blocks = list(self._steps)
        self._message.text = text
        self._message.properties.state = "complete"
        self._message.properties.usage = usage
        return await self._component.send_message(self._message)

    async def abandon(self) -> None:
        if self._is_open:
            await self.close("The run ended without an answer.")

    def _add(self, event: Any, name: str, **fields: Any) -> Any:
        title = name if event.lane is None else f"{event.agent}: {name}"
        self._steps.append(ToolContent(name=name, header={"title": title, "icon": "Hammer"}, **fields))
        return self._steps[-1]

    async def _open(self) -> None:
        """The stored message gets the id that updates refer to. It gets none unless it leads to a Chat Output."""
        if not self._is_open:
            self._is_open = True
            self._message = await self._component.send_message(self._message)

    async def _stream(self, text: str) -> None:
        await self._open()
        if (manager := self._component.get_event_manager()) and self._message.has_id():
            await asyncio.to_thread(manager.on_token, data={"chunk": text, "id": str(self._message.get_id())})

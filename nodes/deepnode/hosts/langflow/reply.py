"""The agent's chat message while it grows: streamed text, and a step for each tool call."""

import asyncio
from typing import Any

from lfx.memory import delete_message
from lfx.schema.content_types import ToolContent
from lfx.schema.message import Message

from deepnode import events

_ENVELOPE = {"type", "node", "at", "agent", "lane", "call_id"}


class Reply:
    def __init__(self, component: Any) -> None:
        self._component = component
        self._steps: list[Any] = []
        self._running: dict[str, tuple[Any, float]] = {}
        self._gap = ""
        self._start_over()

    async def show(self, event: Any) -> None:
        match event:
            case events.Token(lane=None):
                await self._open()
                await self._tell("on_token", chunk=self._gap + event.text)
                self._has_text, self._gap = True, ""
            case events.ModelStarted(lane=None) if self._has_text:
                self._gap = "\n\n"
            case events.TokensDiscarded(lane=None) if self._has_text:
                # Streamed text can only be added to, so the message makes way for a new one.
                if self._message.has_id():
                    await delete_message(id_=self._message.get_id())
                await self._tell("on_remove_message")
                self._start_over()
                await self._update()
            case events.ToolStarted():
                self._running[event.call_id] = self._add(event, event.tool, tool_input=event.args), event.at
                await self._update()
            case events.ToolFinished():
                has_run = event.call_id in self._running
                step, began = self._running.pop(event.call_id) if has_run else (self._add(event, event.tool), event.at)
                step.duration = round((event.at - began) * 1000)
                setattr(step, "output" if event.ok else "error", event.result)
                await self._update()
            case events.Notice():
                self._add(event, event.kind, output=event.text, duration=0)
                await self._update()
            case events.Triaged() | events.SourcesGraded():
                self._add(event, event.type, output=event.model_dump(exclude=_ENVELOPE), duration=0)
                await self._update()

    async def close(self, text: str, usage: Any = None) -> Any:
        """Stores the finished message, and returns it."""
        self._is_open = False
        self._message.content_blocks = list(self._steps)
        self._message.text = text
        self._message.properties.state = "complete"
        self._message.properties.usage = usage
        return await self._component.send_message(self._message)

    async def abandon(self) -> None:
        if self._is_open:
            await self.close("The run ended without an answer.")

    def _start_over(self) -> None:
        graph = self._component.graph
        self._message = Message(
            text="",
            sender="Machine",
            sender_name="AI",
            session_id=graph.session_id or graph.run_id,
            properties={"icon": self._component.icon, "state": "partial"},
        )
        self._is_open = self._has_text = False
        self._gap = ""

    def _add(self, event: Any, name: str, **fields: Any) -> Any:
        title = name if event.lane is None else f"{event.agent}: {name}"
        self._steps.append(ToolContent(name=name, header={"title": title, "icon": "Hammer"}, **fields))
        return self._steps[-1]

    async def _open(self) -> None:
        """The stored message gets the id that updates refer to. It gets none unless it leads to a Chat Output."""
        if not self._is_open:
            self._is_open = True
            self._message = await self._component.send_message(self._message)

    async def _update(self) -> None:
        await self._open()
        self._message.content_blocks = list(self._steps)
        if self._message.has_id():
            await self._component.send_message(self._message, skip_db_update=True)

    async def _tell(self, event: str, **data: str) -> None:
        if (manager := self._component.get_event_manager()) and self._message.has_id():
            await asyncio.to_thread(getattr(manager, event), data={"id": str(self._message.get_id()), **data})

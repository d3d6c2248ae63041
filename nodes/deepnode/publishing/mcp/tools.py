"""An MCP server with a tool for each workflow. It keeps no sessions, so each request has a server of its own."""

import logging
import time
from functools import partial
from importlib.metadata import version
from typing import Any

from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from pydantic import BaseModel, ConfigDict, Field, ValidationError
from starlette.requests import Request
from starlette.types import Receive, Send

from deepnode.conversations import words
from deepnode.http_common.access import Caller
from deepnode.http_common.services import Services
from deepnode.languages.notices import Notice
from deepnode.plumbing.text import well_formed
from deepnode.publishing.exchange import ClientMessage, Exchange
from deepnode.publishing.openai.requests import client_user
from deepnode.publishing.openai.routes import reachable
from deepnode.publishing.signed_links import with_signed_links
from deepnode.spec.errors import DeepNodeError, InputError, NotFoundError
from deepnode.spec.identity import DEFAULT_USER

_CONTINUE = "continue_run"
_HOW_TO_CONTINUE = f"\n\nAsk your user, and pass their reply to {_CONTINUE}, with this reference as `run_id`."
_HOW_TO_FETCH = f"\n\nTo get the outcome, call {_CONTINUE} later, with this reference as `run_id` and no message."
# Clients give up on a call that reports nothing.
_KEEP_ALIVE_SECONDS = 10

logging.getLogger("mcp").setLevel(logging.CRITICAL)  # It logs each client that hangs up as a crash.


class _Message(BaseModel):
    model_config = ConfigDict(extra="forbid", title="Message")

    message: str = Field(description="What to ask or tell the agent.")
    chat: str | None = Field(None, max_length=200, description="Any id. Calls with the same one are one conversation.")


class _Reply(BaseModel):
    model_config = ConfigDict(extra="forbid", title="Reply")

    run_id: str = Field(description="The reference in the result that waits.")
    message: str = Field("", description="`approve`, `reject` or the answer. Leave it out to ask for the outcome.")


class _Tools:
    def __init__(self, request: Request) -> None:
        self._request = request
        self._services: Services = request.app.state.services
        self._caller: Caller = request.scope["caller"]
        self._user = client_user(self._caller, DEFAULT_USER)
        self.server: Server[Any, Any] = Server("deepnode", version("deepnode"))
        self.server.list_tools()(self._listed)  # type: ignore[no-untyped-call]
        self.server.call_tool(validate_input=False)(self._call)

    async def _listed(self) -> list[types.Tool]:
        own = [
            types.Tool(
                name=stored.id,
                title=stored.document.get("name") or None,
                description=well_formed(
                    stored.document.get("description")
                    or f"Sends a message to the agent '{stored.document.get('name') or stored.id}'."
                ),
                inputSchema=_Message.model_json_schema(),
            )
            for stored in await reachable(self._services, self._caller)
            if stored.id != _CONTINUE
        ]
        described = "Continues a run that waits for an approval or an answer."
        return [*own, types.Tool(name=_CONTINUE, description=described, inputSchema=_Reply.model_json_schema())]

    async def _client_message(self, name: str, arguments: dict[str, Any]) -> ClientMessage:
        try:
            given = (_Reply if name == _CONTINUE else _Message).model_validate(arguments)
        except ValidationError as error:
            raise InputError("; ".join(f"{each['loc'][0]}: {each['msg']}" for each in error.errors())) from None
        if isinstance(given, _Message):
            return ClientMessage(name, self._user, given.chat or None, given.message)
        reference = given.run_id.strip()
        await self._caller.require_run(self._services, run_id := reference.partition("-")[0])
        record = await self._services.runs.record(run_id)
        if record.user_id != self._user:
            raise NotFoundError("This run was not started over MCP.")
        return ClientMessage(
            record.workflow_id,
            self._user,
            None if record.is_one_off else record.chat_id,
            given.message,
            about=reference,
        )

    async def _call(self, name: str, arguments: dict[str, Any]) -> types.CallToolResult:
        exchange = Exchange(
            self._services, self._caller, partial(with_signed_links, self._request, self._caller), is_program=True
        )
        try:
            await exchange.begin(await self._client_message(name, arguments))
            text = await self._reported(exchange)
        except DeepNodeError as error:
            refusal = words.refusal(error, exchange.audience, exchange.language)
            return types.CallToolResult(content=[_text(refusal)], isError=True)
        finally:
            exchange.leave()
        facts: dict[str, Any] = {"text": text}
        advice = ""
        if view := exchange.view:
            facts |= view.model_dump(include={"run_id", "status", "ending"})
            advice = "" if view.ending else _HOW_TO_CONTINUE if view.approvals or view.questions else _HOW_TO_FETCH
        if exchange.usage:
            facts["total_tokens"] = exchange.usage.total_tokens
        return types.CallToolResult(content=[_text(text + advice)], structuredContent=well_formed(facts))

    async def _reported(self, exchange: Exchange) -> str:
        """Returns the reply, and reports progress on the way."""
        context, text, steps, told_at = self.server.request_context, "", 0, time.monotonic()
        token = context.meta.progressToken if context.meta else None
        async for piece in exchange.reply(streams=False):
            if piece.kind == "text":
                text += piece.text
            elif token is not None and (piece.text or time.monotonic() > told_at + _KEEP_ALIVE_SECONDS):
                steps, told_at = steps + 1, time.monotonic()
                step = piece.text or Notice("still_working").say(exchange.language)
                await context.session.send_progress_notification(
                    token, steps, message=step, related_request_id=str(context.request_id)
                )
        return text


def _text(text: str) -> types.TextContent:
    return types.TextContent(type="text", text=well_formed(text))


async def serve(request: Request, receive: Receive, send: Send) -> None:
    manager = StreamableHTTPSessionManager(_Tools(request).server, stateless=True)
    async with manager.run():
        await manager.handle_request(request.scope, receive, send)

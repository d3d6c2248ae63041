"""An MCP server with a tool for each workflow. It keeps no sessions, so each request has a server of its own."""

import asyncio
import time
from asyncio import FIRST_COMPLETED
from functools import partial
from importlib.metadata import version
from typing import Any

import anyio
from mcp import types
from mcp.server import ServerRequestContext
from mcp.server.lowlevel import Server
from pydantic import BaseModel, ConfigDict, Field, ValidationError
from starlette.requests import Request

from deepnode.conversations import words
from deepnode.http_common.access import Caller
from deepnode.http_common.services import Services
from deepnode.languages.notices import Notice
from deepnode.plumbing.text import well_formed
from deepnode.publishing.exchange import ClientMessage, Exchange
from deepnode.publishing.mcp.cancelling import watching_for_cancellation
from deepnode.publishing.openai.requests import client_user
from deepnode.publishing.openai.routes import reachable
from deepnode.publishing.signed_links import with_signed_links
from deepnode.publishing.unsent_replies import with_reference
from deepnode.spec.errors import DeepNodeError, InputError, NotFoundError
from deepnode.spec.identity import DEFAULT_USER

_CONTINUE = "continue_run"
_HOW_TO_CONTINUE = f"\n\nAsk your user, and pass their reply to {_CONTINUE}, with this reference as `run_id`."
_HOW_TO_FETCH = f"\n\nTo get the outcome, call {_CONTINUE} later, with this reference as `run_id` and no message."
# Clients give up on a call that reports nothing.
_KEEP_ALIVE_SECONDS = 10
# The TypeScript SDK, and so n8n, gives up after 60 s whatever is reported. Its caller might then send it all again.
_PATIENCE_SECONDS = 50

_Context = ServerRequestContext[Any, Any]


class _Message(BaseModel):
    model_config = ConfigDict(extra="forbid", title="Message")

    message: str = Field(description="What to ask or tell the agent.")
    chat: str | None = Field(None, max_length=200, description="Any id. Calls with the same one are one conversation.")


class _Reply(BaseModel):
    model_config = ConfigDict(extra="forbid", title="Reply")

    run_id: str = Field(description="The reference in the earlier result.")
    message: str = Field("", description="`approve`, `reject` or the answer. Leave it out to ask for the outcome.")


def _arguments_of(tool: str) -> type[_Message | _Reply]:
    return _Reply if tool == _CONTINUE else _Message


class Tools:
    def __init__(self, request: Request) -> None:
        self._request = request
        self._services: Services = request.app.state.services
        self._caller: Caller = request.scope["caller"]
        self._user = client_user(self._caller, DEFAULT_USER)
        self.was_cancelled = False
        self.server: Server[Any] = Server(
            "deepnode",
            version=version("deepnode"),
            on_list_tools=self._listed,
            on_call_tool=self._call,
            # Otherwise each call would list the tools, to look for arguments that are repeated in headers.
            get_tool_input_schema=lambda name: _arguments_of(name).model_json_schema(),
        )

    async def _listed(self, _context: _Context, _params: object) -> types.ListToolsResult:
        own = [
            types.Tool(
                name=stored.id,
                title=stored.document.get("name") or None,
                description=well_formed(
                    stored.document.get("description")
                    or f"Sends a message to the agent '{stored.document.get('name') or stored.id}'."
                ),
                input_schema=_Message.model_json_schema(),
            )
            for stored in await reachable(self._services, self._caller)
            if stored.id != _CONTINUE
        ]
        described = "Continues a run that waits for an approval or an answer, or fetches the outcome of one."
        continuing = types.Tool(name=_CONTINUE, description=described, input_schema=_Reply.model_json_schema())
        return types.ListToolsResult(tools=[*own, continuing])

    async def _client_message(self, name: str, arguments: dict[str, Any]) -> ClientMessage:
        try:
            given = _arguments_of(name).model_validate(arguments)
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

    async def _call(self, context: _Context, params: types.CallToolRequestParams) -> types.CallToolResult:
        exchange = Exchange(
            self._services, self._caller, partial(with_signed_links, self._request, self._caller), is_program=True
        )
        deadline = time.monotonic() + _PATIENCE_SECONDS
        try:
            with watching_for_cancellation(self._request, context.request_id) as cancelled:
                # If the client hung up in the middle of this, a run could start that nobody would stop.
                with anyio.CancelScope(shield=True):
                    await exchange.begin(await self._client_message(params.name, params.arguments or {}))
                return await self._result_by(deadline, exchange, context, cancelled)
        except DeepNodeError as error:
            return _error(words.refusal(error, exchange.audience, exchange.language))
        finally:
            exchange.leave()

    async def _result_by(
        self, deadline: float, exchange: Exchange, context: _Context, cancelled: asyncio.Task[None]
    ) -> types.CallToolResult:
        reply = asyncio.create_task(_reported(exchange, context))
        try:
            await asyncio.wait([reply, cancelled], timeout=deadline - time.monotonic(), return_when=FIRST_COMPLETED)
            if cancelled.done() and not reply.done():
                self.was_cancelled = True
                return _error("The call was cancelled.")
            if reply.done() or not (run_id := exchange.let_run_on()):
                return _result(exchange, await reply)
        finally:
            reply.cancel()
        run = await self._services.runs.get(run_id)
        text = with_reference(Notice("still_working").say(exchange.language), run)
        facts = {"text": text, "run_id": run_id, "status": "running", "ending": None}
        return types.CallToolResult(content=[_text(text + _HOW_TO_FETCH)], structured_content=facts)


async def _reported(exchange: Exchange, context: _Context) -> str:
    """Returns the reply, and reports progress on the way."""
    text, steps, told_at = "", 0, time.monotonic()
    async for piece in exchange.reply(streams=False):
        if piece.kind == "text":
            text += piece.text
        elif piece.text or time.monotonic() > told_at + _KEEP_ALIVE_SECONDS:
            steps, told_at = steps + 1, time.monotonic()
            step = piece.text or Notice("still_working").say(exchange.language)
            await context.session.report_progress(steps, message=step)
    return text


def _result(exchange: Exchange, text: str) -> types.CallToolResult:
    facts: dict[str, Any] = {"text": text}
    advice = ""
    if view := exchange.view:
        facts |= view.model_dump(include={"run_id", "status", "ending"})
        advice = "" if view.ending else _HOW_TO_CONTINUE if view.approvals or view.questions else _HOW_TO_FETCH
    if exchange.usage:
        facts["total_tokens"] = exchange.usage.total_tokens
    return types.CallToolResult(content=[_text(text + advice)], structured_content=well_formed(facts))


def _error(text: str) -> types.CallToolResult:
    return types.CallToolResult(content=[_text(text)], is_error=True)


def _text(text: str) -> types.TextContent:
    return types.TextContent(text=well_formed(text))

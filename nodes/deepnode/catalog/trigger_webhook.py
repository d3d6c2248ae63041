"""Starts a workflow when another program posts to its URL."""

from __future__ import annotations

import asyncio
import hmac
import json
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Annotated, Any
from urllib.parse import parse_qs

from pydantic import Field

from deepnode import (
    BuildContext,
    DeepNodeError,
    Hint,
    InputError,
    Look,
    Message,
    NodeConfig,
    Service,
    Speaker,
    StorageError,
    TooLargeError,
    Trigger,
    UnauthorizedError,
    render_setting,
    trigger_spec,
)
from deepnode.kit import MESSAGE_CHARACTERS, Name, Trimmed, clip, decode_text, redact

if TYPE_CHECKING:
    from starlette.requests import Request

WEBHOOK = Service(name="webhook", url="", key_name="webhook secret")
_ANY_SENDER = "webhook"
_LONGEST_ID = 200
_DEEPEST = 64
_REFUSED = "The secret is missing or wrong. Send it as a bearer token, or sign the body in X-Hub-Signature-256."


class WebhookConfig(NodeConfig):
    """A URL that other programs post events to."""

    credential: Annotated[Trimmed, Hint("service_credential")] = Field(
        "",
        title="Secret",
        description="The name of a stored secret. A sender gives it as a bearer token, or signs the body with it in "
        "`X-Hub-Signature-256`.",
    )
    text: Annotated[Name, Hint("template")] = Field(
        "{{ trigger.text }}",
        title="Message",
        description="What the agent is sent. `trigger.text` is the body as it came, and `trigger.payload.body` has its "
        "fields.",
    )
    user: Annotated[Name, Hint("template")] = Field(
        _ANY_SENDER,
        title="User",
        description="Whose conversation it runs in. The reply goes to that conversation's channel.",
    )
    chat: Annotated[Trimmed, Hint("template")] = Field(
        "",
        title="Chat",
        description="Which of that user's conversations, such as one for each ticket. Leave it empty to give each "
        "delivery a conversation of its own.",
    )
    trusted: Annotated[bool, Hint(advanced=True)] = Field(
        False,
        title="Trust its text",
        description="Turn this on if no stranger can write any part of a body. Otherwise an action that follows a "
        "delivery waits for you.",
    )

    def message(self, node_id: str, timezone: str, body: bytes, headers: Mapping[str, str]) -> Message:
        raw = decode_text(body)
        if raw is None:
            raise InputError("The body is not text. Send JSON, a form or plain text.")
        payload = {"body": _parsed(raw, headers.get("content-type", "")), "event": _header(headers, r"x-\w+-event")}
        state = {"timezone": timezone, "trigger": {"text": raw.strip() or "(no body)", "payload": payload}}
        text, user, chat = (
            render_setting(getattr(self, name), state, node=node_id, setting=name) for name in ("text", "user", "chat")
        )
        if len(text) > MESSAGE_CHARACTERS:
            raise TooLargeError(f"The body makes a message of over {MESSAGE_CHARACTERS:,} characters. Send less.")
        # An empty user would be the owner's own conversation.
        if not user.strip() or max(len(user), len(chat)) > _LONGEST_ID:
            raise InputError(f"The user came out empty, or it or the chat has over {_LONGEST_ID} characters.")
        speaker = Speaker.named(user.strip(), chat.strip())
        return Message(
            text,
            speaker,
            trigger=f"#{node_id}",
            payload=payload,
            is_personal=speaker.user != _ANY_SENDER,
            origin="webhook",
            outside_text="" if self.trusted else "a webhook's body",
        )


def _header(headers: Mapping[str, str], pattern: str) -> str:
    return next((clip(value, _LONGEST_ID) for name, value in headers.items() if re.fullmatch(pattern, name)), "")


def _parsed(text: str, content_type: str) -> Any:
    is_form = "x-www-form-urlencoded" in content_type
    if "multipart/" in content_type:
        raise InputError("A multipart body cannot be read. Send JSON, a URL-encoded form or plain text.")
    # `curl -d` calls JSON a form.
    if text.strip() and ("json" in content_type or (is_form and text.lstrip().startswith(("{", "[")))):
        try:
            return _shallow(json.loads(text, parse_constant=str), _DEEPEST)
        except (ValueError, RecursionError) as error:
            raise InputError(f"The body is not valid JSON: {clip(str(error), 200)}.") from None
    if is_form and "=" in text:
        return {
            key: each[0] if len(each) == 1 else each for key, each in parse_qs(text, keep_blank_values=True).items()
        }
    return text


def _shallow(value: Any, levels: int) -> Any:
    if isinstance(value, dict | list):
        if not levels:
            raise ValueError(f"it is nested more than {_DEEPEST} levels deep")
        for each in value.values() if isinstance(value, dict) else value:
            _shallow(each, levels - 1)
    return value


@dataclass
class Webhook(Trigger):
    secret: bytes = field(repr=False)
    node_id: str
    note_key: str

    async def facts(self) -> Mapping[str, Any]:
        return {"last_delivery": await self.context.note(self.note_key)}

    async def receive(self, request: Request) -> Mapping[str, Any]:
        body, headers = await self._genuine_body(request), request.headers
        key = _header(headers, "idempotency-key") or _header(headers, r"x-\w+-delivery|webhook-id")
        try:
            message = await asyncio.to_thread(
                self.context.config.message, self.node_id, self.context.timezone, body, headers
            )
            run_id = await self.context.submit(message, key)
        except DeepNodeError as error:
            if not isinstance(error, StorageError):
                await self.context.set_note(self.note_key, {"at": time.time(), "error": redact(str(error))})
            raise
        await self.context.set_note(self.note_key, {"at": time.time(), "run_id": run_id})
        return {"run_id": run_id}

    async def _genuine_body(self, request: Request) -> bytes:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer" and hmac.compare_digest(token.strip().encode(), self.secret):
            return await request.body()
        if signature := request.headers.get("x-hub-signature-256"):
            expected = f"sha256={hmac.new(self.secret, await request.body(), 'sha256').hexdigest()}"
            if hmac.compare_digest(signature.lower().encode(), expected.encode()):
                return await request.body()
        raise UnauthorizedError(_REFUSED)


def _start(config: WebhookConfig, context: BuildContext) -> Trigger:
    secret = context.credential(config.credential, WEBHOOK).key
    return Webhook(secret.encode(), context.node_id, f"{context.workflow_id}#{context.node_id}")


SPEC = trigger_spec(
    type="trigger_webhook",
    title="Webhook",
    description="Starts the workflow when another program posts to its URL.",
    config=WebhookConfig,
    start=_start,
    service=WEBHOOK,
    look=Look(color="#db2777", icon="bolt", width=230),
)

"""Starts a workflow when another program posts to its URL."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Annotated, Any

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
    render_setting,
    trigger_spec,
)
from deepnode.catalog.webhooks.bodies import Body, read_body
from deepnode.kit import MESSAGE_CHARACTERS, Name, Trimmed, redact

if TYPE_CHECKING:
    from starlette.requests import Request
    from starlette.responses import Response

WEBHOOK = Service(name="webhook", url="", key_name="webhook secret")
_ANY_SENDER = "webhook"
_LONGEST_ID = 200


class WebhookConfig(NodeConfig):
    """A URL that other programs post events to."""

    credential: Annotated[Trimmed, Hint("service_credential")] = Field(
        "",
        title="Secret",
        description="The name of a stored secret, which a sender has to give as a bearer token. For GitHub, GitLab, "
        "Stripe, Shopify, Slack or Standard Webhooks, store the secret that the sender has.",
    )
    text: Annotated[Name, Hint("template")] = Field(
        "{{ trigger.text }}",
        title="Message",
        description="What the agent is sent. `trigger.text` is the whole body, `trigger.payload.body` has its fields, "
        "and `trigger.payload.event` names the event.",
    )
    user: Annotated[Name, Hint("template")] = Field(
        _ANY_SENDER,
        title="User",
        description="The user in whose conversation the workflow runs. The reply goes to that conversation's channel.",
    )
    chat: Annotated[Trimmed, Hint("template")] = Field(
        "",
        title="Chat",
        description="Which of the user's conversations it runs in, such as one for each ticket. Leave it empty to "
        "give each delivery a conversation of its own.",
    )
    trusted: Annotated[bool, Hint(advanced=True)] = Field(
        False,
        title="Trust its text",
        description="Turn this on only if no stranger can write any part of what the sender posts. While it is off, a "
        "tool call that changes something waits for your approval.",
    )

    def message(self, node_id: str, timezone: str, body: Body, event: str) -> Message:
        payload = {"body": body.fields, "event": event}
        state = {"timezone": timezone, "trigger": {"text": body.text.strip() or "(no body)", "payload": payload}}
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
            files=body.files,
            trigger=f"#{node_id}",
            payload=payload,
            is_personal=speaker.user != _ANY_SENDER,
            origin="webhook",
            outside_text="" if self.trusted else "a webhook's body",
        )


@dataclass
class Webhook(Trigger):
    secret: bytes = field(repr=False)
    node_id: str
    note_key: str

    async def facts(self) -> Mapping[str, Any]:
        return {"last_delivery": await self.context.note(self.note_key)}

    async def receive(self, request: Request) -> Response:
        from deepnode.catalog.webhooks.admission import admitted, answer_to_anyone
        from deepnode.catalog.webhooks.senders import event_of

        if answer := await answer_to_anyone(request, self.secret):
            return answer
        sender, content = await admitted(request, self.secret)
        try:
            body = await asyncio.to_thread(read_body, content, request.headers.get("content-type", ""))
            if answer := sender.answer_without_run(body):
                await self._note_delivery()
                return answer
            body, event = sender.without_secrets(body), event_of(request.headers, body)
            config, timezone = self.context.config, self.context.timezone
            message = await asyncio.to_thread(config.message, self.node_id, timezone, body, event)
            run_id = await self.context.submit(message, sender.run_key(body))
        except DeepNodeError as error:
            if not isinstance(error, StorageError):
                await self._note_delivery(error=redact(str(error)))
            raise
        await self._note_delivery(run_id=run_id)
        return sender.acknowledgement(run_id)

    async def _note_delivery(self, **outcome: str) -> None:
        await self.context.set_note(self.note_key, {"at": time.time(), **outcome})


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

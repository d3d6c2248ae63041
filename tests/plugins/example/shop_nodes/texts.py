import hmac
from typing import Annotated

import httpx
from pydantic import Field
from starlette.exceptions import HTTPException

import deepnode
from deepnode import Address, Arrival, Message, Reply, Speaker

GATEWAY = deepnode.Service("texts", "https://texts.example.com")


class TextsConfig(deepnode.ChannelConfig):
    credential: Annotated[str, deepnode.Hint("service_credential")] = Field("", title="Key")


class Texts(deepnode.Channel):
    def __init__(self, config, context):
        gateway = context.credential(config.credential, GATEWAY)
        self.url, self.authorization = f"{gateway.root}/send", f"Bearer {gateway.key}"

    async def receive(self, request):
        if not hmac.compare_digest(request.headers.get("authorization", "").encode(), self.authorization.encode()):
            raise HTTPException(403, "The key is wrong.")
        text = await request.json()
        sender = text["from"]
        await self.context.save([Arrival(id=text["id"], sender=sender, to=Address(chat=sender), body=text["text"])])

    async def handle(self, arrival):
        decision, _, question = arrival.body.partition(" #")
        if decision in ("approve", "reject"):
            return [Reply(to=arrival.to, text=await self.context.decide(question, arrival.sender, decision))]
        return [Message(arrival.body, Speaker(f"texts-{arrival.sender}"))]

    def prepare(self, reply):
        if reply.kind == "question":
            how = f"Reply with: approve #{reply.question}, or: reject #{reply.question}"
            return [reply.model_copy(update={"text": f"{reply.text}\n{how}"})]
        if reply.kind == "file":
            return [Reply(to=reply.to, text=f"I wrote {reply.file_name}, but cannot send files.")]
        return [reply]

    async def send(self, reply):
        if reply.kind == "outcome":
            return  # A text cannot be changed once it is sent.
        async with httpx.AsyncClient(headers={"authorization": self.authorization}) as client:
            response = await client.post(self.url, json={"to": reply.to.chat, "text": reply.text})
        if response.status_code == 400:
            raise deepnode.UndeliverableError(response.text)
        response.raise_for_status()


SPEC = deepnode.trigger_spec(
    type="texts",
    title="Text messages",
    description="Starts the workflow on a text message, and texts the answer back.",
    config=TextsConfig,
    service=GATEWAY,
    start=Texts,
)

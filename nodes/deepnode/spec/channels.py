"""A channel is a trigger that can also deliver. The server keeps its inbox and outbox, in order and through crashes."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from pydantic import BaseModel, Field

from deepnode.languages.catalogues import ENGLISH, Language
from deepnode.languages.notices import Notice
from deepnode.spec.channel_config import ChannelConfig
from deepnode.spec.errors import DeepNodeError
from deepnode.spec.events import Todo
from deepnode.spec.identity import Speaker
from deepnode.spec.pauses import Approval
from deepnode.spec.triggers import Message, Trigger, TriggerContext
from deepnode.spec.usage import Usage


@dataclass(frozen=True)
class Part:
    """A piece of what deepnode says, for a way in that can set it off from the rest."""

    text: str
    style: Literal["plain", "name", "id", "arguments", "option", "warning"] = "plain"


# These three are stored as JSON, so a change to them needs a migration.


class Address(BaseModel, frozen=True, coerce_numbers_to_str=True):
    """Where a reply goes. Each chat gets its replies in order."""

    chat: str
    thread: str | None = None
    reply_to: str | None = None
    language: Language = ENGLISH
    """The one that a guest is told deepnode's notices in. For anyone else, the server sets it back to English."""

    def unquoted(self) -> "Address":
        return Address(chat=self.chat, thread=self.thread, language=self.language)


class Arrival(BaseModel, frozen=True, coerce_numbers_to_str=True):
    """Something that came in, as it waits in the inbox. Those of one sender in one thread are handled in order."""

    id: str
    """A second one with this id is dropped, for two days."""
    sender: str
    to: Address
    body: Any
    """JSON data, for `Channel.handle` to read."""
    position: int | None = None
    """For a service whose arrivals can overtake one another: their true order."""
    key: str = ""
    """For a service that uses an id again later: what tells this message from all others."""
    group: str = ""
    """Arrivals of one group, such as the photos of an album, are handled as one."""
    may_go_on: bool = False
    """Whether the service may have split it, so that the inbox waits a moment for an arrival that `continues` it."""
    later_parts: tuple[Any, ...] = ()
    """The bodies of the rest of its group."""


class Reply(BaseModel, frozen=True):
    """Something to send, as it waits in the outbox."""

    to: Address
    text: str = ""
    kind: Literal["text", "answer", "file", "question", "choice", "outcome", "removal"] = "text"
    """An `answer` is in Markdown. A `question` asks for an approval, and a `choice` is the agent's own question. An
    `outcome` repeats either once it is settled. A `removal` asks to delete the progress message."""
    options: tuple[str, ...] = ()
    """Those of a choice. Its text lists them too, for a channel that has no buttons. A question has `conversation` here
    if its node's tools can be allowed for the conversation."""
    file_name: str = ""
    content: bytes = Field(default=b"", exclude=True)
    question: str = ""
    """The key that `ChannelContext.decide` takes."""
    parts: tuple[Part, ...] = Field(default=(), exclude=True)
    """The text in pieces, if some have a style. Only `Channel.prepare` sees them."""
    approval: Approval | None = Field(default=None, exclude=True)
    """The call that a question is about. Only `Channel.prepare` sees it."""
    outcome: str = ""
    message_id: str | None = None
    """The message that an outcome or a removal is about."""
    data: Any = None
    """JSON data of the channel's own, such as formatting."""


@dataclass(frozen=True)
class Recipient:
    """Whose conversation it is, for a reply that they have not just asked for."""

    sender: str
    to: Address
    handle: str = ""
    """The `sender_handle` of their last message."""
    is_guest: bool = False


@dataclass(frozen=True)
class Pending:
    """What a conversation has going on in the background, each as a line of text."""

    tasks: Sequence[str]
    reminders: Sequence[str]


class UndeliverableError(DeepNodeError):
    """The service would refuse this reply again. `instead` takes its place in the outbox."""

    def __init__(self, cause: str, instead: Sequence[Reply] = ()) -> None:
        super().__init__(cause)
        self.instead = instead


@dataclass(eq=False)
class Progress:
    """How a run is getting on. It is one object for as long as this process follows the run."""

    to: Address
    message_id: str | None = None
    """Set it to the message that shows this. It is stored, and a `removal` of it follows the answer."""
    plan: list[Todo] = field(default_factory=list)
    step: str = ""
    has_news: bool = False
    """Whether there has been more to tell than that the agent is thinking."""
    is_waiting: bool = False


class ChannelContext(TriggerContext, Protocol):
    async def save(self, arrivals: Iterable[Arrival]) -> None:
        """Puts them into the inbox. Confirm them to the service only after this."""

    async def behind(self, arrival: Arrival) -> list[Arrival]:
        """What the same sender has sent since."""

    async def decide(self, question: str, sender: str, decision: str, language: Language = ENGLISH) -> str:
        """Settles a question by `approve`, `reject` or one of its `options`, or a choice by an option's index.

        Only the sender who was asked can. Returns what to tell them, in `language` if they are a guest.
        """

    @property
    def hears_audio(self) -> bool:
        """Whether an agent of the workflow has a transcription model."""

    async def stop(self, speaker: Speaker) -> int:
        """Stops the conversation's tasks and runs. Returns the number of runs, each of which answers for itself.

        Like `clear`, it raises an InputError where the rules for guests forbid it.
        """

    async def pending(self, speaker: Speaker) -> Pending:
        """The conversation's background tasks and reminders."""

    async def clear(self, speaker: Speaker) -> None:
        """Stops the conversation's tasks and runs, and has the agents forget it. Its reminders stay."""

    async def usage(self, speaker: Speaker) -> list[Usage]:
        """Of each run since the conversation was last cleared, the latest first. It is empty for a guest."""


class Channel(Trigger, ABC):
    """`listen` or `receive` saves arrivals, `handle` reads each, and `send` delivers the replies."""

    context: ChannelContext
    max_file_bytes: int | None = None
    """A larger file is named in a text instead."""

    how_to_use: str | Notice = Notice("how_to_use")
    """For the reply to `/help`."""

    @property
    def owners(self) -> Mapping[str, Address]:
        """By sender: where to ask for the approvals that are the owner's."""
        config = self.context.config
        return {owner: Address(chat=owner) for owner in config.owners} if isinstance(config, ChannelConfig) else {}

    def is_group(self, to: Address) -> bool:
        """Whether others read along there."""
        return False

    def recipient_of(self, speaker: Speaker) -> Recipient | None:
        """For a conversation in which nobody has written through this channel yet, if its ids tell where it is."""
        return None

    def admits(self, recipient: Recipient) -> bool:
        """Whether they may still use the workflow. If not, they are sent nothing more, and their reminders end."""
        config = self.context.config
        return not isinstance(config, ChannelConfig) or config.admits(recipient.sender, recipient.handle)

    def continues(self, earlier: Arrival, later: Arrival) -> bool:
        """Whether the sender sent both in one action. They are then handled as one."""
        return False

    @abstractmethod
    async def handle(self, arrival: Arrival) -> Iterable[Message | Reply]:
        """Returns messages to run, and replies to send at once. It may be repeated after a crash.

        The server turns strangers away, and answers the chat commands. The text of an InputError is sent to the sender.
        """

    def prepare(self, reply: Reply) -> Iterable[Reply]:
        """Formats and splits a reply before it is stored. It is called off the event loop."""
        return [reply]

    @abstractmethod
    async def send(self, reply: Reply) -> str | None:
        """Returns the id of the message, if it has one. Any error but an UndeliverableError has it tried again."""

    def pace(self, reply: Reply) -> AbstractAsyncContextManager[None]:
        """Surrounds each `send`. Wait for a rate limit here, since a server that stops lets a `send` finish."""
        return nullcontext()

    async def show_progress(self, progress: Progress) -> None:
        """Called about twice a second while a run is under way, and now and then while it waits."""

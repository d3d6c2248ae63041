"""The parts of Telegram's updates that a bot reads.

aiogram's own types refuse a whole batch for one kind of content that they do not know yet.
"""

import re
from dataclasses import dataclass
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from deepnode.telegram.letters import Entity, Place, utf16_slice

Id = Annotated[int, Field(gt=-(2**63), lt=2**63)]

_COMMAND = re.compile(r"/(\w+)(?:@(\w+))?(?:\s|$)")
# What happens in a private chat without anyone having asked the bot anything.
_EVENTS = re.compile(r"pinned_message|write_access_allowed|chat_background_set|.*_timer_changed|forum_topic_.*")


class User(BaseModel):
    id: Id
    is_bot: bool = False
    first_name: str = ""
    last_name: str = ""
    username: str = ""


class Chat(BaseModel):
    id: Id
    type: str = "private"


class File(BaseModel):
    file_id: str
    file_name: str = ""
    file_size: int = 0
    width: int = 0


class Mention(Entity):
    user: User | None = None


class Quote(BaseModel):
    text: str = ""


class Message(BaseModel):
    model_config = ConfigDict(extra="allow")

    message_id: Id
    chat: Chat
    sender: User | None = Field(default=None, alias="from")
    sender_chat: Chat | None = None
    is_automatic_forward: bool = False
    message_thread_id: Id | None = None
    is_topic_message: bool = False
    text: str = ""
    caption: str = ""
    entities: list[Mention] = []
    caption_entities: list[Mention] = []
    photo: list[File] = []
    document: File | None = None
    media_group_id: str | None = None
    reply_to_message: "Message | None" = None
    quote: Quote | None = None
    migrate_to_chat_id: Id | None = None
    migrate_from_chat_id: Id | None = None

    @property
    def is_private(self) -> bool:
        return self.chat.type == "private"

    @property
    def place(self) -> Place:
        """Where its answer goes. Outside a forum, a thread id only names a chain of replies."""
        topic = self.message_thread_id if self.is_topic_message else None
        return Place(chat=self.chat.id, topic=topic, reply_to=None if self.is_private else self.message_id)

    @property
    def is_event(self) -> bool:
        return any(map(_EVENTS.fullmatch, self.model_extra or ()))

    @property
    def answered(self) -> "Message | None":
        """The message that it replies to. Every message of a topic claims to reply to the topic's start."""
        earlier = self.reply_to_message
        return None if earlier is None or earlier.is_event else earlier

    @property
    def attachment(self) -> File | None:
        if self.photo:
            return max(self.photo, key=lambda size: size.width).model_copy(update={"file_name": "photo.jpg"})
        # A GIF is sent as a document too.
        return None if "animation" in (self.model_extra or ()) else self.document

    def command(self) -> tuple[str, str]:
        """Its name and the bot that it names, in lower case; either may be empty."""
        found = _COMMAND.match(self.text)
        return (found[1].lower(), (found[2] or "").lower()) if found else ("", "")

    def mentions(self, bot: User) -> bool:
        text = self.text or self.caption
        return any(
            (each.user is not None and each.user.id == bot.id)
            or utf16_slice(text, each.offset, each.length).lower() == f"@{bot.username.lower()}"
            for each in (*self.entities, *self.caption_entities)
            if each.type in ("mention", "text_mention")
        )

    def words(self) -> str:
        """Its text, with the address of each link that has a label in place of one."""
        links = [each.url for each in (*self.entities, *self.caption_entities) if each.url]
        return "\n".join([self.text or self.caption, *links])


class Press(BaseModel):
    """A button was pressed."""

    id: str
    sender: User = Field(alias="from")
    message: Message | None = None
    data: str = ""


class Update(BaseModel):
    update_id: Id
    message: Message | None = None
    callback_query: Press | None = None

    @property
    def lane(self) -> str | None:
        """Updates of one lane are dealt with in order. None for a kind that is ignored."""
        event = self.message or self.callback_query
        if event is None:
            return None
        message = event if isinstance(event, Message) else event.message
        chat = f"{message.chat.id}/{message.place.topic}" if message else ""
        return f"{chat}:{event.sender.id if event.sender else ''}"

    @property
    def moved(self) -> tuple[int, int] | None:
        """The old and the new id of a group that became a supergroup."""
        if self.message and self.message.migrate_to_chat_id:
            return self.message.chat.id, self.message.migrate_to_chat_id
        if self.message and self.message.migrate_from_chat_id:
            return self.message.migrate_from_chat_id, self.message.chat.id
        return None


@dataclass(frozen=True)
class Arrival:
    """One update in the inbox, or those of an album."""

    update_id: int
    updates: list[Update]
    is_whole: bool

    @property
    def messages(self) -> list[Message]:
        return [update.message for update in self.updates if update.message]

    @property
    def album(self) -> str | None:
        return self.messages[0].media_group_id if self.messages and not self.is_whole else None

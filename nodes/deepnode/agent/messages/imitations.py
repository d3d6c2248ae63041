"""deepnode sets its own words in the user's role apart by a tag, which no person's text may imitate."""

import re
from typing import Any

from langchain_core.messages import AnyMessage, HumanMessage

# Some chat templates refuse two user messages in a row.
BETWEEN_USER_MESSAGES = "Understood."


def _opening_of(name: str) -> re.Pattern[str]:
    """The tag's bracket, or one that looks like it, with anything unreadable before the name."""
    return re.compile(rf"[<\uff1c\ufe64\u2039\u3008\u27e8](?=[^\w<]{{0,20}}{name}\b)", re.IGNORECASE)


PROMPT_COPY = _opening_of("instructions?")
HANDOVER_RECORD = _opening_of(r"hand[\W_]?over")
PREFACE = _opening_of(r"message[-_]sent")


def escaped(text: str, tag: re.Pattern[str]) -> str:
    return tag.sub("&lt;", text)


def without_imitation(message: AnyMessage, tag: re.Pattern[str]) -> AnyMessage:
    def plain(part: Any) -> Any:
        if isinstance(part, str):
            return escaped(part, tag)
        return {**part, "text": plain(part["text"])} if isinstance(part.get("text"), str) else part

    if not isinstance(message, HumanMessage):
        return message
    content = plain(message.content) if isinstance(message.content, str) else list(map(plain, message.content))
    return message if content == message.content else message.model_copy(update={"content": content})

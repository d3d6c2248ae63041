"""Text with Telegram's formatting, and its cutting to the size of a message."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate

from pydantic import BaseModel

from deepnode import Reply

MESSAGE_UNITS = 4096
# Telegram drops those past 100, and counts the links that it finds by itself too.
MESSAGE_ENTITIES = 90

# From the best place to end a message to the worst.
_BREAKS = [re.compile(pattern) for pattern in (r"\n\n+", r"\n", r"[.!?] +|\u3002", r"\s+")]


class Entity(BaseModel, frozen=True):
    """Formatting. Telegram counts in UTF-16 units."""

    type: str
    offset: int
    length: int
    url: str | None = None
    language: str | None = None

    @property
    def end(self) -> int:
        return self.offset + self.length


class Text(BaseModel, frozen=True):
    text: str = ""
    entities: tuple[Entity, ...] = ()

    @classmethod
    def of(cls, reply: Reply) -> "Text":
        return cls(text=reply.text, entities=reply.data or ())

    def put_in(self, reply: Reply) -> Reply:
        return reply.model_copy(update={"text": self.text, "data": [each.model_dump() for each in self.entities]})

    def plus(self, text: str, style: str = "") -> "Text":
        added = [Entity(type=style, offset=utf16_length(self.text), length=utf16_length(text))] if style else []
        return Text(text=self.text + text, entities=(*self.entities, *added))

    def spelled_out(self) -> str:
        """Without formatting, and with each link's address after its label."""
        encoded, pieces, done = self.text.encode("utf-16-le"), [], 0
        for link in sorted((each for each in self.entities if each.url), key=lambda each: each.end):
            pieces += [encoded[done : link.end * 2].decode("utf-16-le"), f" ({link.url})"]
            done = link.end * 2
        return "".join([*pieces, encoded[done:].decode("utf-16-le")])


def utf16_length(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2


def utf16_slice(text: str, offset: int, length: int) -> str:
    return text.encode("utf-16-le")[offset * 2 : (offset + length) * 2].decode("utf-16-le", "replace")


def split(whole: Text) -> list[Text]:
    text, entities = whole.text, sorted(whole.entities, key=lambda each: (each.offset, -each.length))
    units = [0, *accumulate(1 + (character > "\uffff") for character in text)]
    parts, start = [], 0
    while start < len(text):
        entities = [each for each in entities if each.end > units[start]]
        end = _end_of_part(text, units, entities, start)
        if kept := text[start:end].rstrip():
            parts.append(Text(text=kept, entities=_clipped(entities, units[start], units[start + len(kept)])))
        start = end
    return parts


def _end_of_part(text: str, units: Sequence[int], entities: Sequence[Entity], start: int) -> int:
    limit = units[start] + MESSAGE_UNITS
    if len(entities) > MESSAGE_ENTITIES and entities[MESSAGE_ENTITIES].offset > units[start]:
        limit = min(limit, entities[MESSAGE_ENTITIES].offset)
    end = bisect_right(units, limit) - 1
    if end == len(text):
        return end
    breaks = [[found.end() for found in pattern.finditer(text, start, end)] for pattern in _BREAKS]
    blocks = [each for each in entities[:MESSAGE_ENTITIES] if each.type in ("pre", "code", "text_link")]
    late = [place for places in breaks for place in reversed(places) if place > start + (end - start) // 3]
    outside = (place for place in late if not any(each.offset < units[place] < each.end for each in blocks))
    return next(outside, late[0] if late else max(breaks[-1], default=end))


def _clipped(entities: Sequence[Entity], start: int, end: int) -> tuple[Entity, ...]:
    bounds = ((each, max(each.offset, start), min(each.end, end)) for each in entities[:MESSAGE_ENTITIES])
    return tuple(
        each.model_copy(update={"offset": first - start, "length": last - first})
        for each, first, last in bounds
        if first < last
    )
